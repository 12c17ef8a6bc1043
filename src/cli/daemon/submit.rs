//! `tribunal submit`, and `tribunal review` with `--server`.

use std::time::{Duration, Instant};

use clap::Args;
use serde::de::DeserializeOwned;

use super::{POLL, done};
use crate::change::authorship::Authorship;
use crate::change::{self, Selection, Target};
use crate::cli::args::{ReportOutput, ReviewArgs, TargetArgs};
use crate::cli::exit::Exit;
use crate::cli::output::{note, note_warnings};
use crate::cli::{Place, block_on, gate, review};
use crate::config::POLICY_FILE;
use crate::daemon::Client;
use crate::model::wire::{JobView, JobWithReport, Submission};
use crate::model::{Error, ErrorKind, JobState, Reason, Repo, Report, Result, Tree, text};

/// How long a command that waits for a review keeps trying to reach a daemon that may be restarting.
const PATIENCE: Duration = Duration::from_mins(2);

#[derive(Args)]
pub(in crate::cli) struct SubmitArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Take --commit, --branch and --base from this registered repository [default: this folder's]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["range", "staged", "uncommitted"], help_heading = "Target")]
    repo: Option<String>,
    /// A branch of --repo, against its default branch; supersedes a queued job for that branch
    #[arg(long, value_name = "NAME", requires = "repo", help_heading = "Target")]
    branch: Option<String>,

    /// What the change is meant to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Review")]
    intent: Option<String>,
    /// pr, security, perf, style, quick, intent or lean [default: pr]
    #[arg(long, value_name = "NAME", help_heading = "Review")]
    recipe: Option<String>,
    /// The model that wrote the change [default: from commit trailers]
    #[arg(long, value_name = "NAME", help_heading = "Review")]
    author_model: Option<String>,
    /// Review a change that is over size.refuse_over
    #[arg(long, help_heading = "Review")]
    allow_large: bool,
    /// Seat these engines of the daemon's
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Review")]
    engines: Vec<String>,
    /// Ask afresh, even where an answer is stored
    #[arg(long, help_heading = "Review")]
    no_cache: bool,

    /// Wait for the review, and print its report
    #[arg(long, help_heading = "Output")]
    wait: bool,
    /// With --wait: exit 0 only for APPROVE, as `review --gate` does
    #[arg(long, requires = "wait", help_heading = "Output")]
    gate: bool,
    #[command(flatten)]
    pub(in crate::cli) output: ReportOutput,
}

pub(super) fn run(place: &Place, args: &SubmitArgs) -> Result<Exit> {
    if !args.wait && !args.output.outputs.is_empty() {
        return Err(Error::input("--output needs --wait"));
    }
    args.output.check()?;
    let request = Submission {
        repo: args.repo.clone(),
        branch: args.branch.clone(),
        intent: args.intent.clone(),
        engines: args.engines.clone(),
        recipe: args.recipe.clone(),
        author_model: args.author_model.clone(),
        allow_large: args.allow_large,
        fresh: args.no_cache,
        ..Submission::default()
    };
    let client = place.client()?;
    let lacks_daemon = client.lacks_daemon()?;
    if lacks_daemon && args.wait {
        return Err(Error::failure("no daemon is running on this store")
            .hint("start `tribunal serve`, name one with --server, or use `tribunal review`"));
    }
    block_on(async {
        let (job, warnings) = submit(place, &client, review::target(place, &args.target)?, request).await?;
        if args.wait {
            return conclude(&client, job, warnings, &args.output, args.gate).await;
        }
        note_warnings(&warnings);
        if lacks_daemon {
            note("No daemon is running on this store, so the job waits for `tribunal serve`.");
        }
        done(args.output.format.into(), &job, &job.id).map(|()| Exit::Done)
    })?
}

pub(in crate::cli) fn review(place: &Place, client: &Client, args: &ReviewArgs) -> Result<Exit> {
    let local_only = [
        ("--path", !args.paths.is_empty()),
        ("--rubric", args.rubric.is_some()),
        ("--new-rubric", args.new_rubric),
        ("--checks-only", args.checks_only),
        ("--dry-run", args.dry_run),
        ("--prove", args.prove),
        ("--no-prove", args.no_prove),
        ("--record", args.record.is_some()),
        ("--replay", args.replay.is_some()),
        ("--sarif", !args.sarif.is_empty()),
        ("--junit", !args.junit.is_empty()),
        ("--cargo-json", !args.cargo_json.is_empty()),
    ];
    local_only.into_iter().filter(|(_, is_given)| *is_given).try_for_each(|(flag, _)| place.refuse_server(flag))?;
    args.output.check()?;
    let request = Submission {
        intent: args.intent.clone(),
        engines: args.engines.clone(),
        recipe: Some(args.recipe.clone()),
        author_model: args.author_model.clone(),
        allow_large: args.allow_large,
        fresh: args.no_cache,
        ..Submission::default()
    };
    block_on(async {
        let (job, warnings) = submit(place, client, review::target(place, &args.target)?, request).await?;
        conclude(client, job, warnings, &args.output, args.gate).await
    })?
}

