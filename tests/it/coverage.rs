//! How each changed path is accounted for, from real repositories and the patches that git makes of them.

use serde_json::{Value, json};

use crate::support::{Models, World, column, fake_token, finding};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

fn coverage(report: &Value) -> Vec<(&str, &str)> {
    let files = &report["change"]["files"];
    column(files, "path").into_iter().zip(column(files, "coverage")).collect()
}

fn codes(report: &Value) -> Vec<&str> {
    column(&report["reasons"], "code")
}

fn prompts(models: &Models) -> String {
    models.take_calls().into_iter().filter(|call| call.role == "review").map(|call| call.prompt).collect()
}

fn review_patch(world: &World, place: &str, patch: &str) -> Value {
    world.run_with_input(&["-C", place, "review", "--diff", "-", "--format", "json"], patch.as_bytes()).json()
}

#[test]
fn a_change_whose_every_path_is_read_or_exempt_is_approved() {
    let lock = |version: &str| format!("[[package]]\nname = \"pad\"\nversion = \"{version}\"\n");
    let world = World::with_base(&[
        (".tribunal.yaml", "ignore: [vendor]"),
        ("Cargo.lock", &lock("1.0.0")),
        ("old.py", "kept = 1\n"),
        ("tidy.py", "import os\nos.chdir( '/' )\n"),
    ]);
    world.git(&["mv", "old.py", "new.py"]);
    world.write("Cargo.lock", lock("1.0.1")).write("tidy.py", "import os\nos.chdir('/')\n");
    world.write("logo.png", PNG).write("vendor/lib.py", "theirs = 1\n").commit("More");
    let models = Models::seat(&world, &["a"]);
    let report = world.review(&["--base", "main"]);
    assert_eq!(report["verdict"], "APPROVE");
    assert_eq!(
        coverage(&report),
        [
            ("Cargo.lock", "SUMMARISED"),
            ("logo.png", "EXEMPT"),
            ("new.py", "EXEMPT"),
            ("src/stats.py", "READ"),
            ("tidy.py", "EXEMPT"),
            ("vendor/lib.py", "EXEMPT"),
        ]
    );
    assert!(prompts(&models).contains("+ pad 1.0.0 → 1.0.1"));
}

#[test]
fn content_that_no_engine_can_be_given_needs_a_person() {
    let wide: Vec<u8> = "DROP TABLE users;\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (path, content) in [
        ("up.sql", &wide[..]),
        ("logo.png", b"PK\x03\x04\0\0\0\0"),
        ("was_text.png", PNG),
        ("model.py", b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"),
    ] {
        let world = World::with_base(&[("was_text.png", "text\n")]);
        world.write(path, content).commit("More");
        let _models = Models::seat(&world, &["a"]);
        let report = world.review(&["--base", "main"]);
        assert_eq!(codes(&report), ["unread_file"], "{path}");
        assert!(coverage(&report).contains(&(path, "UNREAD")), "{path}");
    }
}

#[test]
fn code_that_leaves_an_ignored_folder_is_read_and_checked() {
    let leak = format!("marker = 1\nTOKEN = \"{}\"\n", fake_token());
    let world = World::with_base(&[(".tribunal.yaml", "ignore: [vendor]"), ("vendor/conf.py", &leak)]);
    world.git(&["mv", "vendor/conf.py", "src/conf.py"]);
    let models = Models::seat(&world, &["a"]);
    assert!(codes(&world.commit("Move").review(&["--base", "main"])).contains(&"check_failed"));
    assert!(prompts(&models).contains("1 + marker = 1"));
}

#[test]
fn a_file_that_a_move_sets_to_work_is_read() {
    for (old, new) in
        [("ci/old.yml", ".github/workflows/old.yml"), ("db/drafts/a.sql", "db/migrations/a.sql"), ("a.off", "a.py")]
    {
        let world = World::with_base(&[(old, "marker\n")]);
        world.git(&["rm", "-q", old]);
        let models = Models::seat(&world, &["a"]);
        let report = world.write(new, "marker\n").commit("Move").review(&["--base", "main"]);
        assert!(coverage(&report).contains(&(new, "READ")), "{new}");
        assert!(prompts(&models).contains("1 + marker"), "{new}");
    }
}

#[test]
fn a_finding_is_not_fixed_by_making_its_file_unreadable() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a"]);
    models.find("a", &[finding(json!({}))]);
    assert_eq!(world.review(&["--base", "main"])["verdict"], "REQUEST_CHANGES");
    models.find("a", &[]);
    let wide: Vec<u8> = crate::support::STATS_WITH_MEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    world.write("src/stats.py", wide).write("other.py", "a = 1\n").commit("Save again");
    assert_eq!(world.review(&["--base", "main"])["fixed"], json!([]));
}

