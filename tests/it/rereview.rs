//! Context for reviewers, and reviewing the same work again.

use serde_json::{Value, json};

use crate::support::{Asked, DEFECT_LINE, Models, STATS_WITH_MEAN, World, column, finding, review};

fn sent_files(models: &Models) -> Vec<String> {
    let calls = models.take_calls();
    let reviews = calls.iter().filter(|call| call.role == "review" && call.engine == "a");
    reviews.flat_map(Asked::files).map(str::to_owned).collect()
}

/// An engine that reports the findings in the files that it is sent.
fn find_where_sent(models: &Models, findings: Vec<Value>) {
    models.on("a", "review", move |asked| {
        let sent: Vec<Value> =
            findings.iter().filter(|it| asked.files().contains(&it["path"].as_str().unwrap())).cloned().collect();
        review(asked, &sent, 4)
    });
}

#[test]
fn reviewers_get_the_enclosing_function_its_callers_and_what_it_calls() {
    let body = "    first_step()\n".to_owned() + &"    step()\n".repeat(8);
    let world = World::with_base(&[
        ("src/job.py", &format!("def run_job(rows):\n{body}    return rows\n")),
        ("src/limits.py", "def clamp_rows(rows):\n    return rows[:LIMIT]\n\ndef unrelated():\n    return 7\n"),
        ("src/main.py", "def main():\n    run_job(load_rows())\n"),
    ]);
    world.write("src/job.py", format!("def run_job(rows):\n{body}    return clamp_rows(rows)\n"));
    let models = Models::seat(&world, &["a"]);
    world.review(&[]);
    let prompt = models.take_calls().pop().unwrap().prompt;
    assert!(
        ["first_step()", "rows[:LIMIT]", "run_job(load_rows())"].iter().all(|line| prompt.contains(line)),
        "{prompt}"
    );
    assert!(!prompt.contains("unrelated"));
}

#[test]
fn an_identical_request_makes_no_call() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a", &[finding(json!({}))]);
    let first = world.review(&[]);
    assert_eq!(models.take_calls().len(), 4);
    let second = world.commit("Only a message").review(&[]);
    assert_eq!(
        (models.take_calls().len(), &second["verdict"], &second["usage"]["calls"]),
        (0, &first["verdict"], &json!(0))
    );
    assert_eq!(
        (&second["findings"][0]["id"], &second["findings"][0]["state"]),
        (&first["findings"][0]["id"], &json!("PERSISTING"))
    );

    for (args, calls) in [(&["--no-cache"][..], 3), (&["--new-rubric"], 1), (&["--intent", "Other"], 3)] {
        world.review(args);
        assert_eq!(models.take_calls().len(), calls, "{args:?}");
    }
    world.config(&models.engines(&["a", "b"]).replace("model: b", "model: newer")).review(&[]);
    assert!(models.take_calls().iter().any(|call| call.engine == "newer" && call.role == "review"));
}

#[test]
fn after_a_small_fix_only_that_file_is_sent_and_its_finding_closes() {
    let world = World::with_change();
    world.write("src/rate.py", "def rate(hits):\n    return hits / 0\n").commit("Rate");
    let models = Models::seat(&world, &["a", "b"]);
    let in_rate = finding(json!({"path": "src/rate.py", "line": 2, "quote": "return hits / 0"}));
    find_where_sent(&models, vec![finding(json!({})), in_rate]);
    let first = world.review(&[]);
    models.take_calls();

    find_where_sent(&models, Vec::new());
    let second = world.write("src/rate.py", "def rate(hits):\n    return hits / 60\n").commit("Fix").review(&[]);
    let calls = models.take_calls();
    assert!(
        calls.len() == 2
            && calls.iter().all(|call| call.files() == ["src/rate.py"] && call.prompt.contains("src/stats.py +4 -0"))
    );
    assert!(calls.iter().all(|call| call.prompt.contains("you found") == (call.engine == "a")));
    assert_eq!(
        (column(&second["fixed"], "path"), column(&second["findings"], "state")),
        (vec!["src/rate.py"], vec!["PERSISTING"])
    );
    assert_eq!(
        (&second["rubric"]["digest"], &second["verdict"]),
        (&first["rubric"]["digest"], &json!("REQUEST_CHANGES"))
    );
    assert_eq!(column(&world.run(&["findings", "--format", "json"]).json(), "id"), column(&second["findings"], "id"));
}

#[test]
fn a_file_is_sent_again_when_what_it_calls_changes() {
    let world = World::with_change();
    world
        .write("src/show.py", "def show(rows):\n    print(mean(rows))\n")
        .write("src/other.py", "x = 1\n")
        .commit("Show");
    let models = Models::seat(&world, &["a"]);
    world.review(&[]);
    models.take_calls();
    world
        .write("src/stats.py", STATS_WITH_MEAN.replace("mean(values)", "mean(values, weights)"))
        .commit("Weights")
        .review(&[]);
    assert_eq!(sent_files(&models), ["src/show.py", "src/stats.py"]);
}