async fn submit(place: &Place, client: &Client, target: Target, request: Submission) -> Result<(JobView, Vec<Reason>)> {
    let as_text = |bytes: &[u8]| Some(text::decode(bytes).into_owned());
    let request = match (request.repo.is_some(), target) {
        (true, Target::Local(Selection::Commit(commit), _)) => Submission { commit: Some(commit), ..request },
        (true, Target::Local(Selection::Base(base), _)) => Submission { base: Some(base), ..request },
        (true, Target::Patch { bytes, .. }) => Submission { diff: as_text(&bytes), ..request },
        (true, _) => request,
        (false, target) => return send_local_change(place, client, "reviews", &target, request).await,
    };
    Ok((client.post(&["reviews"], &request).await?, Vec::new()))
}

/// Sends a local change to the daemon. It goes as commits if the daemon can fetch them, since the daemon then sees the
/// whole tree, and otherwise as a diff. The target's warnings are returned too, as only this machine knows them.
pub(super) async fn send_local_change<T: DeserializeOwned>(
    place: &Place,
    client: &Client,
    route: &str,
    target: &Target,
    mut request: Submission,
) -> Result<(T, Vec<Reason>)> {
    let change::Resolved { change, repository, trusted, warnings, .. } = change::resolve(&place.dir, target)?;
    let repos: Vec<Repo> = client.get(&["repos"], &[]).await?;
    request.repo = repos.into_iter().find(|repo| repo.repository == change.repository).map(|repo| repo.name);
    if request.repo.is_none() && trusted.map_or(Ok(false), |base| base.exists(POLICY_FILE))? {
        return Err(Error::input(format!(
            "the daemon does not know this repository, so it could not apply its {POLICY_FILE}"
        ))
        .hint("register it with `tribunal repo add`, or review without the daemon"));
    }
    let repository = repository.as_deref();
    if let (Some(_), Some(head), Some(repository)) = (&request.repo, &change.head, repository)
        && !matches!(target, Target::Patch { .. })
        && change.base.as_ref().map_or(Ok(true), |base| repository.is_ancestor(base, head))?
    {
        let is_branch = matches!(
            target,
            Target::Local(Selection::Default | Selection::Base(_) | Selection::BaseAndUncommitted(_), _)
        );
        let branch = change.branch.clone().filter(|_| is_branch);
        let base = match target {
            Target::Local(Selection::Commit(_), _) => None,
            Target::Local(Selection::Base(name) | Selection::BaseAndUncommitted(name), _) => {
                Some(repository.commit_id(name)?)
            }
            _ => change.base.clone(),
        };
        let by_commit = Submission { commit: Some(head.clone()), base, branch, ..request.clone() };
        match client.post(&[route], &by_commit).await {
            Err(error) if error.kind == ErrorKind::Input => note(&format!("Sending a diff, since {error}")),
            result => return Ok((result?, warnings)),
        }
    }
    let patch = match (target, repository, &change.base_tree, &change.head_tree) {
        (Target::Patch { bytes, .. }, ..) => bytes.clone(),
        (_, Some(repository), Some(base), Some(head)) => repository.patch(base, head)?,
        _ => return Err(Error::failure(format!("no diff can be made of {}", change.description))),
    };
    // A diff has no commit trailers, so the author's model is sent with it, to keep that from reviewing its own code.
    let models = Authorship::find(None, &change.commits, repository)?.models;
    let (author, header) = match &models[..] {
        [] => (None, String::new()),
        [only] => (Some(only.label.clone()), String::new()),
        // The request has room for one author, so several go in a commit message above the diff.
        several => {
            let trailers: String =
                several.iter().map(|model| format!("    Co-authored-by: {}\n", model.label)).collect();
            (None, format!("commit {:040}\n\n{trailers}\n", 0))
        }
    };
    let diff = Some(header + &text::decode(&patch));
    let by_diff = Submission { diff, author_model: request.author_model.clone().or(author), ..request };
    Ok((client.post(&[route], &by_diff).await?, warnings))
}

async fn conclude(
    client: &Client,
    job: JobView,
    warnings: Vec<Reason>,
    output: &ReportOutput,
    is_gate: bool,
) -> Result<Exit> {
    note(&format!("Job {}: {}", job.id, job.description));
    let mut report = wait(client, &job.id).await?;
    report.warnings.extend(warnings);
    output.emit(&report)?;
    if !is_gate {
        return Ok(Exit::of_review(report.verdict));
    }
    Ok(gate::exit_after_review(&client.get(&["reviews", &job.id, "gate"], &[]).await?, report.verdict))
}

async fn wait(client: &Client, id: &str) -> Result<Report> {
    let (mut said, mut last_contact) = (String::new(), Instant::now());
    loop {
        let status = match client.get(&["reviews", id], &[]).await {
            Ok(JobWithReport { report: Some(report), .. }) => return Ok(report),
            Ok(JobWithReport { job, .. }) if job.state.has_ended() => {
                let how = if job.state == JobState::Failed { "failed" } else { "has no report" };
                return Err(Error::failure(format!("job {id} {how}: {}", job.note.unwrap_or_default())));
            }
            Ok(JobWithReport { job, .. }) => {
                last_contact = Instant::now();
                let detail = job.note.or(job.progress.map(|progress| progress.stage.as_str().to_lowercase()));
                format!(
                    "{}{}",
                    job.state.as_str().to_lowercase(),
                    detail.map(|it| format!(": {it}")).unwrap_or_default()
                )
            }
            Err(error) if error.kind == ErrorKind::Failure && last_contact.elapsed() < PATIENCE => {
                "waiting for the daemon to return".to_owned()
            }
            Err(error) => return Err(error),
        };
        if status != said {
            note(&status);
            said = status;
        }
        tokio::time::sleep(POLL).await;
    }
}
