//! `--pr` and `--post`.

use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::Place;
use super::args::{ReviewArgs, TargetArgs};
use super::exit::Exit;
use super::output::note;
use super::progress::Progress;
use super::{gate, review, runtime};
use crate::config::Config;
use crate::engine::Pool;
use crate::forge::{Address, Checkout, Local, Posted, Pull, PullRequest, Status};
use crate::model::{Error, IntentSource, Result, Run, Signoff, Time, text};
use crate::review::conversation::{self, Whereabouts};
use crate::review::gate::Question;
use crate::review::{Answers, Assignment, Options, Scope, Services};
use crate::store::Store;
use crate::sys::task;

/// The pull request that a command is about.
pub(super) struct Session {
    request: PullRequest,
    pull: Pull,
    local: Option<Local>,
    config: Config,
    cancel: CancellationToken,
    runtime: Runtime,
}

impl Session {
    /// `written` is a URL or a number.
    pub(super) fn open(place: &Place, written: &str, will_post: bool) -> Result<Self> {
        place.refuse_server("--pr")?;
        let (config, local) = (place.config()?, Local::find(&place.dir));
        let address = Address::find(written, &config, local.as_ref())?;
        if will_post {
            address.host.require_token()?;
        }
        let (runtime, cancel) = (runtime::small()?, CancellationToken::new());
        task::wait_for(runtime.handle(), async { runtime::cancel_on_signal(cancel.clone()) })?;
        let request = PullRequest::open(address, runtime.handle().clone(), cancel.clone())?;
        Ok(Self { pull: request.details()?, request, local, config, cancel, runtime })
    }

    fn fetch(&self) -> Result<Checkout> {
        Checkout::fetch(&self.request.address, &self.pull, self.local.as_ref(), &self.cancel)
    }

    /// Brings the pull request's findings, judgments and sign-offs into the store.
    fn read_back(&self, store: &Store, question: &Question) -> Result<()> {
        let heard = self.request.listen(&self.pull)?;
        heard.remarks.iter().for_each(|remark| note(remark));
        heard.absorb(store, &question.content)
    }

    /// The gate's question, with a store that knows what the forge does.
    pub(super) fn question(&self, place: &Place) -> Result<(Store, Question)> {
        let question = crate::git::until_cancelled(&self.cancel, || self.fetch()?.question(self.config.clone()))?;
        let store = Store::open(&place.home.data)?;
        self.read_back(&store, &question).map(|()| (store, question))
    }

    pub(super) fn post_signoff(&self, reason: &str) -> Result<Signoff> {
        let signoff = self.request.sign_off(&self.pull, reason)?;
        note(&format!("Commented on {}, for commit {}", self.request.address.url(), self.pull.head));
        Ok(signoff)
    }

    fn post(&self, store: &Store, run: &Run, question: &Question) -> Result<Posted> {
        let posted = self.request.post(store, run, &self.pull, question).map_err(|error| {
            let again = format!("the run is stored, and `tribunal show {} --post` posts it", run.report.run);
            let hint = error.hint.iter().map(String::as_str).chain([again.as_str()]).collect::<Vec<_>>().join("; ");
            let message = format!("the review could not be posted: {error}");
            if self.cancel.is_cancelled() { Error::interrupted() } else { Error::failure(message) }.hint(hint)
        })?;
        if posted != Posted::Superseded {
            note(&format!("Posted to {}", self.request.address.url()));
        }
        Ok(posted)
    }

    /// A question that goes without a reply changes no exit code, and the next review takes it up.
    fn answer(&self, store: &Arc<Store>, run: &Run, checkout: &Checkout) -> Result<()> {
        let progress = Progress::new();
        let (cancel, events) = (self.cancel.clone(), progress.events());
        let services = Services { store: store.clone(), ledger: None, pool: Pool::default(), cancel, events };
        let whereabouts = Whereabouts::Mirror(checkout.dir().to_owned(), Some(self.pull.head.clone()));
        let consult = |topic, inquiry| {
            task::wait_for(
                self.runtime.handle(),
                conversation::ask(topic, inquiry, whereabouts.clone(), self.config.clone(), &services),
            )
        };
        let answered = self.request.answer_questions(store, &run.report, &self.pull, consult);
        progress.clear();
        match answered {
            Ok(count) => note(&format!("Replied to {}", text::count(count, "question"))),
            Err(_) if self.cancel.is_cancelled() => return Err(Error::interrupted()),
            Err(error) => note(&format!("note: a question got no reply: {error}")),
        }
        Ok(())
    }

