//! From what models say to what is reported, held or rejected.

use serde_json::{Value, json};

use crate::support::{DEFECT, DEFECT_LINE, Models, World, column, counts, finding, review};

fn panel() -> (World, Models) {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b", "c"]);
    (world, models)
}

#[test]
fn a_clean_review_approves() {
    let (world, _models) = panel();
    let ran = world.run(&["review", "--gate", "--format", "json"]);
    let report = ran.json();
    assert_eq!((ran.code, &report["verdict"], &report["reasons"]), (Some(0), &json!("APPROVE"), &json!([])));
    assert_eq!(report["agreement"], json!({"state": "UNANIMOUS", "confidence": "HIGH"}));
    assert_eq!(
        (&report["usage"]["calls"], &report["snr"]["ratio"], &report["simulated"]),
        (&json!(4), &Value::Null, &json!(false))
    );
    assert_eq!((&report["rubric"]["source"], &report["intent_alignment"]), (&json!("META_JUDGE"), &json!("PASS")));
}

#[test]
fn three_shapes_and_wordings_of_one_bug_are_one_confirmed_finding() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({}))]);
    models.find("b", &[finding(json!({"path": "./b/src/stats.py", "line": "42", "severity": "Major", "title": "Empty input divides by zero"}))]);
    models.on("c", "review", |asked| {
        let odd = finding(json!({"path": "/tmp/snapshot/src/stats.py", "title": "Unguarded denominator", "fix": "```py\nif not values: return 0\n```"}));
        json!(format!("Consider `{{}}` first.\n```json\n{}\n```\nThat is all.", review(asked, &[odd], 4)))
    });
    let ran = world.run(&["review", "--gate", "--format", "json"]);
    let report = ran.json();
    assert_eq!((ran.code, counts(&report)), (Some(1), [1, 0, 0]), "{report:#}");
    let found = &report["findings"][0];
    assert_eq!(
        (&found["tier"], &found["sources"], &found["line"]),
        (&json!("CONFIRMED"), &json!(["a", "b", "c"]), &json!(DEFECT_LINE))
    );
    assert!(found["fix_prompt"].as_str().unwrap().contains(DEFECT));
    assert_eq!(report["snr"], json!({"raw": 3, "kept": 3, "shipped": 1, "ratio": 1.0, "low": false}));
    assert_eq!(models.take_examiners(), [""; 0]);
}

#[test]
fn what_points_at_nothing_is_rejected_whoever_upholds_it() {
    let (world, models) = panel();
    let inventions = [
        finding(json!({"path": "src/ghost.py"})),
        finding(json!({"line": 400, "quote": "launch(missiles)"})),
        json!(7),
    ];
    models.find("a b c", &inventions);
    let report = world.review(&[]);
    assert_eq!((counts(&report), &report["snr"]["low"]), ([0, 0, 9], &json!(true)));
    let reasons = column(&report["rejected"], "reason").join("\n");
    assert!(reasons.contains("src/ghost.py is not in the change") && reasons.contains("has no line 400"), "{reasons}");
}

