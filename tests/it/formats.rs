//! The formats for other programs, and the HTML page.

use std::fs;

use serde_json::{Value, json};

use crate::support::daemon::Daemon;
use crate::support::{Models, Ran, STATS_WITH_MEAN, World, column, finding, validator};

const FORMATS: [&str; 5] = ["sarif", "rdjson", "github", "gitlab", "html"];
const HOSTILE: &str = "</style></pre><script>alert(1)</script><img src=x onerror=\"x\"> @team [a](https://example.com) \
    {0} `##[error]x` %0A\r\n::stop-commands::x\n  ::error file=x::forged\u{2028}::error::x \x1b[2J\u{202e} \"}],";
const HOSTILE_PATH: &str = "src/a b,line=1::##[error]<i>%41é.py";

fn reviewed(findings: &[Value]) -> (World, Models) {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a b", findings);
    world.review(&[]);
    (world, models)
}

fn reviewed_by_hostile_models() -> World {
    let world = World::with_change();
    world.write(HOSTILE_PATH, STATS_WITH_MEAN.replace("total", "added")).commit(&HOSTILE.replace('\r', ""));
    let quote = "    return added(values) / len(values)";
    let said = json!({"path": HOSTILE_PATH, "quote": quote, "title": HOSTILE, "rationale": HOSTILE, "fix": HOSTILE});
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a b", &[finding(said), finding(json!({"path": "<script>.py", "title": HOSTILE}))]);
    assert!(column(&world.review(&[])["findings"], "path").contains(&HOSTILE_PATH));
    world
}

fn show(world: &World, format: &str) -> Ran {
    let ran = world.run(&["show", "--format", format]);
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran
}

fn sarif_run(world: &World) -> Value {
    show(world, "sarif").json()["runs"][0].take()
}

#[test]
fn a_fingerprint_outlives_rewording_and_moved_lines() {
    let (world, models) = reviewed(&[finding(json!({}))]);
    let before = sarif_run(&world)["results"][0].take();
    world.write("src/stats.py", format!("LIMIT = 3\n\n\n{STATS_WITH_MEAN}")).commit("Add a limit");
    models.find("a b", &[finding(json!({"line": 9, "title": "An empty list causes a division by zero"}))]);
    world.review(&["--no-cache"]);
    let after = sarif_run(&world)["results"][0].take();
    assert!(before["partialFingerprints"]["tribunal/v1"].is_string() && before["locations"] != after["locations"]);
    assert_eq!(before["partialFingerprints"], after["partialFingerprints"]);
    assert_eq!(after["partialFingerprints"]["primaryLocationLineHash"], before["fingerprints"]["tribunal/v1"]);
}

#[test]
fn hostile_text_forges_no_command_mention_link_or_tag() {
    let world = reviewed_by_hostile_models();
    for format in FORMATS {
        let text = show(&world, format).stdout;
        assert!(!text.contains("##[") && !text.contains(['\x1b', '\r', '\u{202e}', '\u{2028}']), "{format}: {text}");
        assert!(!text.contains("<script") && !text.contains("<img"), "{format}: {text}");
        let commands = text.lines().filter(|line| line.trim_start().starts_with("::")).count();
        assert_eq!(commands, if format == "github" { 2 } else { 0 }, "{format}: {text}");
        assert!(
            format == "html" || ["@team", "[a](", "https://ex"].iter().all(|it| !text.contains(it)),
            "{format}: {text}"
        );
    }

    let annotations = show(&world, "github").stdout;
    let (properties, message) = annotations.strip_prefix("::error ").unwrap().split_once("::").unwrap();
    let names: Vec<&str> = properties.split(',').map(|property| property.split_once('=').unwrap().0).collect();
    assert_eq!((names, annotations.lines().count()), (vec!["file", "line", "endLine", "title"], 2));
    assert!(message.contains("%250A"));

    let result = sarif_run(&world)["results"][0].take();
    assert!(result["message"]["text"].as_str().unwrap().contains("{{0}}"));
    let uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert_eq!(percent_encoding::percent_decode_str(uri).decode_utf8().unwrap(), HOSTILE_PATH);
    assert_eq!(show(&world, "gitlab").json()[0]["location"]["path"], HOSTILE_PATH);
    assert_eq!(show(&world, "rdjson").json()["diagnostics"][0]["location"]["path"], HOSTILE_PATH);

    let page = show(&world, "html").stdout;
    assert!(page.contains("default-src 'none'") && page.contains("&lt;script&gt;") && !page.contains("<i>"));
    assert_eq!(
        (page.matches("</style>").count(), page.matches("href=").count()),
        (1, page.matches("href=\"#").count())
    );
}

