//! Makes a pull request show a stored run. Posting twice changes nothing, so any failure can be retried.

use super::anchor::Anchor;
use super::clients::{Draft, Resolution};
use super::http::{ATTEMPTS, Fault};
use super::listen::{self, Heard};
use super::reconcile::Facts;
use super::record::{Entry, State};
use super::render::{self, Summary};
use super::{Pull, PullRequest, Status, suggestion, words};
use crate::model::{Disposition, Error, Result, Run, RunDiff, Side, Signoff, SignoffSource, Sorting, Time, text};
use crate::review::feedback;
use crate::review::gate::{self, Question};
use crate::store::Store;

/// Open threads. Further findings go in the summary.
const MAX_THREADS: usize = 25;
/// Ends a comment whose thread could not be resolved or reopened, so that the next post tries again.
const THREAD_LAGS: &str = "<!-- tribunal:thread-lags -->";

#[derive(PartialEq, Eq)]
pub(crate) enum Posted {
    Done {
        /// Somebody has asked something that has no reply yet.
        has_questions: bool,
    },
    /// The pull request no longer has the content that was reviewed, so nothing was posted.
    Superseded,
}

impl PullRequest {
    pub(crate) fn set_status(&self, pull: &Pull, status: &Status) -> Result<()> {
        self.forge.set_status(&pull.head, status)?;
        pull.merge_groups.iter().try_for_each(|commit| match self.forge.set_status(commit, status) {
            // The queue has dropped that group.
            Err(fault) if fault.is_misfit() => Ok(()),
            result => Ok(result?),
        })
    }

    /// `question` is about the pull request as `pull` describes it.
    pub(crate) fn post(&self, store: &Store, run: &Run, pull: &Pull, question: &Question) -> Result<Posted> {
        let now = self.details()?;
        if (&now.head, &now.target) != (&pull.head, &pull.target) || question.content != run.content() {
            return Ok(Posted::Superseded);
        }
        let mut heard = self.listen(pull)?;
        heard.absorb(store, &question.content)?;
        let (report, answer) = (&run.report, gate::ask(Some(store), question)?);
        let knowledge = feedback::knowledge(Some(store), &report.repository)?;
        let facts = Facts {
            run,
            tracked: &store.findings_tagged(&report.repository, report.simulated, &[run.lineage.clone()].into())?,
            judgments: &knowledge.judged().collect::<Vec<_>>(),
            answer: &answer,
        };
        let before: Vec<(State, String)> =
            heard.entries.iter().map(|it| (it.record.state, it.record.marker())).collect();
        facts.reconcile(&mut heard);

        // Each part is tried whatever became of the last: a finding that gets no thread goes in
        // the summary, and a status that should no longer be green must not stay so.
        let started = store.diff(&report.run).and_then(|diff| self.start_threads(&mut heard, &facts, diff, pull));
        let updated =
            heard.entries.iter().zip(before).try_for_each(|(entry, before)| self.update_thread(entry, before));
        let status = Status::of(report, &answer);
        let summary = Summary { report, answer: &answer, status: &status, heard: &heard, head: &pull.head }.render();
        let summarised = self.put_summary(&heard, &summary);
        let signalled = self.set_status(pull, &status);
        started
            .and(updated)
            .and(summarised)
            .and(signalled)
            .map(|()| Posted::Done { has_questions: heard.has_open_questions })
    }

    /// Leaves the comment that signs off this head, in the name of the token's owner.
    pub(crate) fn sign_off(&self, pull: &Pull, reason: &str) -> Result<Signoff> {
        let (account, reason) = (self.account()?, gate::kept_reason(&text::one_line(reason))?);
        if let Some(bar) = self.bar_to_signing(pull, account)? {
            return Err(Error::input(format!("a sign-off by {} would not count: {bar}", account.name)));
        }
        let body = words::signoff_command(&pull.head, &reason);
        let is_there = || {
            let comments = self.forge.comments()?;
            Ok(comments.iter().any(|it| it.author.name == account.name && it.body == body && !it.is_edited))
        };
        if !is_there()? {
            self.comment_once(&body, is_there)?;
        }
        Ok(listen::signoff(account.name.clone(), reason, Time::now(), SignoffSource::ForgeComment))
    }

    /// The thread comes first, since the comment's marker is what says that the work is done.
    fn update_thread(&self, Entry { record, comment }: &Entry, (state, marker): (State, String)) -> Result<()> {
        let is_current = |body: &str| record.marker() == marker || body.starts_with(&record.marker());
        let Some(comment) = comment else { return Ok(()) };
        let lags = comment.body.trim_end().ends_with(THREAD_LAGS);
        if is_current(&comment.body) && !lags {
            return Ok(());
        }
        let is_closed = record.state != State::Open;
        let mut body = render::inline(record);
        if (lags || is_closed != (state != State::Open))
            && let Resolution::Refused(why) = self.forge.resolve(comment, is_closed)?
        {
            let verb = if is_closed { "resolve" } else { "reopen" };
            body += &format!("\n\n<sub>Tribunal could not {verb} this thread: {why}.</sub>\n\n{THREAD_LAGS}");
        }
        if comment.body.trim_end() != body {
            self.forge.edit(comment, &body)?;
        }
        Ok(())
    }

