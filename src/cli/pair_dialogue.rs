//! The questions of `tribunal pair`, and what follows from each answer.

use tokio_util::sync::CancellationToken;

use super::progress::Progress;
use super::{ask, output};
use crate::config::Config;
use crate::engine::Caller;
use crate::model::{
    Confirmation, Error, ErrorKind, FixPatch, FixRuling, PairOutcome, ProofRun, Report, Result, Severity, Worth,
};
use crate::pair::{self, Crew, Item, Offer, Presence, Proving, Session, Worktree};
use crate::report::terminal::{self, pair as page};
use crate::review::Services;
use crate::review::conversation::{self, Inquiry, Topic, Whereabouts};
use crate::store::PairJournal;

/// A session stops after this many fixes. By then the code is no longer what was reviewed, and the person is tiring.
const MAX_FIXES: usize = 10;
/// The hint for a write that fails. The journal is then kept, since it has the only copy of the files' old content.
const STILL_ON_RECORD: &str = "what the files held is kept: once they can be written, run this again to undo the patch";

pub(super) struct Driving {
    pub(super) crew: Crew,
    pub(super) caller: Caller,
}

/// What it takes to ask an engine about a finding.
pub(super) struct Asking<'a> {
    pub(super) report: &'a Report,
    pub(super) whereabouts: Whereabouts,
    pub(super) config: &'a Config,
    pub(super) services: &'a Services,
    pub(super) progress: Progress,
}

pub(super) struct Dialogue<'a> {
    session: Session<'a>,
    worktree: &'a Worktree,
    journal: &'a PairJournal,
    driving: Option<&'a Driving>,
    proving: Option<Proving<'a>>,
    asking: &'a Asking<'a>,
    cancel: &'a CancellationToken,
    /// Patches kept since the command started.
    fixes: usize,
}

#[derive(Clone, Copy)]
enum Choice {
    Agree,
    Reject,
    Amend,
    Ask,
    Defer,
    Quit,
}

const CHOICES: [(&str, Choice); 6] = [
    ("agree", Choice::Agree),
    ("reject", Choice::Reject),
    ("amend", Choice::Amend),
    ("ask", Choice::Ask),
    ("defer", Choice::Defer),
    ("quit", Choice::Quit),
];

/// Why the dialogue ends early.
enum Stop {
    /// The person quit, or input ended.
    Quit,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Whether to ask about the same finding again, or move on to the next.
#[derive(PartialEq, Eq)]
enum Next {
    AskAgain,
    MoveOn,
}

impl<'a> Dialogue<'a> {
    pub(super) fn new(
        session: Session<'a>,
        worktree: &'a Worktree,
        journal: &'a PairJournal,
        driving: Option<&'a Driving>,
        proving: Option<Proving<'a>>,
        asking: &'a Asking<'a>,
    ) -> Self {
        Self { session, worktree, journal, driving, proving, asking, cancel: &asking.services.cancel, fixes: 0 }
    }

    /// Runs the dialogue to its end. `command` is the command line to suggest for resuming the session.
    pub(super) async fn conduct(mut self, command: &str) -> Result<()> {
        // A signal counts as quitting. It also reaches git, so an error that follows a signal is not reported.
        if let Err(Stop::Failed(error)) = self.walk().await
            && !self.cancel.is_cancelled()
        {
            return Err(error);
        }
        let items = self.session.items()?;
        output::print(&page::tally(items.iter().map(|item| (&item.finding, item.note.outcome)), output::width()))?;
        if self.journal.read()?.is_some() {
            say(&format!("The last patch is still in your files. `{command}` lets you keep or undo it."))?;
        } else if !self.session.queue(self.driving.is_some())?.is_empty() {
            say(&format!("`{command}` goes on from here."))?;
        }
        if self.fixes > 0 {
            say("Nothing is staged or committed. Run your tests, then `tribunal review`.")?;
        }
        Ok(())
    }

    async fn walk(&mut self) -> Result<(), Stop> {
        self.recover().await?;
        let queue = self.session.queue(self.driving.is_some())?;
        let total = queue.len();
        for (number, mut item) in (1..).zip(queue) {
            if self.fixes >= MAX_FIXES {
                return Ok(say("That makes ten fixes, so this is a good place to stop and review them.")?);
            }
            self.show(&format!("{number} of {total}"), &item)?;
            while self.decide(&mut item).await? == Next::AskAgain {}
        }
        Ok(())
    }

