//! Reads a pull request's conversation, and brings what it holds into the store.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::clients::{Comment, User};
use super::record::{Entry, Marker, PostedAnswer, State};
use super::words::{self, Meaning};
use super::{Address, Pull, PullRequest};
use crate::model::{
    ContentId, FindingJudgment, Lesson, LogEntry, Raised, Result, Signoff, SignoffSource, Sorting, Time, Worth, text,
};
use crate::review::feedback;
use crate::store::Store;

/// What one person said of one finding.
pub(super) struct Word {
    /// Tells it from every other, on every reading.
    pub(super) key: String,
    by: String,
    at: Timestamp,
    worth: Worth,
    note: String,
}

#[derive(Default)]
pub(crate) struct Heard {
    pub(super) summary: Option<Comment>,
    pub(super) entries: Vec<Entry>,
    /// What people with write access have said of each finding, oldest first.
    pub(super) words: BTreeMap<String, Vec<Word>>,
    signoffs: Vec<Signoff>,
    /// Tribunal's replies to questions.
    pub(super) answers: Vec<PostedAnswer>,
    pub(super) has_open_questions: bool,
    /// Why a sign-off that someone meant for this head does not count.
    pub(crate) remarks: Vec<String>,
    /// `None` if there was no token, and so nothing was read.
    source: Option<Address>,
}

fn tidy(note: &str) -> String {
    feedback::kept_note(&text::one_line(note))
}

/// Whether the comment just before this one in its thread is one of Tribunal's findings.
fn is_first_reply(reply: &Comment, entries: &[Entry], others: &[Comment]) -> bool {
    let place = |comment: &Comment| (comment.at, comment.id);
    let is_before = |it: &&Comment| it.thread.is_some() && it.thread == reply.thread && place(it) < place(reply);
    let own = entries.iter().filter_map(|entry| entry.comment.as_ref());
    own.filter(is_before).map(place).max() > others.iter().filter(is_before).map(place).max()
}

/// A forge does not show what its signer had seen, so it covers whatever is found on that head.
pub(super) fn signoff(by: String, reason: String, at: Time, source: SignoffSource) -> Signoff {
    Signoff { by, reason, at, source, findings: None, failures: None }
}

impl PullRequest {
    /// Without a token nobody's access can be looked up, so nothing is heard.
    pub(crate) fn listen(&self, pull: &Pull) -> Result<Heard> {
        if self.address.host.token.is_none() {
            let advice = self.address.host.token_advice();
            return Ok(Heard {
                remarks: vec![format!("Comments and approvals were not read: {advice}")],
                ..Heard::default()
            });
        }
        let (mut heard, others) = self.own_comments()?;
        for comment in &others {
            match words::meaning(&comment.body) {
                Some(Meaning::Opinion { worth, rest }) => self.hear_opinion(&mut heard, comment, worth, rest)?,
                Some(Meaning::Phrase(worth)) if is_first_reply(comment, &heard.entries, &others) => {
                    self.hear_opinion(&mut heard, comment, worth, comment.body.trim())?
                }
                Some(Meaning::Signoff { commit, reason }) => {
                    self.hear_signoff(&mut heard, pull, comment, commit, reason)?
                }
                Some(Meaning::Phrase(_) | Meaning::Question(_)) | None => {}
            }
        }
        heard.has_open_questions = !self.open_questions(&heard, &others)?.is_empty();
        self.hear_reactions(&mut heard)?;
        heard.words.values_mut().for_each(|words| words.order_by_key(|word| word.at));
        for approval in self.forge.approvals(&pull.head)? {
            if approval.by.name != pull.author && (approval.is_official || self.can_write(&approval.by)?) {
                let reason = format!("approved {}", self.address.description());
                heard.signoffs.push(signoff(approval.by.name, reason, Time(approval.at), SignoffSource::ForgeApproval));
            }
        }
        Ok(heard)
    }

