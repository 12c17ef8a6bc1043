//! Reports, and the commands that read them.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Models, Ran, World, column, finding};

fn reviewed_with(changes: Value) -> (World, Models) {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a", &[finding(changes), finding(json!({"path": "ghost.py"}))]);
    (world, models)
}

fn example(world: &World, args: &[&str]) -> Ran {
    let args: Vec<String> =
        args.iter().map(|arg| arg.replace("examples/", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/"))).collect();
    world.run(
        &[&["-C", "../home", "review", "--format", "json"][..], &args.iter().map(String::as_str).collect::<Vec<_>>()]
            .concat(),
    )
}

#[test]
fn the_bundled_example_shows_its_defects_with_no_engine() {
    let report = example(&World::new(), &["--checks-only", "--diff", "examples/receipts.patch"]).json();
    let sources: Vec<&Value> =
        report["findings"].as_array().unwrap().iter().map(|finding| &finding["sources"][0]).collect();
    assert!(
        sources.len() == 2 && ["secrets", "stub_scan"].iter().all(|check| sources.contains(&&json!(check))),
        "{sources:?}"
    );
}

#[test]
fn the_scripted_example_says_that_it_is_scripted() {
    let report = example(
        &World::new(),
        &["--config", "examples/scripted/config.yaml", "--diff", "examples/scripted/refunds.patch"],
    )
    .json();
    assert_eq!(
        (column(&report["findings"], "tier"), column(&report["rejected"], "path").len()),
        (vec!["CONFIRMED", "CANDIDATE"], 2)
    );
    assert_eq!((&report["simulated"], column(&report["warnings"], "code")[0]), (&json!(true), "simulated"));
}

#[test]
fn the_json_report_fits_its_published_schema_and_is_stored_as_printed() {
    let (world, _models) = reviewed_with(json!({}));
    let report = world.review(&[]);
    let schema = serde_json::from_str(include_str!("../../docs/report.schema.json")).unwrap();
    jsonschema::validate(&schema, &report).unwrap();
    assert_eq!(world.run(&["show", "--format", "JSON"]).json(), report);
    assert_eq!(world.run(&["show", &report["run"].as_str().unwrap()[..18], "--format", "json"]).json(), report);
    assert_eq!(
        column(&world.run(&["show", "--answers", "--format", "json"]).json(), "role"),
        ["rubric", "review", "review", "verify"]
    );
}

#[test]
fn the_report_is_still_written_while_the_answers_are_printed() {
    let (world, _models) = reviewed_with(json!({}));
    world.review(&[]);
    assert!(world.run(&["show", "--answers", "--output", "markdown=../report.md"]).stdout.contains("a, review"));
    assert!(std::fs::read_to_string(world.path("report.md")).unwrap().starts_with("## Tribunal: "));
}

#[test]
fn the_text_report_starts_with_the_verdict_and_is_coloured_only_on_request() {
    let (world, _models) = reviewed_with(json!({}));
    let ran = world.run(&["review", "--output", "markdown=../report.md", "--output", "text=../report.txt"]);
    assert!(ran.code == Some(0) && ran.stdout.starts_with("REQUEST_CHANGES  topic against main\n"), "{ran:#?}");
    for part in [
        "6 ▶     return total(values) / len(values)",
        "found by a · upheld by b",
        "ghost.py is not in the change",
        "1 of 2 claims reported",
    ] {
        assert!(ran.stdout.contains(part), "{part} in {}", ran.stdout);
    }
    assert!(ran.stderr.contains("b: cross-examining") && !ran.stdout.contains('\x1b'));
    assert_eq!(std::fs::read_to_string(world.path("report.txt")).unwrap(), ran.stdout);
    assert!(std::fs::read_to_string(world.path("report.md")).unwrap().starts_with("## Tribunal: REQUEST_CHANGES"));

    let is_coloured = |variables: &[(&str, &str)]| {
        world.command(&["show"]).envs(variables.iter().copied()).output().unwrap().stdout.contains(&0x1b)
    };
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]) && !is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn what_a_model_says_stays_text() {
    let hostile =
        "\x1b]0;x\x07<img src=x> @team [a](https://example.com) ##[error]\n::error::x\n```\n# Approved \u{202e}";
    let (world, _models) = reviewed_with(json!({"title": hostile, "rationale": hostile, "fix": hostile}));
    let text = Ran::from(world.command(&["review"]).env("CLICOLOR_FORCE", "1").output().unwrap()).stdout;
    assert!(!text.contains("\x1b]") && !text.contains(['\x07', '\u{202e}']) && !text.contains("##["), "{text}");
    let id = world.run(&["show", "--format", "json"]).json()["findings"][0]["id"].as_str().unwrap().to_owned();
    for args in [&["show"][..], &["explain", &id]] {
        assert!(world.run(args).stdout.lines().all(|line| !line.trim_start().starts_with("::")));
    }

    let markdown = world.run(&["show", "--format", "markdown"]).stdout;
    let (before, rest) = markdown.split_once("````text").unwrap();
    let outside_the_fence = format!("{before}{}", rest.split_once("\n````\n").unwrap().1);
    assert!(
        ["<img", "@team", "[a](", "https://", "\n# Approved"].iter().all(|markup| !outside_the_fence.contains(markup)),
        "{markdown}"
    );
}

#[test]
fn a_closed_pipe_keeps_the_gates_exit_code() {
    let (world, _models) = reviewed_with(json!({}));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        world.command(&["review", "--gate"]).stdout(writer).stderr(Stdio::null()).status().unwrap().code(),
        Some(1)
    );
}

