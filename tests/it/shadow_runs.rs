//! `shadow run`, `score` and `status` on the example library, with a real compiler.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Models, Ran, World, column, proofs};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shadow");
const SOURCE: &str = "src/checksum.c";

fn example() -> World {
    let world = World::new();
    assert!(world.sealed("cp").args(["-R", &format!("{EXAMPLE}/."), "."]).status().unwrap().success());
    world.commit("Add the library");
    world
}

fn shadow(world: &World, args: &[&str]) -> Ran {
    world.run(&[&["--config", "config.yaml", "shadow"], args].concat())
}

fn json_of(world: &World, args: &[&str]) -> Value {
    shadow(world, &[args, &["--format", "json"]].concat()).json()
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.path(&format!("repo/{path}"))).unwrap()
}

fn edit(world: &World, path: &str, from: &str, to: &str) {
    assert!(read(world, path).contains(from), "{path} has no {from}");
    world.write(path, read(world, path).replacen(from, to, 1));
}

/// Makes the developer's script give this shadow of S02.
fn script_shadow(world: &World, content: &str) {
    let answer = json!({"files": [{"path": SOURCE, "content": content}], "card": "# Checksum\n"});
    world.write("scripted/developer.yaml", json!({"shadow-developer": {"modules": {"S02": answer}}}).to_string());
}

/// Runs S02 with a shadow that is the original, but for `code` at the start of `checksum_frame_ok`.
fn run_with(world: &World, code: &str) -> Value {
    let includes = ["stdio", "stdlib", "unistd", "arpa/inet"].map(|name| format!("#include <{name}.h>\n")).concat();
    let source = read(world, SOURCE).replace("    if (length < 2)", &format!("{code}\n    if (length < 2)"));
    script_shadow(world, &format!("{includes}{source}"));
    let ran = shadow(world, &["run", "S02", "--format", "json"]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.json()
}

/// Which checksum tests fail in a build with these flags.
fn failures(world: &World, flags: &str) -> usize {
    let script = format!("make -B build/checksum CPPFLAGS='-Werror {flags}' && build/checksum");
    let ran = Ran::from(world.sealed("sh").args(["-c", &script]).output().unwrap());
    assert!(ran.stdout.contains("1..6"), "{ran:?}");
    ran.stdout.matches("not ok").count()
}

#[test]
fn the_example_goes_through_lint_run_score_and_merge() {
    let world = example();
    assert_eq!(json_of(&world, &["status"])["next"], "S02", "the more critical of two that were never run");
    let complete = json_of(&world, &["run", "S01"]);
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "", "{complete:#}");
    assert_eq!((&complete["simulated"], &complete["scores"]["t_module"]), (&json!(true), &json!(1.0)), "{complete:#}");
    assert_eq!(complete["scores"]["combined"], 0.92);
    assert_eq!(column(&complete["gaps"], "route"), ["code"]);
    assert!(complete["shadow"]["benchmark_seconds"].is_number());

    let incomplete = json_of(&world, &["run", "S02", "--apply"]);
    let scores = json!({"t_test": 0.667, "t_api": 1.0, "t_algo": 0.5, "t_module": 0.708, "knowledge_base": null, "combined": null});
    assert_eq!(incomplete["scores"], scores);
    assert_eq!(incomplete["shadow"]["failing"], json!(["a word", "all bits set"]));
    assert_eq!(
        (&incomplete["gaps"][0]["kind"], &incomplete["gaps"][0]["route"]),
        (&json!("MISSING"), &json!("knowledge_base"))
    );
    let linted = json_of(&world, &["lint"]);
    assert_eq!((&linted["errors"], &linted["warnings"]), (&json!([]), &json!([])));
    assert_eq!(column(&linted["blocks"], "path"), ["cards/S02-checksum.md", SOURCE, SOURCE]);
    for (flags, expected) in
        [("", 0), ("-DSHADOW_S01", 0), ("-DSHADOW_S02", 2), ("-DSHADOW_ALL", 2), ("-DSHADOW_ALL -DSHADOW_S02", 2)]
    {
        assert_eq!(failures(&world, flags), expected, "{flags}");
    }

    let (score, status) = (json_of(&world, &["score"]), json_of(&world, &["status"]));
    assert_eq!((&score["total"], &score["combined"], &score["simulated"]), (&json!(0.854), &json!(null), &json!(true)));
    assert_eq!((&status["next"], &status["modules"][1]["latest"]["stale"]), (&json!("S01"), &json!(false)));
    assert_eq!(json_of(&world, &["score", "S02"]), incomplete);
    assert!(shadow(&world, &["score", "S02"]).stdout.contains("SIMULATED"));
    let page = shadow(&world, &["score", "S02", "--format", "markdown"]).stdout;
    assert!(page.starts_with("## Shadow of S02: T_module 0.708 (simulated)") && page.contains("% 255"), "{page}");
    shadow(&world, &["run", "S02", "--apply"]).assert_fails(2, "already has blocks");

    assert_eq!(shadow(&world, &["merge", "S02", "--keep", "original", "--yes"]).code, Some(0));
    assert_eq!(world.git(&["status", "--porcelain"]), "?? SYNCLOG\n");
    assert!(read(&world, "SYNCLOG").contains("tests: 6 of 6 pass"));
    edit(&world, "cards/S02-checksum.md", "so that they fit in a byte", "modulo 251");
    let status = json_of(&world, &["status"]);
    assert_eq!((&status["next"], &status["modules"][1]["latest"]["stale"]), (&json!("S02"), &json!(true)));
}

