//! Judging reviews, and what later reviews make of it.

use serde_json::{Value, json};

use crate::support::{Models, STATS_WITH_MEAN, World, column, fake_token, finding};

fn json_of(world: &World, args: &[&str]) -> Value {
    world.run(&[args, &["--format", "json"]].concat()).json()
}

/// The correct and incorrect counts of one check or engine.
fn record(world: &World, list: &str, name: &str) -> [Value; 2] {
    let trust = json_of(world, &["trust"]);
    let entry = trust[list]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == name)
        .unwrap_or_else(|| panic!("{trust:#}"));
    [entry["correct"].clone(), entry["incorrect"].clone()]
}

fn judge_first(world: &World, report: &Value, list: &str, flags: &[&str]) {
    let ran = world.run(&[&["judge", "finding", report[list][0]["id"].as_str().unwrap()], flags].concat());
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

/// Reviews a new file in which `a` alone finds something.
fn review_another(world: &World, models: &Models, number: usize, changes: Value) -> Value {
    let (path, code) = (format!("file{number}.py"), format!("ratio_{number} = 1 / 0"));
    let mut claim = finding(changes);
    (claim["path"], claim["line"], claim["quote"]) = (json!(path), json!(1), json!(code));
    models.find("a", &[claim]);
    world.write(&path, code + "\n").commit("Another").review(&["--commit", "HEAD"])
}

fn panel() -> (World, Models) {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b"]);
    (world, models)
}

#[test]
fn judging_a_review_rewards_checks_and_engines_and_replaces_the_earlier_judgment() {
    let (world, _models) = panel();
    world.run(&["judge", "approve"]).assert_fails(2, "run `tribunal review` first");
    world.review(&[]);
    assert_eq!(json_of(&world, &["trust"])["engines"], json!([]));
    assert!(world.run(&["judge", "approve"]).stdout.contains("reward 1 engines: a, b"));
    assert_eq!([record(&world, "checks", "stub_scan"), record(&world, "engines", "a")], [[1, 0], [1, 0]]);

    world.run(&["judge", "reject", "missed a stub, a bug in mean; an XSS hole"]);
    assert_eq!(
        [record(&world, "checks", "stub_scan"), record(&world, "checks", "secrets"), record(&world, "engines", "a")],
        [[0, 1], [1, 0], [0, 1]]
    );
    let trust = json_of(&world, &["trust"]);
    assert_eq!(
        (&trust["checks"][0]["name"], &trust["checks"][0]["score"], &trust["gaps"]),
        (&json!("stub_scan"), &json!(0.333), &json!(["an XSS hole"]))
    );

    world.run(&["judge", "reject", "missed a stub", "--check", "secrets"]);
    assert_eq!([record(&world, "checks", "stub_scan"), record(&world, "checks", "secrets")], [[1, 0], [0, 1]]);
    world.run(&["judge", "reject", "x", "--check", "vibes"]).assert_fails(2, "no check named `vibes`");
    assert_eq!(world.run(&["calibrate", "export", "--log"]).stdout.matches("\"lesson\":\"review\"").count(), 3);
}

#[test]
fn a_dismissal_covers_that_defect_at_that_severity_and_nothing_else() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({}))]);
    judge_first(&world, &world.review(&[]), "findings", &["--wrong"]);
    assert_eq!((record(&world, "engines", "a"), json_of(&world, &["findings"])), ([json!(0), json!(1)], json!([])));
    world.write("src/stats.py", format!("SCALE = 1\n{STATS_WITH_MEAN}")).commit("Move it");
    for (changes, verdict) in [
        (json!({"title": "Empty input divides by zero"}), "APPROVE"),
        (json!({"title": "Float rounding loses cents", "rationale": "Money needs decimals."}), "REQUEST_CHANGES"),
        (json!({"title": "TypeError for a list of None"}), "REQUEST_CHANGES"),
        (json!({"severity": "critical"}), "BLOCK"),
    ] {
        models.find("a", &[finding(changes)]);
        assert_eq!(world.review(&["--no-cache"])["verdict"], verdict);
    }
}

#[test]
fn one_dismissal_does_not_make_the_engines_noisy() {
    let (world, models) = panel();
    models.find("a b", &[finding(json!({}))]);
    judge_first(&world, &world.review(&[]), "findings", &["--wrong"]);
    let again = world.review(&[]);
    assert_eq!(again["snr"], json!({"raw": 2, "kept": 0, "shipped": 0, "ratio": 0.0, "low": false}));
    assert!(!column(&again["warnings"], "code").contains(&"low_snr"));
}

