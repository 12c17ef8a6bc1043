//! `tribunal hook`: what the git hooks run.
//!
//! The review is a child process, so that neither a hang nor a crash anywhere in it can hold up git.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::time::timeout;

use super::exit::Exit;
use super::{Place, block_on, output, post_commit};
use crate::config::file::{self, MIB};
use crate::git::{Pushed, Repository};
use crate::model::{Error, Period, Result};

/// When this variable is set, the line that Tribunal added to a git hook does nothing.
pub(super) const SKIP_VARIABLE: &str = "TRIBUNAL_SKIP_HOOK";
/// How long a review that is out of time gets to stop its engines.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Hook {
    PreCommit,
    PrePush,
    PostCommit,
}

impl Hook {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::PreCommit => "pre-commit",
            Self::PrePush => "pre-push",
            Self::PostCommit => "post-commit",
        }
    }

    pub(super) fn budget(self) -> Period {
        Period(Duration::from_mins(match self {
            Self::PreCommit => 2,
            Self::PrePush => 5,
            Self::PostCommit => 30,
        }))
    }

    fn action(self) -> &'static str {
        self.name().trim_start_matches("pre-")
    }
}

#[derive(Args)]
pub(super) struct HookArgs {
    /// The hook that git is running
    hook: Hook,
    /// Stop waiting for a verdict after this long [default: 2m for pre-commit, 5m for pre-push, 30m for post-commit]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Period>,
    /// Stop git unless the gate passes
    #[arg(long)]
    strict: bool,
    /// Seat these engines
    #[arg(long, value_name = "A,B")]
    engines: Option<String>,
    /// Review with this recipe
    #[arg(long, value_name = "NAME")]
    recipe: Option<String>,
    /// Run the checks and ask no engine
    #[arg(long, conflicts_with = "strict")]
    checks_only: bool,
    /// Run this hook first, and stop if it fails
    #[arg(long, value_name = "FILE")]
    after: Option<PathBuf>,
    /// Be the background process that reviews this commit
    #[arg(long, value_name = "COMMIT", hide = true)]
    queued: Option<String>,
    /// The arguments that git gave the hook
    #[arg(last = true)]
    from_git: Vec<String>,
}

/// One review to run: the arguments that name its change to `review`, and the standard input to give it.
struct Work {
    target: Vec<String>,
    input: Vec<u8>,
}

pub(super) fn run(place: &Place, args: &HookArgs) -> Result<Exit> {
    if let Some(commit) = &args.queued {
        return review_in_turn(place, args, commit);
    }
    let input = match args.hook {
        Hook::PreCommit | Hook::PostCommit => Vec::new(),
        Hook::PrePush => file::read_or_stdin(Path::new("-"), 64 * MIB)?.1,
    };
    // After a commit there is nothing left to stop, so it is reviewed even if the earlier hook fails.
    let is_made = matches!(args.hook, Hook::PostCommit);
    if let Some(earlier) = &args.after
        && !run_earlier(earlier, &args.from_git, &input)?
        && !is_made
    {
        return Ok(Exit::ChangesRequested);
    }
    if std::env::var_os(SKIP_VARIABLE).is_some_and(|value| !value.is_empty()) {
        return Ok(Exit::Done);
    }

    let budget = args.timeout.unwrap_or(args.hook.budget());
    if is_made {
        let timeout = ["--timeout".into(), budget.to_string().into()];
        return post_commit::queue(place, &[&timeout, &review_flags(place, args)[..]].concat()).map(|()| Exit::Done);
    }
    let deadline = Instant::now() + budget.0;
    let (action, mut doubt) = (args.hook.action(), None);
    let stop = |why: &str| {
        say(&format!("{why}, so the {action} is stopped; to go ahead anyway, set {SKIP_VARIABLE}=1"));
        Ok(Exit::ChangesRequested)
    };
    for work in work(place, args, &String::from_utf8_lossy(&input)) {
        let why = match work.and_then(|work| block_on(review(place, args, &work, deadline))?) {
            Ok(Some(0)) => continue,
            Ok(Some(1)) => return stop("the review asks for changes"),
            Ok(Some(3)) => "the change needs a person".to_owned(),
            Ok(Some(4)) => "the review was refused".to_owned(),
            Ok(Some(5)) => "the review does not meet the policy".to_owned(),
            Ok(Some(_)) => "the review failed".to_owned(),
            Ok(None) => format!("there was no verdict within {budget}"),
            Err(error) => error.message,
        };
        doubt.get_or_insert(why);
    }
    match doubt {
        Some(why) if args.strict => return stop(&why),
        Some(why) => say(&format!("{why}; the {action} goes ahead without approval")),
        None => {}
    }
    Ok(Exit::Done)
}

fn review_in_turn(place: &Place, args: &HookArgs, commit: &str) -> Result<Exit> {
    let Some(_turn) = post_commit::take_turn(place, commit)? else { return Ok(Exit::Done) };
    let budget = args.timeout.unwrap_or(args.hook.budget());
    let work = Work { target: vec!["--commit".to_owned(), commit.to_owned()], input: Vec::new() };
    if block_on(review(place, args, &work, Instant::now() + budget.0))??.is_none() {
        say(&format!("there was no verdict within {budget}"));
    }
    Ok(Exit::Done)
}