    /// Tribunal's comments, and all the others. Anyone can type a marker, so the account decides.
    pub(super) fn own_comments(&self) -> Result<(Heard, Vec<Comment>)> {
        let (account, mut comments) = (self.account()?, self.forge.comments()?);
        comments.order_by_key(|comment| (comment.at, comment.id));
        let mut heard = Heard { source: Some(self.address.clone()), ..Heard::default() };
        let (mut in_summary, mut others) = (Vec::new(), Vec::new());
        for comment in comments {
            match (comment.author.name == account.name).then(|| Marker::of(&comment.body)).flatten() {
                Some(Marker::Finding(record)) => heard.entries.push(Entry { record: *record, comment: Some(comment) }),
                Some(Marker::Summary(records)) if heard.summary.is_none() => {
                    (in_summary, heard.summary) = (records, Some(comment));
                }
                Some(Marker::Summary(_)) => {}
                Some(Marker::Answer(answer)) => heard.answers.push(*answer),
                None => others.push(comment),
            }
        }
        for record in in_summary {
            if !heard.entries.iter().any(|entry| entry.record.id() == record.id()) {
                heard.entries.push(Entry { record, comment: None });
            }
        }
        Ok((heard, others))
    }

    fn hear_opinion(&self, heard: &mut Heard, comment: &Comment, worth: Worth, rest: &str) -> Result<()> {
        let Some((entry, note)) = heard.finding_meant(comment, rest) else { return Ok(()) };
        // An edit is no bar: whoever could make it could as well reply, and a push looks like one.
        if self.can_write(&comment.author)? {
            let (key, by) = (format!("comment {}", comment.id), comment.author.name.clone());
            let word = Word { key, by, at: comment.at, worth, note: tidy(note) };
            heard.words.entry(entry.record.id().to_owned()).or_default().push(word);
        }
        Ok(())
    }

    fn hear_reactions(&self, heard: &mut Heard) -> Result<()> {
        for Entry { record, comment } in &heard.entries {
            let Some(comment) = comment.as_ref().filter(|comment| comment.may_have_reactions) else { continue };
            for reaction in self.forge.reactions(comment)? {
                if self.can_write(&reaction.by)? {
                    let (by, at) = (reaction.by.name, reaction.at);
                    let worth = if reaction.is_up { Worth::Useful } else { Worth::Wrong };
                    let word = Word { key: format!("{worth} {by} {at}"), by, at, worth, note: String::new() };
                    heard.words.entry(record.id().to_owned()).or_default().push(word);
                }
            }
        }
        Ok(())
    }

    fn hear_signoff(
        &self,
        heard: &mut Heard,
        pull: &Pull,
        comment: &Comment,
        commit: &str,
        reason: &str,
    ) -> Result<()> {
        let (commit, by) = (commit.to_lowercase(), comment.author.name.clone());
        let is_id = commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id && !pull.head.starts_with(&commit) {
            return Ok(());
        }
        let flaw = match self.bar_to_signing(pull, &comment.author)? {
            Some(bar) => bar,
            // An author could make another commit whose id starts the same.
            None if commit != pull.head => "it must name the commit's whole id",
            None if reason.is_empty() => "it gives no reason",
            None if comment.is_edited => "it has been edited",
            None => {
                heard.signoffs.push(signoff(by, tidy(reason), Time(comment.at), SignoffSource::ForgeComment));
                return Ok(());
            }
        };
        let remark = format!("The sign-off by {by} does not count: {flaw}");
        if !heard.remarks.contains(&remark) {
            heard.remarks.push(remark);
        }
        Ok(())
    }

    pub(super) fn bar_to_signing(&self, pull: &Pull, user: &User) -> Result<Option<&'static str>> {
        if user.name == pull.author {
            return Ok(Some("an author cannot sign off their own change"));
        }
        Ok((!self.can_write(user)?).then_some("it must come from a person whom the forge shows to have write access"))
    }
}

