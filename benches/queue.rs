//! Queues 1,000 reviews against a loopback model API that enforces a rate limit, and measures the
//! daemon: `cargo bench --bench queue`. It reads the daemon's memory from /proc, so it needs Linux.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Json, Router};
use serde_json::{Value, json};

const REVIEWS: usize = 1000;
const REQUESTS_PER_MINUTE: usize = 600;
const MODEL_LATENCY: Duration = Duration::from_millis(200);
const MINUTE: Duration = Duration::from_mins(1);
const GIVE_UP_AFTER: Duration = Duration::from_mins(8);
const TOKEN: &str = "benchmark";

/// Counts over a sliding minute, which is stricter than a fixed window or a token bucket.
#[derive(Default)]
struct Limiter {
    window: VecDeque<Instant>,
    accepted: Vec<Instant>,
    refused: usize,
}

impl Limiter {
    fn admit(&mut self) -> bool {
        let now = Instant::now();
        self.window.retain(|time| now - *time < MINUTE);
        if self.window.len() >= REQUESTS_PER_MINUTE {
            self.refused += 1;
            return false;
        }
        self.window.push_back(now);
        self.accepted.push(now);
        true
    }

    /// From the first request to the last.
    fn share_used(&self) -> f64 {
        let minutes = (self.accepted[self.accepted.len() - 1] - self.accepted[0]).div_duration_f64(MINUTE);
        self.accepted.len() as f64 / minutes / REQUESTS_PER_MINUTE as f64
    }
}

/// Scripted answers: a rubric, and a review that finds nothing.
async fn model(
    State(limiter): State<Arc<Mutex<Limiter>>>,
    Json(request): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    if !limiter.lock().unwrap().admit() {
        return Err(StatusCode::TOO_MANY_REQUESTS);
    }
    tokio::time::sleep(MODEL_LATENCY).await;
    let prompt: String =
        request["messages"].as_array().unwrap().iter().filter_map(|it| it["content"].as_str()).collect();
    let files: Vec<&str> = prompt.lines().filter_map(|line| line.strip_prefix("=== ")?.split(' ').next()).collect();
    let scores = ["correctness", "security"].map(|criterion| json!({"criterion": criterion, "score": 5}));
    let answer = match request["response_format"]["json_schema"]["name"].as_str() {
        Some("rubric") => json!({"criteria": [{"id": "correctness", "description": "It works.", "weight": 1}]}),
        _ => json!({"reviewed": files, "findings": [], "scores": scores}),
    };
    let message = json!({"role": "assistant", "content": answer.to_string()});
    Ok(Json(json!({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})))
}

struct Daemon {
    process: Child,
    url: String,
    client: reqwest::Client,
}

