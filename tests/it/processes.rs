//! Engines as child processes: what they are given, and how they end.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Ran, World, column};

/// Starts a grandchild, notes both process ids, and waits. Neither obeys SIGTERM.
const STUBBORN: &str = r#"trap '' TERM; sleep 600 & echo "$$ $!" >"$HOME/new"; mv "$HOME/new" "$HOME/pids"; wait"#;
const CLEAN: &str = r#"echo '{"reviewed": ["src/stats.py"], "findings": [], "scores": {"correctness": 5}}'"#;

/// The entry of an engine that gives a rubric and runs `on_review` for the rest. It logs each role.
fn engine(world: &World, name: &str, on_review: &str) -> Value {
    let script = format!(
        r#"if grep -q '"role":"rubric"' "$TRIBUNAL_REQUEST"; then
             echo '{{"criteria": [{{"id": "correctness", "description": "Sums are right.", "weight": 1}}]}}'; exit
           fi
           echo review >>"$HOME/{name}.log"
           {on_review}"#
    );
    json!({"kind": "command", "command": [world.script(&format!("engines/{name}"), &script)]})
}

fn seat(world: &World, engines: &Value) {
    let panel: Vec<&String> = engines.as_object().unwrap().keys().collect();
    world.config(&json!({"engines": engines, "panel": panel}).to_string());
}

fn world_with(on_review: &str) -> World {
    let world = World::with_change();
    seat(&world, &json!({"one": engine(&world, "one", on_review)}));
    world
}

fn home_file(world: &World, name: &str) -> String {
    fs::read_to_string(world.path("home").join(name)).unwrap_or_default()
}

