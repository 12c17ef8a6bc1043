//! `tribunal jobs`.

use clap::{Args, Subcommand};

use crate::cli::args::PlainOutput;
use crate::daemon::Client;
use crate::model::wire::{JobView, Nothing};
use crate::model::{JobState, Result};
use crate::report::terminal::daemon as terminal;

#[derive(Args)]
pub(in crate::cli) struct JobsArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// List only jobs that are queued, running, done, failed or cancelled
    #[arg(long, global = true)]
    state: Option<JobState>,
    /// List at most this many
    #[arg(long, global = true, value_name = "N", default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    output: PlainOutput,
}

#[derive(Subcommand)]
enum Action {
    /// List jobs, newest first (the default)
    List,
    /// Cancel a job, and stop its engines if it is running
    Cancel {
        /// The job's id
        job: String,
    },
    /// Queue a failed or cancelled job again, or end a job's wait
    Retry {
        /// The job's id
        job: String,
    },
}

pub(super) async fn run(client: &Client, args: JobsArgs) -> Result<()> {
    let output = args.output;
    let job: JobView = match args.action.unwrap_or(Action::List) {
        Action::List => {
            let jobs: Vec<JobView> =
                client.list(&["reviews"], &[("state", args.state.map(JobState::as_str))], args.limit).await?;
            return output.print(&jobs, |jobs, _| terminal::jobs(jobs));
        }
        Action::Cancel { job } => client.delete(&["reviews", &job], &[]).await?,
        Action::Retry { job } => client.post(&["reviews", &job, "retry"], &Nothing {}).await?,
    };
    output.print(&job, |job, _| terminal::jobs(std::slice::from_ref(job)))
}