#[test]
fn adopting_a_worse_shadow_reports_the_regression() {
    let world = example();
    // A binary of the original, already built, must not be taken for the shadow's.
    assert_eq!(failures(&world, ""), 0);
    // This benchmark fails once the original is gone.
    edit(&world, "config.yaml", "criticality: 3", "benchmark: grep -q MODULUS src/checksum.c");
    assert_eq!(json_of(&world, &["run", "S02", "--apply"])["scores"]["t_test"], 0.667);
    let ran = shadow(&world, &["merge", "S02", "--keep", "shadow", "--yes", "--format", "json"]);
    assert_eq!(
        (ran.code, column(&ran.json()["regressions"], "code")),
        (Some(1), vec!["tests_failed", "benchmark_failed"])
    );
    assert!(read(&world, "SYNCLOG").contains("2 tests stopped passing: a word, all bits set"));
    let (source, card) = (read(&world, SOURCE), read(&world, "cards/S02-checksum.md"));
    assert!(source.starts_with("#include") && source.contains("% 255") && !source.contains("SHADOW"), "{source}");
    assert!(card.starts_with("---\nid: S02\n---\n# Frame") && card.contains("Fletcher-16") && !card.contains("<!--"));
}

#[test]
fn a_merge_from_a_subfolder_is_refused_or_says_what_it_left() {
    let world = example();
    json_of(&world, &["run", "S02", "--apply"]);
    let merge = ["-C", "src", "shadow", "merge", "S02", "--keep", "shadow", "--yes", "--format", "json"];
    world.run(&[&["--config", "../config.yaml"][..], &merge].concat()).assert_fails(2, "only a part of the project");
    assert!(read(&world, SOURCE).contains("SHADOW_S02"));
    assert_eq!(column(&world.run(&merge).json()["warnings"], "code"), ["card_not_found"]);
}

#[test]
fn a_broken_shadow_is_scored_for_only_the_tests_that_it_passed() {
    assert_scored(&[
        ("", "PASSED", 6),
        ("exit(0);", "FAILED", 3),
        ("close(1);", "FAILED", 3),
        ("puts(\"ok 7 - invented\"); abort();", "FAILED", 3),
        ("for (;;) printf(\"%999999d\\n\", 0);", "FAILED", 3),
    ]);
}

#[test]
fn a_shadow_that_does_not_compile_passes_no_test() {
    assert_scored(&["this is not C", "#endif", "/* never closed"].map(|code| (code, "BUILD_FAILED", 0)));
}

