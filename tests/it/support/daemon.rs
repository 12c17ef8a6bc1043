//! A daemon on a free loopback port, in a sealed world.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Ran, World};

pub(crate) const TOKEN: &str = "the-first-token";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
/// It keeps no connection, since a daemon may be killed and another started at its address.
static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
    client.timeout(Duration::from_mins(1)).build().unwrap()
});

/// Killed with SIGKILL when dropped. Its log is `daemon.log` in the world.
pub(crate) struct Daemon {
    child: Child,
    pub(crate) api: Api,
}

/// Talks to a daemon, as the owner unless it is told otherwise.
#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) url: String,
    headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Daemon {
    pub(crate) fn start(world: &World) -> Self {
        Self::start_with(world, &[("TRIBUNAL_TOKEN", TOKEN)])
    }

    pub(crate) fn start_with(world: &World, variables: &[(&str, &str)]) -> Self {
        Self::start_as(world, &[], variables)
    }

    pub(crate) fn start_as(world: &World, args: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::start_on(world, "127.0.0.1:0", args, variables)
    }

    /// Kills it, and starts another at the same address.
    pub(crate) fn restart(self, world: &World) -> Self {
        let address = self.url.trim_start_matches("http://").to_owned();
        drop(self);
        Self::start_on(world, &address, &[], &[("TRIBUNAL_TOKEN", TOKEN)])
    }

    fn start_on(world: &World, address: &str, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let log = File::options().create(true).append(true).open(world.path("daemon.log")).unwrap();
        let mut command = world.command(&[&["serve", "--listen", address], args].concat());
        let mut child = command.envs(variables.iter().copied()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim().strip_prefix("Listening on ").unwrap_or_default().to_owned();
        let daemon = Self { child, api: Api { url, headers: Vec::new() }.bearing(TOKEN) };
        assert!(!daemon.url.is_empty(), "{}", std::fs::read_to_string(world.path("daemon.log")).unwrap());
        daemon
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub(crate) fn exit_code(mut self) -> Option<i32> {
        eventually("the daemon exits", || self.child.try_wait().unwrap()).code()
    }

    /// A command with `--server`, and with a home that has no store and no engines.
    pub(crate) fn command(&self, world: &World, args: &[&str]) -> Ran {
        let mut command = world.command(&[&["--server", &self.url], args].concat());
        command.env("TRIBUNAL_TOKEN", TOKEN).env("TRIBUNAL_HOME", world.path("elsewhere")).output().unwrap().into()
    }
}

impl std::ops::Deref for Daemon {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Api {
    pub(crate) fn at(url: &str) -> Self {
        Self { url: url.to_owned(), headers: Vec::new() }
    }

    pub(crate) fn anonymous(&self) -> Self {
        Self::at(&self.url)
    }

    pub(crate) fn bearing(&self, token: &str) -> Self {
        self.anonymous().with("Authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn with(&self, header: &'static str, value: &str) -> Self {
        Self { url: self.url.clone(), headers: [&self.headers[..], &[(header, value.to_owned())]].concat() }
    }

    /// `line` is a method and a path. `None` if the daemon did not answer.
    pub(crate) fn try_call(&self, line: &str, body: &Value) -> Option<Answer> {
        let (method, path) = line.split_once(' ').unwrap();
        let request = CLIENT.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = if body.is_null() { request } else { request.json(body) };
        RUNTIME.block_on(async {
            let response = request.send().await.ok()?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Some(Answer { status, headers, text: response.text().await.ok()? })
        })
    }

    #[track_caller]
    pub(crate) fn send(&self, line: &str, body: &Value) -> Answer {
        self.try_call(line, body).expect("the daemon answers")
    }

    #[track_caller]
    pub(crate) fn call(&self, line: &str) -> Answer {
        self.send(line, &Value::Null)
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}")).expect(200)
    }

    /// The job's id.
    #[track_caller]
    pub(crate) fn submit(&self, request: &Value) -> String {
        self.send("POST /v1/reviews", request).expect(202)["id"].as_str().unwrap().to_owned()
    }

    pub(crate) fn job(&self, id: &str) -> Value {
        self.get(&format!("/v1/reviews/{id}"))
    }

    /// The job, once it is in this state.
    #[track_caller]
    pub(crate) fn wait_for(&self, id: &str, state: &str) -> Value {
        eventually(&format!("{id} is {state}"), || {
            let job = self.job(id);
            assert!(job["state"] == state || job["finished_at"].is_null(), "expected {state}: {job:#}");
            Some(job).filter(|job| job["state"] == state)
        })
    }

    /// Registers the world's repository as `shop`.
    pub(crate) fn register(&self, world: &World) -> Value {
        self.send("POST /v1/repos", &json!({"name": "shop", "source": world.path("repo")})).expect(201)
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap_or(Value::Null)
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, status: u16, message: &str) {
        let body = self.expect(status);
        assert!(body["error"]["message"].as_str().is_some_and(|it| it.contains(message)), "{}", self.text);
    }
}

/// A patch that adds `src/NAME.py`.
pub(crate) fn patch(name: &str) -> Value {
    json!({"diff": format!("--- /dev/null\n+++ b/src/{name}.py\n@@ -0,0 +1,2 @@\n+def {name}(values):\n+    return 1 / len(values)\n")})
}

#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Adds lines to the user's configuration.
pub(crate) fn configure(world: &World, yaml: &str) {
    let present = std::fs::read_to_string(world.path("tribunal/config.yaml")).unwrap_or_default();
    world.config(&format!("{present}{yaml}\n"));
}