#[test]
fn a_bump_alone_is_approved_from_its_summary_and_a_changed_checksum_is_not() {
    let lock = |version: &str, sum: &str| {
        let source = "registry+https://github.com/rust-lang/crates.io-index";
        format!("[[package]]\nname = \"pad\"\nversion = \"{version}\"\nsource = \"{source}\"\nchecksum = \"{sum}\"\n")
    };
    let marked = (".gitattributes", "Cargo.lock linguist-generated");
    let world = World::with_base(&[("Cargo.lock", &lock("1.0.0", "aaaa1111")), marked]);
    world.write("Cargo.lock", lock("1.0.1", "bbbb2222")).commit("Bump");
    let models = Models::seat(&world, &["a"]);
    let report = world.review(&["--commit", "HEAD"]);
    assert_eq!(report["verdict"], "APPROVE");
    assert_eq!(coverage(&report), [("Cargo.lock", "SUMMARISED")]);
    let source = "registry+https://github.com/rust-lang/crates.io-index";
    assert_eq!(
        report["dependencies"],
        json!([{"path": "Cargo.lock", "name": "pad", "from": "1.0.0", "to": "1.0.1", "source": source}])
    );
    let sent = prompts(&models);
    assert!(sent.contains("    3 + pad 1.0.0 → 1.0.1") && !sent.contains("bbbb2222"), "{sent}");
    for format in ["text", "markdown", "html"] {
        assert!(world.run(&["show", "--format", format]).stdout.contains("pad 1.0.0 → 1.0.1"), "{format}");
    }

    world.write("Cargo.lock", lock("1.0.1", "cccc3333")).commit("Again");
    let report = world.review(&["--commit", "HEAD"]);
    assert_eq!((codes(&report), coverage(&report)), (vec!["lock_checksum"], vec![("Cargo.lock", "UNREAD")]));

    world.write("Cargo.lock", lock("0.9.0", "dddd4444")).commit("Go back");
    let about_it = json!({"path": "Cargo.lock", "line": 1, "title": "pad goes back", "quote": "pad 1.0.1 → 0.9.0"});
    models.find("a", &[finding(about_it)]);
    assert_eq!(world.review(&["--commit", "HEAD"])["findings"][0]["line"], 3);
}

#[test]
fn a_lock_file_that_is_not_understood_needs_a_person() {
    let world = World::with_change();
    world.write("composer.lock", "{}\n").commit("Lock");
    let models = Models::seat(&world, &["a"]);
    let report = world.review(&["--commit", "HEAD"]);
    assert_eq!(codes(&report), ["nothing_to_read", "lock_not_understood"]);
    assert_eq!(coverage(&report), [("composer.lock", "UNREAD")]);
    assert_eq!(prompts(&models), "");
}

#[test]
fn a_notice_of_a_binary_file_is_unread_unless_the_repository_has_the_content() {
    let world = World::with_change();
    world.write("logo.png", PNG).commit("Logo");
    let _models = Models::seat(&world, &["a"]);
    let patch = world.git(&["diff", "main"]);
    assert_eq!(coverage(&review_patch(&world, ".", &patch))[0], ("logo.png", "EXEMPT"));
    let outside = review_patch(&world, "../home", &patch);
    assert_eq!(coverage(&outside)[0], ("logo.png", "UNREAD"));
    assert_eq!(codes(&outside), ["unread_file"]);
}

#[test]
fn a_series_gives_the_tree_of_its_last_commit() {
    let world = World::with_change();
    world.write("draft.py", "a = 1\nb = 2\n").write("tab\tname.py", "c = 3\n").commit("Draft");
    world.git(&["mv", "draft.py", "conf.py"]);
    world.commit("Rename").write("conf.py", "a = 1\nb = 2\nd = 4\n").commit("Extend");
    let expected = world.review(&["--base", "main"])["change"].clone();
    let forms = [
        world.git(&["format-patch", "--stdout", "main"]),
        world.git(&["format-patch", "--stdout", "--cover-letter", "--interdiff=HEAD~1", "main"]),
        world.git(&["log", "-p", "main.."]),
        world.git(&["log", "-p", "--reverse", "--stat", "main.."]),
        world.git(&["log", "-p", "--oneline", "main.."]),
    ];
    for branch in ["topic", "main"] {
        world.git(&["checkout", "-q", branch]);
        for form in &forms {
            assert_eq!(review_patch(&world, ".", form)["change"]["head_tree"], expected["head_tree"], "{form}");
            assert_eq!(review_patch(&world, "../home", form)["change"]["files"], expected["files"], "{form}");
        }
    }
}

