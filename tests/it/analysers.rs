//! Analyser commands, scripted and real. The real ones are installed by `.ci/install/analysers.sh`.

use serde_json::{Value, json};

use crate::checks::{check, places};
use crate::support::{DEFECT_LINE, World, column};

fn sarif(uri: &str) -> String {
    let location =
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": DEFECT_LINE}}});
    let result = json!({"level": "error", "message": {"text": "Divides by zero"}, "locations": [location]});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scripted"}}, "results": [result]}]}).to_string()
}

fn review_with(world: &World, analyser: Value) -> Value {
    world.config(&json!({"analysers": {"mine": analyser}}).to_string()).review(&["--checks-only"])
}

fn installed(program: &str) -> String {
    format!("{}/{program}", std::env::var("TRIBUNAL_TEST_ANALYSERS").expect("source .ci/install/analysers.sh first"))
}

#[test]
fn an_analyser_runs_on_a_copy_and_gets_no_keys() {
    let world = World::with_change();
    let log = sarif("file://$PWD/src/stats.py");
    let body = format!(
        "touch litter\ngrep -q mean src/stats.py && [ -z \"$GITHUB_TOKEN\" ] && cat > \"$1\" <<END\n{log}\nEND\nexit 1"
    );
    world.config(&json!({"analysers": {"mine": {"command": [world.script("lint", &body), "{output}"]}}}).to_string());
    let mut review = world.command(&["review", "--checks-only", "--format", "json"]);
    let report: Value = serde_json::from_slice(&review.env("GITHUB_TOKEN", "dummy").output().unwrap().stdout).unwrap();
    assert_eq!(places(&report), [format!("lint src/stats.py:{DEFECT_LINE}")]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_analyser_that_fails_without_results_is_never_a_pass() {
    let world = World::with_change();
    let no_results = r#"echo '{"version": "2.1.0", "runs": [{"results": []}]}'"#;
    for (body, cause) in [
        ("echo 'bad settings' >&2; exit 2", "bad settings"),
        ("echo 'All fine'", "not SARIF"),
        (&format!("{no_results}; exit 2"), "exit status: 2"),
        ("sleep 600", "did not finish within 2s"),
    ] {
        let report = review_with(&world, json!({"command": [world.script("lint", body)], "timeout": "2s"}));
        let lint = check(&report, "lint");
        assert!(lint["result"] == "FAIL" && lint["summary"].as_str().unwrap().contains(cause), "{lint}");
    }
    assert_eq!(check(&review_with(&world, json!({"command": ["no-such-linter"]})), "lint")["result"], "FAIL");
    assert_eq!(
        check(&review_with(&world, json!({"command": [world.script("lint", no_results)]})), "lint")["result"],
        "PASS"
    );
}

#[test]
fn running_the_change_needs_consent() {
    let world = World::with_change();
    world.config("analysers:\n  tests: {command: [make, test], format: junit}\n");
    world.run(&["review", "--checks-only"]).assert_fails(2, "allow_execution: true");
}

/// The base has the same fault as the change, on a line that the change leaves alone.
fn python_change() -> World {
    let old = "def old(text):\n    return exec(text)\n";
    let world = World::with_base(&[("src/run me.py", old)]);
    let new = format!(
        "{old}\n\ndef new(code):\n    return exec(code)\n\n\ndef known(data):\n    return exec(data)  # noqa: S102 # nosemgrep\n"
    );
    world.write("src/run me.py", new).commit("Add new");
    world
}

#[test]
#[ignore = "needs ruff"]
fn real_ruff() {
    let world = python_change();
    let command =
        [&installed("ruff"), "check", "--isolated", "--no-cache", "--select", "S102", "--output-format", "sarif"];
    let log = world.file("ruff.sarif", world.sealed(command[0]).args(&command[1..]).output().unwrap().stdout);
    for report in [world.review(&["--checks-only", "--sarif", &log]), review_with(&world, json!({"command": command}))]
    {
        assert_eq!(places(&report), ["lint src/run me.py:6"]);
        assert_eq!(column(&report["findings"], "severity"), ["HIGH"]);
        assert_eq!(column(&report["findings"], "category"), ["security"]);
    }
}

#[test]
#[ignore = "needs semgrep"]
fn real_semgrep() {
    let world = python_change();
    let rules = world.file(
        "rules.yaml",
        "rules: [{id: no-exec, pattern: exec(...), message: Runs text, languages: [python], severity: ERROR}]",
    );
    let offline = ["--metrics=off", "--disable-version-check"];
    let command =
        [&installed("semgrep"), "scan", offline[0], offline[1], "--config", &rules, "--sarif-output={output}"];
    let report = review_with(&world, json!({"command": command}));
    assert_eq!(places(&report), ["lint src/run me.py:6"], "{}", check(&report, "lint"));
    assert_eq!(column(&report["findings"], "severity"), ["HIGH"]);
}

#[test]
#[ignore = "needs pytest"]
fn real_pytest() {
    let world = World::with_change();
    let tests = "from src.stats import mean\n\n\ndef test_one():\n    assert mean([1]) == 1\n\n\n\
                 def test_empty():\n    assert mean([]) == 0\n";
    world.write("test_stats.py", tests).commit("Test mean");
    let command = [&installed("pytest"), "--junit-xml", "{output}"];
    let report = review_with(&world, json!({"command": command, "format": "junit", "allow_execution": true}));
    assert_eq!(places(&report), ["test test_stats.py:8"]);
    assert_eq!(report["verdict"], "REQUEST_CHANGES");
}

#[test]
#[ignore = "needs clippy"]
fn real_clippy() {
    let old = "pub fn old(a: &[u8]) -> bool {\n    a.len() == 0\n}\n";
    let manifest = "[package]\nname = \"demo\"\nedition = \"2021\"\n\n[workspace]\n";
    let world = World::with_base(&[("Cargo.toml", manifest), ("src/lib.rs", old)]);
    // The toolchain's own folder, since a sealed home has no rustup.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let cargo = world.script(
        "clippy",
        &format!("PATH='{}':$PATH exec cargo clippy --offline --message-format json", toolchain.display()),
    );
    let analyser = json!({"command": [cargo], "format": "cargo-json", "allow_execution": true});

    world.write("src/lib.rs", format!("{old}pub fn new(b: &str) -> bool {{\n    b.len() == 0\n}}\n")).commit("Add new");
    let report = review_with(&world, analyser.clone());
    assert_eq!(
        (places(&report), &check(&report, "build")["result"]),
        (vec!["lint src/lib.rs:5".into()], &json!("PASS"))
    );

    world.write("src/lib.rs", format!("{old}pub fn new() -> bool {{\n    0\n}}\n")).commit("Break new");
    let report = review_with(&world, analyser);
    assert_eq!((places(&report), &report["verdict"]), (vec!["build src/lib.rs:5".into()], &json!("REQUEST_CHANGES")));
}
