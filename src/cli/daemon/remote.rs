//! The commands that read and judge stored reviews, on the store of the daemon that `--server` names.

use serde::de::DeserializeOwned;

use crate::cli::args::Command;
use crate::cli::calibrate::{self, Action, CalibrateArgs, MAX_IMPORT_BYTES};
use crate::cli::judge::{JudgeArgs, What};
use crate::cli::{Place, block_on, history};
use crate::config::file;
use crate::daemon::Client;
use crate::learn::Proposal;
use crate::model::wire::{Import, NewJudgment, ProposalChoice, RunView, Undone};
use crate::model::{Error, LogEntry, Open, Result, text};
use crate::report::terminal;
use crate::review::feedback::Judgment;
use crate::store::RunSummary;

struct Remote<'a> {
    place: &'a Place,
    client: Client,
}

/// Runs the command against the daemon's store, if a server is named. The command is handed back to run locally if
/// there is no server, if all it needs of the store is [`log`], or if it talks to the daemon by itself.
pub(in crate::cli) fn intercept(place: &Place, command: Command) -> Result<Option<Command>> {
    let Some(client) = place.remote()? else { return Ok(Some(command)) };
    block_on(Remote { place, client }.run(command))?
}

/// Fetches the repository's log of judgments and outcomes from the daemon. It is `None` if no server is named.
pub(in crate::cli) fn log(place: &Place) -> Result<Option<Vec<LogEntry>>> {
    place.remote()?.map(|client| block_on(Remote { place, client }.here(&["calibration", "log"]))?).transpose()
}

impl Remote<'_> {
    async fn run(&self, command: Command) -> Result<Option<Command>> {
        match command {
            Command::Show { post: true, .. } => self.place.refuse_server("--post"),
            Command::Show { run, answers, output, .. } => {
                output.check()?;
                let report = self.find_run(run.as_deref()).await?.report;
                if answers {
                    let calls = self.client.get(&["runs", &report.run, "answers"], &[]).await?;
                    history::print_answers(&report, calls, &output)
                } else {
                    output.emit(&report)
                }
            }
            Command::List { all, limit, output } => {
                let repository = if all { None } else { history::repository_in_view(self.place)? };
                let runs = self.list(repository.as_deref(), limit).await?;
                output.print(&runs, |runs, _| terminal::runs(runs, repository.is_none()))
            }
            Command::Findings(output) => output
                .print(&self.here::<Vec<Open>>(&["findings"]).await?, |all, width| terminal::open_findings(all, width)),
            Command::Explain { finding, run, output } => match self.run_with_finding(&finding, run.as_deref()).await {
                Ok(RunView { report, trails, .. }) => history::print_explanation(&report, &trails, &finding, output),
                Err(error) => {
                    let Open { finding, disposition, run, .. } = &self.open_without_a_run(&finding, error).await?;
                    let explanation = terminal::Explanation { run, disposition: *disposition, finding, steps: &[] };
                    output.give(&explanation)
                }
            },
            Command::Ask(args) => {
                let run = self.run_that_has(&args.finding, args.run.as_deref()).await?;
                crate::cli::question::run_on_server(&self.client, &run, &args).await
            }
            Command::Judge(args) => self.judge(args).await,
            Command::Calibrate(args) => return Ok(self.calibrate(args).await?.map(Command::Calibrate)),
            Command::Doctor { output, .. } => crate::cli::worker::show_fleet(&self.client, output).await,
            Command::Init(_) | Command::Eval(_) => self.place.refuse_server("this command"),
            other => return Ok(Some(other)),
        }
        .map(|()| None)
    }

    async fn judge(&self, JudgeArgs { what, run, output }: JudgeArgs) -> Result<()> {
        let run = match &what {
            What::Finding { finding, .. } => self.run_that_has(finding, run.as_deref()).await?,
            _ => self.find_run(run.as_deref()).await?.report.run,
        };
        let request = match what.into() {
            Judgment::Approve => NewJudgment::Approve {},
            Judgment::Reject { note, checks } => NewJudgment::Reject { note, checks },
            Judgment::Finding { id, worth, severity, note } => {
                NewJudgment::Finding { finding: id, opinion: worth, severity, note }
            }
        };
        output.print(&self.client.post(&["reviews", &run, "judgments"], &request).await?, terminal::judgment)
    }

    async fn calibrate(&self, CalibrateArgs { action, output }: CalibrateArgs) -> Result<Option<CalibrateArgs>> {
        let repository = self.place.repository()?;
        match action {
            Action::Apply { proposal, undo: false } => {
                let choice = ProposalChoice { repository, proposal };
                let applied: Vec<Proposal> = self.client.post(&["calibration", "apply"], &choice).await?;
                output.print(&applied, |applied, width| terminal::applied(applied, width))
            }
            Action::Apply { proposal, undo: true } => {
                let choice = ProposalChoice { repository, proposal };
                calibrate::print_undone(&self.client.post::<Undone>(&["calibration", "undo"], &choice).await?, output)
            }
            Action::Import { file } => {
                let (name, bytes) = file::read_or_stdin(&file, MAX_IMPORT_BYTES)?;
                let request = Import { repository, name, text: text::decode(&bytes).into_owned() };
                calibrate::print_imported(&self.client.post(&["calibration", "import"], &request).await?, output)
            }
            Action::Export { run, log: false, guardian: false } => {
                let run = self.find_run(run.as_deref()).await?;
                calibrate::print_feedback(&run.report, &run.change_digest, output)
            }
            action => return Ok(Some(CalibrateArgs { action, output })),
        }
        .map(|()| None)
    }

    /// Asks about the repository that the command runs in.
    async fn here<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.client.get(path, &[("repository", Some(&self.place.repository()?))]).await
    }

    async fn list(&self, repository: Option<&str>, limit: usize) -> Result<Vec<RunSummary>> {
        self.client.list(&["runs"], &[("repository", repository)], limit).await
    }

    async fn find_run(&self, id: Option<&str>) -> Result<RunView> {
        let id = match id {
            Some(id) => id.to_owned(),
            None => {
                self.list(history::repository_in_view(self.place)?.as_deref(), 1)
                    .await?
                    .pop()
                    .ok_or_else(history::no_reviews)?
                    .run
            }
        };
        self.client.get(&["runs", &id], &[]).await
    }

    /// The id of the run that has the finding, even if that run has been pruned.
    async fn run_that_has(&self, finding: &str, run: Option<&str>) -> Result<String> {
        match self.run_with_finding(finding, run).await {
            Ok(found) => Ok(found.report.run),
            Err(error) => Ok(self.open_without_a_run(finding, error).await?.run),
        }
    }

    /// Looks among the open findings, which outlive their runs. If the finding is not there, this returns `error`,
    /// which says why its run was not found.
    async fn open_without_a_run(&self, id: &str, error: Error) -> Result<Open> {
        let open: Vec<Open> = self.here(&["findings"]).await?;
        open.into_iter().find(|it| it.finding.id.starts_with(&id.to_lowercase())).ok_or(error)
    }

    async fn run_with_finding(&self, finding: &str, run: Option<&str>) -> Result<RunView> {
        if run.is_some() { self.find_run(run).await } else { self.here(&["findings", finding, "run"]).await }
    }
}