fn reviews_by(world: &World, name: &str) -> usize {
    home_file(world, &format!("{name}.log")).lines().count()
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn start_until_stuck(world: &World) -> Child {
    let child = world.command(&["review"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the engine starts", || world.path("home/pids").exists());
    child
}

#[track_caller]
fn assert_engine_ends(world: &World) {
    let pids = home_file(world, "pids");
    assert_eq!(pids.split_whitespace().count(), 2);
    for pid in pids.split_whitespace() {
        eventually("the engine and its child end", || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            // A container may have nothing that reaps orphans.
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        });
    }
}

#[track_caller]
fn assert_refused(report: &Value, cause: &str) {
    assert_eq!(report["verdict"], "REFUSED");
    assert!(column(&report["engines"], "error")[0].contains(cause), "{:#}", report["engines"]);
}

#[test]
fn stdin_is_closed_after_the_prompt() {
    let world = world_with(&format!(r#"cat >"$HOME/prompt"; cp "$TRIBUNAL_REQUEST" "$HOME/request"; {CLEAN}"#));
    assert_eq!(world.review(&[])["verdict"], "APPROVE");
    assert!(home_file(&world, "prompt").contains("def mean(values):"));
    let request: Value = serde_json::from_str(&home_file(&world, "request")).unwrap();
    assert_eq!((&request["role"], &request["files"]), (&json!("review"), &json!(["src/stats.py"])));
    assert!(request["schema"]["properties"]["findings"].is_object() && request["criteria"][0].is_string());
}

#[test]
fn an_engine_that_never_answers_is_killed_at_its_deadline() {
    let world = World::with_change();
    let mut entry = engine(&world, "one", STUBBORN);
    entry["timeout"] = "2s".into();
    seat(&world, &json!({"one": entry}));
    assert_refused(&world.review(&[]), "engines.one.timeout");
    assert_engine_ends(&world);
}

#[test]
fn an_engine_that_prints_without_end_is_stopped() {
    assert_refused(&world_with("yes").review(&[]), "printed more than");
}

#[test]
fn an_answer_does_not_count_when_the_engine_then_fails() {
    assert_refused(&world_with(&format!("{CLEAN}; echo 'disk full' >&2; exit 3")).review(&[]), "disk full");
}

#[test]
fn what_an_engine_leaves_running_is_killed() {
    let world = world_with(&format!(r#"sleep 600 & echo "$$ $!" >"$HOME/pids"; {CLEAN}"#));
    assert_eq!(world.review(&[])["verdict"], "APPROVE");
    assert_engine_ends(&world);
}

#[test]
fn ctrl_c_asks_first_and_then_kills() {
    let asked = r#"trap 'echo Stopping >&2; touch "$HOME/asked"' TERM"#;
    let world = world_with(&STUBBORN.replace("; wait", &format!("; {asked}; touch \"$HOME/ready\"; wait; wait")));
    let tribunal = start_until_stuck(&world);
    eventually("the engine is ready", || world.path("home/ready").exists());
    kill_process(Pid::from_child(&tribunal), Signal::INT).unwrap();
    Ran::from(tribunal.wait_with_output().unwrap()).assert_fails(130, "interrupted");
    assert!(world.path("home/asked").exists());
    assert_engine_ends(&world);
    assert_eq!(fs::read_dir(world.path("tmp")).unwrap().count(), 0, "temporary files are removed");
}

#[test]
fn no_engine_survives_kill_9_and_the_next_run_resumes() {
    let world = World::with_change();
    let slow = format!(r#"[ -e "$HOME/pids" ] || {{ {STUBBORN}; }}; {CLEAN}"#);
    seat(&world, &json!({"quick": engine(&world, "quick", CLEAN), "slow": engine(&world, "slow", &slow)}));
    let log = fs::File::create(world.path("progress")).unwrap();
    let mut tribunal = world.command(&["review"]).stdout(Stdio::null()).stderr(log).spawn().unwrap();
    eventually("the slow engine starts", || world.path("home/pids").exists());
    eventually("the quick engine's answer is stored", || {
        fs::read_to_string(world.path("progress")).unwrap().contains("quick: reviewed")
    });
    tribunal.kill().unwrap();
    tribunal.wait().unwrap();
    assert_engine_ends(&world);

    assert_eq!(world.review(&[])["verdict"], "APPROVE");
    assert_eq!((reviews_by(&world, "quick"), reviews_by(&world, "slow")), (1, 2));
}

#[test]
fn a_spent_quota_stops_this_run_and_the_next() {
    let notice = "echo 'You have hit your usage limit. Try again in 3 hours.'";
    for on_review in [format!("{notice} >&2; exit 1"), notice.to_owned()] {
        let world = world_with(&on_review);
        assert_refused(&world.review(&[]), "paused until 20");
        assert_refused(&world.review(&[]), "paused until 20");
        assert_eq!(reviews_by(&world, "one"), 1);
    }
}

#[test]
fn a_child_gets_only_the_variables_that_are_its_own() {
    let world = World::with_change();
    let mut entry = engine(&world, "one", &format!(r#"env >"$HOME/one.env"; {CLEAN}"#));
    entry["pass_env"] = json!(["MINE"]);
    for cli in ["claude", "codex"] {
        world.script(&format!("engines/{cli}"), &format!(r#"env >>"$HOME/{cli}.env"; exit 1"#));
    }
    seat(&world, &json!({"one": entry, "claude": {"auth": "login"}, "codex": {"auth": "key"}}));
    let secrets = ["MINE", "GITHUB_TOKEN", "TRIBUNAL_TOKEN", "ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY"];
    world.command(&["review"]).envs(secrets.map(|name| (name, "dummy-secret"))).output().unwrap();

    for (name, expected) in [("one", vec!["MINE"]), ("claude", vec![]), ("codex", vec!["CODEX_API_KEY"])] {
        let seen = home_file(&world, &format!("{name}.env"));
        assert_eq!(seen.lines().filter_map(|line| line.strip_suffix("=dummy-secret")).collect::<Vec<_>>(), expected);
        assert!(seen.contains("HOME=") && !seen.contains("TRIBUNAL_HOME"), "{name}: {seen}");
    }
}

#[test]
fn a_missing_cli_says_how_to_install_it() {
    assert_refused(&World::with_change().review(&["--engines", "codex"]), "npm install -g @openai/codex");
}
