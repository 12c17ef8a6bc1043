//! What each format for other programs makes of a review.

use serde_json::json;

use super::Panel;
use crate::review::Answers;
use crate::testing::models::{DEFECT_LINE, column, finding};

#[test]
fn each_format_gives_a_finding_its_place_and_weight() {
    let panel = Panel::of(&["a", "b"]);
    panel.models.find("a b", &[finding(json!({})), finding(json!({"path": "ghost.py"}))]);
    let id = panel.review()["findings"][0]["id"].clone();

    let run = panel.sarif_run();
    assert_eq!(
        (column(&run["results"], "level"), column(&run["results"], "ruleId")),
        (vec!["error"], vec!["correctness"])
    );
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "src/stats.py"}, "region": {"startLine": 6, "endLine": 6}})
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);

    let diagnostics = panel.show_json("rdjson")["diagnostics"].take();
    assert_eq!(column(&diagnostics, "severity"), ["ERROR"]);
    assert_eq!(
        diagnostics[0]["location"],
        json!({"path": "src/stats.py", "range": {"start": {"line": 6}, "end": {"line": 6}}})
    );

    let issues = panel.show_json("gitlab");
    assert_eq!(column(&issues, "description"), ["Division by zero for an empty list"]);
    assert_eq!(
        [
            &issues[0]["fingerprint"],
            &issues[0]["severity"],
            &issues[0]["check_name"],
            &issues[0]["location"]["lines"]["begin"]
        ],
        [&id, &json!("critical"), &json!("tribunal/correctness"), &json!(DEFECT_LINE)]
    );

    let annotations = panel.show("github");
    assert!(
        annotations.starts_with("::error file=src/stats.py,line=6,endLine=6,title=Division by zero"),
        "{annotations}"
    );
    let page = panel.show("html");
    for part in
        ["<h1>REQUEST CHANGES", "Division by zero", "len(values)", "ghost.py is not in the change", "light-dark("]
    {
        assert!(page.contains(part), "{part} in {page}");
    }
}

#[test]
fn only_a_whole_approval_looks_clean() {
    let mut panel = Panel::of(&["a", "b"]);
    panel.review();
    let entries = |panel: &Panel| {
        let annotations = panel.show("github");
        let problems: Vec<&str> = annotations.lines().filter(|line| !line.starts_with("::notice")).collect();
        let lists = [
            panel.sarif_run()["results"].take(),
            panel.show_json("rdjson")["diagnostics"].take(),
            panel.show_json("gitlab"),
            json!(problems),
        ];
        lists.map(|list| list.to_string())
    };
    assert_eq!(entries(&panel), ["[]"; 4]);
    let assert_says = |panel: &Panel, words: &str, has_finished: bool| {
        for text in entries(panel).into_iter().chain([panel.show("html")]) {
            assert!(text.contains(words), "{words} in {text}");
        }
        assert_eq!(panel.sarif_run()["invocations"][0]["executionSuccessful"], has_finished);
    };

    panel.review_with(|options| options.answers = Answers::None);
    assert_says(&panel, "only the checks ran", true);
    panel.models.on("b", "review", |_| json!(401));
    assert_eq!(panel.review_afresh()["verdict"], "NEEDS_HUMAN");
    assert_says(&panel, "fewer than 2 model families", false);
    panel.config += "gate: {min_families: 1}";
    assert_eq!(panel.review_afresh()["verdict"], "APPROVE");
    assert_says(&panel, "401", false);
    panel.models.on("a", "review", |_| json!(401));
    assert_eq!(panel.review_afresh()["verdict"], "REFUSED");
    assert_says(&panel, "no engine gave a usable review", false);
}

#[test]
fn a_finding_in_removed_code_is_not_put_on_a_line_of_the_head() {
    let (old, new) =
        ("def pay(amount):\n    assert amount > 0\n    return amount\n", "def pay(amount):\n    return amount\n");
    let mut panel = Panel::of(&["a", "b"]);
    panel.change("src/pay.py", old, new);
    let removed =
        json!({"path": "src/pay.py", "line": 2, "quote": "    assert amount > 0", "title": "The guard is gone"});
    panel.models.find("a b", &[finding(removed)]);
    panel.review();
    let annotations = panel.show("github");
    assert!(annotations.contains("::error file=src/pay.py,title=The guard is gone"), "{annotations}");
    assert!(annotations.contains("at line 2 of the base"));
}