#[test]
fn a_finding_moves_with_its_code_even_if_the_engine_forgets_or_rewords_it() {
    let reworded = finding(json!({"title": "Empty input makes the denominator zero", "rationale": "It crashes."}));
    for repeated in [vec![], vec![reworded]] {
        let world = World::with_change();
        let models = Models::seat(&world, &["a", "b"]);
        models.find("a", &[finding(json!({}))]);
        let first = world.review(&[]);
        models.find("a", &repeated);
        let second =
            world.write("src/stats.py", format!("SCALE = 1\n\n\n{STATS_WITH_MEAN}")).commit("Scale").review(&[]);
        assert_eq!(
            (column(&second["findings"], "id"), &second["findings"][0]["line"]),
            (column(&first["findings"], "id"), &json!(DEFECT_LINE + 3))
        );
    }
}

#[test]
fn unchanged_code_raises_nothing_new_unless_it_is_serious() {
    for (severity, list) in [("medium", "rejected"), ("high", "findings")] {
        let world = World::with_change();
        let models = Models::seat(&world, &["a", "b"]);
        world.review(&[]);
        models.find("a", &[finding(json!({"severity": severity}))]);
        world.write("src/stats.py", format!("{STATS_WITH_MEAN}\n\nSCALE = 1\n")).commit("Scale");
        for _ in 0..2 {
            assert_eq!(column(&world.review(&[])[list], "path"), ["src/stats.py"], "{severity}");
        }
    }
}

#[test]
fn a_failed_review_fixes_nothing() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a"]);
    models.find("a", &[finding(json!({}))]);
    world.review(&[]);
    models.on("a", "review", |_| json!(401));
    let refused = world.write("src/stats.py", "x = 1\n").commit("Rewrite").review(&[]);
    assert_eq!(
        (&refused["fixed"], column(&world.run(&["findings", "--format", "json"]).json(), "path")),
        (&json!([]), vec!["src/stats.py"])
    );
}

#[test]
fn an_unrelated_commit_does_not_wash_away_what_no_changed_file_carries() {
    let objection = |asked: &Asked| {
        let mut answer = review(asked, &[], 5);
        answer["intent"] = json!({"verdict": "fail", "reason": "It adds a mean."});
        answer
    };
    let low_score = |asked: &Asked| review(asked, &[], 1);
    let broken_caller =
        |asked: &Asked| review(asked, &[finding(json!({"path": "caller.py", "line": 1, "quote": "use(total)"}))], 5);
    for fault in [objection, low_score, broken_caller] {
        let world = World::with_base(&[("caller.py", "use(total)\n")]);
        let models = Models::seat(&world, &["a"]);
        models.on("a", "review", move |asked| {
            if asked.files().contains(&"src/stats.py") { fault(asked) } else { review(asked, &[], 5) }
        });
        let args = ["--intent", "Add a median"];
        let first = world.review(&args);
        models.take_calls();
        assert_eq!((&world.review(&args)["reasons"], models.take_calls().len()), (&first["reasons"], 0));
        assert_eq!(world.write("README.md", "Hello.\n").commit("Docs").review(&args)["reasons"], first["reasons"]);
        assert_ne!(first["verdict"], "APPROVE");
    }
}

#[test]
fn silence_about_unchanged_code_is_not_a_fix() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a"]);
    models.find("a", &[finding(json!({}))]);
    world.review(&[]);
    models.find("a", &[]);
    let commented = STATS_WITH_MEAN
        .replace("def mean(values):\n", "def mean(values):\n    # values are done\n    print('hello')\n");
    assert_eq!(world.write("src/stats.py", commented).commit("Done").review(&[])["verdict"], "REQUEST_CHANGES");
    for args in [&["--recipe", "quick"][..], &["--no-cache"]] {
        let afresh = world.review(args);
        assert!(
            afresh["fixed"] == json!([]) && column(&afresh["warnings"], "code").contains(&"still_open"),
            "{afresh:#}"
        );
    }
}

#[test]
fn reviewing_only_the_uncommitted_work_fixes_nothing_on_the_branch() {
    let world = World::with_change();
    world.write("src/todo.py", "def later():\n    raise NotImplementedError\n").commit("Stub");
    let models = Models::seat(&world, &["a"]);
    find_where_sent(&models, vec![finding(json!({}))]);
    assert_eq!(column(&world.review(&[])["findings"], "path").len(), 2);
    assert_eq!(world.write("other.py", "x = 1\n").review(&["--uncommitted"])["fixed"], json!([]));
}

#[test]
fn an_unrelated_commit_does_not_shed_a_serious_finding_that_could_not_be_read() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a"]);
    models.on("a", "review", |asked| {
        let findings = [finding(json!({"severity": "low"})), json!("CRITICAL: the mean loses data")];
        review(asked, if asked.files().contains(&"src/stats.py") { &findings[..] } else { &[] }, 4)
    });
    assert_eq!(column(&world.review(&[])["reasons"], "code"), ["unreadable_finding"]);
    let again = world.write("src/more.py", "LIMIT = 3\n").commit("Add a limit").review(&[]);
    assert_eq!(column(&again["reasons"], "code"), ["unreadable_finding"]);
}