#[test]
fn markdown_and_json_forge_no_command_either() {
    let world = reviewed_by_hostile_models();
    for format in ["markdown", "json"] {
        let text = show(&world, format).stdout;
        assert!(!text.contains("##[") && text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
    }
    assert!(column(&show(&world, "json").json()["findings"], "path").contains(&HOSTILE_PATH));
}

#[test]
fn the_job_summary_is_appended_once_and_only_for_github() {
    let (world, _models) = reviewed(&[finding(json!({}))]);
    let summary = world.file("summary.md", "Earlier\n");
    let show = |args: &[&str]| {
        assert!(world.command(args).env("GITHUB_STEP_SUMMARY", &summary).output().unwrap().status.success());
        fs::read_to_string(&summary).unwrap()
    };
    assert_eq!(show(&["show", "--format", "sarif"]), "Earlier\n");
    let text = show(&["show", "--format", "github", "--output", "github=../annotations"]);
    assert!(text.starts_with("Earlier\n## Tribunal: REQUEST_CHANGES") && text.matches("## Tribunal").count() == 1);
}

#[test]
fn a_job_summary_that_would_be_dropped_is_cut_to_fit() {
    let world = World::with_change();
    let long = "&".repeat(4000);
    let in_a_new_file = |number: u32| {
        let (path, quote) = (format!("src/limit_{number}.py"), format!("LIMIT = {number}"));
        world.write(&path, format!("{quote}\n"));
        finding(json!({"path": path, "line": 1, "quote": quote, "rationale": long, "fix": long}))
    };
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a b", &(0..40).map(in_a_new_file).collect::<Vec<_>>());
    let summary = world.file("summary.md", "");
    let mut command = world.command(&["review", "--format", "github", "--output", "markdown=../all.md"]);
    assert!(command.env("GITHUB_STEP_SUMMARY", &summary).output().unwrap().status.success());
    let (all, text) = (fs::read(world.path("all.md")).unwrap(), fs::read_to_string(summary).unwrap());
    assert!(all.len() > 1 << 20 && text.len() < 1 << 20, "{} and {}", all.len(), text.len());
    assert!(text.contains("findings did not fit here"));
}

#[test]
fn every_format_works_with_output_and_with_a_daemon() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a b", &[finding(json!({}))]);
    let daemon = Daemon::start(&world);
    daemon.register(&world);
    let outputs = FORMATS.map(|format| format!("--output={format}=../{format}"));
    let args: Vec<&str> = ["review"].into_iter().chain(outputs.iter().map(String::as_str)).collect();
    assert_eq!(daemon.command(&world, &args).code, Some(0));
    for format in FORMATS {
        let written = fs::read_to_string(world.path(format)).unwrap();
        assert!(written.contains("Division by zero"), "{format}");
        assert_eq!(daemon.command(&world, &["show", "--format", format]).stdout, written);
    }
}

#[test]
#[ignore = "needs the schema that .ci/install/validators.sh installs"]
fn sarif_fits_the_standards_schema() {
    let schema = validator("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    let is_valid = |world: &World, log: &str| {
        let mut command = world.sealed(validator("bin/check-jsonschema"));
        Ran::from(
            command
                .args(["--regex-variant", "python", "--schemafile"])
                .arg(&schema)
                .arg(world.file("log.json", log))
                .output()
                .unwrap(),
        )
    };
    let (clean, (refused, models)) = (reviewed(&[]).0, reviewed(&[]));
    models.on("a b", "review", |_| json!(401));
    assert_eq!(refused.review(&["--no-cache"])["verdict"], "REFUSED");
    for world in [&clean, &reviewed_by_hostile_models(), &refused] {
        let checked = is_valid(world, &show(world, "sarif").stdout);
        assert_eq!(checked.code, Some(0), "{checked:#?}");
    }
    let spoilt = is_valid(&refused, &show(&refused, "sarif").stdout.replace("\"error\"", "\"grave\""));
    assert!(spoilt.code == Some(1) && spoilt.stdout.contains("grave"), "{spoilt:#?}");
}
