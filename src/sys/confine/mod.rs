//! Runs a shell command that nobody has vouched for, in a cell.
//!
//! No code of ours may run between `fork` and `exec`, so Tribunal starts itself again. That child
//! (`helper.rs`) enters new namespaces (`namespaces.rs`), builds the files that the command sees
//! (`mounts.rs`), gives up its rights (`landlock.rs`), and watches over the command (`watch.rs`).

mod helper;
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
mod watch;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

pub(crate) use self::helper::run_if_asked as run_helper_if_asked;
use self::helper::{Orders, Outcome};
use super::folder::Temporary;
use super::process::{self, Halt};
use crate::model::shadow::Confinement;
use crate::model::{Error, Result};

/// Where the scratch folder is, seen from a [`Room`] or a container.
pub(crate) const SCRATCH: &str = "/proof";
/// The folders of the system's programs and libraries, which every [`Room`] shows.
pub(crate) const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/// The helper keeps the deadline. This much later it is taken to have failed at that.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cell {
    /// The only folder that can be written. It holds the folder `tmp`.
    pub(crate) scratch: PathBuf,
    /// Where the command starts, relative to `scratch`.
    pub(crate) dir: PathBuf,
    /// The whole of the environment.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) view: View,
    pub(crate) limits: Limits,
}

/// What the command can read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum View {
    /// The machine's files, except this folder. It is confined as far as the system allows.
    AllBut(PathBuf),
    /// It runs fully confined, or not at all.
    Room(Room),
    /// The user's own command does the confining. The program to run is appended to these words.
    Container(Vec<String>),
}

/// A file system of its own, with the system's tools, the scratch folder and what is named here.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Room {
    /// Each is shown at its own path.
    pub(crate) read_only: Vec<PathBuf>,
    pub(crate) layers: Vec<Layer>,
    /// These are not shown even if they lie among the system's folders.
    pub(crate) hidden: Vec<PathBuf>,
    /// A second path for [`Cell::dir`].
    pub(crate) alias: Option<PathBuf>,
    pub(crate) has_network: bool,
}

/// A folder that appears inside the scratch folder. What is written there never reaches the original.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layer {
    pub(crate) from: PathBuf,
    /// Relative to the scratch folder.
    pub(crate) at: PathBuf,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    /// Of memory in use, summed over all processes. Runtimes reserve far more address space than they use.
    pub(crate) memory_mb: u64,
    /// Each thread counts.
    pub(crate) processes: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum End {
    Exited(i32),
    /// By a signal or at a limit, with the reason.
    Stopped(String),
    TimedOut,
}

impl From<ExitStatus> for End {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Stopped(status.to_string()), Self::Exited)
    }
}

pub(crate) struct Ran {
    pub(crate) end: End,
    /// Standard output, then standard error.
    pub(crate) output: String,
    pub(crate) seconds: f64,
    /// How much of Landlock was in force, if that is known.
    pub(crate) confinement: Option<Confinement>,
}

impl Cell {
    /// An error means that the command could not be confined, or was interrupted.
    pub(crate) async fn run(&self, script: &str, cancel: &CancellationToken) -> Result<Ran> {
        match &self.view {
            View::Container(words) => self.run_in_container(words, script, cancel).await,
            View::Room(_) => self.run_with_helper(script, true, cancel).await,
            View::AllBut(_) => match self.run_with_helper(script, true, cancel).await {
                Err(_) if !cancel.is_cancelled() => self.run_with_helper(script, false, cancel).await,
                ran => ran,
            },
        }
    }

    async fn run_with_helper(&self, script: &str, in_namespaces: bool, cancel: &CancellationToken) -> Result<Ran> {
        let unwritable = |cause| Error::failure(format!("the command cannot be confined: {cause}"));
        // The command cannot reach this folder, and so cannot forge its outcome.
        let control = Temporary::new("tribunal-cell-").map_err(unwritable)?;
        let orders = Orders { cell: self.clone(), script: script.to_owned(), in_namespaces };
        orders.write(control.path()).map_err(unwritable)?;
        let mut command = Command::new(own_program().map_err(unwritable)?);
        command.arg(helper::ENTER).arg(control.path()).current_dir("/").env_clear();

        let seen = run_until(command, self.limits.time + PATIENCE, cancel).await?;
        let outcome = fs::read(control.path().join(helper::OUTCOME)).unwrap_or_default();
        conclude(seen, serde_json::from_slice(&outcome).ok())
    }