fn run_earlier(hook: &Path, args: &[String], input: &[u8]) -> Result<bool> {
    let mut command = std::process::Command::new(Path::new(".").join(hook));
    let status = as_stdin(input).and_then(|stdin| command.args(args).env(SKIP_VARIABLE, "1").stdin(stdin).status());
    Ok(status.map_err(|cause| Error::failure(format!("{} cannot be run: {cause}", hook.display())))?.success())
}

/// The reviews that the hook should run. Each has its own result, so a fault with one branch does not keep the others
/// from being reviewed.
fn work(place: &Place, args: &HookArgs, input: &str) -> Vec<Result<Work>> {
    let repository = match Repository::discover(&place.dir) {
        Ok(Some(repository)) => repository,
        Ok(None) => return vec![Err(Error::input("this is not a git repository"))],
        Err(error) => return vec![Err(error)],
    };
    match args.hook {
        Hook::PreCommit => staged(&repository).transpose().into_iter().collect(),
        Hook::PostCommit => Vec::new(),
        Hook::PrePush => {
            // The pre-commit framework reads git's input itself, and passes one branch on in variables.
            let passed_on = |name: &str| std::env::var(format!("PRE_COMMIT_{name}")).ok();
            let from_framework = passed_on("REMOTE_BRANCH").map(|branch| {
                let commit = passed_on("TO_REF").or(passed_on("LOCAL_BRANCH")).unwrap_or_default();
                format!("- {commit} {branch} {}", passed_on("FROM_REF").unwrap_or("0".to_owned()))
            });
            let remote = args.from_git.first().cloned().or(passed_on("REMOTE_NAME")).unwrap_or("origin".to_owned());
            let updates = from_framework.as_deref().filter(|_| input.is_empty()).unwrap_or(input).lines();
            updates.filter_map(|update| pushed(&repository, &remote, update).transpose()).collect()
        }
    }
}

fn staged(repository: &Repository) -> Result<Option<Work>> {
    // What a merge stages is other people's work.
    let is_wanted = !repository.is_merging()? && repository.has_staged_work()?;
    Ok(is_wanted.then(|| Work { target: vec!["--staged".to_owned()], input: Vec::new() }))
}

/// The review for one pushed ref, if it needs one. `update` is a line of git's input to the pre-push hook: the local
/// name and commit, then the remote name and commit.
fn pushed(repository: &Repository, remote: &str, update: &str) -> Result<Option<Work>> {
    // The line is split from the right, since the local name is as the user typed it and may contain spaces.
    let [replaced, name, commit, _] = update.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
        return Err(Error::input(format!("`{update}` is not what git tells a pre-push hook")));
    };
    let is_deletion = commit.bytes().all(|digit| digit == b'0');
    if is_deletion || ["refs/tags/", "refs/notes/"].iter().any(|kind| name.starts_with(kind)) {
        return Ok(None);
    }
    let commit = repository.commit_id(commit)?;
    let work = |flag: &str, value: String, input| Some(Work { target: vec![flag.to_owned(), value], input });
    Ok(match repository.pushed(remote, name.trim_start_matches("refs/heads/"), &commit, replaced)? {
        Pushed::After(base) => work("--range", format!("{base:.12}..{commit:.12}"), Vec::new()),
        Pushed::Everything(patch) if !patch.is_empty() => work("--diff", "-".to_owned(), patch),
        Pushed::Everything(_) | Pushed::Nothing => None,
    })
}

/// The exit code of `review --gate`, or `None` if the deadline came first.
async fn review(place: &Place, args: &HookArgs, work: &Work, deadline: Instant) -> Result<Option<i32>> {
    let broken = |cause: std::io::Error| Error::failure(format!("the review cannot be run: {cause}"));
    let mut command = Command::new(std::env::current_exe().map_err(broken)?);
    command.args(["review", "--gate"]).args(&work.target).args(review_flags(place, args));
    let mut child = command.stdin(as_stdin(&work.input).map_err(broken)?).kill_on_drop(true).spawn().map_err(broken)?;
    if let Ok(status) = timeout(deadline.saturating_duration_since(Instant::now()), child.wait()).await {
        return Ok(Some(status.map_err(broken)?.code().unwrap_or(Exit::Failed as i32)));
    }
    if let Some(id) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process(id, Signal::TERM);
        let _ = timeout(GRACE, child.wait()).await;
    }
    Ok(None)
}

/// The flags that `hook` passes on to `review`.
fn review_flags(place: &Place, args: &HookArgs) -> Vec<OsString> {
    let mut flags = Vec::from_iter(args.checks_only.then(|| "--checks-only".into()));
    for (flag, value) in [("--server", &place.server), ("--engines", &args.engines), ("--recipe", &args.recipe)] {
        flags.extend(value.iter().flat_map(|value| [flag.into(), value.into()]));
    }
    flags.extend(place.named_config.iter().flat_map(|config| ["--config".into(), config.into()]));
    flags
}

/// Makes `input` a child's standard input. It uses a file, since writing to a pipe could block if
/// the child never reads.
fn as_stdin(input: &[u8]) -> std::io::Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    Ok(file.into())
}

fn say(line: &str) {
    output::note(&format!("tribunal: {line}"));
}