    /// Deals with a patch that an earlier session applied, if that session ended before the patch was kept or undone.
    async fn recover(&mut self) -> Result<(), Stop> {
        let Some(patch) = self.journal.read()? else { return Ok(()) };
        let item = self.session.items()?.into_iter().find(|item| item.finding.id == patch.finding);
        match (self.worktree.presence(&patch), item) {
            (Presence::Whole, Some(mut item)) => {
                self.show("from last time", &item)?;
                output::print(&page::patch("Applied:", "this patch is in your files.", &patch.diff, output::width()))?;
                return self.keep_or_undo(&mut item, &patch).await.map(drop);
            }
            (Presence::Whole, None) => {}
            (Presence::Incomplete, _) => {
                self.worktree.undo(&patch)?;
                say("The last patch was not wholly in your files, so they are as they were before it.")?;
            }
            (Presence::Overtaken(path), _) => {
                say(&format!("{path} has changed since the last patch, so that is neither verified nor undone."))?;
            }
        }
        Ok(self.journal.clear()?)
    }

    fn show(&self, place: &str, item: &Item) -> Result<()> {
        let notes = [
            item.finding.reason.as_ref().map(|reason| format!("it was held for a person: {reason}")),
            item.note.instruction.as_ref().map(|instruction| format!("your instruction: {instruction}")),
            self.worktree.lacks_code_of(&item.finding).then(|| "this code has changed since the review".to_owned()),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        output::print(&page::finding(place, &item.finding, &notes, output::width()))
    }

    async fn decide(&mut self, item: &mut Item) -> Result<Next, Stop> {
        match self.ask(|| ask::choose("What now?", &CHOICES)).await? {
            Choice::Agree => self.agree(item).await,
            Choice::Reject => self.reject(item).await,
            Choice::Amend => self.amend(item).await,
            Choice::Ask => self.consult(item).await,
            Choice::Defer => Ok(self.session.settle(item, PairOutcome::Deferred).map(|()| Next::MoveOn)?),
            Choice::Quit => Err(Stop::Quit),
        }
    }

    async fn consult(&self, item: &Item) -> Result<Next, Stop> {
        let question = self.ask(|| ask::line("What is your question or objection? (Enter to go back)")).await?;
        if question.is_empty() {
            return Ok(Next::AskAgain);
        }
        let Asking { report, whereabouts, config, services, progress } = self.asking;
        let (topic, inquiry) =
            (Topic::in_report(report, &item.finding.id)?, Inquiry::new(question, self.session.by.clone()));
        let answered = conversation::ask(topic, inquiry, whereabouts.clone(), (*config).clone(), services).await;
        progress.clear();
        match answered {
            Ok(it) => output::print(&terminal::conversation::answer(&it, "choose `reject`", output::width()))?,
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error.into()),
            Err(error) => say(&format!("Not answered: {error}."))?,
        }
        Ok(Next::AskAgain)
    }

    async fn reject(&mut self, item: &Item) -> Result<Next, Stop> {
        let choices = [("wrong", Some(Worth::Wrong)), ("unwanted", Some(Worth::Unwanted)), ("back", None)];
        let Some(worth) = self.ask(move || ask::choose("Is it untrue, or true but unwanted?", &choices)).await? else {
            return Ok(Next::AskAgain);
        };
        // The judgment is recorded first, so that quitting at the next question does not lose it.
        self.session.reject(item, worth, String::new())?;
        let note = self.ask(|| ask::line("Why? (Enter to skip)")).await?;
        if !note.is_empty() {
            self.session.reject(item, worth, note)?;
        }
        say(&format!("Recorded as {worth}."))?;
        Ok(Next::MoveOn)
    }

    async fn amend(&mut self, item: &mut Item) -> Result<Next, Stop> {
        let instruction = self.ask(|| ask::line("How should it be fixed? (Enter to leave as it is)")).await?;
        if !instruction.is_empty() {
            self.session.set_instruction(item, &instruction)?;
        }
        loop {
            let question = format!("Severity? (Enter for {})", item.finding.severity.as_str().to_lowercase());
            let answer = self.ask(move || ask::line(&question)).await?;
            match answer.parse::<Severity>() {
                Ok(severity) if severity != item.finding.severity => self.session.set_severity(item, severity)?,
                Err(problem) if !answer.is_empty() => {
                    say(&problem)?;
                    continue;
                }
                _ => {}
            }
            return Ok(Next::AskAgain);
        }
    }

    async fn agree(&mut self, item: &mut Item) -> Result<Next, Stop> {
        self.session.agree(item)?;
        let Some(Driving { crew, caller }) = self.driving else {
            return Ok(self.hand_over(item)?);
        };
        let offer = crew.draft(caller, self.worktree, item).await;
        self.asking.progress.clear();
        let (summary, patch) = match offer? {
            Offer::Patch { summary, patch } => (summary, patch),
            Offer::Nothing(why) => {
                self.session.add_setback(item, &why)?;
                return self.offer_prompt(item, &why).await;
            }
            Offer::Failed(why) => return self.offer_prompt(item, &why).await,
        };
        let author = format!("{} proposes:", crew.driver.name);
        output::print(&page::patch(&author, &summary, &patch.diff, output::width()))?;
        if !self.ask(|| ask::confirm("Apply this patch?")).await? {
            self.session.add_setback(item, &format!("The developer turned this patch down.\n{}", patch.diff))?;
            say("Nothing was written. Agree for another patch, or amend to say what you want.")?;
            return Ok(Next::AskAgain);
        }
        self.journal.write(&patch)?;
        if let Err(error) = self.worktree.apply(&patch) {
            if error.kind == ErrorKind::Failure && self.worktree.holds_part_of(&patch) {
                return Err(error.hint(STILL_ON_RECORD).into());
            }
            self.journal.clear()?;
            say(&format!("Not applied: {error}."))?;
            return Ok(Next::AskAgain);
        }
        self.keep_or_undo(item, &patch).await
    }

