//! `tribunal pair`: sets a session up. `pair_dialogue.rs` conducts it.

use std::io::IsTerminal;
use std::sync::Arc;

use clap::Args;
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use super::pair_dialogue::{Asking, Dialogue, Driving};
use super::progress::Progress;
use super::{Place, ask, history, output, runtime};
use crate::config::{Config, POLICY_FILE, yaml};
use crate::engine::Pool;
use crate::git::Repository;
use crate::model::{Error, Report, Result};
use crate::pair::{Crew, Proving, Session, Worktree};
use crate::report::terminal::{self, pair as page};
use crate::review::Services;
use crate::review::conversation::Whereabouts;

#[derive(Args)]
pub(super) struct PairArgs {
    /// The engine that writes the patches [default: none, and fix prompts are printed]
    #[arg(long, value_name = "NAME")]
    driver: Option<String>,
    /// The review to walk through [default: this repository's latest]
    #[arg(long)]
    run: Option<String>,
    /// Do not run a finding's proof on its patch
    #[arg(long)]
    no_prove: bool,
}

pub(super) fn run(place: &Place, args: &PairArgs) -> Result<Exit> {
    place.refuse_server("`pair`")?;
    if !ask::has_terminal() || !std::io::stdout().is_terminal() {
        return Err(Error::input("`pair` needs a person at a terminal")
            .hint("a program can use `tribunal fix`, `tribunal findings`, `tribunal explain` or `tribunal mcp`"));
    }
    let mut config = place.config()?;
    let driver = args.driver.as_deref().map(|name| config.engine(name).cloned()).transpose()?;
    let store = Arc::new(history::store(place)?);
    let run = history::find_run(place, &store, args.run.as_deref())?;
    let report = &run.report;
    let repository = checkout_of(place, report, &mut config)?;
    let session = Session::resume(&store, &run, place.user()?)?;
    if session.items()?.is_empty() {
        let nothing = format!("The review of {} ({}) has no findings.", report.change.description, report.verdict);
        return output::print(&terminal::remark(&nothing, output::width())).map(|()| Exit::Done);
    }
    let journal = store.pair_journal(&report.run, repository.root())?;

    let crew = driver.as_ref().and_then(|driver| Crew::around(driver, &config, report));
    let roles = match (&crew, &driver) {
        (Some(crew), _) => format!("{} writes the patches, and {} verifies them.", crew.driver.name, crew.verifier()),
        (None, Some(driver)) => {
            format!("No other model could verify what {} writes, so agreeing only prints the fix prompt.", driver.name)
        }
        (None, None) => {
            format!("There is no driver, so agreeing only prints the fix prompt.{}", offer(&config, report))
        }
    };
    output::print(&page::opening(report, &roles, output::width()))?;

    let (progress, cancel) = (Progress::new(), CancellationToken::new());
    let services = Services {
        store: store.clone(),
        ledger: None,
        pool: Pool::default(),
        cancel: cancel.clone(),
        events: progress.events(),
    };
    let driving = crew.map(|crew| Driving { crew, caller: services.caller(&report.run, config.budget, true) });
    let whereabouts = Whereabouts::WorkingTree(place.dir.clone());
    let asking = Asking { report, whereabouts, config: &config, services: &services, progress };
    let worktree = Worktree::new(repository, report, &config);
    let flags = [("driver", &args.driver), ("run", &args.run)];
    let flags: String =
        flags.iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", value.as_ref()?))).collect();
    let command = format!("tribunal pair{flags}{}", if args.no_prove { " --no-prove" } else { "" });
    let proving = (!args.no_prove).then_some(Proving { config: &config, lineage: &run.lineage });
    let dialogue = Dialogue::new(session, &worktree, &journal, driving.as_ref(), proving, &asking);
    let result = super::block_on(async {
        runtime::cancel_on_signal(cancel.clone())?;
        dialogue.conduct(&command).await
    })?;
    if cancel.is_cancelled() { Ok(Exit::Interrupted) } else { result.map(|()| Exit::Done) }
}

/// The repository that the command runs in, which must be the review's. Its budget is applied to `config`.
pub(super) fn checkout_of(place: &Place, report: &Report, config: &mut Config) -> Result<Arc<Repository>> {
    let repository = Repository::discover(&place.dir)?.ok_or_else(|| {
        Error::input(format!("{} is not in a git repository", place.dir.display()))
            .hint("run this where the reviewed code is checked out")
    })?;
    if report.repository != repository.identity()? {
        return Err(Error::input(format!("run {} is of another repository, {}", report.run, report.repository)));
    }
    // Only the budget matters here. The working tree's policy is safe to use, as it can lower but never raise that.
    let _ = yaml::read(&repository.root().join(POLICY_FILE)).and_then(|policy| config.apply_repository(&policy));
    Ok(repository)
}

/// A sentence that suggests an engine for `--driver`. It is empty if no engine could drive.
fn offer(config: &Config, report: &Report) -> String {
    let mut engines = report.engines.iter().filter_map(|engine| config.engine(&engine.name).ok());
    let able = engines.find(|engine| Crew::around(engine, config, report).is_some());
    able.map(|engine| format!(" With `--driver {}`, that engine writes the patches.", engine.name)).unwrap_or_default()
}