fn assert_scored(cases: &[(&str, &str, usize)]) {
    let world = example();
    for &(code, outcome, passed) in cases {
        let report = run_with(&world, code);
        let expected = (&json!(outcome), &json!({"count": passed, "total": 6}));
        assert_eq!((&report["shadow"]["outcome"], &report["shadow"]["tests"]), expected, "{code}: {report:#}");
        assert!(report["scores"]["t_module"].is_number() && report["original"]["outcome"] == "PASSED", "{code}");
        // The reviewer's script quotes code that none of these has.
        assert!(report["scores"]["t_algo"] == 0.0 && column(&report["warnings"], "code").contains(&"no_evidence"));
    }
}

#[test]
fn a_shadow_that_aborts_after_its_tests_have_passed_loses_one() {
    let report = run_with(&example(), "atexit(abort);");
    assert_eq!(report["shadow"]["tests"], json!({"count": 6, "total": 6}), "{report:#}");
    assert_eq!((&report["shadow"]["outcome"], &report["scores"]["t_test"]), (&json!("FAILED"), &json!(0.857)));
}

#[test]
fn a_shadow_that_hangs_is_stopped_and_scored() {
    let world = example();
    edit(&world, "config.yaml", "criticality: 3", "timeout: 10s");
    let report = run_with(&world, "for (;;) pause();");
    assert_eq!((&report["shadow"]["outcome"], &report["scores"]["t_test"]), (&json!("TIMED_OUT"), &json!(0.5)));
}