#[test]
fn a_serious_dismissal_is_asked_about_again_when_a_callee_changes() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({}))]);
    judge_first(&world, &world.review(&[]), "findings", &["--wrong"]);
    let held = world
        .write("src/stats.py", STATS_WITH_MEAN.replace("sum(values)", "sum(values or [0])"))
        .commit("Callee")
        .review(&[]);
    judge_first(&world, &held, "held", &["--wrong"]);
    assert_eq!(world.review(&[])["verdict"], "APPROVE");
}

#[test]
fn a_person_can_settle_a_held_finding_and_change_their_mind() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({}))]).rule("b", "unsure", "");
    let held = world.review(&[]);
    for (flags, verdict, counts) in [
        (&["--wrong"][..], "APPROVE", [0, 1]),
        (&["--useful"], "REQUEST_CHANGES", [1, 0]),
        (&["--severity", "medium"], "APPROVE", [1, 0]),
    ] {
        judge_first(&world, &held, "held", flags);
        assert_eq!(
            (&world.review(&[])["verdict"], record(&world, "engines", "a")),
            (&json!(verdict), counts.map(Value::from)),
            "{flags:?}"
        );
    }
    let id = held["held"][0]["id"].as_str().unwrap();
    let run = held["run"].as_str().unwrap();
    let entry = json_of(&world, &["judge", "finding", id, "--run", run, "--unwanted", "--severity", "medium"]);
    assert_eq!([&entry["worth"], &entry["severity"]], ["unwanted", "MEDIUM"], "{entry:#}");
}

#[test]
fn dismissing_a_fake_secret_does_not_cover_a_real_one_in_its_place() {
    let (world, _models) = panel();
    let with_token = |token: String| world.write("deploy.py", format!("TOKEN = \"{token}\"\n")).review(&[]);
    judge_first(&world, &with_token(fake_token()), "findings", &["--wrong"]);
    assert_eq!(with_token(fake_token())["verdict"], "APPROVE");
    assert_ne!(with_token(fake_token().replace("Zk3", "Yj7"))["verdict"], "APPROVE");
}

#[test]
fn a_floor_moves_only_when_applied_and_can_be_undone() {
    let (world, models) = panel();
    let is_reported =
        |number| review_another(&world, &models, number, json!({"severity": "medium"}))["findings"] != json!([]);
    for number in 0..3 {
        judge_first(&world, &review_another(&world, &models, number, json!({})), "findings", &["--wrong"]);
    }
    assert!(
        column(&json_of(&world, &["calibrate", "show"])["proposals"], "id")[0] == "severity_floor" && is_reported(3)
    );
    world.run(&["calibrate", "apply", "nothing"]).assert_fails(2, "no proposal `nothing`");
    assert!(world.run(&["calibrate", "apply", "severity_floor"]).code == Some(0) && !is_reported(4));
    assert!(world.run(&["calibrate", "apply", "--undo"]).code == Some(0) && is_reported(5));
    let proposal = &json_of(&world, &["calibrate", "show"])["proposals"][0];
    assert_eq!(proposal["id"], "severity_floor", "an undone proposal returns");
    assert!(proposal["effect"].as_str().unwrap().starts_with("findings of MEDIUM severity will be hidden"));
}

#[test]
fn a_fix_counts_weakly_for_its_engine() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({}))]);
    world.review(&[]);
    models.find("a", &[]);
    world
        .write("src/stats.py", STATS_WITH_MEAN.replace("len(values)", "max(len(values), 1)"))
        .commit("Fix")
        .review(&[]);
    assert_eq!(record(&world, "engines", "a"), [json!(0.25), json!(0)]);
}

#[test]
fn advice_needs_no_model_and_each_review_is_compared_with_it() {
    let (world, models) = panel();
    let values = |count: usize| (0..count).map(|number| format!("value_{number} = {number}\n")).collect::<String>();
    world.write("big.py", values(450)).commit("Add values").write("big.py", values(451)).commit("fixup! Add values");
    let advice = json_of(&world, &["advise"]);
    assert_eq!(
        (column(&advice["issues"], "pattern"), &advice["grade"], column(&advice["squash"], "subject")),
        (vec!["untested_logic"], &json!("B"), vec!["fixup! Add values"])
    );
    assert!(advice["split_plan"] == json!([]) && models.take_calls().is_empty());

    models.find("a", &[finding(json!({}))]);
    for _ in 0..2 {
        assert_eq!(column(&world.review(&[])["prediction"]["issues"], "result"), ["FALSE_POSITIVE", "FALSE_NEGATIVE"]);
    }
    assert_eq!(json_of(&world, &["advise"])["issues"][0]["confidence"], 60);
    let (before, block) =
        (json_of(&world, &["calibrate", "show"])["patterns"].clone(), world.run(&["calibrate", "export"]).stdout);
    assert_eq!(world.run_with_input(&["calibrate", "import", "-"], block.as_bytes()).code, Some(0), "{block}");
    assert_eq!(json_of(&world, &["calibrate", "show"])["patterns"], before);

    world.run(&["calibrate", "export", "--guardian"]);
    let guardian = std::fs::read_to_string(world.path("repo/.agents/guardian.md")).unwrap();
    assert!(
        [
            "## Last Updated",
            "## Pattern Exceptions\n\n- `untested_logic`",
            "## Team Preferences",
            "## Historical Accuracy"
        ]
        .iter()
        .all(|part| guardian.contains(part))
    );
}

