//! What forges do that has broken other reviewers.

use std::time::Duration;

use serde_json::{Value, json};

use crate::forge::fake::{Kind, refuse};
use crate::forge::rig::{BOTH, Rig, shown};
use crate::support::{STATS_WITH_MEAN, World, finding};

fn line(number: usize, is_edited: bool) -> String {
    format!("rate_{number} = '{} {number}'", if is_edited { "fresh" } else { "cached" })
}

/// `src/rates.py` has `length` lines, and the branch edits some.
fn rates(length: usize, edited: &[usize]) -> World {
    let text = |edited: &[usize]| (1..=length).map(|at| line(at, edited.contains(&at)) + "\n").collect::<String>();
    let world = World::with_base(&[("src/rates.py", &text(&[]))]);
    world.write("src/rates.py", text(edited)).commit("Load fresh rates");
    world
}

fn at(lines: [usize; 2], edited: &[usize], title: &str) -> Value {
    let quote: Vec<String> = (lines[0]..=lines[1]).map(|at| line(at, edited.contains(&at))).collect();
    finding(json!({
        "path": "src/rates.py", "line": lines[0], "end_line": lines[1], "quote": quote.join("\n"),
        "title": title, "rationale": format!("{title}, which crashes the import."),
    }))
}

#[test]
fn comments_outside_the_hunks_or_across_two_go_to_the_summary() {
    let edited = [5, 14];
    let rig = Rig::new(Kind::GitHub, rates(40, &edited));
    let findings = [
        finding(json!({})),
        at([5, 14], &edited, "Currencies are loaded in the wrong order"),
        at([30, 30], &edited, "A stale cache handle leaks"),
    ];
    rig.models.find("a b", &findings);
    rig.post(1);
    assert_eq!((rig.forge.threads().len(), rig.forge.count(("POST", "/reviews"))), (1, 1));
    let summary = rig.forge.summary().body;
    assert!(
        summary.contains("### HIGH: Currencies are loaded") && summary.contains("A stale cache handle"),
        "{summary}"
    );
}

#[test]
fn a_comment_that_the_forge_refuses_after_all_does_not_take_the_others_with_it() {
    for kind in BOTH {
        let rig = Rig::new(kind, rates(12, &[5]));
        rig.forge.state().context = 0;
        rig.models.find("a b", &[finding(json!({})), at([7, 7], &[5], "A stale cache handle leaks")]);
        rig.post(1);
        assert!(matches!(&rig.forge.threads()[..], [only] if only.body.contains("Division by zero")));
        assert!(rig.forge.summary().body.contains("### HIGH: A stale cache handle leaks"));
    }
}

#[test]
fn gitlab_gets_both_paths_and_both_line_numbers() {
    let world = rates(20, &[]);
    world.git(&["mv", "src/rates.py", "src/fees.py"]);
    let text = std::fs::read_to_string(world.path("repo/src/fees.py")).unwrap();
    world.write("src/fees.py", text.replace("rate_9 =", "cached.close()\nrate_9 =")).commit("Close the cache");
    let rig = Rig::new(Kind::GitLab, world);
    rig.models.find("a b", &[finding(json!({"path": "src/fees.py", "line": 11, "quote": line(10, false)}))]);
    rig.post(1);
    let position = rig.forge.threads()[0].position.clone().unwrap();
    let sent = ["old_path", "new_path", "old_line", "new_line"].map(|key| position[key].clone());
    assert_eq!(sent, [json!("src/rates.py"), json!("src/fees.py"), json!(10), json!(11)]);
    assert_eq!(rig.forge.state().statuses[1].1["pipeline_id"], 55);
}

#[test]
fn a_rerun_a_rebase_and_a_force_push_leave_no_duplicates() {
    for kind in BOTH {
        let rig = Rig::with_defect(kind);
        rig.post(1);
        let first = rig.forge.threads()[0].body.clone();
        rig.post(1);
        assert_eq!(rig.forge.threads()[0].body, first);

        rig.world.git(&["checkout", "-q", "main"]);
        rig.world.write("README.md", "Shop\n").commit("Move on");
        rig.world.git(&["rebase", "-q", "main", "topic"]);
        rig.world.write("src/stats.py", format!("\"\"\"Statistics.\"\"\"\n\n{STATS_WITH_MEAN}"));
        rig.world.git(&["commit", "-q", "--amend", "-am", "Add mean"]);
        rig.push();
        let reworded =
            json!({"line": 8, "title": "Empty list causes division by zero", "quote": "total(values) / len(values)"});
        rig.models.find("a b", &[finding(reworded)]);
        rig.post_from_a_new_runner(1);
        let [thread] = &rig.forge.threads()[..] else { panic!("{:#?}", rig.forge.threads()) };
        assert!(!thread.is_resolved && thread.body.contains("src/stats.py:8"), "{thread:#?}");
        assert_eq!(rig.forge.state().notes.len(), 2);
    }
}

