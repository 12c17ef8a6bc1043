use proptest::prelude::*;

use super::net::shown;
use super::*;
use crate::model::{Encoding, FileStatus, Hunk, LineKind, Side, Source};
use crate::testing::seeded;

const CLEAN: &str = "diff --git a/src/pay.py b/src/pay.py\nindex 1111111..2222222 100644\n--- a/src/pay.py\n+++ b/src/pay.py\n\
@@ -10,4 +10,4 @@ def total():\n one\n \n-two\n+deux\n three\n";

fn files(patch: impl AsRef<[u8]>) -> Vec<FileChange> {
    Patch::read("x.patch", patch.as_ref()).and_then(|patch| patch.files()).unwrap()
}

fn error(patch: &str) -> String {
    Patch::read("x.patch", patch.as_bytes()).and_then(|patch| patch.files()).unwrap_err().message
}

fn essence(patch: impl AsRef<[u8]>) -> Vec<(String, FileStatus, Vec<Hunk>)> {
    files(patch).into_iter().map(|file| (file.path, file.status, file.hunks)).collect()
}

#[test]
fn saved_and_pasted_forms_read_as_the_clean_patch() {
    let utf16 = |text: &str| [0xff, 0xfe].into_iter().chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    let with_margin = |margin: &str| CLEAN.lines().map(|line| format!("{margin}{line}\n")).collect::<String>();
    let plain = |old: &str, new: &str| format!("--- {old}\n+++ {new}\n{}", &CLEAN[CLEAN.find("@@").unwrap()..]);
    let forms: Vec<Vec<u8>> = vec![
        CLEAN.replace('\n', "\r\n").into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(&CLEAN.replace('\n', "\r\n")),
        format!("# My fix\n\nPlease review:\n\n```diff\n{CLEAN}```\n\n- thanks\n").into(),
        CLEAN.lines().map(|line| format!("\x1b[1m{line}\x1b[m\n")).collect::<String>().into(),
        CLEAN.replace("\n \n", "\n\n").trim_end().into(),
        CLEAN.replace("a/src", "src").replace("b/src", "src").into(),
        CLEAN.replace("a/src", "i/src").replace("b/src", "w/src").into(),
        with_margin("    ").into(),
        with_margin("> ").into(),
        plain("old/src/pay.py\t2026-01-01 10:00:00 +0000", "/tmp/new/src/pay.py\t2026-01-02 10:00:00 +0000").into(),
        plain("src/pay.py.orig", "src/pay.py").into(),
    ];
    for form in forms {
        assert_eq!(essence(&form), essence(CLEAN), "{}", String::from_utf8_lossy(&form));
    }
    assert_eq!(files(CLEAN)[0].new.line(12), Some("deux"));
}

#[test]
fn a_mailed_patch_brings_its_message() {
    let mail = format!(
        "From {} Mon Sep 17 00:00:00 2001\nFrom: Dev <dev@example.com>\nSubject: [PATCH 1/2] Translate\n the total\n\nWhy.\n---\n src/pay.py | 2 +-\n\n{CLEAN}-- \n2.47.3\n",
        "a".repeat(40)
    );
    assert_eq!(essence(&mail), essence(CLEAN));
    assert_eq!(Patch::read("x", mail.as_bytes()).unwrap().commits[0].message, "Translate the total\n\nWhy.");
}

#[test]
fn damage_is_an_error_with_the_line() {
    assert_eq!(
        error(CLEAN.strip_suffix("+deux\n three\n").unwrap()),
        "x.patch:8: the hunk of src/pay.py that starts at line 5 is cut off: 1 old and 2 new lines are missing"
    );
    for (patch, expected) in [
        (format!("{CLEAN}+smuggled\n"), "x.patch:11: the hunk of src/pay.py that starts at line 5 has more lines"),
        (format!("{CLEAN}\n+smuggled\n"), "x.patch:11: the hunk of src/pay.py that starts at line 5 has more lines"),
        (format!("{CLEAN}a remark\n@@ -50 +50 @@\n-a\n+b\n"), "x.patch:12: this hunk has no readable file header"),
        (
            format!("{CLEAN}diff --git a/b b/b\nindex 1111111..2222222 100644\n"),
            "x.patch:12: the patch of b is cut off",
        ),
        (
            format!("{CLEAN}diff --git \"a/b\\9 b/b\nnew file mode 100644\n"),
            "x.patch:11: this file's patch cannot be read",
        ),
        (CLEAN.replace("-10,4", "-10,x"), "x.patch:5: this hunk header of src/pay.py cannot be read"),
        ("diff --cc a.py\n".to_owned(), "x.patch:1: a combined diff"),
        ("\nhello\n".to_owned(), "x.patch:2: this is not a unified diff"),
        (String::new(), "x.patch: nothing to review"),
    ] {
        assert!(error(&patch).starts_with(expected), "{}", error(&patch));
    }
}

