//! Who examines a claim, and what the rulings make of it.

use serde_json::{Value, json};

use super::Panel;
use crate::testing::models::{column, counts, finding, ruling};

#[test]
fn a_lone_finding_needs_another_family() {
    for (decision, expected, verdict) in
        [("upheld", [1, 0, 0], "REQUEST_CHANGES"), ("unsure", [0, 1, 0], "NEEDS_HUMAN")]
    {
        let panel = Panel::of(&["a", "b", "c"]);
        panel.models.find("a", &[finding(json!({}))]).rule("b", decision, "");
        let report = panel.review();
        assert_eq!(
            (counts(&report), &report["verdict"], panel.models.take_examiners()),
            (expected, &json!(verdict), vec!["b".to_owned()])
        );
    }
}

#[test]
fn a_single_family_examines_itself_and_the_report_says_so() {
    let panel = Panel::of(&["a", "b", "c"]);
    panel.models.find("a", &[finding(json!({}))]);
    let report = panel.review_with(|options| options.engines = vec!["a".into()]);
    assert_eq!((counts(&report), &report["agreement"]["state"]), ([1, 0, 0], &json!("SINGLE")));
    assert!(column(&report["warnings"], "code").contains(&"same_family_examiner"));
}

#[test]
fn an_invented_quote_must_be_upheld_whatever_the_tier() {
    let panel = Panel::of(&["a", "b", "c"]);
    panel.models.find("a b c", &[finding(json!({"quote": "return total / count"}))]).rule("a b c", "unsure", "");
    let report = panel.review();
    assert_eq!((counts(&report), &report["held"][0]["tier"]), ([0, 1, 0], &json!("CONFIRMED")));
}

#[test]
fn consensus_stands_when_the_examiner_answers_in_prose() {
    let panel = Panel::of(&["a", "b", "c"]);
    panel
        .models
        .find("a b c", &[finding(json!({"severity": "critical"}))])
        .on("a b c", "verify", |_| json!("All fine, I think."));
    let report = panel.review();
    assert_eq!((counts(&report), &report["verdict"]), ([1, 0, 0], &json!("BLOCK")));
    assert_eq!(panel.models.take_examiners().len(), 2);
}

#[test]
fn it_takes_two_refutations_to_reject_a_serious_finding() {
    for (severity, second, expected) in
        [("high", "refuted", [0, 0, 1]), ("high", "upheld", [0, 1, 0]), ("medium", "upheld", [0, 0, 1])]
    {
        let panel = Panel::of(&["a", "b", "c"]);
        panel.models.find("a", &[finding(json!({"severity": severity}))]);
        panel.models.rule("b", "refuted", "return sum(values)").rule("c", second, "return sum(values)");
        assert_eq!(counts(&panel.review()), expected, "{severity} {second}");
    }
}

#[test]
fn the_silent_family_examines_a_likely_finding() {
    let panel = Panel::of(&["a", "b", "c"]);
    panel.models.find("a b", &[finding(json!({}))]).on("c", "verify", |_| json!(401));
    let report = panel.review();
    assert_eq!(
        (&report["findings"][0]["tier"], panel.models.take_examiners()),
        (&json!("LIKELY"), vec!["c".to_owned()])
    );
}

#[test]
fn an_examiner_can_join_two_claims() {
    let panel = Panel::of(&["a", "b", "c"]);
    panel
        .models
        .find("a", &[finding(json!({}))])
        .find("b", &[finding(json!({"line": 1, "quote": "def total(values):", "title": "No handling of []"}))]);
    panel.models.find("c", &[]).on("c", "verify", |asked| {
        let mut answer = ruling(asked, "upheld", "");
        answer["rulings"][1]["same_as"] = json!("c1");
        answer
    });
    let report = panel.review_with(|options| options.engines = ["c", "a", "b"].map(String::from).into());
    assert_eq!((counts(&report), &report["findings"][0]["tier"]), ([1, 0, 0], &json!("LIKELY")));
}

#[test]
fn nits_style_and_unfamiliarity_are_rejected_without_an_examiner() {
    let panel = Panel::of(&["a", "b", "c"]);
    let at_total = |changes: Value| {
        let mut finding = finding(changes);
        (finding["line"], finding["quote"]) = (json!(1), json!("def total(values):"));
        finding
    };
    panel.models.find(
        "a",
        &[
            finding(json!({"severity": "low"})),
            at_total(json!({"category": "style", "title": "Needs a docstring", "rationale": ""})),
        ],
    );
    panel
        .models
        .find("b", &[at_total(json!({"title": "Odd helper", "rationale": "This pattern is unfamiliar to me."}))]);
    let report = panel.review();
    assert_eq!(
        (counts(&report), &report["verdict"], panel.models.take_examiners().len()),
        ([0, 0, 3], &json!("APPROVE"), 0)
    );
    assert_eq!(column(&report["rejected"], "style_bias_check").iter().filter(|check| **check == "FAIL").count(), 1);

    let styled = panel.review_with(|options| options.recipe = "style".into());
    assert_eq!(column(&styled["findings"], "title"), ["Needs a docstring"]);
    assert!(styled["findings"][0]["fix_prompt"].as_str().unwrap().starts_with("No fix prompt"));
}

#[test]
fn no_label_or_turn_of_phrase_buries_a_grave_finding() {
    for grave in [
        finding(json!({"title": "The refund is added", "rationale": "That is not what is intended, and unfamiliar."})),
        finding(json!({"title": "SQL injection", "category": "style"})),
        json!("CRITICAL: SQL injection in src/stats.py"),
    ] {
        let panel = Panel::of(&["a", "b", "c"]);
        panel.models.find(
            "a b",
            &[finding(json!({"severity": "low", "line": 1, "quote": "def total(values):"})), grave.clone()],
        );
        assert_ne!(panel.review()["verdict"], "APPROVE", "{grave}");
    }
}
