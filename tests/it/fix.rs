//! `tribunal fix`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{DEFECT, Models, Ran, STATS_WITH_MEAN, World, column, fake_token, finding, proofs};

const GUARDED: &str = "    return total(values) / len(values) if values else 0";
const SUM: &str = "    return sum(values)";
const EXACT_SUM: &str = "    return sum(values, 0.0)";

fn edits(edits: &[(&str, &str, &str)]) -> Value {
    let edits: Vec<Value> =
        edits.iter().map(|(path, old, new)| json!({"path": path, "old": old, "new": new})).collect();
    json!({"summary": "It is mended.", "edits": edits})
}

fn confirmation(ruling: &str) -> Value {
    json!({"ruling": ruling, "reason": "I traced it."})
}

/// A review with two findings in one file. `a` will patch each, and `b` will rule that resolved.
fn reviewed(world: &World) -> (Models, Vec<String>) {
    let models = Models::seat(world, &["a", "b"]);
    let lesser = json!({"line": 2, "quote": SUM, "severity": "medium", "title": "The total is not a float", "rationale": "Callers format it.", "fix": ""});
    models.find("a b", &[finding(json!({})), finding(lesser)]);
    let ids: Vec<String> = column(&world.review(&[])["findings"], "id").into_iter().map(str::to_owned).collect();
    assert_eq!(ids.len(), 2);
    models.on("a", "fix", |asked| match asked.prompt.contains("Division by zero") {
        true => edits(&[
            ("src/stats.py", DEFECT, GUARDED),
            ("tests/new file.py", "", "assert mean([]) == 0\n"),
            ("tests/__init__.py", "", ""),
        ]),
        false => edits(&[("src/stats.py", SUM, EXACT_SUM)]),
    });
    models.on("b", "confirm", |_| confirmation("resolved")).take_calls();
    (models, ids)
}

fn fix(world: &World, args: &[&str]) -> Ran {
    world.run(&[&["fix", "--driver", "a"], args].concat())
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.path("repo").join(path)).unwrap()
}

fn apply(world: &World, patch: &str) {
    world.git(&["apply", &world.file("fix.patch", patch)]);
}

#[test]
fn the_fixes_are_one_patch_that_applies_and_nothing_is_written() {
    let world = World::with_change();
    let (models, ids) = reviewed(&world);
    let mine = format!("KEY = '{}'\n\n{STATS_WITH_MEAN}", fake_token()).replace('\n', "\r\n");
    world.write("src/stats.py", &mine);
    fs::set_permissions(world.path("repo/src/stats.py"), fs::Permissions::from_mode(0o755)).unwrap();
    let state = || {
        let index = fs::read(world.path("repo/.git/index")).unwrap();
        (read(&world, "src/stats.py"), world.path("repo/tests").exists(), index, world.git(&["count-objects"]))
    };
    let before = state();

    let ran = fix(&world, &[]);
    ran.assert_fails(0, "fixes 2 of 2 findings");
    assert_eq!(state(), before);
    assert!(!ran.stdout.contains(&fake_token()), "{}", ran.stdout);
    let calls = models.take_calls();
    let roles: Vec<_> = calls.iter().map(|it| (&*it.engine, &*it.role)).collect();
    assert_eq!(roles, [("a", "fix"), ("b", "confirm"), ("a", "fix"), ("b", "confirm")]);
    assert!(calls[2].prompt.contains(GUARDED), "the second fix builds on the first");
    assert!(calls[3].prompt.contains(&format!("\n{EXACT_SUM}\n")), "the verifier reads the patched file");

    let again = fix(&world, &["--format", "json"]).json();
    assert_eq!(again["patch"], ran.stdout);
    assert_eq!(column(&again["findings"], "outcome"), ["FIXED", "FIXED"]);
    assert!(models.take_calls().is_empty());
    assert_eq!(column(&world.run(&["findings", "--format", "json"]).json(), "id"), ids);
    assert_eq!(world.run(&["calibrate", "export", "--log"]).stdout.matches("useful").count(), 0);

    apply(&world, &ran.stdout);
    assert_eq!(read(&world, "src/stats.py"), mine.replace(DEFECT, GUARDED).replace(SUM, EXACT_SUM));
    assert_eq!(read(&world, "tests/new file.py"), "assert mean([]) == 0\n");
    assert_eq!(read(&world, "tests/__init__.py"), "");
    fix(&world, &[&ids[1]]).assert_fails(1, "not in the working tree");

    world.write("src/stats.py", format!("{STATS_WITH_MEAN}KEY = '{}'\n", fake_token()));
    models.on("a", "fix", |_| edits(&[("src/stats.py", DEFECT, GUARDED)]));
    fix(&world, &[&ids[0]]).assert_fails(0, "the patch holds a secret");
}

