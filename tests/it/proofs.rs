//! `review --prove`: each result, what it does to a finding, and a proof's later life.

use std::fs;

use serde_json::{Value, json};

use crate::forge::rig::{BOTH, Rig};
use crate::support::proofs::*;
use crate::support::{Models, World, column, ruling};

const PROVE: &[&str] = &["--prove"];
const REAL_CODE: &str = "[ -n \"$1\" ] || exit 2";

fn calls_in(models: &Models, role: &str) -> Vec<String> {
    models.take_calls().into_iter().filter(|asked| asked.role == role).map(|asked| asked.prompt).collect()
}

/// `b` cannot settle the claim by reading, and rules so on its proof.
fn rule_on_proof(models: &Models, decision: &'static str) {
    models.on("b", "verify", move |asked| {
        ruling(asked, if is_check_of_a_proof(asked) { decision } else { "unsure" }, "")
    });
}

#[test]
fn nothing_runs_unless_the_user_asks() {
    let (world, models) = broken_half(&[(".tribunal.yaml", "proof: {enabled: true}\n")]);
    configure_proofs(&world, "{setup: exit 1}");
    assert_eq!(world.review(&[])["findings"][0]["proof"], Value::Null);
    configure_proofs(&world, "{enabled: true}");
    assert_eq!(world.review(&["--no-prove"])["findings"][0]["proof"], Value::Null);
    assert_eq!(calls_in(&models, "prove"), [""; 0]);
}

#[test]
fn a_regression_lifts_one_engines_finding_and_is_shown_in_every_form() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    rule_on_proof(&models, "upheld");
    assert_eq!(world.review(&[])["held"].as_array().unwrap().len(), 1);
    let report = world.review(PROVE);
    let (finding, proof) = (&report["findings"][0], &report["findings"][0]["proof"]);
    assert_eq!(report["verdict"], "REQUEST_CHANGES", "{report:#}");
    assert_eq!([&proof["result"], &proof["author"], &proof["examiner"]], ["REGRESSION", "a", "b"]);
    assert_eq!([&proof["base"]["output"], &proof["head"]["output"]], ["expected 2, got 2", "expected 2, got 1"]);
    assert!(finding["fix_prompt"].as_str().unwrap().contains(ROUNDS_UP));
    let schema = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json")).unwrap();
    jsonschema::validate(&serde_json::from_slice(&schema).unwrap(), &report).unwrap();
    for format in ["text", "markdown", "html"] {
        let shown = world.run(&["show", "--format", format]).stdout;
        for part in ["REGRESSION", "sh rounds_up.sh", "exit 10", "expected 2, got 2", "expected 2, got 1"] {
            assert!(shown.contains(part), "{format} lacks {part}: {shown}");
        }
    }
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    let written = world.run(&["explain", finding["id"].as_str().unwrap(), "--write-proof"]);
    assert!(written.stdout.contains("sh rounds_up.sh"), "{written:#?}");
    assert_eq!(world.sealed("sh").arg("rounds_up.sh").output().unwrap().status.code(), Some(10));
}

#[test]
fn a_script_that_the_examiner_rejects_proves_nothing() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    write_proof(&models, &[], "grep -q '+ 1' half.sh || exit 10");
    rule_on_proof(&models, "refuted");
    let report = world.review(PROVE);
    assert_eq!([&report["verdict"], &report["held"][0]["proof"]["result"]], ["NEEDS_HUMAN", "INCONCLUSIVE"]);
    let check = models.take_calls().into_iter().find(is_check_of_a_proof).unwrap().prompt;
    for part in ["grep -q", "at the base it passes", "at the head it shows the defect"] {
        assert!(check.contains(part), "{check}");
    }
    world.run(&["explain", report["held"][0]["id"].as_str().unwrap(), "--write-proof"]).assert_fails(2, "no proof");
}

