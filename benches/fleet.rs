//! Runs one batch with one worker and with eight, against a loopback model API of fixed latency, and
//! measures what a job costs the daemon: `cargo bench --bench fleet`. It needs Linux, for /proc, and
//! `nats-server` on PATH.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use axum::{Json, Router};
use serde_json::{Value, json};
use tempfile::TempDir;

const TARGETS: usize = 64;
/// For a review. The batch's one rubric is answered at once.
const MODEL_LATENCY: Duration = Duration::from_secs(8);
/// Files of about 3 KB. The larger repository shows what a snapshot's size costs.
const SMALL: usize = 10;
const LARGE: usize = 340;
const FUNCTIONS_PER_FILE: usize = 60;
const TOKEN: &str = "benchmark";

/// Scripted answers: a rubric, and a review that finds nothing.
async fn model(Json(request): Json<Value>) -> Json<Value> {
    let answer = if request["response_format"]["json_schema"]["name"] == "rubric" {
        json!({"criteria": [{"id": "correctness", "description": "It works.", "weight": 1}]})
    } else {
        tokio::time::sleep(MODEL_LATENCY).await;
        let lines =
            request["messages"].as_array().unwrap().iter().flat_map(|it| it["content"].as_str().unwrap().lines());
        let files: Vec<&str> = lines.filter_map(|line| line.strip_prefix("=== ")?.split(' ').next()).collect();
        let scores = ["correctness", "security"].map(|criterion| json!({"criterion": criterion, "score": 5}));
        json!({"reviewed": files, "findings": [], "scores": scores})
    };
    Json(json!({"choices": [{"finish_reason": "stop", "message": {"content": answer.to_string()}}]}))
}

struct Process(Child);

impl Process {
    /// Returns once it prints `mark`, with the rest of that line.
    fn start(command: &mut Command, mark: &str) -> (Self, String) {
        let (output, input) = std::io::pipe().unwrap();
        let process = Self(command.stdout(input.try_clone().unwrap()).stderr(input).spawn().unwrap());
        // The command's own ends of the pipe would keep it open after the process has died.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut output = BufReader::new(output);
        let mut lines = output.by_ref().lines().map(Result::unwrap);
        let rest = lines.find_map(|line| Some(line.split_once(mark)?.1.to_owned())).expect("it starts");
        std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        (process, rest)
    }

    /// With that of the children it has waited for, such as git.
    fn cpu_seconds(&self) -> f64 {
        const TICKS_PER_SECOND: f64 = 100.0;
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.0.id())).unwrap();
        let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
        fields.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
    }

    fn peak_mib(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let kib = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kib.parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn binary() -> PathBuf {
    std::env::var_os("CARGO_BIN_EXE_tribunal").map_or(env!("CARGO_BIN_EXE_tribunal").into(), PathBuf::from)
}

fn sealed(program: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().current_dir(home).envs([("PATH", "/usr/bin:/bin"), ("TRIBUNAL_TOKEN", TOKEN)]);
    command.envs(["HOME", "TMPDIR", "TRIBUNAL_HOME", "TRIBUNAL_ENGINE_PATH"].map(|variable| (variable, home)));
    command
}

/// Each commit after the first adds a file of 60 lines, so each has a snapshot of its own.
fn make_repository(files: usize) -> TempDir {
    let repository = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = repository.path();
    let git = |args: &[&str]| {
        let identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
        assert!(sealed("git", folder).args(identity).args(args).status().unwrap().success());
    };
    git(&["init", "-q", "-b", "main"]);
    for number in 0..files + TARGETS {
        let function = |index| format!("def scale_{number}_{index}(value):\n    return value * {index} + {number}\n\n");
        let text: String = (0..if number < files { FUNCTIONS_PER_FILE } else { 20 }).map(function).collect();
        std::fs::write(folder.join(format!("module_{number}.py")), text).unwrap();
        if number + 1 >= files {
            git(&["add", "-A"]);
            git(&["commit", "-q", "-m", &format!("Add module {number}")]);
        }
    }
    repository
}

struct Measured {
    seconds: f64,
    approved: usize,
}

async fn run_batch(workers: usize, files: usize, model_url: &str) -> Measured {
    let repository = make_repository(files);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let home = folder.path();
    let engine = format!("{{kind: openai, base_url: '{model_url}', model: m, family: m, limits: {{concurrency: 1}}}}");
    std::fs::write(home.join("config.yaml"), format!("engines: {{mock: {engine}}}\npanel: [mock]\n")).unwrap();
    let mut nats = sealed(which::which("nats-server").expect("nats-server is on PATH"), home);
    nats.args(["--jetstream", "--store_dir", "nats", "--addr", "127.0.0.1", "--port", "-1"]);
    let (nats, address) = Process::start(&mut nats, "client connections on ");
    let start =
        |args: &[&str], mark| Process::start(sealed(binary(), home).args(args).args(["--nats", &address]), mark);
    let _workers: Vec<_> = (0..workers).map(|_| start(&["worker"], "Taking ")).collect();
    let (daemon, url) = start(&["serve", "--listen", "127.0.0.1:0"], "Listening on ");

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let call = async |method: &str, path: &str, body: Value| -> Value {
        let request = client.request(method.parse().unwrap(), format!("{url}/v1/{path}")).bearer_auth(TOKEN);
        let request = if body.is_null() { request } else { request.json(&body) };
        request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    };
    call("POST", "repos", json!({"name": "shop", "source": repository.path()})).await;
    call("PUT", "schedules/all", json!({"cron": "@yearly", "over": "commits", "last": TARGETS})).await;

    let (started, before) = (Instant::now(), [daemon.cpu_seconds(), nats.cpu_seconds()]);
    let path = format!("batches/{}", call("POST", "schedules/all/run", Value::Null).await["id"].as_str().unwrap());
    while call("GET", "status", Value::Null).await.as_object().is_some_and(|it| it["queued"] != 0 || it["running"] != 0)
    {
        assert!(started.elapsed() < MODEL_LATENCY * TARGETS as u32 * 3, "the batch does not end");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    let seconds = started.elapsed().as_secs_f64();
    let [daemon_ms, nats_ms] =
        [daemon.cpu_seconds() - before[0], nats.cpu_seconds() - before[1]].map(|cpu| cpu * 1e3 / TARGETS as f64);
    println!(
        "workers: {workers}; files: {files}; {seconds:.1} s; CPU for each job: {daemon_ms:.0} ms in the daemon and its git, \
         {nats_ms:.0} ms in NATS; the daemon peaked at {:.0} MiB",
        daemon.peak_mib()
    );
    let batch = call("GET", &path, Value::Null).await;
    Measured {
        seconds,
        approved: batch["targets"].as_array().unwrap().iter().filter(|it| it["verdict"] == "APPROVE").count(),
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model_url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(model)).into_future());

    println!(
        "{}; {TARGETS} commits; {MODEL_LATENCY:?} for each review; one call at a time on each worker",
        binary().display()
    );
    let eight = run_batch(8, SMALL, &model_url).await;
    let large = run_batch(8, LARGE, &model_url).await;
    let one = run_batch(1, SMALL, &model_url).await;
    let (approved, gain) = (one.approved + eight.approved + large.approved, one.seconds / eight.seconds);
    let is_met = approved == TARGETS * 3 && gain >= 7.0;
    let mark = if is_met { "met   " } else { "MISSED" };
    println!("{mark} {gain:.2} times as fast (target: 7); {approved} of {} reviews approved", TARGETS * 3);
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