impl Heard {
    /// The finding that a command names or replies to, and the rest of its words.
    pub(super) fn finding_meant<'a>(&self, comment: &Comment, rest: &'a str) -> Option<(&Entry, &'a str)> {
        let (first, after) = words::first_word(rest);
        let named = self.entries.iter().find(|entry| entry.record.id().eq_ignore_ascii_case(first));
        let is_answered = |it: &Comment| it.thread.is_some() && it.thread == comment.thread && it.at <= comment.at;
        // Gitea keeps all findings at one line in one thread, and a reply to several is to none.
        let answered: Vec<&Entry> =
            self.entries.iter().filter(|it| it.comment.as_ref().is_some_and(is_answered)).collect();
        match (named, &answered[..]) {
            (Some(entry), _) => Some((entry, after)),
            (None, [entry]) => Some((*entry, rest)),
            _ => None,
        }
    }

    /// Everything that a review or the gate should know of this content.
    pub(crate) fn absorb(&self, store: &Store, content: &ContentId) -> Result<()> {
        self.teach(store, &content.repository)?;
        let stored: Vec<Raised> = store.runs_of(content)?.iter().flat_map(|run| run.raised()).collect();
        let real = self.entries.iter().filter(|entry| !entry.record.simulated);
        let mut posted: Vec<Raised> = real.filter_map(|entry| entry.record.raised_on(&content.digest)).collect();
        posted.retain(|posted| !stored.iter().any(|it| it.says_as_much_as(posted)));
        store.keep_findings(content, posted)?;
        store.set_forge_signoffs(content, self.signoffs.clone())
    }

    /// The part that holds for any content: people's judgments, and the findings to follow up.
    pub(crate) fn teach(&self, store: &Store, repository: &str) -> Result<()> {
        let Some(address) = &self.source else { return Ok(()) };
        store.append(repository, &self.judgments(store, repository, address)?)?;
        let real = || self.entries.iter().map(|entry| &entry.record).filter(|record| !record.simulated);
        if real().next().is_none() {
            return Ok(());
        }
        let (open, closed): (Vec<_>, Vec<_>) = real().partition(|record| record.state == State::Open);
        store.edit_findings(repository, |stored| {
            for mut tracked in open.into_iter().map(|record| record.open.clone()) {
                (tracked.work.lineage, tracked.work.description) = (address.lineage(), address.description());
                if stored.get(tracked.id(), false)?.is_none() {
                    stored.add(tracked)?;
                }
            }
            Ok(())
        })?;
        store.edit_history(repository, &address.lineage(), |history| {
            history.description = address.description();
            // Closed findings are remembered, so that each keeps its id and its comment if it comes back.
            for record in closed {
                if history.rejected.iter().all(|finding| finding.id != record.id()) {
                    history.rejected.push(record.open.finding.clone());
                }
            }
        })
    }

    /// The last word on each finding counts, wherever it was said. One that is gone is retracted.
    fn judgments(&self, store: &Store, repository: &str, address: &Address) -> Result<Vec<LogEntry>> {
        let log = feedback::knowledge(Some(store), repository)?.into_entries();
        let here = format!(" on {}", address.url());
        let mut entries = Vec::new();
        for Entry { record, .. } in &self.entries {
            let subject = format!("finding {}", record.id());
            let earlier = log.iter().find(|entry| entry.subject == subject);
            let mut words = self.words.get(record.id()).into_iter().flatten();
            let Some(word) = words.rfind(|word| !record.outdated_words.contains(&word.key)) else {
                let gone = earlier.filter(|entry| entry.by.ends_with(&here));
                entries.extend(gone.map(|it| LogEntry::new(Timestamp::now(), &it.by, subject, Lesson::Retraction)));
                continue;
            };
            let judgment = FindingJudgment {
                run: record.open.run.clone(),
                worth: word.worth,
                severity: None,
                note: word.note.clone(),
                finding: record.open.finding.clone(),
                particulars: record.open.particulars.clone(),
                of_its_class: record.of_its_class,
            };
            let entry =
                LogEntry::new(word.at, &format!("{}{here}", word.by), subject, Lesson::Finding(Box::new(judgment)));
            if earlier.is_none_or(|earlier| earlier.by.ends_with(&here) || earlier.at < entry.at) {
                entries.push(entry);
            }
        }
        Ok(entries)
    }
}