#[test]
fn set_up_is_repaired_twice_and_its_failure_is_never_the_defect() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    write_proof(&models, &[], "sh missing.sh");
    assert_eq!(world.review(PROVE)["findings"][0]["proof"]["result"], "INCONCLUSIVE");
    assert_eq!(calls_in(&models, "prove").len(), 3);

    models.on("a", "prove", |asked| {
        match ["is the project's", "it changed half.sh"].map(|it| asked.prompt.contains(it)) {
            [false, _] => proof(&[("half.sh", "exit 10")], "sh half.sh"),
            [true, false] => proof(&[], "echo 'exit 10' > half.sh; sh half.sh"),
            [true, true] => proof(&[("rounds_up.sh", ROUNDS_UP)], "sh rounds_up.sh"),
        }
    });
    configure_proofs(&world, "{build: exit 10}");
    let report = world.review(&["--prove", "--no-cache"]);
    assert_eq!(report["findings"][0]["proof"]["result"], "INCONCLUSIVE");
    assert!(column(&report["warnings"], "code").contains(&"proof_setup_failed"));
    assert_eq!(calls_in(&models, "prove").len(), 0);

    configure_proofs(&world, "{}");
    let proof = &world.review(&["--prove", "--no-cache"])["findings"][0]["proof"];
    assert_eq!([&proof["result"], &proof["repairs"]], [&json!("REGRESSION"), &json!(2)]);
}

#[test]
fn failing_to_reproduce_goes_back_to_an_examiner_and_lifts_nothing_by_itself() {
    if !can_confine() {
        return;
    }
    for (refuting, list) in [("", "findings"), ("b", "held"), ("a b", "rejected")] {
        let (world, models) = broken_half(&[]);
        write_proof(&models, &[], "echo all is well");
        models.on(refuting, "verify", |asked| {
            ruling(asked, if asked.prompt.contains("all is well") { "refuted" } else { "upheld" }, REAL_CODE)
        });
        let report = world.review(PROVE);
        assert_eq!(report[list][0]["proof"]["result"], "NOT_REPRODUCED", "{refuting}: {report:#}");
    }
}

#[test]
fn the_gravest_are_proved_first_and_the_proved_lead_the_report() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    let mut milder = claim("half.sh", REAL_CODE);
    let words =
        json!({"line": 1, "severity": "medium", "title": "Text is let through", "rationale": "No digit is checked."});
    milder.as_object_mut().unwrap().extend(words.as_object().unwrap().clone());
    models.find("a", &[milder, claim("half.sh", "echo $(($1 / 2))")]);
    models.on("a", "prove", |asked| match asked.prompt.contains("Text is let through") {
        true => proof(&[], "sh half.sh x > /dev/null && exit 10"),
        false => json!({"proofs": []}),
    });
    configure_proofs(&world, "{enabled: true, max_findings: 1}");
    let report = world.review(&[]);
    assert_eq!(
        [&report["findings"][0]["proof"]["result"], &report["findings"][1]["proof"]],
        [&json!("INCONCLUSIVE"), &Value::Null]
    );
    assert!(column(&report["warnings"], "code").contains(&"proof_budget"));

    configure_proofs(&world, "{enabled: true}");
    let report = world.review(&[]);
    assert_eq!(column(&report["findings"], "severity"), ["MEDIUM", "HIGH"]);
    assert_eq!(report["findings"][0]["proof"]["result"], "REPRODUCED");
}

#[test]
fn a_stored_proof_keeps_its_finding_open_through_a_rewrite_and_closes_it_with_no_model() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    let id = world.review(PROVE)["findings"][0]["id"].clone();
    models.find("a", &[]).take_calls();

    // The kept copy of the proof has been made to pass, and the defect has only been reworded.
    world.write("rounds_up.sh", "exit 0\n").write("half.sh", HALF_BROKEN.replace("$1 / 2", "$1 >> 1")).commit("Shift");
    let report = world.review(PROVE);
    assert_eq!([&report["findings"][0]["id"], &report["verdict"]], [&id, &json!("REQUEST_CHANGES")], "{report:#}");
    assert_eq!(report["findings"][0]["proof"]["outdated"], false);
    assert!(models.take_calls().iter().all(|asked| asked.role == "review"));

    world.write("half.sh", HALF_BROKEN.replace("$1 / 2", "$1 - $1 / 2")).commit("Round up");
    let report = world.review(&["--prove", "--checks-only"]);
    assert_eq!([&report["fixed"][0]["id"], &report["fixed"][0]["proof"]["head"]["exit_code"]], [&id, &json!(0)]);
    assert_eq!(models.take_calls().len(), 0);
    assert_eq!(world.run(&["findings", "--format", "json"]).json(), json!([]));
}