#[test]
fn an_import_is_all_or_nothing_and_counts_once() {
    let (world, _models) = panel();
    let run = world.review(&[])["run"].clone();
    let good = json!([
        {"type": "release", "id": "1", "outcome": "reverted", "run": run, "turnaround_hours": 3},
        {"type": "refactoring", "id": "1", "issue": "long_function", "accepted": true},
        {"type": "review", "id": "1", "predictions": [{"issue": "many_loops", "match": "false_positive"}]},
    ]);
    let log = || world.run(&["calibrate", "export", "--log"]).stdout;
    let before = log();
    world
        .run(&["calibrate", "import", &world.file("bad.json", good.to_string().replace("false_positive", "meh"))])
        .assert_fails(2, "bad.json:1: row 3");
    assert_eq!(log(), before);

    let file = world.file("good.json", good.to_string());
    assert_eq!([0, 1].map(|_| json_of(&world, &["calibrate", "import", &file])["imported"].clone()), [4, 0]);
    assert_eq!(record(&world, "engines", "a"), [0, 1]);

    let elsewhere = World::with_change();
    elsewhere.run_with_input(&["calibrate", "import", "-"], log().as_bytes());
    assert_eq!(json_of(&elsewhere, &["calibrate", "show"]), json_of(&world, &["calibrate", "show"]));
}

#[test]
fn eval_learns_whom_to_hear_alone() {
    let world = World::new();
    let case = |number: usize| {
        let found = |engine: &str, text: &str, matches: &[&str]| json!({"id": engine, "engine": engine, "text": format!("{text}{number}"), "matches": matches});
        let findings = [found("good", "overflow", &["g"]), found("bad", "naming", &[])];
        json!({"id": number.to_string(), "golden": [{"id": "g", "text": "overflow"}], "findings": findings}).to_string()
            + "\n"
    };
    let (train, input) =
        (world.file("train.jsonl", (0..12).map(case).collect::<String>()), world.file("input.jsonl", case(99)));
    let result = json_of(&world, &["eval", "--train", &train, "--input", &input, "--predictions", "../out.jsonl"]);
    assert_eq!((&result["panel"]["f1"], column(&result["engines"], "name")), (&json!(1.0), vec!["bad", "good"]));
    let prediction: Value = serde_json::from_str(&std::fs::read_to_string(world.path("out.jsonl")).unwrap()).unwrap();
    assert_eq!(
        (column(&prediction["shipped"], "finding"), column(&prediction["suppressed"], "finding")),
        (vec!["good"], vec!["bad"])
    );
    world
        .run(&["eval", "--input", &world.file("twice.jsonl", case(1) + &case(1))])
        .assert_fails(2, "twice.jsonl:2: the id `1` is used twice");
}

#[test]
fn a_live_eval_shows_what_each_engine_finds_and_costs() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({})), finding(json!({"path": "ghost.py"}))]);
    let case = json!({"id": "mean", "base": "main", "head": "topic", "golden": [{"id": "g", "path": "src/stats.py", "text": "mean divides by zero when empty"}]});
    let result = json_of(&world, &["eval", "--live", "--input", &world.file("labelled.jsonl", case.to_string())]);
    let figures = |row: &Value| [row["precision"].as_f64().unwrap(), row["recall"].as_f64().unwrap()];
    assert_eq!(
        [&result["panel"], &result["engines"][0], &result["engines"][1]].map(figures),
        [[1.0, 1.0], [0.5, 1.0], [0.0, 0.0]]
    );
    assert!(
        result["panel"]["tokens"].as_u64() > result["engines"][0]["tokens"].as_u64()
            && result["engines"][0]["tokens"].as_u64() > Some(0)
    );
}