    async fn offer_prompt(&mut self, item: &mut Item, why: &str) -> Result<Next, Stop> {
        say(why)?;
        let is_wanted = self.ask(|| ask::confirm("Print the fix prompt instead?")).await?;
        Ok(if is_wanted { self.hand_over(item)? } else { Next::AskAgain })
    }

    fn hand_over(&mut self, item: &mut Item) -> Result<Next> {
        output::print(&page::fix_prompt(&pair::fix_prompt(item)))?;
        self.session.settle(item, PairOutcome::Prompted).map(|()| Next::MoveOn)
    }

    async fn keep_or_undo(&mut self, item: &mut Item, patch: &FixPatch) -> Result<Next, Stop> {
        let failed_proof = self.run_proof(item).await?.filter(ProofRun::shows_defect);
        let confirmation = self.verify(item, patch).await?;
        if !self.ask(|| ask::choose("Keep it?", &[("keep", true), ("undo", false)])).await? {
            match self.worktree.undo(patch) {
                Ok(()) => {
                    let ruling = confirmation.map(|it| format!(" A verifier ruled {}: {}", it.ruling, it.reason));
                    let proof = failed_proof.map(|run| format!(" The proof still showed the defect:\n{}", run.output));
                    let news: String = ruling.into_iter().chain(proof).collect();
                    let setback = format!("The developer undid this patch.{news}\n{}", patch.diff);
                    self.session.add_setback(item, &setback)?;
                    self.journal.clear()?;
                    say("Undone.")?;
                    return Ok(Next::AskAgain);
                }
                Err(error) if error.kind == ErrorKind::Failure => return Err(error.hint(STILL_ON_RECORD).into()),
                Err(error) => {
                    say(&format!("Not undone: {error}. The finding stays open."))?;
                    self.session.settle(item, PairOutcome::Deferred)?;
                    self.journal.clear()?;
                    return Ok(Next::MoveOn);
                }
            }
        }
        // Whatever a verifier says, a defect that still shows is not resolved.
        let ruling = confirmation.map(|it| it.ruling).max(failed_proof.map(|_| FixRuling::Partial));
        self.session.settle(item, PairOutcome::Fixed(ruling))?;
        self.journal.clear()?;
        self.fixes += 1;
        Ok(Next::MoveOn)
    }

    async fn run_proof(&self, item: &Item) -> Result<Option<ProofRun>> {
        let Some((proving, proof)) = self.proving.as_ref().zip(item.finding.working_proof()) else { return Ok(None) };
        say("Running the finding's proof on the patched files.")?;
        match self.worktree.run_proof(proving, &proof.script, self.cancel).await {
            Ok(run) => output::print(&terminal::proof_on_patch(&run, output::width())).map(|()| Some(run)),
            Err(error) if self.cancel.is_cancelled() => Err(error),
            Err(error) => say(&format!("The proof was not run: {error}.")).map(|()| None),
        }
    }

    async fn verify(&self, item: &Item, patch: &FixPatch) -> Result<Option<Confirmation>> {
        let Some(Driving { crew, caller }) = self.driving else {
            return say("Not verified: that takes --driver, and another engine.").map(|()| None);
        };
        let verified = crew.verify(caller, self.worktree, &item.finding, patch).await;
        self.asking.progress.clear();
        match verified? {
            Ok((verifier, confirmation)) => {
                output::print(&page::ruling(verifier, &confirmation, output::width())).map(|()| Some(confirmation))
            }
            Err(why) => say(&format!("Not verified: {why}")).map(|()| None),
        }
    }

    /// Asks the question on a thread of its own. A signal does not end a blocked read, so that
    /// thread may be left behind.
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce() -> Result<Option<T>> + Send + 'static,
    ) -> Result<T, Stop> {
        let (sender, answer) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || drop(sender.send(question())));
        match self.cancel.run_until_cancelled(answer).await {
            Some(Ok(answer)) => answer?.ok_or(Stop::Quit),
            _ => Err(Error::interrupted().into()),
        }
    }
}

fn say(sentence: &str) -> Result<()> {
    output::print(&terminal::remark(sentence, output::width()))
}
