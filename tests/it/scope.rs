//! Size gates, the panel, and who may review whose code.

use serde_json::json;

use crate::support::{Models, World, column};

fn lines(count: usize) -> String {
    (0..count).map(|number| format!("value_{number} = {number}\n")).collect()
}

fn reviewers(models: &Models) -> Vec<String> {
    let mut names: Vec<String> =
        models.take_calls().into_iter().filter(|call| call.role == "review").map(|call| call.engine).collect();
    names.sort();
    names
}

#[test]
fn a_change_over_the_limit_is_refused_with_a_plan() {
    let world = World::with_change().merged();
    world.write("big.py", lines(701)).write("web/more.py", lines(300));
    let models = Models::seat(&world, &["a"]);
    let ran = world.run(&["review"]);
    assert!(
        ran.code == Some(4) && ran.stdout.contains("2. web/ (300 lines)") && ran.stdout.contains("5.0 h to read"),
        "{ran:#?}"
    );
    assert!(ran.stderr.contains("the review is refused") && !ran.stderr.contains("only the checks"), "{ran:#?}");
    assert_eq!(models.take_calls().len(), 0);

    assert_eq!(world.review(&["--allow-large"])["verdict"], "APPROVE");
    let sent: String = models.take_calls().into_iter().map(|call| call.prompt).collect();
    assert!((0..701).all(|number| sent.contains(&format!("+ value_{number} ="))));
}

#[test]
fn noise_does_not_count_and_tests_do_not_refuse() {
    let spaced = format!("import os\n{}", lines(1500).replace('=', " = "));
    let base = [
        (".gitattributes", "gen/** linguist-generated\n"),
        (".tribunal.yaml", "ignore: [data]"),
        ("old.py", &lines(700)),
        ("layout.py", &spaced),
    ];
    let world = World::with_base(&base).merged();
    world.git(&["mv", "old.py", "new.py"]);
    world
        .write("layout.py", format!("import os\n{}", lines(1500)))
        .write("gen/api.py", lines(1500))
        .write("data/rows.py", lines(1500))
        .write("Cargo.lock", "[[package]]\nname = \"pad\"\nversion = \"1.0.0\"\n".repeat(500));
    world.write("tests/test_all.py", lines(1100));
    let models = Models::seat(&world, &["a"]);
    let report = world.review(&[]);
    assert_eq!((&report["verdict"], &report["change"]["lines"]), (&json!("APPROVE"), &json!(1100)));
    assert!(
        models.take_calls().iter().all(|call| call.files().iter().all(|path| [
            "Cargo.lock",
            "new.py",
            "tests/test_all.py"
        ]
        .contains(path)))
    );
}

#[test]
fn one_reviewer_is_enough_for_a_small_harmless_change_unless_the_panel_is_named() {
    let world = World::with_change().merged();
    world.write("README.md", "Hello.\n");
    let models = Models::seat(&world, &["a", "b"]);
    assert_eq!((&world.review(&[])["change"]["depth"], reviewers(&models).len()), (&json!("LIGHT"), 2));

    world.config(&models.engines(&["a", "b"]));
    assert_eq!(
        (&world.review(&["--no-cache"])["verdict"], reviewers(&models)),
        (&json!("APPROVE"), vec!["a".to_owned()])
    );
    models.on("a", "review", |_| json!(401));
    assert_eq!((&world.review(&["--no-cache"])["verdict"], reviewers(&models).len()), (&json!("APPROVE"), 2));
}

#[test]
fn a_model_never_reviews_its_own_code_alone() {
    let world = World::with_change();
    world
        .write("more.py", "x = 1\n".repeat(9))
        .commit("More\n\nCo-Authored-By: Claude Opus 4.6 (1M context) <noreply@anthropic.com>");
    let models = Models::seat(&world, &["a"]);
    let author = models.engines(&["a"]).replace("model: a, family: a", "model: claude-opus-4-6, family: anthropic");

    let refused = world.config(&author).review(&[]);
    assert_eq!(
        (column(&refused["reasons"], "code"), &refused["change"]["risk"]),
        (vec!["self_grading"], &json!("HIGH"))
    );
    assert_eq!((&refused["change"]["ai_share"], models.take_calls().len()), (&json!(0.692), 0));
    assert_eq!(world.review(&["--author-model", "Codex"])["verdict"], "APPROVE");
    assert!(models.take_calls().pop().unwrap().prompt.contains("swallowed errors"));

    world.config(&author.replace("family:", "models: [claude-opus-4-6, claude-sonnet-4-6], family:"));
    assert_eq!(
        (&world.review(&[])["verdict"], reviewers(&models)),
        (&json!("APPROVE"), vec!["claude-sonnet-4-6".to_owned()])
    );
}

#[test]
fn the_author_cannot_approve_when_the_other_engine_fails() {
    let world = World::with_base(&[(".tribunal.yaml", "gate: {min_families: 1}")]);
    let models = Models::seat(&world, &["a", "b"]);
    models.on("b", "review", |_| json!(401));
    assert_eq!(column(&world.review(&["--author-model", "a"])["reasons"], "code"), ["self_graded"]);
}

#[test]
fn with_no_engine_the_checks_still_run() {
    let world = World::with_change();
    let ran = world.run(&["review", "--gate"]);
    assert!(ran.code == Some(3) && ran.stdout.contains("no engine was found"), "{ran:#?}");
    world.write("deploy.py", format!("TOKEN = \"{}\"\n", crate::support::fake_token()));
    assert_eq!(world.run(&["review", "--gate"]).code, Some(1));
}

#[test]
fn c_sharp_php_and_kotlin_get_their_definitions_and_no_syntax_checks() {
    let world = World::new();
    let sources = [
        (
            "cs",
            "class A {\n  int discount() {\n    return CSHARP;\n  }\n}\n",
            "class B {\n  int b = a.discount();\n}\n",
        ),
        ("php", "<?php\nfunction discount() {\n  return PHP;\n}\n", "<?php\necho discount();\n"),
        ("kt", "fun discount(): Int {\n  return KOTLIN\n}\n", "val b = discount() + missingFunction()\n"),
    ];
    sources.iter().for_each(|(extension, callee, _)| _ = world.write(&format!("src/a.{extension}"), callee));
    world.commit("Add discount");
    sources.iter().for_each(|(extension, _, caller)| _ = world.write(&format!("src/b.{extension}"), caller));
    let models = Models::seat(&world, &["a", "b"]);

    assert_eq!(world.review(&[])["verdict"], "APPROVE");

    let prompt = models.take_calls().into_iter().find(|call| call.role == "review").unwrap().prompt;
    for (extension, ..) in sources {
        assert!(prompt.contains(&format!("=== src/a.{extension} (defines discount)")), "{prompt}");
    }
}
