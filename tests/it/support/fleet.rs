//! A real NATS server on loopback, workers in processes of their own, and an engine that can be held.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::World;
use super::daemon::{Daemon, TOKEN, eventually};

/// Killed with SIGKILL when dropped.
pub(crate) struct Process(Child);

impl Process {
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub(crate) fn exit_code(mut self) -> Option<i32> {
        eventually("it exits", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Nats {
    pub(crate) url: String,
    folder: PathBuf,
    port: String,
    process: Option<Process>,
}

impl Nats {
    pub(crate) fn start(world: &World) -> Self {
        Self::start_with(world, "")
    }

    /// `settings` are lines of the server's configuration.
    pub(crate) fn start_with(world: &World, settings: &str) -> Self {
        world.file("nats/server.conf", settings);
        let mut nats = Self { url: String::new(), folder: world.path("nats"), port: "-1".to_owned(), process: None };
        nats.restart();
        nats
    }

    pub(crate) fn kill(&mut self) {
        self.process = None;
    }

    pub(crate) fn restart(&mut self) {
        self.kill();
        let (program, log) = (which::which("nats-server").expect("see .ci/install/nats.sh"), self.folder.join("log"));
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.folder).stderr(File::create(&log).unwrap());
        command.args(["--config", "server.conf", "--jetstream", "--store_dir", "data", "--addr", "127.0.0.1"]);
        self.process = Some(Process(command.args(["--port", &self.port]).spawn().unwrap()));
        self.port = eventually("NATS is ready", || {
            let log = fs::read_to_string(&log).unwrap();
            let port = log.lines().find_map(|line| line.split_once("client connections on 127.0.0.1:"));
            port.filter(|_| log.contains("Server is ready")).map(|(_, port)| port.to_owned())
        });
        self.url = format!("nats://127.0.0.1:{}", self.port);
    }

    pub(crate) fn daemon(&self, world: &World) -> Daemon {
        Daemon::start_as(world, &["--nats", &self.url], &[("TRIBUNAL_TOKEN", TOKEN)])
    }

    /// It reads the daemon's configuration unless `args` name another.
    pub(crate) fn worker(&self, world: &World, name: &str, args: &[&str]) -> Process {
        start_worker(world, name, &mut worker(world, name, &[&["--nats", &self.url], args].concat()))
    }

    /// Looks at the server as any client could.
    pub(crate) fn with_client<T>(&self, work: impl AsyncFnOnce(async_nats::jetstream::Context) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime
            .block_on(async { work(async_nats::jetstream::new(async_nats::connect(&self.url).await.unwrap())).await })
    }
}

/// With a home of its own, outside the repository.
pub(crate) fn worker(world: &World, name: &str, args: &[&str]) -> Command {
    let mut command = world.command(&[&["worker"], args].concat());
    if !args.contains(&"--config") {
        command.arg("--config").arg(world.path("tribunal/config.yaml"));
    }
    command.current_dir(world.path("home")).env("TRIBUNAL_HOME", world.path(name)).env("WORKER", name);
    command
}

/// Its log is `NAME.log` in the world.
pub(crate) fn start_worker(world: &World, name: &str, command: &mut Command) -> Process {
    let file = File::create(world.path(&format!("{name}.log"))).unwrap();
    let (mut process, mut line) =
        (Process(command.stdout(Stdio::piped()).stderr(file).spawn().unwrap()), String::new());
    BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert!(line.starts_with("Taking "), "{}", log(world, name));
    process
}

pub(crate) fn log(world: &World, name: &str) -> String {
    fs::read_to_string(world.path(&format!("{name}.log"))).unwrap_or_default()
}

/// The engine `mine`. It finds nothing, and its reviews last for as long as they are held.
pub(crate) struct Reviewer<'a> {
    world: &'a World,
    program: String,
}

#[derive(Debug)]
pub(crate) struct Started {
    pub(crate) worker: String,
    pid: Pid,
}

impl Started {
    pub(crate) fn is_running(&self) -> bool {
        let stat = Command::new("ps").args(["-o", "stat=", "-p", &self.pid.as_raw_pid().to_string()]).output().unwrap();
        stat.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
    }
}

impl<'a> Reviewer<'a> {
    /// `keys` are added to the engine's entry, and `also` to what its program does for a review.
    pub(crate) fn seat(world: &'a World, keys: &str, also: &str) -> Self {
        let root = world.path("").display().to_string();
        let script = format!(
            r#"cat >/dev/null
files=$(grep -o '"files":\[[^]]*\]' "$TRIBUNAL_REQUEST" | cut -d: -f2-)
if [ -z "$files" ]; then
  echo "$WORKER" >> {root}/rubrics.log
  echo '{{"criteria": [{{"id": "correctness", "description": "It works.", "weight": 1}}]}}'
  exit
fi
echo "$WORKER $$" >> {root}/reviews.log
while [ -e {root}/hold ]; do sleep 0.1; done
{also}
echo '{{"reviewed": '"$files"', "findings": [],
  "scores": [{{"criterion": "correctness", "score": 5}}, {{"criterion": "security", "score": 5}}]}}'"#
        );
        let reviewer = Self { world, program: world.script("bin/mine", &script) };
        world.config(&format!("{}panel: [mine]\n", reviewer.engines(&format!("model: acme-2, {keys}"))));
        reviewer
    }

    /// The `engines` section of a configuration.
    pub(crate) fn engines(&self, keys: &str) -> String {
        let program = &self.program;
        format!(
            "engines:\n  mine: {{kind: command, command: ['{program}'], family: acme, pass_env: [WORKER], {keys}}}\n"
        )
    }

    pub(crate) fn hold(&self) {
        self.world.file("hold", "");
    }

    pub(crate) fn release(&self) {
        fs::remove_file(self.world.path("hold")).unwrap();
    }

    pub(crate) fn reviews(&self) -> Vec<Started> {
        let started = |line: &str| {
            let (worker, pid) = line.split_once(' ').unwrap();
            Started { worker: worker.to_owned(), pid: Pid::from_raw(pid.parse().unwrap()).unwrap() }
        };
        log(self.world, "reviews").lines().map(started).collect()
    }

    #[track_caller]
    pub(crate) fn wait_for_reviews(&self, number: usize) -> Vec<Started> {
        eventually(&format!("{number} reviews have started"), || Some(self.reviews()).filter(|it| it.len() >= number))
    }
}

/// The job's report, once it has approved.
#[track_caller]
pub(crate) fn approved(daemon: &Daemon, id: &str) -> Value {
    let report = daemon.wait_for(id, "DONE")["report"].take();
    assert_eq!(report["verdict"], "APPROVE", "{report:#}");
    report
}
