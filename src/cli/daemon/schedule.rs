//! `tribunal schedule`.

use clap::{Args, Subcommand};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{POLL, done};
use crate::cli::args::PlainOutput;
use crate::cli::output::note;
use crate::cli::{Place, runtime};
use crate::daemon::{Client, Standalone};
use crate::model::wire::{BatchView, NewSnooze, Nothing, ScheduleView};
use crate::model::{Allowance, Batch, Error, Over, Period, Result, Schedule, Snooze, Time, Verdict};
use crate::report::terminal::daemon as terminal;

#[derive(Subcommand)]
pub(in crate::cli) enum ScheduleCommand {
    /// Add a schedule, or replace the one of that name
    Add(Box<AddArgs>),
    /// List the schedules, and when each fires next
    List(PlainOutput),
    /// Remove a schedule
    Remove {
        /// The schedule's name
        name: String,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// Run a schedule's batch now and report it; needs no daemon
    Run {
        /// The schedule's name
        name: String,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// Print a schedule's latest batch
    Show {
        /// The schedule's name
        name: String,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// Keep a finding out of batches' news for a while
    Snooze {
        /// A finding's id, or the start of one
        finding: String,
        /// For how long
        #[arg(long = "for", value_name = "TIME", default_value = "30d")]
        length: Period,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// End a snooze early
    Unsnooze {
        /// The finding's id
        finding: String,
        #[command(flatten)]
        output: PlainOutput,
    },
}

#[derive(Args)]
pub(in crate::cli) struct AddArgs {
    /// What to call it
    name: String,
    /// When it fires, such as "0 3 * * 1-5"
    #[arg(long, value_name = "PATTERN")]
    cron: String,
    /// The zone that the pattern is read in, such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// commits, branches, runs, incomplete, follow-ups, shadow or audit
    #[arg(long, value_name = "WHAT", default_value = "commits")]
    over: Over,
    /// A registered repository [default: all]
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// With --over audit: a file, folder or glob to audit; repeatable [default: the whole repository]
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// Take at most this many, newest first [default: 20]
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Leave out what is older than this, such as 7d
    #[arg(long, value_name = "TIME")]
    since: Option<Period>,
    /// Take only runs that had this verdict
    #[arg(long)]
    verdict: Option<Verdict>,
    /// Seat these engines
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    engines: Vec<String>,
    /// Review with this recipe [default: pr, or the earlier run's]
    #[arg(long, value_name = "NAME")]
    recipe: Option<String>,
    /// Ask afresh, even where code, engines and policy are unchanged
    #[arg(long)]
    fresh: bool,
    /// The most that one batch may spend
    #[arg(long, value_name = "USD", default_value_t = Allowance::default().usd)]
    budget_usd: f64,
    /// The most calls that one batch may make
    #[arg(long, value_name = "N", default_value_t = Allowance::default().calls)]
    budget_calls: usize,
    #[command(flatten)]
    output: PlainOutput,
}

pub(super) async fn run(place: &Place, command: ScheduleCommand) -> Result<()> {
    let client = &place.client()?;
    match command {
        ScheduleCommand::Add(args) => add(client, *args).await,
        ScheduleCommand::List(output) => output
            .print(&client.get::<Vec<ScheduleView>>(&["schedules"], &[]).await?, |all, _| terminal::schedules(all)),
        ScheduleCommand::Remove { name, output } => {
            client.delete::<()>(&["schedules", &name], &[]).await?;
            done(output, json!({"removed": name}), &format!("Removed {name}."))
        }
        ScheduleCommand::Run { name, output } => run_batch(client, &name, output).await,
        ScheduleCommand::Show { name, output } => {
            let mut latest: Vec<Batch> =
                client.get(&["batches"], &[("schedule", Some(&name)), ("limit", Some("1"))]).await?;
            let none = || {
                Error::input(format!("no schedule named `{name}` has run")).hint("`tribunal schedule run` starts one")
            };
            output.print(&BatchView::from(latest.pop().ok_or_else(none)?), terminal::batch)
        }
        ScheduleCommand::Snooze { finding, length, reason, output } => {
            let request = NewSnooze { finding, length, reason, repository: Some(place.repository()?) };
            let snooze: Snooze = client.post(&["snoozes"], &request).await?;
            done(output, &snooze, &format!("Snoozed {} until {}: {}", snooze.finding, snooze.until, snooze.title))
        }
        ScheduleCommand::Unsnooze { finding, output } => {
            // The same finding may be snoozed in several repositories, so the current one is tried first.
            let (path, here) = (["snoozes", &finding], place.repository().ok());
            if client.delete::<()>(&path, &[("repository", here.as_deref())]).await.is_err() {
                client.delete::<()>(&path, &[]).await?;
            }
            done(output, json!({"removed": finding}), &format!("{finding} is no longer snoozed."))
        }
    }
}

async fn add(client: &Client, args: AddArgs) -> Result<()> {
    let usual = Schedule::new(&args.cron, args.over);
    let schedule = Schedule {
        time_zone: args.time_zone.unwrap_or(usual.time_zone),
        repo: args.repo,
        paths: args.paths,
        last: args.last.unwrap_or(usual.last),
        since: args.since,
        verdict: args.verdict,
        engines: args.engines,
        recipe: args.recipe,
        fresh: args.fresh,
        budget: Allowance { usd: args.budget_usd, calls: args.budget_calls },
        ..usual
    };
    // A token may be allowed to set schedules and not to read them.
    let known: Vec<ScheduleView> = client.get(&["schedules"], &[]).await.unwrap_or_default();
    let added: ScheduleView = client.put(&["schedules", &args.name], &schedule).await?;
    if let Some(ScheduleView { name, definition: old, .. }) = known.iter().find(|it| it.name == added.name) {
        note(&format!("Replaced the schedule {name}, which was over {} at `{}`.", old.over, old.cron));
    }
    args.output.print(&added, |added, _| terminal::schedules(std::slice::from_ref(added)))
}

async fn run_batch(client: &Client, name: &str, output: PlainOutput) -> Result<()> {
    let started: Batch = client.post(&["schedules", name, "run"], &Nothing {}).await?;
    let stop = CancellationToken::new();
    runtime::cancel_on_signal(stop.clone())?;
    let standalone = match client.in_process() {
        Some(daemon) => Some(Standalone::start(daemon, &started.id).await?),
        None => None,
    };
    let followed = stop.run_until_cancelled(follow(client, &started.id)).await;
    let announced = match standalone {
        Some(standalone) => standalone.finish().await,
        None => Ok(()),
    };
    let resume = "a daemon goes on with it, and so does running this again";
    let view = BatchView::from(followed.ok_or_else(|| Error::interrupted().hint(resume))??);
    output.print(&view, terminal::batch)?;
    match view.batch.targets.iter().filter_map(|target| target.waiting_until).min() {
        Some(until) => Err(Error::failure(format!("the batch is waiting until {until}")).hint(resume)),
        None => announced,
    }
}

/// Polls the batch until it has finished, or until all of its remaining jobs are waiting for a quota or a cap.
async fn follow(client: &Client, id: &str) -> Result<Batch> {
    let mut ended = 0;
    loop {
        let batch: Batch = client.get(&["batches", id], &[]).await?;
        let mut open = batch.targets.iter().filter(|target| !target.state.has_ended());
        let now_ended = batch.targets.len() - open.clone().count();
        if std::mem::replace(&mut ended, now_ended) != now_ended {
            note(&format!("{ended} of {} ended, ${:.2} spent", batch.targets.len(), batch.spent.usd));
        }
        if open.all(|target| target.waiting_until.is_some_and(|until| until > Time::now())) {
            return Ok(batch);
        }
        tokio::time::sleep(POLL).await;
    }
}
