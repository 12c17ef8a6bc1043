//! Runs a child in a process group that cannot outlive Tribunal. A descendant that leaves the group,
//! as with `setsid`, is out of reach.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

const MIB: usize = 1 << 20;

const OUTPUT_LIMIT: usize = 16 * MIB;
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long a grandchild may keep the pipes open after the child has exited.
const LINGER: Duration = Duration::from_secs(1);

/// Leads the group. Its stdin is a pipe from Tribunal, which closes however Tribunal dies.
const WATCHDOG: &str = "trap '' TERM INT HUP; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// Why a program did not run to its end.
pub(crate) enum Halt {
    Cancelled,
    Failed(String),
}

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    /// The likeliest statement of why the program failed.
    pub(crate) fn last_words(&self) -> String {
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

/// Whether this returns or is dropped, the whole group is killed.
pub(crate) async fn run(command: Command, input: &str, stop: &CancellationToken) -> Result<Output, Halt> {
    let (ended, stdout, stderr) = run_keeping_output(command, input, stop).await?;
    Ok(Output { status: ended?, stdout, stderr })
}

/// Works like [`run`], but also returns what a halted program had printed. It fails only if the program did not start.
pub(crate) async fn run_keeping_output(
    mut command: Command,
    input: &str,
    stop: &CancellationToken,
) -> Result<(Result<ExitStatus, Halt>, String, String), Halt> {
    let group = Group::start().map_err(|cause| broken("cannot start /bin/sh", &cause))?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.process_group(group.id()).kill_on_drop(true);
    let program = command.as_std().get_program().display().to_string();
    let mut child = command.spawn().map_err(|cause| broken(&format!("cannot start {program}"), &cause))?;
    let (stdin, stdout_pipe, stderr_pipe) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let ended = {
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program may answer without reading it all; its answer or status decides.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            Ok(())
        };
        let pipes = async { tokio::try_join!(feed, drain(stdout_pipe, &mut stdout), drain(stderr_pipe, &mut stderr)) };
        // The pipes outlast the grace, or a program that says that it is stopping would die of SIGPIPE.
        tokio::pin!(pipes);
        let ended = tokio::select! {
            ended = finish(&mut child, &mut pipes) => ended,
            () = stop.cancelled() => Err(Halt::Cancelled),
        };
        if ended.is_err() {
            group.signal(Signal::TERM);
            let _ = timeout(GRACE, child.wait()).await;
        }
        ended
    };
    // Lossy, so that one stray byte does not change how the rest is read.
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok((ended, text(&stdout), text(&stderr)))
}

/// Waits for both the exit and the end of output, which can come in either order.
async fn finish<T>(child: &mut Child, pipes: impl Future<Output = Result<T, Halt>>) -> Result<ExitStatus, Halt> {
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

async fn drain(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> Result<(), Halt> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(into).await.map_err(|cause| broken("cannot read the program's output", &cause))? > 0 {
        if into.len() > OUTPUT_LIMIT {
            return Err(Halt::Failed(format!("it printed more than {} MiB", OUTPUT_LIMIT / MIB)));
        }
    }
    Ok(())
}

/// A process group that is killed when this is dropped, or when Tribunal dies.
#[derive(Debug)]
pub(crate) struct Group {
    /// The watchdog is not reaped while the group is in use, so that its id cannot pass to another process.
    watchdog: std::process::Child,
}

impl Group {
    pub(crate) fn start() -> io::Result<Self> {
        let mut command = std::process::Command::new("/bin/sh");
        command.args(["-c", WATCHDOG]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
        Ok(Self { watchdog: command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()? })
    }

    pub(crate) fn id(&self) -> i32 {
        Pid::from_child(&self.watchdog).as_raw_nonzero().get()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // This fails only when nothing is left to stop.
        let _ = kill_process_group(Pid::from_child(&self.watchdog), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.watchdog.wait();
    }
}

fn broken(action: &str, cause: &io::Error) -> Halt {
    Halt::Failed(format!("{action}: {cause}"))
}