#[test]
fn a_passing_proof_cures_code_that_is_still_there_until_the_cure_is_undone() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    let id = world.review(PROVE)["findings"][0]["id"].clone();
    world.write("notes.txt", "Halves.\n").commit("Add notes");
    assert_eq!(world.review(&[])["findings"][0]["proof"]["outdated"], true);

    let cured = HALF_BROKEN.replace("echo", "set -- $(($1 + 1))\necho");
    world.write("half.sh", &cured).commit("Round up");
    models.find("a", &[]).take_calls();
    let report = world.review(PROVE);
    assert_eq!([&report["fixed"][0]["id"], &report["verdict"]], [&id, &json!("APPROVE")], "{report:#}");
    assert!(models.take_calls().iter().all(|asked| asked.role == "review"));

    world.write("half.sh", cured.replace("+ 1", "+ 0")).commit("Undo it");
    assert_eq!(world.review(PROVE)["findings"][0]["id"], id);
}

#[test]
fn a_cure_that_came_with_a_bump_ends_when_the_bump_is_undone_even_if_no_proof_is_run() {
    if !can_confine() {
        return;
    }
    let pinned = "pad v1.0.0 h1:a=\n";
    let (world, models) = broken_half(&[("go.sum", pinned)]);
    let id = world.review(PROVE)["findings"][0]["id"].clone();
    models.find("a", &[]);
    world.write("half.sh", HALF_BROKEN.replace("echo", "grep -q v2 go.sum && set -- $(($1 + 1))\necho"));
    world.write("go.sum", "pad v2.0.0 h1:b=\n").commit("Bump pad");
    assert_eq!(world.review(PROVE)["fixed"][0]["id"], id);
    world.write("go.sum", "pad v2.0.0 h1:b=\nother v1.0.0 h1:c=\n").commit("Add another package");
    assert_eq!(world.review(&[])["verdict"], "APPROVE");

    world.write("go.sum", pinned).commit("Undo the bump");
    let report = world.review(&[]);
    assert_eq!([&report["findings"][0]["id"], &report["verdict"]], [&id, &json!("REQUEST_CHANGES")], "{report:#}");
}

#[test]
fn a_finding_that_a_rewrite_closed_is_reopened_by_its_proof_unless_it_is_dismissed() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    let id = world.review(PROVE)["findings"][0]["id"].clone();
    models.find("a", &[]);
    let open = || world.run(&["findings", "--format", "json"]).json().as_array().unwrap().len();
    let close_by_rewording = |code: &str| {
        world.write("half.sh", HALF_BROKEN.replace("$1 / 2", code)).commit("Reword");
        assert_eq!(world.review(&[])["fixed"][0]["id"], id);
        assert_eq!(open(), 0);
    };

    close_by_rewording("$1 >> 1");
    let report = world.review(PROVE);
    assert_eq!([&report["findings"][0]["id"], &report["verdict"]], [&id, &json!("REQUEST_CHANGES")], "{report:#}");
    assert_eq!(open(), 1);

    close_by_rewording("2 * $1 >> 2");
    world.review(&["--prove", "--checks-only"]);
    assert_eq!(open(), 1);

    world.run(&["judge", "finding", id.as_str().unwrap(), "--wrong"]).assert_fails(0, "");
    assert_eq!(world.review(PROVE)["findings"], json!([]));
}

#[test]
fn a_cured_finding_stays_closed_while_its_proof_passes_and_reopens_when_it_fails() {
    if !can_confine() {
        return;
    }
    let (world, models) = broken_half(&[]);
    let id = world.review(PROVE)["findings"][0]["id"].clone();
    models.find("a", &[]);
    let cured = HALF_BROKEN.replace("echo", ". ./round.sh\necho");
    world.write("half.sh", cured).write("round.sh", "set -- $(($1 + 1))\n").commit("Round up");
    assert_eq!(world.review(PROVE)["fixed"][0]["id"], id);
    for args in [PROVE, &[]] {
        let report = world.review(args);
        assert_eq!([&report["findings"], &report["fixed"]], [&json!([]); 2], "{report:#}");
    }

    // Every line of the cure is still there.
    world.write("round.sh", "set -- $(($1 + 1))\nset -- $(($1 - 1))\n").commit("Undo it");
    let report = world.review(PROVE);
    assert_eq!([&report["findings"][0]["id"], &report["verdict"]], [&id, &json!("REQUEST_CHANGES")], "{report:#}");
}