    fn start_threads(&self, heard: &mut Heard, facts: &Facts, diff: Option<RunDiff>, pull: &Pull) -> Result<()> {
        let drafts = diff.map(|diff| self.drafts(heard, facts, &diff)).unwrap_or_default();
        if drafts.is_empty() {
            return Ok(());
        }
        let sent = drafts.chunks(self.forge.batch_size()).try_for_each(|batch| self.annotate(pull, batch.to_vec()));
        for Entry { record, comment } in self.own_comments()?.0.entries {
            let threadless = heard.entries.iter_mut().find(|it| it.comment.is_none() && it.record.id() == record.id());
            if let Some(entry) = threadless {
                entry.comment = comment;
            }
        }
        sent
    }

    /// The gravest first.
    fn drafts(&self, heard: &mut Heard, facts: &Facts, diff: &RunDiff) -> Vec<Draft> {
        let open = heard.entries.iter().filter(|it| it.comment.is_some() && it.record.state == State::Open).count();
        let mut findings: Vec<_> = facts.put_forward().collect();
        findings.retain(|(disposition, it)| *disposition == Disposition::Reported || it.severity.is_serious());
        findings.order_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
        let drafts = findings.into_iter().filter_map(|(disposition, finding)| {
            let entry = heard.entries.iter_mut().find(|entry| entry.record.id() == finding.id);
            let record = &mut entry.filter(|it| it.comment.is_none() && it.record.state == State::Open)?.record;
            let anchor = Anchor::of(finding, diff)?;
            record.suggestion = suggestion::replacement(&finding.fix, &finding.quote, &anchor.lines)
                .filter(|_| disposition == Disposition::Reported && anchor.side == Side::New)
                // A notebook's lines are shown without the JSON around them.
                .filter(|_| !crate::change::notebook::is_notebook(&anchor.path))
                // A lock file's lines are those of its summary.
                .filter(|_| crate::change::classify::role_of(&anchor.path) != crate::model::FileRole::Lock)
                .map(|lines| render::suggestion(self.address.host.kind, &lines, anchor.lines.len()));
            Some(Draft { finding: finding.id.clone(), anchor, body: render::inline(record) })
        });
        drafts.take(MAX_THREADS.saturating_sub(open)).collect()
    }

    /// The forge's hunks can differ from ours. It then refuses the whole batch, so each draft is
    /// tried alone, and those that it refuses are left to the summary.
    fn annotate(&self, pull: &Pull, mut drafts: Vec<Draft>) -> Result<()> {
        let mut attempt = 0;
        while !drafts.is_empty() {
            attempt += 1;
            match self.forge.annotate(&pull.head, &drafts) {
                Err(fault) if fault.is_misfit() && drafts.len() > 1 => {
                    return drafts.into_iter().try_for_each(|draft| self.annotate(pull, vec![draft]));
                }
                Err(fault) if !fault.is_misfit() => {
                    self.wait_to_look(&fault, attempt)?;
                    let posted = self.own_comments()?.0.entries;
                    drafts.retain(|it| {
                        !posted.iter().any(|entry| entry.comment.is_some() && entry.record.id() == it.finding)
                    });
                    if attempt == ATTEMPTS && !drafts.is_empty() {
                        return Err(fault.error);
                    }
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn put_summary(&self, heard: &Heard, body: &str) -> Result<()> {
        match &heard.summary {
            Some(comment) if comment.body.trim_end() == body => Ok(()),
            Some(comment) => Ok(self.forge.edit(comment, body)?),
            None => self.comment_once(body, || Ok(self.own_comments()?.0.summary.is_some())),
        }
    }

    fn comment_once(&self, body: &str, is_there: impl Fn() -> Result<bool>) -> Result<()> {
        let mut attempt = 0;
        while let Err(fault) = self.forge.comment(body) {
            attempt += 1;
            self.wait_to_look(&fault, attempt)?;
            match is_there()? {
                true => break,
                false if attempt == ATTEMPTS => return Err(fault.error),
                false => {}
            }
        }
        Ok(())
    }

    /// A gateway can report failure for a comment that was made, and that takes a moment to show.
    pub(super) fn wait_to_look(&self, fault: &Fault, attempt: u32) -> Result<()> {
        if fault.is_unsure() { Ok(self.forge.http().back_off(attempt)?) } else { Err(fault.error.clone()) }
    }
}