#[test]
fn the_summary_is_found_past_the_first_hundred_comments() {
    for kind in BOTH {
        let rig = Rig::new(kind, World::with_change());
        (0..230).for_each(|number| _ = rig.forge.say("guest", &format!("Comment {number}"), None));
        rig.post(0);
        let run = rig.post_from_a_new_runner(0).json()["run"].as_str().unwrap().to_owned();
        assert!(rig.forge.summary().body.contains(&run));
    }
}

#[test]
fn a_rate_limit_is_waited_out_but_not_for_ever() {
    let rig = Rig::with_defect(Kind::GitHub);
    let limit =
        |seconds: &str| refuse(403, "You have exceeded a secondary rate limit").insert_header("retry-after", seconds);
    rig.forge.fail(("POST", "/reviews"), 1, limit("2"));
    rig.post(1);
    let state = rig.forge.state();
    let tries: Vec<_> =
        state.seen.iter().filter(|it| it.line.starts_with("POST") && it.line.ends_with("/reviews")).collect();
    assert!(tries.len() == 2 && tries[1].at - tries[0].at >= Duration::from_secs(2));
    drop(state);
    assert_eq!(rig.forge.threads().len(), 1);

    let summary = ("PATCH", "");
    rig.forge.fail(summary, 4, limit("0"));
    rig.post(6).assert_fails(6, "hit a rate limit");
    assert_eq!(rig.forge.count(summary), 4);
    rig.forge.fail(summary, 1, limit("3600"));
    rig.post(6).assert_fails(6, "lasts another 1h");
    assert_eq!(rig.forge.count(summary), 5);
}

#[test]
fn an_oversized_answer_is_not_read_to_its_end() {
    let rig = Rig::with_defect(Kind::GitLab);
    rig.forge.fail(("GET", ""), 4, refuse(200, "").set_body_bytes(vec![b' '; (64 << 20) + 1]));
    rig.post(6).assert_fails(6, "more than 64 MiB");
}

#[test]
fn writes_to_github_are_a_second_apart() {
    let rig = Rig::with_defect(Kind::GitHub);
    rig.post(1);
    let state = rig.forge.state();
    let writes: Vec<_> = state.seen.iter().filter(|seen| !seen.line.starts_with("GET")).collect();
    // Each of the last three waited, from no earlier than the request before the first write.
    let start = state.seen.iter().take_while(|seen| seen.line.starts_with("GET")).last().unwrap().at;
    assert!(writes.len() == 4 && writes[3].at - start >= Duration::from_secs(3));
}

#[test]
fn after_a_502_the_comments_are_read_back_before_they_are_sent_again() {
    for kind in BOTH {
        let rig = Rig::with_defect(kind);
        let (threads, summary) =
            (("POST", rig.pick("/reviews", "/discussions")), ("POST", rig.pick("/comments", "/notes")));
        for line in [threads, summary] {
            rig.forge.fail(line, 1, refuse(502, "Bad Gateway"));
            rig.forge.fail_after_the_work(line);
        }
        rig.post(1);
        assert_eq!((rig.forge.count(threads), rig.forge.count(summary)), (2, 2));
        assert_eq!((rig.forge.threads().len(), rig.forge.state().notes.len()), (1, 2));
    }
}

#[test]
fn over_300_files_need_no_diff_from_the_forge() {
    let world = World::with_change();
    (0..310).for_each(|number| _ = world.write(&format!("docs/page{number}.md"), format!("Page {number}\n")));
    world.commit("Add pages");
    let rig = Rig::new(Kind::GitHub, world);
    rig.forge.fail(("GET", "/files"), 9, refuse(406, "Sorry, the diff exceeded the maximum number of files (300)"));
    let ran = rig.run(&["review", "--pr", "7", "--post", "--format", "json"]);
    assert_eq!((ran.code, ran.json()["change"]["files"].as_array().unwrap().len()), (Some(0), 311));
    assert_eq!(rig.forge.count(("GET", "/files")), 0);
}

#[test]
fn threads_are_capped_and_a_long_summary_is_trimmed() {
    let edited: Vec<usize> = (1..=45).map(|number| number * 5).collect();
    let rig = Rig::new(Kind::GitHub, rates(230, &edited));
    let long = |&number: &usize| {
        let mut finding = at([number, number], &edited, &format!("Crash{number} corrupts ledger{number}"));
        finding["rationale"] = format!("{} ", format!("#{number}x ").repeat(300)).into();
        finding
    };
    rig.models.find("a b", &edited.iter().map(long).collect::<Vec<_>>());
    let report = rig.post(1).json();
    assert_eq!((report["findings"].as_array().unwrap().len(), rig.forge.threads().len()), (45, 25));
    let summary = rig.forge.summary().body;
    assert!(shown(&summary).contains("### Other findings"), "{}", shown(&summary));
    assert!(summary.ends_with(&format!("`tribunal show {}` prints the full report.", report["run"].as_str().unwrap())));
    rig.run(&["show", "--post"]);
    assert_eq!(rig.forge.threads().len(), 25);
}