/// Each file as its path, status, added and removed lines, with `?` if the patch lacks its content.
fn outline(patch: &str) -> Vec<String> {
    let line = |file: FileChange| {
        let count = |kind| file.lines(kind).count();
        let doubt = if file.makeup.shortfall == Some(Shortfall::NotInPatch) { " ?" } else { "" };
        format!("{} {} +{} -{}{doubt}", file.path, file.status, count(LineKind::Added), count(LineKind::Removed))
    };
    let mut lines: Vec<String> = files(patch).into_iter().map(line).collect();
    lines.sort();
    lines
}

const PAY: &str = "src/pay.py MODIFIED +1 -1";
const RULE: &str = "===================================================================";

#[test]
fn a_change_that_is_named_but_not_shown_is_listed() {
    for notice in [
        "Only in b/lib: x\n".to_owned(),
        "Binary files a/lib/x and b/lib/x differ\n".to_owned(),
        "Files old/lib/x and new/lib/x differ\n".to_owned(),
        "Symbolic links a/lib/x and b/lib/x differ\n".to_owned(),
        "File a/lib/x is a directory while file b/lib/x is a regular file\n".to_owned(),
        "Submodule lib/x 1a2b3c4..5d6e7f8:\n  > Change the parser\n".to_owned(),
        "Submodule lib/x 0000000...5d6e7f8 (new submodule)\n".to_owned(),
        "Submodule lib/x contains modified content\n".to_owned(),
        "diff -r 1a2b3c4d5e6f lib/x\nBinary file lib/x has changed\n".to_owned(),
        "diff --git a/lib/x b/lib/x\nindex 1111111..2222222\nBinary files a/lib/x and b/lib/x differ\n".to_owned(),
        format!("Index: lib/x\n{RULE}\nCannot display: file marked as a binary type.\n"),
        format!("Index: lib/x (deleted)\n{RULE}\n"),
        "\nProperty changes on: lib/x\n____\nModified: svn:externals\n## -0,0 +1 ##\n+^/other dep\n".to_owned(),
    ] {
        for patch in [format!("{notice}{CLEAN}"), format!("{CLEAN}{notice}")] {
            assert_eq!(outline(&patch), ["lib/x MODIFIED +0 -0 ?", PAY], "{patch}");
        }
    }
}

