//! What later reviews make of people's judgments.

use serde_json::{Value, json};

use super::Panel;
use crate::model::{Severity, Worth};
use crate::review::feedback::{self, Judgment};
use crate::testing::models::{column, finding};

/// Reviews a new file in which `a` alone finds something.
fn review_another(panel: &mut Panel, number: usize, changes: Value) -> Value {
    let (path, code) = (format!("file{number}.py"), format!("ratio_{number} = 1 / 0"));
    let mut claim = finding(changes);
    (claim["path"], claim["line"], claim["quote"]) = (json!(path), json!(1), json!(code));
    panel.models.find("a", &[claim]);
    panel.clear_patch().change(&path, "", &(code + "\n")).review()
}

fn judge_first(panel: &Panel, report: &Value, list: &str, worth: Worth, severity: Option<Severity>) {
    let run = panel.store.run(report["run"].as_str().unwrap()).unwrap().unwrap();
    let id = report[list][0]["id"].as_str().unwrap().to_owned();
    let judgment = Judgment::Finding { id, worth, severity, note: String::new() };
    feedback::judge(&panel.store, &run, judgment, "someone").unwrap();
}

#[test]
fn a_trusted_engine_is_heard_alone_but_a_ruling_is_never_overruled() {
    for (worth, promoted) in [(Worth::Useful, "findings"), (Worth::Wrong, "held")] {
        let mut panel = Panel::of(&["a", "b"]);
        panel.models.on("b", "verify", |_| json!({"rulings": []}));
        for number in 0..5 {
            let report = review_another(&mut panel, number, json!({}));
            judge_first(&panel, &report, "held", worth, None);
        }
        assert_eq!(column(&review_another(&mut panel, 5, json!({}))[promoted], "tier"), ["CANDIDATE"]);
        panel.models.rule("b", "unsure", "");
        assert_eq!(review_another(&mut panel, 6, json!({}))["verdict"], "NEEDS_HUMAN");
    }
}

#[test]
fn an_overrating_engine_is_corrected_and_taste_is_learnt() {
    let mut panel = Panel::of(&["a", "b"]);
    for number in 0..3 {
        let report = review_another(&mut panel, number, json!({}));
        judge_first(&panel, &report, "findings", Worth::Unwanted, Some(Severity::Medium));
    }
    let rejected = &review_another(&mut panel, 3, json!({}))["rejected"][0];
    assert_eq!(rejected["severity"], "MEDIUM");
    assert_eq!(rejected["reason"], "the team has marked 3 findings like it as unwanted");
    let graver = review_another(&mut panel, 4, json!({"severity": "critical"}));
    assert_eq!(column(&graver["findings"], "severity"), ["HIGH"]);
}

#[test]
fn a_class_over_its_ceiling_is_held_back_but_never_a_serious_finding() {
    let mut panel = Panel::of(&["a", "b"]);
    let medium = || json!({"severity": "medium"});
    for number in 0..10 {
        let report = review_another(&mut panel, number, medium());
        judge_first(&panel, &report, "findings", if number < 7 { Worth::Useful } else { Worth::Wrong }, None);
    }
    let serious = review_another(&mut panel, 10, json!({}));
    assert_eq!(serious["verdict"], "REQUEST_CHANGES");
    assert!(column(&serious["warnings"], "code").contains(&"ceiling"));
    for number in 11..14 {
        let report = review_another(&mut panel, number, medium());
        judge_first(&panel, &report, "held", Worth::Useful, None);
    }
    assert_eq!(column(&review_another(&mut panel, 14, medium())["findings"], "severity"), ["MEDIUM"]);
}
