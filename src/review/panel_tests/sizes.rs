//! What the size of a change, or of one line, does to its review.

use serde_json::json;

use super::Panel;
use crate::testing::models::{column, finding};

#[test]
fn size_gates_act_just_over_their_limits() {
    let lines = |count: usize| (0..count).map(|number| format!("value_{number} = {number}\n")).collect::<String>();
    for (size, calls, is_warned, has_plan) in
        [(400, 1, false, false), (401, 1, true, false), (601, 2, true, true), (1000, 2, true, true)]
    {
        let mut panel = Panel::of(&["a"]);
        panel.clear_patch().change("a/one.py", "", &lines(size / 2)).change("b/two.py", "", &lines(size - size / 2));
        let report = panel.review();
        assert_eq!((&report["verdict"], &report["change"]["lines"]), (&json!("APPROVE"), &json!(size)));
        assert_eq!(panel.models.take_calls().iter().filter(|call| call.role == "review").count(), calls, "{size}");
        assert_eq!(column(&report["warnings"], "code").contains(&"large_change"), is_warned, "{size}");
        assert_eq!(report["change"]["split_plan"] != json!([]), has_plan, "{size}");
    }
}

#[test]
fn no_prompt_exceeds_the_window_however_long_one_line_is() {
    let mut panel = Panel::of(&["a"]);
    let line: String = (0..4000).map(|number| format!("function f{number}(a){{return a}};")).collect();
    panel.change("app.min.js", "", &line).change("huge.js", "", &line.repeat(4));
    panel.config = panel.config.replace("family:", "context_tokens: 8000, family:");
    panel.models.find("a", &[finding(json!({"path": "app.min.js", "line": 1, "quote": "function f7(a)"}))]);
    let files = &panel.review()["change"]["files"];
    assert_eq!(column(files, "path"), ["app.min.js", "huge.js", "src/stats.py"]);
    assert_eq!(column(files, "coverage"), ["READ", "UNREAD", "READ"]);
    let calls = panel.models.take_calls();
    assert!(calls.iter().all(|call| call.prompt.len() <= 18_000));
    assert!(calls.iter().any(|call| call.role == "review" && call.prompt.contains("f3999(a)")));
    assert!(calls.iter().any(|call| call.role == "verify"));
}