#[test]
fn a_dismissal_without_evidence_leaves_a_serious_finding_for_a_person() {
    for quote in ["", "if not values: return 0"] {
        let (world, models) = panel();
        models.find("a", &[finding(json!({}))]).rule("b c", "refuted", quote);
        let ran = world.run(&["review", "--gate"]);
        assert_eq!(ran.code, Some(3));
        assert!(
            ran.stdout.contains("Held for a person (1)") && ran.stdout.contains("Division by zero"),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn removed_code_and_code_outside_the_diff_can_be_the_defect() {
    let world = World::with_base(&[
        ("src/report.py", "def show(rows):\n    print(mean(rows))\n"),
        ("src/guard.py", "check_limits()\nrun()\n"),
    ]);
    world.write("src/guard.py", "run()\n").commit("Tidy");
    let models = Models::seat(&world, &["a", "b"]);
    let removed = finding(
        json!({"path": "src/guard.py", "line": 1, "quote": "check_limits()", "title": "Limits are no longer checked"}),
    );
    models.find("a", &[removed, finding(json!({"path": "src/report.py", "line": 2, "quote": "print(mean(rows))"}))]);
    let report = world.review(&[]);
    assert_eq!(
        (column(&report["findings"], "path"), column(&report["findings"], "side")),
        (vec!["src/report.py", "src/guard.py"], vec!["NEW", "OLD"])
    );
}

#[test]
fn severity_is_overridden_on_record() {
    let (world, models) = panel();
    models.find("a", &[finding(json!({"severity": "critical"}))]).rule("a b c", "unsure", "");
    let report = world.review(&[]);
    assert_eq!(report["held"][0]["severity"], "HIGH");
    let explained = world.run(&["explain", report["held"][0]["id"].as_str().unwrap()]).stdout;
    assert!(explained.contains("lowered from CRITICAL to HIGH"), "{explained}");
}

#[test]
fn an_engine_that_did_not_review_is_never_a_clean_review() {
    let unread = |asked: &crate::support::Asked| {
        let mut answer = review(asked, &[], 5);
        answer["reviewed"] = json!(["other.py"]);
        answer
    };
    for silence in [
        "I could not read the diff. No issues found.",
        "",
        r#"{"reviewed": ["src/stats.py"], "findings": [], "scores": [{"crit"#,
    ] {
        let (world, models) = panel();
        models.on("a b", "review", move |_| json!(silence)).on("c", "review", unread);
        let ran = world.run(&["review", "--format", "json"]);
        let report = ran.json();
        assert_eq!(
            (ran.code, &report["verdict"], column(&report["engines"], "status")),
            (Some(4), &json!("REFUSED"), vec!["FAILED"; 3])
        );
        assert!(world.path(&format!("tribunal/runs/{}/REFUSAL.md", report["run"].as_str().unwrap())).is_file());

        // Failures are not stored as answers, and one family is not enough.
        models.find("a", &[]);
        assert_eq!(column(&world.review(&[])["reasons"], "code"), ["too_few_families"]);
    }
}

#[test]
fn a_refusal_has_its_exit_code_in_sarif_too() {
    let (world, models) = panel();
    models.on("a b c", "review", |_| json!(401));
    assert_eq!(world.run(&["review", "--format", "sarif"]).code, Some(4));
}

#[test]
fn a_file_that_the_engines_skip_needs_a_person() {
    let (world, models) = panel();
    world.write("src/other.py", "x = 1\n").commit("Other");
    models.on("a b c", "review", |asked| {
        let mut answer = review(asked, &[], 5);
        answer["reviewed"] = json!(["src/stats.py"]);
        answer
    });
    let report = world.review(&[]);
    assert_eq!(
        (column(&report["reasons"], "code"), &report["change"]["files"][0]["reviewed"]),
        (vec!["unread_file"], &json!(false))
    );
}

#[test]
fn intent_fails_only_on_an_objection_that_stands() {
    let stated: &[&str] = &["--intent", "Add a median"];
    for (args, decision, alignment, verdict) in [
        (stated, "unsure", "FAIL", "REQUEST_CHANGES"),
        (stated, "refuted", "PASS", "APPROVE"),
        (&[], "upheld", "FAIL", "APPROVE"),
        (&["--uncommitted"], "upheld", "NOT_CHECKED", "APPROVE"),
    ] {
        let (world, models) = panel();
        if args == ["--uncommitted"] {
            world.git(&["reset", "-q", "main"]);
        }
        models.rule("b", decision, "def mean(values):").on("a", "review", |asked| {
            let mut answer = review(asked, &[], 5);
            answer["intent"] = json!({"verdict": "FAIL", "reason": "It adds a mean."});
            answer
        });
        let report = world.review(args);
        assert_eq!(
            (&report["intent_alignment"], &report["verdict"]),
            (&json!(alignment), &json!(verdict)),
            "{args:?} {decision}"
        );
    }
}

#[test]
fn a_failed_meta_judge_leaves_the_built_in_rubric() {
    let (world, models) = panel();
    models.on("a", "rubric", |_| json!({"criteria": [], "severity_ladder": {}}));
    let report = world.review(&[]);
    assert_eq!((&report["rubric"]["source"], &report["verdict"]), (&json!("BUILT_IN"), &json!("APPROVE")));
    assert!(column(&report["warnings"], "code").contains(&"built_in_rubric"));

    let again = world.review(&["--rubric", report["rubric"]["path"].as_str().unwrap()]);
    assert_eq!((&again["rubric"]["source"], &again["rubric"]["digest"]), (&json!("FILE"), &report["rubric"]["digest"]));
}