#[test]
fn only_a_patch_that_is_ruled_resolved_is_printed() {
    let world = World::with_change();
    let (models, ids) = reviewed(&world);
    let is_division = |prompt: &str| prompt.contains("Defect: Division by zero");
    models.on("b", "confirm", move |it| confirmation(if is_division(&it.prompt) { "partial" } else { "resolved" }));
    let ran = fix(&world, &[]);
    ran.assert_fails(1, "b ruled partial: I traced it.");
    assert!(ran.stdout.contains(EXACT_SUM));
    assert!(!ran.stdout.contains(GUARDED));
    assert!(models.take_calls()[2].prompt.contains("b ruled partial"), "the driver is told why");

    // The second patch takes the first one back.
    models.on("a", "fix", |asked| match asked.prompt.contains("Fix one HIGH") {
        true => edits(&[("src/stats.py", DEFECT, GUARDED)]),
        false => edits(&[("src/stats.py", SUM, EXACT_SUM), ("src/stats.py", GUARDED, DEFECT)]),
    });
    models.on("b", "confirm", move |it| {
        confirmation(if is_division(&it.prompt) && it.prompt.contains(EXACT_SUM) { "regressed" } else { "resolved" })
    });
    let ran = fix(&world, &["--no-cache"]);
    ran.assert_fails(1, "It undoes the fix of");
    assert!(ran.stdout.contains(GUARDED));
    assert!(!ran.stdout.contains(EXACT_SUM));

    models.on("b", "confirm", |_| json!(401));
    let ran = fix(&world, &["--no-cache", &ids[0]]);
    ran.assert_fails(1, "could not be verified");
    assert_eq!(ran.stdout, "");
    models.on("a", "fix", |_| edits(&[(".tribunal.yaml", "", "ignore: ['**']\n")]));
    fix(&world, &["--no-cache", &ids[0]]).assert_fails(1, "policy and settings are for a person");
}

#[test]
fn bad_requests_cost_nothing() {
    let world = World::with_change();
    let (models, ids) = reviewed(&world);
    world.run(&["fix"]).assert_fails(2, "--driver");
    world.run(&["fix", "--driver", "nobody"]).assert_fails(2, "nobody");
    fix(&world, &[&ids[0], "zzz"]).assert_fails(2, "there is no finding `zzz`");
    ids.iter().for_each(|id| world.run(&["judge", "finding", id, "--wrong"]).assert_fails(0, ""));
    fix(&world, &[&ids[0]]).assert_fails(2, "has been dismissed");
    let ran = fix(&world, &[]);
    for words in ["no open, reported finding", "only at the latest review", "`tribunal findings`", "`tribunal fix ID"] {
        ran.assert_fails(0, words);
    }
    assert_eq!(ran.stdout, "");
    world.config(&format!("{}panel: [a]\n", models.engines(&["a"])));
    fix(&world, &[]).assert_fails(2, "no other model could verify");
    assert!(models.take_calls().is_empty());
}

#[test]
fn a_patch_that_fails_the_proof_is_not_kept() {
    if !proofs::can_confine() {
        return;
    }
    let (world, models) = proofs::broken_half(&[]);
    world.review(&["--prove"]);
    models.on("b", "confirm", |_| confirmation("resolved"));
    models.on("a", "fix", |asked| {
        let new = if asked.prompt.contains("The proof still showed the defect") { "$1 - $1 / 2" } else { "$1 >> 1" };
        edits(&[("half.sh", "$1 / 2", new)])
    });
    let ran = fix(&world, &[]);
    ran.assert_fails(0, "Its proof passes");
    assert!(ran.stdout.contains("$1 - $1 / 2"), "{}", ran.stdout);
    assert!(fix(&world, &["--no-prove"]).stdout.contains("$1 >> 1"));
}

#[test]
fn a_patch_after_which_the_proof_does_not_run_is_not_kept() {
    if !proofs::can_confine() {
        return;
    }
    let (world, models) = proofs::broken_half(&[]);
    world.review(&["--prove"]);
    models.on("b", "confirm", |_| confirmation("resolved"));
    models.on("a", "fix", |_| edits(&[("half.sh", "$1 / 2", "($1 + 1 / 2")]));
    let ran = fix(&world, &[]);
    ran.assert_fails(1, "The proof does not run (exit 1)");
    assert_eq!(ran.stdout, "");
}
