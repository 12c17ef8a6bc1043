//! `init --ci`, the samples and the action. No CI service runs them here: bash runs their scripts.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Models, Ran, World, binary, finding, validator};

const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
const PANEL: [&str; 3] = ["anthropic", "openai", "gemini-api"];

fn source(path: &str) -> String {
    fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn init(world: &World, service: &str) -> Value {
    let written = world.run(&["init", "--ci", service, "--engines", &PANEL.join(","), "--format", "json"]).json();
    serde_yaml::from_str(&fs::read_to_string(written["created"][0].as_str().unwrap()).unwrap()).unwrap()
}

fn script_of(steps: &Value, name: &str) -> String {
    steps.as_array().unwrap().iter().find(|step| step["name"] == name).unwrap()["run"].as_str().unwrap().to_owned()
}

/// Runs a job's script as a runner would, with `program` already in the cache. There is no forge, so
/// the pull request is the branch `topic`.
fn assert_gates(world: &World, script: &str, program: &str, token: &str) {
    let models = Models::seat(world, &["a", "b", "c"]);
    let rewrite = "s/--pr 7/--range main..topic/; s/ --post//; s/anthropic,openai,gemini-api/a,b,c/";
    let config = world.path("tribunal/config.yaml");
    let run = format!("exec '{}' --config '{}' $(echo \"$*\" | sed '{rewrite}')", binary().display(), config.display());
    world.script(program, &run);
    let job = |missing: &str| -> Ran {
        let _ = fs::remove_dir_all(world.path("tmp/tribunal-home"));
        let mut bash = world.sealed("bash");
        bash.args(["-eo", "pipefail", "-c", script]).env_remove("TRIBUNAL_HOME");
        bash.envs([("RUNNER_TEMP", world.path("tmp")), ("CI_PROJECT_DIR", world.path("repo"))]);
        bash.envs([("PULL_REQUEST", "7"), ("CI_MERGE_REQUEST_IID", "7"), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "main")]);
        bash.envs([("ENGINES", PANEL.join(",")), ("KEYS", KEYS.join(" "))]);
        let secrets = KEYS.into_iter().chain([token, "TRIBUNAL_SOURCE", "TRIBUNAL_REV"]);
        bash.envs(secrets.map(|name| (name, if name == missing { "" } else { "dummy" }))).output().unwrap().into()
    };

    // The other two families would be enough to approve.
    let ran = job(KEYS[2]);
    assert!(
        ran.code == Some(2) && (ran.stdout.clone() + &ran.stderr).contains("GEMINI_API_KEY is not set"),
        "{ran:#?}"
    );
    assert!(models.take_calls().is_empty());

    models.find("a b c", &[finding(json!({}))]);
    job("").assert_fails(1, "");
    assert!(!models.take_calls().is_empty());
    models.find("a b c", &[]);
    job("").assert_fails(1, "");
    assert!(models.take_calls().is_empty(), "a failed job's state is carried too");

    world.git(&["checkout", "-q", "topic"]);
    world.git(&["checkout", "-q", "main", "--", "src/stats.py"]);
    world.write("src/limits.py", "LIMIT = 3\n").git(&["add", "src"]);
    world.git(&["commit", "-qm", "Add a limit instead"]);
    job("").assert_fails(0, "");
}

#[test]
fn the_github_and_gitea_jobs_fail_without_a_secret_and_carry_their_state() {
    for (service, token) in [("github", "GITHUB_TOKEN"), ("gitea", "GITEA_TOKEN")] {
        let world = World::with_change();
        let steps = init(&world, service)["jobs"]["review"]["steps"].take();
        assert!(KEYS.iter().all(|key| steps.to_string().contains(&format!("\"{key}\":\"${{{{ secrets.{key} }}}}\""))));
        assert_gates(&world, &script_of(&steps, "Review"), "tmp/tribunal/bin/tribunal", token);
    }
}

#[test]
fn the_gitlab_job_fails_without_a_secret_and_carries_its_state() {
    let world = World::with_change();
    let job = init(&world, "gitlab")["tribunal"].take();
    let script: Vec<&str> = job["script"].as_array().unwrap().iter().map(|part| part.as_str().unwrap()).collect();
    assert_gates(&world, &script.join("\n"), "repo/.tribunal-ci/program/bin/tribunal", "GITLAB_TOKEN");
    let report = job["artifacts"]["reports"]["codequality"].as_str().unwrap();
    assert_eq!(fs::read_to_string(world.path("repo").join(report)).unwrap(), "[]\n");
}

#[test]
fn the_action_fails_without_a_secret_and_carries_its_state() {
    let steps = serde_yaml::from_str::<Value>(&source("action.yml")).unwrap()["runs"]["steps"].take();
    let script = script_of(&steps, "Check the panel") + &script_of(&steps, "Review");
    assert_gates(&World::with_change(), &script, "tmp/tribunal/bin/tribunal", "GITHUB_TOKEN");
}

#[test]
fn a_named_engine_with_no_key_cannot_be_left_out_of_a_panel_of_two() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a"]);
    world.config(&models.engines(&["a", "b"]).replace("model: b,", "model: b, api_key_env: B_KEY,"));
    let ran = world.run(&["review", "--engines", "a,b", "--gate"]);
    assert!(ran.code == Some(3) && ran.stdout.contains("B_KEY"), "{ran:#?}");
}

#[test]
fn a_job_is_never_overwritten_and_seats_only_engines_that_a_runner_has() {
    let world = World::new();
    world.run(&["init", "--ci", "github", "--engines", "claude"]).assert_fails(2, "`claude` is not an engine that");
    assert!(world.run(&["init", "--ci", "github"]).stdout.contains("ANTHROPIC_API_KEY, OPENAI_API_KEY"));
    assert!(world.run(&["init", "--ci", "github", "--engines", "openai"]).stdout.starts_with("Kept"));
    let job = fs::read_to_string(world.path("repo/.github/workflows/tribunal.yml")).unwrap();
    assert_eq!(job, source("config/ci/github.yml"));
}

#[test]
#[ignore = "needs the linters that .ci/install/validators.sh installs"]
fn actionlint_and_the_services_schemas_accept_the_jobs() {
    let world = World::new();
    ["github", "gitea", "gitlab"].iter().for_each(|service| drop(init(&world, service)));
    world.write(".github/workflows/forks.yml", source("config/ci/github-forks.yml"));
    world.write(".tribunal-action/action.yml", source("action.yml"));
    let accepts = |program: std::path::PathBuf, args: &[&str]| {
        let ran = Ran::from(world.sealed(program).args(args).output().unwrap());
        assert_eq!(ran.code, Some(0), "{ran:#?}");
    };
    let shellcheck = format!("-shellcheck={}", which::which("shellcheck").unwrap().display());
    for workflow in [".github/workflows/tribunal.yml", ".github/workflows/forks.yml", ".gitea/workflows/tribunal.yml"] {
        accepts(which::which("actionlint").unwrap(), &[&shellcheck, workflow]);
    }
    for (schema, file) in
        [("vendor.gitlab-ci", ".gitlab/tribunal.yml"), ("vendor.github-actions", ".tribunal-action/action.yml")]
    {
        accepts(validator("bin/check-jsonschema"), &["--builtin-schema", schema, file]);
    }
}