#[test]
fn a_change_in_a_form_that_cannot_be_read_is_an_error() {
    for (tail, expected) in [
        ("*** a/c\n--- b/c\n***************\n*** 1 ****\n--- 1,2 ----\n  c\n+ d\n", "a context diff"),
        ("diff a/c b/c\n1a2\n> d\n", "in the normal format"),
        ("*** Begin Patch\n*** Add File: c\n+d\n", "a coding agent's own format"),
        ("\nrename from c\nrename to d\n", "away from its `diff --git` line"),
        ("Content-Transfer-Encoding: base64\n\nZGlmZgo=\n", "a mail in base64"),
        ("content-transfer-encoding: Quoted-Printable\n\nx =3D 1\n", "a mail in base64"),
        ("* Unmerged path c\n", "an unresolved merge"),
        ("\n@@ def total():\n-c\n+d\n", "cannot be read"),
        ("And:\n    --- a/c\n    +++ b/c\n    @@ -1 +1 @@\n    -c\n    +d\n", "indented or quoted differently"),
        ("diff --git a/c b/d\nsimilarity index 90%\nrename from c\nrename to d\n", "is cut off"),
        ("diff -ru old/c new/c\n--- old/c\n+++ new/c\n@@ -1 +1 @@\n-c\n+d\nNur in new: e\n", "seems to announce"),
    ] {
        let message = error(&format!("{CLEAN}{tail}"));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn subversions_forms_are_read() {
    let header =
        |path: &str, old: &str, new: &str| format!("Index: {path}\n{RULE}\n--- {path}\t({old})\n+++ {path}\t({new})\n");
    let property = |path: &str, name: &str| {
        format!(
            "\nProperty changes on: {path}\n____\nAdded: {name}\n## -0,0 +1 ##\n+*\n\\ No newline at end of property\n"
        )
    };
    let patch = [
        header("a/new.py", "nonexistent", "working copy")
            + "@@ -0,0 +1 @@\n+a\n"
            + &property("a/new.py", "svn:eol-style"),
        header("old.py", "revision 4", "nonexistent") + "@@ -1 +0,0 @@\n-a\n",
        header("run.sh", "revision 4", "working copy") + &property("run.sh", "svn:executable"),
        header(".", "revision 4", "working copy") + &property(".", "svn:mergeinfo"),
    ]
    .concat();
    assert_eq!(outline(&patch), ["a/new.py ADDED +1 -0", "old.py DELETED +0 -1", "run.sh MODIFIED +0 -0"]);
    assert_eq!(files(&patch)[1].note().unwrap(), "mode 100644 to 100755");
}

#[test]
fn mercurials_forms_are_read() {
    let patch = "# HG changeset patch\n# User Dev <dev@example.com>\n# Node ID 1a2b\nAdd a menu\n\n\
        diff -r 1a2b3c4d5e6f -r 2b3c4d5e6f7a my menu.py\n--- /dev/null\tThu Jan 01 00:00:00 1970 +0000\n\
        +++ b/my menu.py\tMon Jan 05 10:00:00 2026 +0000\n@@ -0,0 +1,1 @@\n+a\n";
    assert_eq!(outline(patch), ["my menu.py ADDED +1 -0"]);
    let commit = Patch::read("x", patch.as_bytes()).unwrap().commits.remove(0);
    assert_eq!([commit.author, commit.message], ["Dev <dev@example.com>", "Add a menu"]);
}

#[test]
fn unusual_paths_survive() {
    for (old, new, path) in [
        (r#""a/x\ty.py""#, r#""b/x\ty.py""#, "x\ty.py"),
        (r#""a/caf\303\251 \"1\".py""#, r#""b/caf\303\251 \"1\".py""#, "café \"1\".py"),
        ("a/my b/x y.py", "b/my b/x y.py", "my b/x y.py"),
        ("a/vendor/../src/x.py", "b/vendor/../src/x.py", "src/x.py"),
    ] {
        let git_line = format!("diff --git {old} {new}\n");
        for patch in [
            format!("{git_line}--- {old}\t\n+++ {new}\t\n@@ -1 +1 @@\n-a\n+b\n"),
            format!("{git_line}new file mode 100644\n--- /dev/null\n+++ {new}\n@@ -0,0 +1 @@\n+b\n"),
            format!("{git_line}old mode 100644\nnew mode 100755\n"),
        ] {
            assert_eq!(files(&patch)[0].path, path);
        }
    }
}

#[test]
fn a_copy_is_a_new_file_and_leaves_its_source_alone() {
    let copy = "diff --git a/src/pay.py b/copy.py\nsimilarity index 100%\ncopy from src/pay.py\ncopy to copy.py\n";
    assert_eq!(outline(&format!("{CLEAN}{copy}")), ["copy.py ADDED +0 -0 ?", PAY]);
}

#[test]
fn hunks_that_claim_the_same_lines_hide_nothing() {
    let file = files("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+first\n@@ -9 +1 @@\n-b\n+second\n").remove(0);
    assert_eq!(file.new.lines().map(|(_, line)| line).collect::<Vec<_>>(), ["first", "second"]);
}

#[test]
fn bytes_that_are_not_utf8_are_noted() {
    assert_eq!(files(b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+\xe9\n")[0].makeup.new_encoding, Some(Encoding::NotUtf8));
}

const CREATE: &str =
    "diff --git a/a b/a\nnew file mode 100644\nindex 0000000..1111111\n--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+one\n";
const EDIT: &str = "diff --git a/a b/a\nindex 1111111..2222222 100644\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n one\n+two\n";
const RENAME: &str = "diff --git a/a b/b\nsimilarity index 100%\nrename from a\nrename to b\n";

fn mail(number: &str, rest: &str) -> String {
    format!(
        "From {} Mon Sep 17 00:00:00 2001\nSubject: [PATCH v2 {number}] Work\n\n{rest}-- \n2.47.3\n\n",
        "a".repeat(40)
    )
}

#[test]
fn a_series_is_composed_in_the_order_it_was_made() {
    let logged =
        |diffs: [&str; 3]| diffs.map(|diff| format!("commit {}\n\n    Work\n\n{diff}\n", "a".repeat(40))).concat();
    for series in [
        [CREATE, EDIT, RENAME].concat(),
        [RENAME, EDIT, CREATE].map(|diff| format!("1a2b3c4 Work\n{diff}")).concat(),
        logged([RENAME, EDIT, CREATE]),
        logged([CREATE, EDIT, RENAME]),
        mail("3/3", RENAME) + &mail("1/3", CREATE) + &mail("2/3", EDIT),
    ] {
        assert_eq!(outline(&series), ["b ADDED +2 -0"], "{series}");
        assert_eq!(Patch::read("x", series.as_bytes()).unwrap().for_git(&|_| None).len(), 3);
    }
}

#[test]
fn a_patch_can_be_counted_without_keeping_its_lines() {
    let series = [CREATE, EDIT, RENAME].concat();
    let file = Patch::read("x", series.as_bytes()).unwrap().only_counted().files().unwrap().remove(0);
    assert_eq!(file.tally(), files(&series)[0].tally());
    assert_eq!(file.hunks, []);
    assert!(!file.is_for_engines());
}

#[test]
fn a_name_that_is_freed_can_be_taken_again() {
    let delete = "diff --git a/b b/b\ndeleted file mode 100644\n--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n";
    assert_eq!(outline(&(mail("1/2", RENAME) + &mail("2/2", CREATE))), ["a ADDED +1 -0", "b RENAMED +0 -0"]);
    assert_eq!(outline(&(mail("1/2", RENAME) + &mail("2/2", delete))), ["a DELETED +0 -1"]);
    assert_eq!(outline(&(mail("1/2", delete) + &mail("2/2", RENAME))), ["b RENAMED +0 -0 ?"]);
    let swap = format!("{RENAME}diff --git a/b b/a\nsimilarity index 100%\nrename from b\nrename to a\n");
    assert_eq!(outline(&swap), ["a RENAMED +0 -0", "b RENAMED +0 -0"]);
}

#[test]
fn a_rename_does_not_turn_a_binary_file_into_text() {
    let binary = "diff --git a/a b/a\nindex 1111111..2222222 100644\nBinary files a/a and b/a differ\n";
    assert_eq!(outline(&format!("{binary}{RENAME}")), ["b RENAMED +0 -0 ?"]);
}

#[test]
fn a_name_keeps_a_byte_order_mark_at_its_start() {
    let renamed = "diff --git a/a b/\u{feff}a\nsimilarity index 100%\nrename from a\nrename to \u{feff}a\n";
    let without_letters = "diff --git \u{feff}a \u{feff}a\nold mode 100644\nnew mode 100755\n";
    for patch in [renamed, without_letters] {
        assert_eq!(files(patch)[0].path, "\u{feff}a", "{patch}");
    }
}

#[test]
fn a_series_has_only_its_own_changes() {
    let indented: String = EDIT.lines().map(|line| format!("  {line}\n")).collect();
    for series in [
        mail("0/1", &format!("Interdiff against v1:\n{EDIT}")) + &mail("1/1", CLEAN),
        mail("1/1", &format!("---\nInterdiff:\n{indented}\n{CLEAN}")),
        mail("1/1", &format!("---\n{CLEAN}\nInterdiff against v1:\n{indented}")),
        mail("1/1", &format!("Only in production: it fails.\n\n{indented}---\n{CLEAN}")),
    ] {
        assert_eq!(outline(&series), [PAY], "{series}");
    }
    assert!(error(&mail("1/1", &format!("I tried:\n\n{EDIT}---\n{CLEAN}"))).contains("message holds a diff"));
}

/// Lines that look like a patch's own syntax are the ones that confuse readers.
fn file_text() -> impl Strategy<Value = String> {
    let line =
        prop::sample::select(vec!["a", "b", "", " c", "-- d", "++ e", "@@ -1 +1 @@", "diff --git a/x b/x", "é", "```"]);
    prop::collection::vec(line, 1..30).prop_map(|lines| lines.join("\n") + "\n")
}

fn unified(old: &str, new: &str) -> String {
    diffy::DiffOptions::new()
        .set_original_filename("a/f")
        .set_modified_filename("b/f")
        .create_patch(old, new)
        .to_string()
}

fn assert_lines_are_where_they_claim(hunks: &[Hunk], old: &str, new: &str) {
    let (old, new) = (Source::new(old), Source::new(new));
    for (side, source) in [(Side::Old, &old), (Side::New, &new)] {
        for (number, text) in shown(hunks, side) {
            assert_eq!(source.line(number), Some(text.as_str()));
        }
    }
    let count = |kind| hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind).count();
    assert_eq!(old.lines().count() + count(LineKind::Added), new.lines().count() + count(LineKind::Removed));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_line_keeps_its_number(old in file_text(), new in file_text()) {
        prop_assume!(old != new);
        assert_lines_are_where_they_claim(&files(unified(&old, &new))[0].hunks, &old, &new);
        assert_lines_are_where_they_claim(&crate::change::hunks::between(&old, &new), &old, &new);
    }

    #[test]
    fn a_series_reads_as_one_change(first in file_text(), second in file_text(), third in file_text()) {
        prop_assume!(first != second && second != third);
        let series = unified(&first, &second) + &unified(&second, &third);
        assert_lines_are_where_they_claim(&files(series)[0].hunks, &first, &third);
    }

    #[test]
    fn a_patch_cut_inside_a_hunk_is_never_accepted(old in file_text(), new in file_text(), cut: prop::sample::Index) {
        prop_assume!(old != new);
        let patch = unified(&old, &new);
        let lines: Vec<&str> = patch.split_inclusive('\n').collect();
        let kept = cut.index(lines.len());
        prop_assume!(!lines[kept].starts_with("@@"));
        prop_assert!(Patch::read("x", lines[..kept].concat().as_bytes()).is_err());
    }

    #[test]
    fn corruption_never_panics(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6)) {
        let mut bytes = format!("{CLEAN}{CLEAN}").into_bytes();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Err(error) = Patch::read("x.patch", &bytes).and_then(|patch| patch.files()) {
            prop_assert!(error.message.starts_with("x.patch:"));
        }
    }
}

#[test]
fn fuzzed_patches_are_read_or_refused() {
    let mail = format!(
        "From 1111111111111111111111111111111111111111 Mon Sep 17 00:00:00 2001\nFrom: =?UTF-8?q?Dev?= <dev@example.com>\n\
         Subject: [PATCH 1/2] Pay\n in French\n\nCo-authored-by: Claude Opus 4.6 (1M context) <a@example.com>\n---\n{CLEAN}-- \n2.47.0\n"
    );
    let odd_files = "diff --git \"a/caf\\303\\251.py\" b/new name.py\nsimilarity index 90%\nrename from \"caf\\303\\251.py\"\n\
        rename to new name.py\nold mode 100644\nnew mode 100755\n--- \"a/caf\\303\\251.py\"\n+++ b/new name.py\t\n@@ -1 +1,2 @@\n-a\n\
        \\ No newline at end of file\n+a\n+b\ndiff --git a/i.png b/i.png\nnew file mode 100644\nBinary files /dev/null and b/i.png differ\n";
    let plain = "Only in new: x\ndiff -ru old/a.c new/a.c\n--- old/a.c\t2026-01-01 10:00:00\n+++ new/a.c\t2026-01-02\n\
        \x1b[36m@@ -3,2 +3,0 @@\x1b[m\n-a\n-b\n";
    let series = unified("a\nb\nc\n", "a\nx\nc\n") + &unified("a\nx\nc\n", "x\nc\nd\n");
    crate::testing::fuzz(&[CLEAN, &mail, odd_files, plain, &series, &format!("> ```diff\n{CLEAN}```\n")], |text| {
        let Ok(patch) = Patch::read("x.patch", text.as_bytes()) else { return };
        let _ = (patch.for_git(&|_| None), crate::change::authorship::Authorship::find(None, &patch.commits, None));
        assert!(patch.files().into_iter().flatten().all(|file| !file.path.is_empty()));
    });
}