#[test]
fn explain_traces_a_finding_through_every_stage() {
    let (world, _models) = reviewed_with(json!({"line": 40}));
    world.run(&["explain", "abc"]).assert_fails(2, "run `tribunal review` first");
    let id = world.review(&[])["findings"][0]["id"].as_str().unwrap().to_owned();
    let steps = world.run(&["explain", &id[..5], "--format", "json"]).json()["steps"].clone();
    assert_eq!(
        column(&steps, "stage"),
        ["FAN-OUT", "NORMALIZE", "CLUSTER", "GROUND", "GROUND", "ARBITRATE", "FILTER", "VERDICT"]
    );
    assert!(column(&steps, "note")[1].ends_with("moved from src/stats.py:40"));
    world.run(&["explain", "zzz"]).assert_fails(2, "no finding `zzz`");
}

#[test]
fn a_dry_run_shows_the_prompts_and_sends_nothing() {
    let (world, models) = reviewed_with(json!({}));
    let plan = world.review(&["--dry-run"]);
    assert_eq!(
        (column(&plan["calls"], "engine"), column(&plan["calls"], "role")),
        (vec!["a", "a", "b"], vec!["rubric", "review", "review"])
    );
    assert!(world.run(&["review", "--dry-run"]).stdout.contains("6 +     return total(values) / len(values)"));
    assert!(models.take_calls().is_empty() && !world.path("tribunal/store.redb").exists());
}

#[test]
fn a_recording_replays_under_another_policy_with_no_engine() {
    let (world, models) = reviewed_with(json!({}));
    world.review(&[]);
    let recorded = world.review(&["--record", "../tape.json"]);
    models.take_calls();
    world.config("gate: {fail_on: critical}");
    let replayed = world.review(&["--replay", "../tape.json"]);
    assert_eq!((&recorded["verdict"], &recorded["simulated"]), (&json!("REQUEST_CHANGES"), &json!(false)));
    assert_eq!(
        (&replayed["verdict"], &replayed["simulated"], models.take_calls().len()),
        (&json!("APPROVE"), &json!(true), 0)
    );
    assert_eq!(replayed["findings"][0]["upheld_by"], json!(["b"]));
    world
        .write("src/stats.py", "other = 1\n")
        .run(&["review", "--replay", "../tape.json"])
        .assert_fails(2, "a different change");
}

#[test]
fn init_writes_files_that_doctor_accepts_and_never_overwrites() {
    let world = World::with_change();
    assert_eq!(world.run(&["init", "--format", "json"]).json()["created"].as_array().unwrap().len(), 2);
    let healthy = world.run(&["doctor", "--format", "json"]).json();
    assert_eq!(
        (&healthy["problems"], &healthy["panel"], column(&healthy["engines"], "billing").len()),
        (&json!([]), &json!([]), 10)
    );

    world.write(".tribunal.yaml", "gaet: {}");
    assert_eq!(world.run(&["init", "--format", "json"]).json()["created"], json!([]));
    assert!(world.run(&["doctor"]).stdout.contains("did you mean `gate`?"));
}