    /// The review goes ahead even if this fails, and posting will then say so.
    fn try_status(&self, status: &Status) {
        if let Err(error) = self.request.set_status(&self.pull, status) {
            tracing::warn!(error = error.message, "the commit status was not set");
        }
    }

    fn options(&self, checkout: &Checkout, given: Options) -> Options {
        let address = &self.request.address;
        let (intent, intent_source) = match given.intent {
            Some(stated) => (stated, IntentSource::Flag),
            None => (self.pull.intent(), IntentSource::PullRequest),
        };
        let assignment = Assignment {
            run: Time::now().new_id(),
            description: address.description(),
            branch: None,
            lineage: address.lineage(),
            shared_rubric: None,
        };
        Options {
            dir: checkout.dir().to_owned(),
            intent: Some(intent),
            intent_source,
            may_be_from_fork: !self.pull.is_from_own_branch,
            assignment: Some(assignment),
            ..given
        }
    }
}

pub(super) fn check_post(will_post: bool, target: &TargetArgs) -> Result<()> {
    match will_post && target.pr.is_none() {
        true => Err(Error::input("--post needs a pull request").hint("name it with --pr URL or --pr N")),
        false => Ok(()),
    }
}

/// `tribunal review --pr`.
pub(super) fn review(place: &Place, written: &str, args: &ReviewArgs) -> Result<Exit> {
    let session = Session::open(place, written, args.post)?;
    let checkout = session.fetch()?;
    let options = session.options(&checkout, review::options(place, args, checkout.target())?);
    let scope = crate::git::until_cancelled(&session.cancel, || Scope::new(options, session.config.clone()))?;
    if args.dry_run {
        return review::print_plan(place, &scope, args);
    }
    let question = Question::of_scope(&scope);
    let asks_engines = matches!(scope.options.answers, Answers::Engines { .. });
    session.read_back(&Store::open(&place.home.data)?, &question)?;
    if args.post {
        session.try_status(&Status::running());
    }
    let (report, store) = review::run_and_print(place, scope, args).inspect_err(|error| {
        if args.post {
            session.try_status(&Status::unfinished(&error.message));
        }
    })?;
    if let Some(run) = store.run(&report.run)?.filter(|_| args.post) {
        match session.post(&store, &run, &question)? {
            Posted::Superseded => note("Nothing was posted: the pull request changed during the review."),
            Posted::Done { has_questions: true } if asks_engines => session.answer(&store, &run, &checkout)?,
            Posted::Done { .. } => {}
        }
    }
    if !args.gate {
        return Ok(Exit::of_review(report.verdict));
    }
    let answer = crate::review::gate::ask(Some(&store), &question)?;
    if answer.passed {
        session.request.check_other_jobs(&session.pull)?;
    }
    Ok(gate::exit_after_review(&answer, report.verdict))
}

/// `tribunal show --post`.
pub(super) fn post_again(place: &Place, store: &Store, run: &Run) -> Result<()> {
    let url = Address::url_in(&run.lineage).ok_or_else(|| {
        Error::input(format!("run {} is not of a pull request", run.report.run)).hint("review it with --pr")
    })?;
    let session = Session::open(place, url, true)?;
    let mut question = session.fetch()?.question(session.config.clone())?;
    // The command may run in another folder than the review did.
    question.content.repository.clone_from(&run.report.repository);
    match session.post(store, run, &question)? {
        Posted::Done { .. } => Ok(()),
        Posted::Superseded => Err(Error::input(format!("{url} has changed since run {}", run.report.run))
            .hint(format!("review it again: `tribunal review --pr {url} --post`"))),
    }
}