impl Daemon {
    fn start(home: &Path, model_url: &str) -> Self {
        let limits = format!("{{concurrency: 8, requests_per_minute: {REQUESTS_PER_MINUTE}}}");
        let engine = format!("{{kind: openai, base_url: '{model_url}', model: m, family: m, limits: {limits}}}");
        std::fs::write(home.join("config.yaml"), format!("engines: {{mock: {engine}}}\npanel: [mock]\n")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_tribunal"));
        command.args(["serve", "--listen", "127.0.0.1:0"]).env_clear().stdout(Stdio::piped());
        command.envs([("PATH", "/usr/bin:/bin"), ("TRIBUNAL_TOKEN", TOKEN), ("TRIBUNAL_LOG", "warn")]);
        command.envs(["HOME", "TRIBUNAL_HOME", "TRIBUNAL_ENGINE_PATH"].map(|variable| (variable, home)));
        let (mut process, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim().trim_start_matches("Listening on ").to_owned();
        Self { process, url, client: reqwest::Client::builder().no_proxy().timeout(MINUTE).build().unwrap() }
    }

    async fn call(&self, path: &str, body: Option<Value>) -> Value {
        let url = format!("{}{path}", self.url);
        let request = body.map_or(self.client.get(&url), |body| self.client.post(&url).json(&body));
        request.bearer_auth(TOKEN).send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    fn peak_mib(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A new file of 60 lines, different for each number.
fn patch(number: usize) -> Value {
    let function = |index| format!("+def scale_{number}_{index}(value):\n+    return value * {index}\n+\n");
    let body: String = (0..20).map(function).collect();
    json!({"diff": format!("--- /dev/null\n+++ b/src/module_{number}.py\n@@ -0,0 +1,60 @@\n{body}")})
}

/// Asks in turn for a random job and for the queue's status, until the queue is empty.
async fn watch(daemon: &Daemon, ids: &Mutex<Vec<String>>) -> (Vec<Duration>, u64) {
    let (started, mut random) = (Instant::now(), fastrand::Rng::with_seed(5));
    let (mut latencies, mut deepest) = (Vec::new(), 0);
    let mut timed = async |path: &str| {
        tokio::time::sleep(Duration::from_millis(25)).await;
        let asked = Instant::now();
        let answer = daemon.call(path, None).await;
        latencies.push(asked.elapsed());
        answer
    };
    while started.elapsed() < GIVE_UP_AFTER {
        let (id, submitted) = ids.lock().map(|ids| (random.choice(ids.iter()).cloned(), ids.len())).unwrap();
        if let Some(id) = id {
            timed(&format!("/v1/reviews/{id}")).await;
        }
        let status = timed("/v1/status").await;
        deepest = deepest.max(status["queued"].as_u64().unwrap());
        if submitted == REVIEWS && status["queued"] == 0 && status["running"] == 0 {
            break;
        }
    }
    latencies.sort();
    (latencies, deepest)
}

#[tokio::main]
async fn main() -> ExitCode {
    let limiter = Arc::new(Mutex::new(Limiter::default()));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model_url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(model).with_state(limiter.clone())).into_future());
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let daemon = Daemon::start(home.path(), &model_url);

    let (ids, started) = (Mutex::new(Vec::new()), Instant::now());
    let submit = async {
        for number in 0..REVIEWS {
            let job = daemon.call("/v1/reviews", Some(patch(number))).await;
            ids.lock().unwrap().push(job["id"].as_str().unwrap().to_owned());
        }
        started.elapsed()
    };
    let (submitting, (latencies, deepest)) = tokio::join!(submit, watch(&daemon, &ids));
    let (elapsed, mut approved) = (started.elapsed(), 0);
    for id in ids.into_inner().unwrap() {
        approved += usize::from(daemon.call(&format!("/v1/reviews/{id}"), None).await["verdict"] == "APPROVE");
    }

    let limiter = limiter.lock().unwrap();
    let (used, mib) = (limiter.share_used() * 100.0, daemon.peak_mib());
    let [median, p99] =
        [50, 99].map(|share| latencies[(latencies.len() * share).div_ceil(100) - 1].as_secs_f64() * 1e3);
    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    println!("{build} build; {} calls in {elapsed:.0?}", limiter.accepted.len());
    println!(
        "submitted in {submitting:.1?}; at most {deepest} queued; {} status requests, median {median:.1} ms",
        latencies.len()
    );
    let results = [
        (format!("{approved} of {REVIEWS} reviews approved"), approved == REVIEWS),
        (format!("{used:.1}% of the limit used (target: 95%)"), used >= 95.0),
        (format!("{} answered 429 (target: 0)", limiter.refused), limiter.refused == 0),
        (format!("{mib:.0} MiB at the peak (target: under 200)"), mib < 200.0),
        (format!("{p99:.1} ms for status at the 99th percentile (target: under 50)"), p99 < 50.0),
    ];
    results.iter().for_each(|(line, is_met)| println!("{} {line}", if *is_met { "met   " } else { "MISSED" }));
    if results.iter().all(|(_, is_met)| *is_met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