#[test]
fn a_claim_that_is_repeated_although_its_proof_passes_needs_an_examiners_word() {
    if !can_confine() {
        return;
    }
    for (decision, list) in [("upheld", "findings"), ("refuted", "fixed")] {
        let (world, models) = broken_half(&[]);
        let id = world.review(PROVE)["findings"][0]["id"].clone();
        world.write("half.sh", HALF_BROKEN.replace("echo", "set -- $(($1 + 1))\necho")).commit("Round up");
        models.on("a b", "verify", move |asked| {
            ruling(asked, if asked.prompt.contains("expected 2, got 2") { decision } else { "upheld" }, REAL_CODE)
        });
        let report = world.review(PROVE);
        assert_eq!(
            [&report[list][0]["id"], &report[list][0]["proof"]["result"]],
            [&id, &json!("NOT_REPRODUCED")],
            "{report:#}"
        );
    }
}

#[test]
fn a_fork_is_proved_only_where_the_user_has_said_so_and_the_comment_carries_the_proof() {
    if !can_confine() {
        return;
    }
    for kind in BOTH {
        let rig = Rig::new(kind, changed(&[], "half.sh", HALF, HALF_BROKEN));
        rig.models.find("a", &[claim("half.sh", "echo $(($1 / 2))")]);
        write_proof(&rig.models, &[("rounds_up.sh", ROUNDS_UP)], "sh rounds_up.sh");
        configure_proofs(&rig.world, "{enabled: true}");
        assert!(column(&rig.post(1).json()["warnings"], "code").contains(&"proofs_skipped"));
        assert_eq!(calls_in(&rig.models, "prove").len(), 0);

        match rig.pick(true, false) {
            true => rig.forge.state().is_from_own_branch = true,
            false => configure_proofs(&rig.world, "{enabled: true, forks: true}"),
        }
        rig.post(1);
        let comment = &rig.forge.threads()[0].body;
        assert!(comment.contains("expected 2, got 1"), "{comment}");
        assert_eq!(calls_in(&rig.models, "prove").len(), 1);
        assert_eq!(rig.post_from_a_new_runner(1).json()["findings"][0]["proof"]["result"], "REGRESSION");
        assert_eq!(calls_in(&rig.models, "prove").len(), 0);
    }
}

#[test]
fn code_with_no_base_is_reproduced_and_never_a_regression() {
    if !can_confine() {
        return;
    }
    let world = World::new();
    world.write("half.sh", HALF_BROKEN).commit("Start");
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a", &[claim("half.sh", "echo $(($1 / 2))")]);
    write_proof(&models, &[], "if sh half.sh 3 | grep 1; then exit 10; fi");
    let proof = &world.review(PROVE)["findings"][0]["proof"];
    assert_eq!([&proof["result"], &proof["base"]], [&json!("REPRODUCED"), &Value::Null]);
}

#[test]
fn the_bundled_example_proves_one_claim_and_refutes_the_other() {
    if !can_confine() {
        return;
    }
    let (world, example) = (World::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples/proof"));
    world.write("examples/proof/split.sh", fs::read(format!("{example}/split.sh")).unwrap()).commit("Start");
    let (config, patch) = (format!("{example}/config.yaml"), format!("{example}/equal-shares.patch"));
    let report = world.review(&["--config", &config, "--diff", &patch, "--prove"]);
    assert_eq!(report["findings"][0]["proof"]["result"], "REGRESSION", "{report:#}");
    let refuted = &report["rejected"][0];
    assert_eq!([&refuted["outcome"], &refuted["proof"]["result"]], ["REFUTED", "NOT_REPRODUCED"]);
}