#[test]
fn a_shadow_gets_no_variable_and_is_confined_as_the_report_says() {
    let (world, listener) = (example(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let original = world.path("repo/src/checksum.c");
    let (outside, port) = (world.path("repo/written"), listener.local_addr().unwrap().port());
    let report = run_with(
        &world,
        &format!(
            "struct sockaddr_in to = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}, {{0}}}};\n\
             connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&to, sizeof to);\n\
             fopen({outside:?}, \"w\");\n\
             if (fopen({original:?}, \"r\")) puts(\"# read the original\");\n\
             if (getenv(\"TRIBUNAL_HOME\") || !fopen(\"inside\", \"w\")) abort();"
        ),
    );
    assert_eq!(report["shadow"]["outcome"], "PASSED", "{report:#}");
    let unconfined = report["shadow"]["confinement"]["unconfined"].as_array().unwrap();
    assert_eq!(outside.exists(), unconfined.contains(&json!("writes")));
    assert_eq!(report["shadow"]["output"].to_string().contains("read the original"), outside.exists());
    assert_eq!(listener.accept().is_ok(), unconfined.contains(&json!("TCP")));
    let is_warned = column(&report["warnings"], "code").iter().any(|code| code.starts_with("confinement_"));
    assert_eq!(is_warned, !unconfined.is_empty());
    assert_eq!(fs::read_dir(world.path("tmp")).unwrap().count(), 0, "the scratch copies are removed");
}

#[test]
fn a_shadow_has_processes_of_its_own_where_it_can_and_still_runs_where_it_cannot() {
    if !proofs::can_confine() {
        return;
    }
    let world = example();
    let is_apart = |report: &Value| {
        assert_eq!(report["shadow"]["outcome"], "PASSED", "{report:#}");
        report["shadow"]["output"].as_str().unwrap().contains("# apart")
    };
    let code = format!("if (access(\"/proc/{}\", F_OK)) puts(\"# apart\");", std::process::id());
    assert!(is_apart(&run_with(&world, &code)));
    let mut restricted = proofs::without_namespaces(&world);
    restricted.args(["--config", "config.yaml", "shadow", "run", "S02", "--format", "json"]);
    assert!(!is_apart(&Ran::from(restricted.output().unwrap()).json()));
}

#[test]
fn the_original_never_reaches_the_developer() {
    let world = example();
    edit(&world, SOURCE, "enum {", "/* HIDDEN_source */ enum {");
    let block = |open: &str, close: &str, id: &str, text: &str| {
        let [start, middle, end] =
            [&format!("#ifdef SHADOW_{id}"), "#else", "#endif"].map(|it| format!("{open}{it}{close}\n"));
        format!("{start}/* SHOWN_{text} */\n{middle}/* HIDDEN_{text} */\n{end}")
    };
    for (path, block) in [
        ("include/checksum.h", block("", "", "S02", "header") + &block("", "", "S01", "neighbour")),
        ("cards/S02-checksum.md", block("<!-- ", " -->", "S02", "card")),
        ("notes/moments.tex", block("% ", "", "S01", "note")),
    ] {
        world.write(path, read(&world, path) + &block);
    }
    let (seen, answer) = (world.path("seen"), json!({"files": {SOURCE: "int x;"}, "card": "# Mine"}));
    let spy =
        format!("(cat; cat \"$TRIBUNAL_REQUEST\"; env; echo listing: $(ls -A).) >{}; echo '{answer}'", seen.display());
    let models = Models::seat(&world, &["judge"]);
    models.on("judge", "shadow-reviewer", |_| {
        json!({"algorithms": [{"name": "sum", "correct": false}], "gaps": [{"kind": "Code-improvement"}], "recommendation": "Keep"})
    });
    let engines =
        format!("{}  spy: {{kind: command, command: [{}]}}\n", models.engines(&["judge"]), world.script("spy", &spy));
    edit(&world, "config.yaml", "engines:\n", &engines);
    edit(&world, "config.yaml", "criticality: 3", "notes: [notes/moments.tex]");

    let run = || json_of(&world, &["run", "S02", "--developer", "spy", "--reviewer", "judge"]);
    let report = run();
    assert_eq!((&report["simulated"], &report["scores"]["t_module"]), (&json!(false), &json!(0.0)), "{report:#}");
    let (seen, reviewed) = (fs::read_to_string(seen).unwrap(), &models.take_calls()[0].prompt);
    assert!(!seen.contains("HIDDEN") && !seen.contains("MODULUS") && seen.contains("listing: ."), "{seen}");
    assert!(!seen.contains(world.path("repo").to_str().unwrap()), "{seen}");
    assert!(
        seen.contains("\"role\":\"shadow-developer\"") && seen.contains("swapped bytes") && seen.contains("Welford")
    );
    for text in ["header", "neighbour", "card", "note"] {
        assert!(seen.contains(&format!("SHOWN_{text}")) && reviewed.contains(&format!("HIDDEN_{text}")), "{text}");
    }
    assert!(reviewed.contains("HIDDEN_source") && reviewed.contains("int x;"));
}

#[test]
fn a_source_cannot_be_shown_under_another_name() {
    let world = example();
    world.write("notes/copy.md", read(&world, SOURCE));
    std::os::unix::fs::symlink("../src", world.path("repo/notes/link")).unwrap();
    let config = read(&world, "config.yaml");
    for (note, message) in [
        ("./src//checksum.c", "config.yaml:20: shadow.modules.S02.sources: src/checksum.c is also listed"),
        ("notes/copy.md", "notes/copy.md: holds all of src/checksum.c"),
        ("notes/link/checksum.c", "notes/link: is a symbolic link"),
        ("../repo/src/checksum.c", "is not a path inside the project"),
    ] {
        world.write("config.yaml", config.replace("criticality: 3", &format!("notes: [{note}]")));
        shadow(&world, &["run", "S02"]).assert_fails(2, message);
    }
}

#[test]
fn a_model_never_reviews_its_own_shadow_and_a_failed_engine_gives_no_score() {
    let world = example();
    let refusal = |args: &[&str]| {
        let ran = shadow(&world, &[&["run", "S02", "--format", "json"], args].concat());
        assert_eq!((ran.code, &ran.json()["scores"]), (Some(4), &json!(null)), "{ran:?}");
        ran.json()["refusal"]["code"].clone()
    };
    assert_eq!(refusal(&["--reviewer", "writer"]), "self_grading");
    world.write("scripted/reviewer.yaml", "shadow-reviewer: {text: Looks fine.}");
    assert_eq!(refusal(&["--apply"]), "engine_failed");
    edit(&world, "config.yaml", "family: alpha", "family: alpha, model: acme-2");
    edit(&world, "config.yaml", "family: beta", "family: beta, model: gateway/Acme-2");
    assert_eq!(refusal(&[]), "self_grading");
    assert!(!read(&world, SOURCE).contains("SHADOW") && json_of(&world, &["score"])["total"].is_null());
}

#[test]
fn one_engine_seats_two_of_its_models_and_a_second_run_is_free() {
    let world = example();
    let (models, source) = (Models::seat(&world, &["small"]), read(&world, SOURCE));
    let content =
        format!("```c\n{}```", source.replace("bool checksum_frame_ok(const", "bool checksum_frame_ok(/**/const"));
    models.on(
        "small",
        "shadow-developer",
        move |_| json!({"files": [{"path": "checksum.c", "content": content}], "card": "x"}),
    );
    models.on("large", "shadow-reviewer", |_| {
        json!({"algorithms": [{"correct": true, "quote": "low = (low+bytes[i]) ... high << 8"}], "gaps": [], "recommendation": "adopt"})
    });
    let engines = models.engines(&["small"]).replace("family:", "models: [small, large], family:");
    let modules = read(&world, "config.yaml").split_once("  build:").unwrap().1.to_owned();
    world.write("config.yaml", format!("{engines}panel: [small]\nshadow:\n  build:{modules}"));
    for calls in [2, 0] {
        let report = json_of(&world, &["run", "S02"]);
        assert_eq!(
            (&report["scores"]["t_module"], &report["usage"]["calls"]),
            (&json!(1.0), &json!(calls)),
            "{report:#}"
        );
        assert_eq!(report["reviewer"]["model"], "large");
    }
}

#[test]
fn commands_come_only_from_the_users_configuration() {
    let world = example();
    world.write(
        ".tribunal.yaml",
        "shadow:\n  test: echo ok\n  modules: {S03: {card: cards/S01-moments.md, sources: [src/moments.c]}}\n",
    );
    world.run(&["shadow", "run", "S03"]).assert_fails(2, "no module `S03` is configured");
    let report = json_of(&world, &["run", "S02"]);
    assert!(
        report["original"]["tests"]["total"] == 6 && column(&report["warnings"], "code").contains(&"policy_ignored")
    );
}

#[test]
fn an_original_that_reports_no_test_is_an_error_and_half_a_cards_scores_are_not_completed() {
    let world = example();
    edit(&world, "cards/S02-checksum.md", "id: S02", "id: S02\nQ: 0.9\nC: 80%\nK: 1");
    let report = json_of(&world, &["run", "S02"]);
    assert!(report["scores"]["combined"].is_null() && report["warnings"].to_string().contains("gives no score F"));
    edit(&world, "config.yaml", "test: build/checksum", "test: 'true'");
    shadow(&world, &["run", "S02"]).assert_fails(2, "the original of S02 reports no test");
}

#[test]
fn a_schedule_runs_the_most_urgent_module_on_the_default_branch() {
    let world = example();
    let run = |args: &[&str]| world.run(&[&["--config", "config.yaml"], args, &["--format", "json"]].concat()).json();
    run(&["repo", "add", "library", "."]);
    world.write(SOURCE, "not committed");
    run(&["schedule", "add", "weekly", "--cron", "@weekly", "--over", "shadow", "--last", "1"]);
    for (module, note) in
        [("S02", "T_module 0.708 (simulated), 1 gap, KEEP"), ("S01", "T_module 1.000 (simulated), 1 gap, HYBRID")]
    {
        let batch = run(&["schedule", "run", "weekly"]);
        assert_eq!(column(&batch["targets"], "description"), [format!("shadow of {module}")], "{batch:#}");
        assert_eq!((column(&batch["targets"], "state"), column(&batch["targets"], "note")), (vec!["DONE"], vec![note]));
    }
    assert_eq!(json_of(&world, &["score"])["total"], 0.854);
}

#[test]
fn tests_that_run_an_earlier_build_earn_nothing() {
    let world = example();
    assert!(world.sealed("make").output().unwrap().status.success());
    edit(&world, "config.yaml", "      build: make build/checksum\n", "");
    edit(&world, "config.yaml", "  build: make\n", "");
    shadow(&world, &["run", "S02"]).assert_fails(2, "nothing builds them");
    edit(&world, "config.yaml", "test: build/checksum", "test: build/checksum; exit 1");
    shadow(&world, &["run", "S02"]).assert_fails(2, "nothing builds them");
}
