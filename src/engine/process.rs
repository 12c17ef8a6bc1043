//! Runs a child in a process group that cannot outlive Tribunal.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::environment::Variables;
use crate::config::file::MIB;
use crate::model::FailureKind;

const OUTPUT_LIMIT: usize = 16 * MIB;
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long a grandchild may keep the pipes open after the child has exited.
const LINGER: Duration = Duration::from_secs(1);

/// Leads the group. Its stdin is a pipe from Tribunal, which closes however Tribunal dies.
const WATCHDOG: &str = "trap '' TERM INT HUP; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

pub(super) struct Invocation {
    pub(super) program: PathBuf,
    pub(super) args: Vec<OsString>,
    pub(super) variables: Variables,
    pub(super) dir: PathBuf,
    pub(super) stdin: String,
}

#[derive(Debug)]
pub(super) struct Output {
    pub(super) status: ExitStatus,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Output {
    /// The likeliest statement of why the program failed.
    pub(super) fn last_words(&self) -> String {
        const LINES: usize = 3;
        let stream = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let is_stack_frame = |line: &str| line.starts_with("at ");
        let lines = stream.lines().map(str::trim).filter(|line| !line.is_empty() && !is_stack_frame(line));
        let mut last: Vec<&str> = lines.rev().take(LINES).collect();
        last.reverse();
        if last.is_empty() {
            format!("{}, with no output", self.status)
        } else {
            format!("{}: {}", self.status, last.join(" "))
        }
    }
}

impl Invocation {
    pub(super) fn new(program: PathBuf, variables: Variables, dir: &Path) -> Self {
        Self { program, args: Vec::new(), variables, dir: dir.to_owned(), stdin: String::new() }
    }

    pub(super) fn args<A: Into<OsString>>(&mut self, args: impl IntoIterator<Item = A>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    pub(super) fn option(&mut self, name: &str, value: impl Into<OsString>) {
        self.args.extend([name.into(), value.into()]);
    }

    pub(super) fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.insert(variable.into(), value.into());
    }

    /// For a quick question to a program, such as its version.
    pub(super) async fn probe(self) -> Result<Output, Failure> {
        const PATIENCE: Duration = Duration::from_secs(20);
        let no_answer = |_| Failure::new(FailureKind::Timeout, "the program does not respond");
        timeout(PATIENCE, self.run(&CancellationToken::new())).await.map_err(no_answer)?
    }

    /// Whether this returns or is dropped, the whole group is killed.
    pub(super) async fn run(self, stop: &CancellationToken) -> Result<Output, Failure> {
        let group = Group::start().map_err(|cause| broken("cannot start /bin/sh", &cause))?;
        let mut child = self.spawn(&group)?;
        let (stdin, stdout_pipe, stderr_pipe) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ended = {
            let feed = async {
                if let Some(mut stdin) = stdin {
                    // A program may answer without reading it all; its answer or status decides.
                    let _ = stdin.write_all(self.stdin.as_bytes()).await;
                }
                Ok(())
            };
            let pipes =
                async { tokio::try_join!(feed, drain(stdout_pipe, &mut stdout), drain(stderr_pipe, &mut stderr)) };
            tokio::select! {
                ended = finish(&mut child, pipes) => ended,
                () = stop.cancelled() => Err(Failure::cancelled()),
            }
        };
        if ended.is_err() {
            group.signal(Signal::TERM);
            let _ = timeout(GRACE, child.wait()).await;
        }
        // Lossy, so that one stray byte does not change how the rest is read.
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Output { status: ended?, stdout: text(&stdout), stderr: text(&stderr) })
    }

    fn spawn(&self, group: &Group) -> Result<Child, Failure> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.variables).current_dir(&self.dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(group.id.as_raw_nonzero().get()).kill_on_drop(true);
        command.spawn().map_err(|cause| broken(&format!("cannot start {}", self.program.display()), &cause))
    }
}

/// Waits for both the exit and the end of output, which can come in either order.
async fn finish<T>(child: &mut Child, pipes: impl Future<Output = Result<T, Failure>>) -> Result<ExitStatus, Failure> {
    tokio::pin!(pipes);
    let status = tokio::select! {
        drained = &mut pipes => {
            drained?;
            child.wait().await
        }
        status = child.wait() => {
            timeout(LINGER, pipes).await.ok().transpose()?;
            status
        }
    };
    status.map_err(|cause| broken("cannot wait for the program", &cause))
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> Result<(), Failure> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(into).await.map_err(|cause| broken("cannot read the program's output", &cause))? > 0 {
        if into.len() > OUTPUT_LIMIT {
            return Err(Failure::new(FailureKind::Failed, format!("it printed more than {} MiB", OUTPUT_LIMIT / MIB)));
        }
    }
    Ok(())
}

struct Group {
    id: Pid,
    /// Not reaped while the group is in use, so that the id cannot pass to another process.
    _watchdog: Child,
}

impl Group {
    fn start() -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
        let watchdog = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = watchdog.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { id: id.ok_or_else(|| io::Error::other("it has no process id"))?, _watchdog: watchdog })
    }

    fn signal(&self, signal: Signal) {
        // This fails only when nothing is left to stop.
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// A private folder for one call, with an empty directory in it to run in.
pub(super) struct Scratch(TempDir);

impl Scratch {
    pub(super) fn new() -> Result<Self, Failure> {
        let create = || {
            let private = Permissions::from_mode(0o700);
            let dir = tempfile::Builder::new().prefix("tribunal-call-").permissions(private).tempdir()?;
            std::fs::create_dir(dir.path().join("empty"))?;
            Ok(Self(dir))
        };
        create().map_err(|cause| broken("cannot create a temporary folder", &cause))
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn empty_dir(&self) -> PathBuf {
        self.path().join("empty")
    }

    pub(super) fn write(&self, name: &str, content: &str) -> Result<PathBuf, Failure> {
        let path = self.path().join(name);
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, content));
        written.map_err(|cause| broken(&format!("cannot write {}", path.display()), &cause))?;
        Ok(path)
    }
}

fn broken(action: &str, cause: &io::Error) -> Failure {
    Failure::new(FailureKind::Failed, format!("{action}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::variables;

    async fn shell(script: &str, stdin: String) -> Result<Output, Failure> {
        let mut shell = Invocation::new("/bin/sh".into(), variables(&[("PATH", "/usr/bin:/bin")]), Path::new("/"));
        shell.args(["-c", script]);
        shell.stdin = stdin;
        shell.probe().await
    }

    #[tokio::test]
    async fn large_input_and_output_do_not_block_each_other() {
        assert_eq!(shell("cat", "x".repeat(MIB)).await.unwrap().stdout.len(), MIB);
    }

    #[tokio::test]
    async fn input_may_go_unread() {
        assert_eq!(shell("echo done", "x".repeat(MIB)).await.unwrap().stdout, "done\n");
    }

    #[tokio::test]
    async fn a_grandchild_that_holds_the_pipe_does_not_hold_the_answer() {
        assert_eq!(shell("sleep 600 & echo done", String::new()).await.unwrap().stdout, "done\n");
    }

    #[tokio::test]
    async fn endless_output_is_stopped() {
        assert!(shell("yes >&2", String::new()).await.unwrap_err().message.contains("more than 16 MiB"));
    }
}