    /// The container's client keeps Tribunal's environment, which it needs to find its daemon.
    async fn run_in_container(&self, words: &[String], script: &str, cancel: &CancellationToken) -> Result<Ran> {
        let (program, arguments) = words.split_first().ok_or_else(|| Error::input("the container command is empty"))?;
        let mut command = Command::new(program);
        // The image's own variables stay, since its tools depend on them.
        command.args(arguments).current_dir("/").arg("env");
        command.args(self.variables.iter().map(|(name, value)| format!("{name}={value}")));
        command.args(["/bin/sh", "-c", "cd \"$1\" && exec /bin/sh -c \"$2\"", "sh"]);
        command.arg(Path::new(SCRATCH).join(&self.dir)).arg(script);
        let (Seen::Exited(ran) | Seen::Halted(ran)) = run_until(command, self.limits.time, cancel).await?;
        Ok(ran)
    }
}

/// How a program ended, as Tribunal saw it from outside.
enum Seen {
    Exited(Ran),
    /// Tribunal ended it, for its time or its output.
    Halted(Ran),
}

/// Joins what was seen of the helper with what the helper says of the command.
fn conclude(seen: Seen, outcome: Option<Outcome>) -> Result<Ran> {
    match (seen, outcome) {
        // A command whose output is cut off may exit before it is killed, with any code.
        (Seen::Halted(ran), outcome) => Ok(Ran { confinement: outcome.map(|it| it.confinement), ..ran }),
        (Seen::Exited(ran), Some(Outcome { end, seconds, confinement })) => {
            Ok(Ran { end, seconds, confinement: Some(confinement), ..ran })
        }
        (Seen::Exited(ran), None) if ran.end == End::Exited(helper::UNCONFINED.into()) => {
            Err(Error::failure(format!("the command cannot be confined: {}", ran.output.trim())))
        }
        (Seen::Exited(ran), None) => Ok(Ran { end: End::Stopped("its cell was ended".to_owned()), ..ran }),
    }
}

async fn run_until(command: Command, deadline: Duration, cancel: &CancellationToken) -> Result<Seen> {
    let (stop, started) = (cancel.child_token(), Instant::now());
    let mut running = std::pin::pin!(process::run_keeping_output(command, "", &stop));
    let finished = tokio::time::timeout(deadline, &mut running).await;
    stop.cancel();
    let (ended, stdout, stderr) = match finished {
        Ok(finished) => finished,
        Err(_) => running.await,
    }
    .map_err(|halt| match halt {
        Halt::Cancelled => Error::interrupted(),
        Halt::Failed(cause) => Error::failure(cause),
    })?;
    if cancel.is_cancelled() {
        return Err(Error::interrupted());
    }
    let seen = if ended.is_ok() { Seen::Exited } else { Seen::Halted };
    let end = match ended {
        Ok(status) => status.into(),
        Err(Halt::Cancelled) => End::TimedOut,
        Err(Halt::Failed(cause)) => End::Stopped(cause),
    };
    let output = [stdout.trim_end(), stderr.trim_end()].join("\n");
    Ok(seen(Ran { end, output, seconds: started.elapsed().as_secs_f64(), confinement: None }))
}

/// On Linux this still names the running program after an upgrade has replaced its file.
fn own_program() -> std::io::Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if running.exists() { Ok(running.to_owned()) } else { std::env::current_exe() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_was_stopped_for_its_output_has_no_exit_code() {
        let too_much = || End::Stopped("it printed more than 16 MiB".to_owned());
        let ran = |end| Ran { end, output: String::new(), seconds: 1.0, confinement: None };
        let cases = [(Seen::Halted(ran(too_much())), too_much()), (Seen::Exited(ran(End::Exited(0))), End::Exited(10))];
        for (seen, expected) in cases {
            let outcome = Outcome { end: End::Exited(10), seconds: 1.0, confinement: Confinement::default() };
            assert_eq!(conclude(seen, Some(outcome)).unwrap().end, expected);
        }
    }
}
