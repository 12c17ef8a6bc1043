//! What each tool does.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::arguments::{AskArguments, FindingsArguments, FixPromptArguments, ReviewArguments, TargetArguments, stated};
use super::results::{FindingList, FixPrompt, GateResult, ReviewResult};
use crate::change::OwnFiles;
use crate::config::Config;
use crate::engine::Pool;
use crate::git::{self, NO_REPOSITORY, Repository};
use crate::model::{Consultation, Error, Events, Result};
use crate::review::conversation::{self, Inquiry, Topic, Whereabouts};
use crate::review::gate::{self, Question};
use crate::review::{self, Options, Scope, Services};
use crate::store::Store;

/// A server can run for days, so the configuration is read for each call.
type LoadConfig = Arc<dyn Fn() -> Result<Config> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Tools {
    dir: PathBuf,
    own_files: OwnFiles,
    load_config: LoadConfig,
    store: Arc<Store>,
    pool: Pool,
    /// The running review holds this lock. If a client times out and asks again, the second review waits and reuses the
    /// stored answers, so they are paid for once.
    reviewing: Arc<Mutex<()>>,
    /// The question being answered holds this lock, so that the next one sees it in the conversation.
    asking: Arc<Mutex<()>>,
}

impl Tools {
    pub(crate) fn new(dir: PathBuf, own_files: OwnFiles, store: Store, load_config: LoadConfig) -> Self {
        let (reviewing, asking) = Default::default();
        Self { dir, own_files, load_config, store: Arc::new(store), pool: Pool::default(), reviewing, asking }
    }

    pub(super) async fn review(
        &self,
        arguments: ReviewArguments,
        cancel: CancellationToken,
        events: Events,
    ) -> Result<ReviewResult> {
        let defaults = Options::new(self.dir.clone(), arguments.target.into_target(&self.own_files)?);
        let options = Options {
            intent: stated(arguments.intent),
            recipe: stated(arguments.recipe).unwrap_or_else(|| defaults.recipe.clone()),
            agent_model: stated(arguments.author_model),
            ..defaults
        };
        let _turn = cancel.run_until_cancelled(self.reviewing.lock()).await.ok_or_else(Error::interrupted)?;
        let stop = cancel.clone();
        let scope =
            self.blocking(move |tools| git::until_cancelled(&stop, || Scope::new(options, tools.config()?))).await?;
        let services = Services { store: self.store.clone(), ledger: None, pool: self.pool.clone(), cancel, events };
        Ok(review::run(scope, &services).await?.report.into())
    }

    pub(super) async fn ask(
        &self,
        AskArguments { finding, question, reexamine }: AskArguments,
        cancel: CancellationToken,
        events: Events,
    ) -> Result<Consultation> {
        let _turn = cancel.run_until_cancelled(self.asking.lock()).await.ok_or_else(Error::interrupted)?;
        let look_up = move |it: &Self| Ok((Topic::find(&it.store, &it.repository()?, &finding)?, it.config()?));
        let (topic, config) = self.blocking(look_up).await?;
        let inquiry = Inquiry { reexamine, ..Inquiry::new(question, "a coding agent".to_owned()) };
        let services = Services { store: self.store.clone(), ledger: None, pool: self.pool.clone(), cancel, events };
        conversation::ask(topic, inquiry, Whereabouts::WorkingTree(self.dir.clone()), config, &services).await
    }

    pub(super) fn findings(&self, arguments: &FindingsArguments) -> Result<FindingList> {
        let open = review::open_findings(Some(&self.store), &self.repository()?)?;
        Ok(FindingList::of_open(open.into_iter().skip(arguments.offset)))
    }

    pub(super) fn fix_prompt(&self, FixPromptArguments { finding: id }: &FixPromptArguments) -> Result<FixPrompt> {
        let repository = self.repository()?;
        let run = self.store.run_with_finding(&id.to_lowercase(), &repository)?;
        if run.is_none()
            && let Some(it) = self.store.tracked_finding(&repository, id)?
        {
            let (finding, prompt) = (it.finding.id, it.finding.fix_prompt);
            return Ok(FixPrompt { finding, run: it.run, disposition: it.disposition, prompt });
        }
        let report = run.map(|run| run.report).filter(|report| report.repository == repository).ok_or_else(|| {
            Error::input(format!("there is no finding `{id}` in this repository")).hint("`findings` lists their ids")
        })?;
        let (disposition, finding) = report.finding(id)?;
        Ok(FixPrompt {
            finding: finding.id.clone(),
            run: report.run.clone(),
            disposition,
            prompt: finding.fix_prompt.clone(),
        })
    }

    pub(super) fn gate(&self, target: TargetArguments, cancel: &CancellationToken) -> Result<GateResult> {
        let target = target.into_target(&self.own_files)?;
        let question = git::until_cancelled(cancel, || Question::resolve(&self.dir, &target, self.config()?))?;
        gate::ask(Some(&self.store), &question.for_a_model()).map(GateResult::from)
    }

    /// Runs blocking work, such as git or the store, on another thread so that it does not hold up the connection.
    pub(super) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tools = self.clone();
        crate::sys::task::blocking(move || work(&tools)).await
    }

    /// Waits for a cancelled review or question to stop its engines and remove its snapshot.
    pub(super) async fn until_idle(&self) {
        drop(self.reviewing.lock().await);
        drop(self.asking.lock().await);
    }

    /// Loads the configuration. The real error is withheld from the agent, since it may quote the pass threshold.
    fn config(&self) -> Result<Config> {
        (self.load_config)().map_err(|_| {
            Error::input("the user's configuration cannot be read").hint("ask the user to run `tribunal doctor`")
        })
    }

    fn repository(&self) -> Result<String> {
        Repository::discover(&self.dir)?.map_or(Ok(NO_REPOSITORY.to_owned()), |repository| repository.identity())
    }
}