#[test]
fn a_patchs_paths_are_tried_against_the_folder_that_the_user_is_in() {
    let world = World::with_base(&[("stats.py", crate::support::STATS)]);
    let from_the_top = world.git(&["diff", "main"]);
    let relative = world.git(&["diff", "--relative=src", "main"]);
    for branch in ["topic", "main"] {
        world.git(&["checkout", "-q", branch]);
        for patch in [&from_the_top, &relative] {
            assert_eq!(column(&review_patch(&world, "src", patch)["change"]["files"], "path"), ["src/stats.py"]);
        }
    }
    let new_file = review_patch(&world, "src", "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+a = 1\n");
    assert_eq!(column(&new_file["change"]["files"], "path"), ["src/new.py"]);
}

#[test]
fn a_file_that_is_not_utf8_is_named_in_a_warning() {
    let world = World::with_change();
    world.write("note.py", b"note = '\xd6\xa7\xb8\xb6'\n").commit("Note");
    let report = world.review(&["--base", "main"]);
    let warning = report["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == json!("not_utf8"));
    assert!(warning.unwrap()["message"].as_str().unwrap().ends_with(": note.py"));
}

#[test]
fn a_notebook_is_reviewed_as_its_source() {
    let world = World::with_change();
    let cell = json!({"cell_type": "code", "outputs": [{"text": vec!["a row\n"; 3000]}], "source": ["plot(\"a\")"]});
    world.write("plot.ipynb", serde_json::to_string_pretty(&json!({"cells": [cell]})).unwrap()).commit("Plot");
    let models = Models::seat(&world, &["a"]);
    assert_eq!(world.review(&["--base", "main"])["verdict"], "APPROVE");
    let sent = prompts(&models);
    assert!(sent.contains("+ plot(\"a\")"), "{sent}");
    assert!(!sent.contains("a row"));
}

#[test]
fn a_huge_change_is_refused_on_its_counts_and_not_stored() {
    let world = World::with_change();
    let lines: String = (0..60_000).map(|number| format!("zebra_{number} = {number}\n")).collect();
    world.write("big/data.py", lines).commit("Data");
    let patch = world.file("big.patch", world.git(&["diff", "main"]));
    for target in [["--base", "main"], ["--diff", &patch]] {
        let report = world.review(&target);
        assert_eq!(codes(&report), ["too_large"]);
        assert_eq!(report["change"]["files"][0]["added"], 60_000);
        assert_eq!(report["change"]["split_plan"], json!([]));
        assert_eq!(coverage(&report), [("big/data.py", "UNREAD"), ("src/stats.py", "UNREAD")]);
        assert_eq!(report["checks"], json!([]));
    }
    let store = std::fs::read(world.path("tribunal/store.redb")).unwrap();
    assert!(!String::from_utf8_lossy(&store).contains("zebra_"));

    world.config("ignore: [big]");
    assert_eq!(coverage(&world.review(&["--diff", &patch]))[0], ("big/data.py", "EXEMPT"));
}

#[test]
#[ignore = "needs Subversion and Mercurial"]
fn the_patches_of_subversion_and_mercurial_are_read() {
    let world = World::new();
    let _models = Models::seat(&world, &["a"]);
    let before = "mkdir 'my src'; echo a > 'my src/a.py'; echo b > gone.py; echo c > run.sh";
    let edit = "echo d >> 'my src/a.py'; echo e > new.py; printf '\\0\\1\\2' > data.db";
    let subversion = format!(
        "svnadmin create store; svn -q checkout \"file://$PWD/store\" svn; cd svn; {before}; svn -q add *
         svn -q commit -m First; svn -q update; {edit}; svn -q add new.py data.db; svn -q delete gone.py
         svn -q propset svn:executable on run.sh; svn -q propset svn:ignore target ."
    );
    let mercurial = format!(
        "hg init hg; cd hg; {before}; hg -q commit -A -u Dev -m First
         {edit}; rm gone.py; chmod +x run.sh; hg -q commit -A -u Dev -m Second
         echo f >> new.py; hg commit -u Dev -m Third"
    );
    let shell = |script: &str| {
        let output = world.sealed("sh").current_dir(world.path("tmp")).args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    shell(&subversion);
    shell(&mercurial);
    let all =
        [("data.db", "UNREAD"), ("gone.py", "READ"), ("my src/a.py", "READ"), ("new.py", "READ"), ("run.sh", "EXEMPT")];
    // Mercurial's own form leaves out a change of mode.
    for (command, expected) in [
        ("cd svn; svn diff", &all[..]),
        ("cd svn; svn diff --git", &all[..]),
        ("cd hg; hg diff --git -r 0", &all[..]),
        ("cd hg; hg diff -r 0", &all[..4]),
        ("cd hg; hg export 1:2", &all[..4]),
        ("cd hg; hg log -p -r 2:1", &all[..4]),
    ] {
        assert_eq!(coverage(&review_patch(&world, "../home", &shell(command))), expected, "{command}");
    }
}
