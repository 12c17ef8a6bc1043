//! `init --ci`, the samples and the action. No CI service runs them here: bash runs their scripts.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Models, Ran, World, binary, finding, validator};

const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
const PANEL: [&str; 3] = ["anthropic", "openai", "gemini-api"];

pub(crate) fn source(path: &str) -> String {
    fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub(crate) fn init(world: &World, service: &str) -> Value {
    init_with(world, service, &PANEL.join(","))
}

fn init_with(world: &World, service: &str, engines: &str) -> Value {
    let written = world.run(&["init", "--ci", service, "--engines", engines, "--format", "json"]).json();
    serde_yaml::from_str(&fs::read_to_string(written["created"][0].as_str().unwrap()).unwrap()).unwrap()
}

pub(crate) fn script_of(steps: &Value, name: &str) -> String {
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
        assert_eq!(steps[0]["name"], "Check the keys");
        let script = script_of(&steps, "Check the keys") + &script_of(&steps, "Review");
        assert_gates(&world, &script, "tmp/tribunal/bin/tribunal", token);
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
    world.run(&["init", "--ci", "github", "--engines", "ollama"]).assert_fails(2, "`ollama` is not an engine that");
    assert!(world.run(&["init", "--ci", "github"]).stdout.contains("ANTHROPIC_API_KEY, OPENAI_API_KEY"));
    assert!(world.run(&["init", "--ci", "github", "--engines", "openai"]).stdout.starts_with("Kept"));
    let job = fs::read_to_string(world.path("repo/.github/workflows/tribunal.yml")).unwrap();
    assert_eq!(job, source("config/ci/github.yml"));
}

#[test]
fn a_vendors_program_is_installed_at_the_tested_version_and_given_its_key() {
    let pins = source(".ci/install/vendor-clis.sh");
    for service in ["github", "github-forks", "gitea", "gitlab"] {
        let job = init_with(&World::new(), service, "claude,codex,gemini,anthropic").to_string();
        assert!(job.contains("claude,codex,gemini,anthropic"), "{job}");
        assert!(job.contains(&format!("for name in {}", KEYS.join(" "))), "{job}");
        for (name, package) in [("claude", "claude-code@"), ("codex", "codex@"), ("gemini", "gemini-cli@")] {
            let version = job.split_once(package).unwrap().1.split([' ', '"']).next().unwrap();
            assert!(pins.contains(&format!("{name}={version}")), "{name} {version}");
        }
    }
}

#[test]
fn the_gitlab_job_brings_other_jobs_into_its_pipeline_and_takes_a_stage_that_exists() {
    let custom = "stages: [.pre, 'build: all', ship]\nunit:\n  script: !reference [.base, script]\n";
    for (project, stage) in [
        (String::new(), "test"),
        ("stages: [build, test]\n".to_owned(), "test"),
        (custom.to_owned(), "build: all"),
        (format!("\u{feff}spec:\n  inputs: {{}}\n---\n{custom}").replace('\n', "\r\n"), "build: all"),
    ] {
        let world = World::new();
        world.write(".gitlab-ci.yml", &project);
        let jobs = init(&world, "gitlab");
        assert_eq!(jobs["tribunal"]["stage"], stage, "{project}");
        assert_eq!(jobs["tribunal-baseline"]["stage"], stage);
        assert_eq!(jobs["workflow"]["rules"][1], json!({"when": "always"}));
    }
    for (project, advice) in [("stages: [a", "could not be read"), ("workflow: {rules: []}", "must allow merge")] {
        let world = World::new();
        world.write(".gitlab-ci.yml", project);
        let said = world.run(&["init", "--ci", "gitlab"]).stdout;
        assert!(said.split_whitespace().collect::<Vec<_>>().join(" ").contains(advice), "{said}");
    }
}

#[test]
fn the_default_branch_gets_an_empty_code_quality_report() {
    let world = World::new();
    let job = init(&world, "gitlab")["tribunal-baseline"].take();
    assert!(job["rules"][0]["if"].as_str().unwrap().starts_with("$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"));
    assert!(world.sealed("sh").args(["-c", job["script"][0].as_str().unwrap()]).status().unwrap().success());
    let report = job["artifacts"]["reports"]["codequality"].as_str().unwrap();
    assert_eq!(fs::read_to_string(world.path("repo").join(report)).unwrap(), "[]\n");
}

#[test]
fn the_gitlab_job_names_a_token_that_the_free_plan_has() {
    let world = World::new();
    init(&world, "gitlab");
    let job = fs::read_to_string(world.path("repo/.gitlab/tribunal.yml")).unwrap();
    assert!(job.contains("on GitLab.com Free that of an account"), "{job}");
}

#[test]
fn every_job_holds_the_download_script_as_it_is() {
    let script = source("install.sh").split_once("\n\n").unwrap().1.to_owned();
    for service in ["github", "gitea", "gitlab"] {
        let job = init(&World::new(), service);
        let step = match job["tribunal"]["script"][1].as_str() {
            Some(step) => step.to_owned(),
            None => script_of(&job["jobs"]["review"]["steps"], "Download Tribunal"),
        };
        assert!(step.contains(&format!("\n{script}INSTALL\n")), "{service}");
    }
}

#[test]
#[ignore = "needs the linters that .ci/install/validators.sh installs"]
fn actionlint_and_the_services_schemas_accept_the_jobs() {
    let world = World::new();
    init_with(&world, "github-forks", "claude,openai");
    let workflows = world.path("repo/.github/workflows");
    fs::rename(workflows.join("tribunal.yml"), workflows.join("forks.yml")).unwrap();
    ["github", "gitea", "gitlab"].iter().for_each(|service| drop(init_with(&world, service, "claude,openai")));
    world.write(".tribunal-action/action.yml", source("action.yml"));
    let accepts = |program: std::path::PathBuf, args: &[&str]| {
        let ran = Ran::from(world.sealed(program).args(args).output().unwrap());
        assert_eq!(ran.code, Some(0), "{ran:#?}");
    };
    let shellcheck = format!("-shellcheck={}", which::which("shellcheck").unwrap().display());
    // With no file named, it reads all of .github/workflows.
    accepts(which::which("actionlint").unwrap(), &[&shellcheck]);
    accepts(which::which("actionlint").unwrap(), &[&shellcheck, ".gitea/workflows/tribunal.yml"]);
    for (schema, file) in
        [("vendor.gitlab-ci", ".gitlab/tribunal.yml"), ("vendor.github-actions", ".tribunal-action/action.yml")]
    {
        accepts(validator("bin/check-jsonschema"), &["--builtin-schema", schema, file]);
    }
}
