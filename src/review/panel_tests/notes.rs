//! What breaks something is a finding, and the rest are notes.

use serde_json::{Value, json};

use super::Panel;
use crate::testing::models::{Asked, column, finding, ruling};

/// Upholds every claim, with these further fields.
fn uphold_with(fields: Value) -> impl Fn(&Asked) -> Value + Send + Clone + 'static {
    move |asked| {
        let mut answer = ruling(asked, "upheld", "");
        for entry in answer["rulings"].as_array_mut().unwrap() {
            entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        }
        answer
    }
}

fn untested() -> Value {
    finding(json!({
        "line": 1, "quote": "def total(values):", "title": "Nothing tests the sum", "rationale": "Add one.",
        "category": "tests", "severity": "medium", "impact": "note",
    }))
}

#[test]
fn a_recipe_that_asks_for_a_kind_reports_its_notes() {
    let panel = Panel::of(&["a", "b"]);
    panel.models.find("a", &[finding(json!({"category": "lean", "severity": "low", "impact": "note"}))]);
    let report = panel.review_with(|options| options.recipe = "lean".into());
    let by_engine = report["findings"].as_array().unwrap().iter().find(|it| it["sources"] == json!(["a"]));
    assert_eq!(by_engine.unwrap()["impact"], "note");
}

#[test]
fn it_takes_two_to_make_a_serious_claim_a_note() {
    for (severity, claimed, first, second, verdict) in [
        ("medium", "breaks", "note", "breaks", "APPROVE"),
        ("high", "breaks", "note", "note", "APPROVE"),
        ("high", "breaks", "note", "breaks", "REQUEST_CHANGES"),
        ("high", "breaks", "note", "fails", "NEEDS_HUMAN"),
        ("critical", "breaks", "note", "fails", "NEEDS_HUMAN"),
        ("high", "note", "note", "fails", "APPROVE"),
        ("high", "note", "fails", "fails", "NEEDS_HUMAN"),
        ("high", "note", "breaks", "note", "REQUEST_CHANGES"),
        ("high", "not sure", "whatever", "note", "REQUEST_CHANGES"),
    ] {
        let panel = Panel::of(&["a", "b"]);
        panel.models.find("a", &[finding(json!({"severity": severity, "impact": claimed}))]);
        for (examiner, impact) in [("b", first), ("a", second)] {
            match impact {
                "fails" => panel.models.on(examiner, "verify", |_| json!(401)),
                _ => panel.models.on(examiner, "verify", uphold_with(json!({"impact": impact}))),
            };
        }
        let report = panel.review();
        assert_eq!(report["verdict"], verdict, "{severity} {claimed} {first} {second}: {report:#}");
        assert_eq!(column(&report["rejected"], "outcome") == ["NOTE"], verdict == "APPROVE");
    }
}

#[test]
fn severity_follows_the_harm_and_not_the_loudest_engine() {
    for (claimed, examined, settled) in [
        (["critical", "medium"], "medium", "MEDIUM"),
        (["high", "high"], "medium", "HIGH"),
        (["medium", "medium"], "high", "HIGH"),
        (["medium", "medium"], "critical", "HIGH"),
        (["low", "low"], "low", "MEDIUM"),
    ] {
        let panel = Panel::of(&["a", "b"]);
        for (engine, severity) in ["a", "b"].into_iter().zip(claimed) {
            panel.models.find(engine, &[finding(json!({"severity": severity, "impact": "breaks"}))]);
        }
        panel.models.on(
            "a b",
            "verify",
            uphold_with(json!({"impact": "breaks", "severity": examined, "trigger": "mean([])"})),
        );
        let found = &panel.review()["findings"];
        assert_eq!(column(found, "severity"), [settled], "{claimed:?} {examined}");
        assert_eq!(column(found, "trigger"), ["mean([])"]);
    }
}

#[test]
fn a_note_is_one_line_in_each_format_and_is_no_noise() {
    let panel = Panel::of(&["a", "b"]);
    panel.models.find("a", &[untested(), finding(json!({"path": "src/ghost.py", "title": "Invented"}))]);
    let report = panel.review();
    assert_eq!(report["verdict"], "APPROVE");
    assert_eq!(column(&report["rejected"], "outcome"), ["UNGROUNDED", "NOTE"]);
    assert_eq!(report["snr"]["raw"], 1);
    assert!(panel.models.take_calls().iter().all(|call| call.role != "verify"));
    for (format, heading) in
        [("text", "Notes (1)"), ("markdown", "### Notes"), ("html", "<h2>Notes"), ("github", "title=Notes")]
    {
        let shown = panel.show(format);
        let (_, below) = shown.split_once(heading).unwrap_or_else(|| panic!("no notes in {shown}"));
        assert_eq!(shown.matches("Nothing tests the sum").count(), 1, "{shown}");
        assert!(below.contains("Nothing tests the sum"), "{shown}");
    }
    let sarif = panel.sarif_run();
    assert_eq!(sarif["results"], json!([]));
    assert_eq!(sarif["properties"]["notes"].as_array().unwrap().len(), 1);
}

/// The id under which the prompt shows the claim with this title.
fn id_of<'a>(asked: &'a Asked, title: &str) -> &'a str {
    let before = asked.prompt.split(&format!("claim: {title}")).next().unwrap();
    before.rsplit("id: ").next().unwrap().lines().next().unwrap()
}

#[test]
fn one_root_cause_is_one_finding_across_engines_files_and_languages() {
    let mut panel = Panel::of(&["a", "b"]);
    panel.change("src/show.py", "", "def show(rows):\n    print(mean(rows))\n");
    let at_caller = json!({"path": "src/show.py", "line": 2, "quote": "print(mean(rows))", "title": "Leere Tabelle stürzt ab", "severity": "medium"});
    panel.models.find("a", &[finding(json!({"impact": "breaks"}))]);
    panel.models.find("b", &[finding(at_caller), finding(json!({"line": 1, "quote": "def total(values):", "title": "No test of []", "category": "tests", "severity": "medium"}))]);
    panel.models.on("a", "verify", |asked| {
        let rule = |title, impact| {
            json!({"claim": id_of(asked, title), "ruling": "upheld", "impact": impact, "same_as": id_of(asked, "Division by zero")})
        };
        json!({"rulings": [rule("Leere Tabelle", "breaks"), rule("No test of", "note")]})
    });
    let report = panel.review();
    assert_eq!(column(&report["findings"], "title"), ["Division by zero for an empty list"]);
    assert_eq!(column(&report["findings"], "tier"), ["CONFIRMED"]);
    assert_eq!(column(&report["findings"], "category"), ["correctness"]);
    assert_eq!(
        report["findings"][0]["other_titles"],
        json!(["Leere Tabelle stürzt ab (src/show.py:2)", "No test of []"])
    );
    assert_eq!(report["rejected"], json!([]));
}
