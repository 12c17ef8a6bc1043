use proptest::prelude::*;

use super::*;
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

#[test]
fn files_that_diff_names_without_showing_are_noted() {
    let patch = format!("Only in new/src: hidden.py\nBinary files old/a.png and new/a.png differ\n{CLEAN}");
    assert_eq!(Patch::read("x", patch.as_bytes()).unwrap().omitted, ["new/src/hidden.py", "new/a.png"]);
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
        let _ = (patch.for_git(), crate::change::authorship::Authorship::find(None, &patch.commits, None));
        assert!(patch.files().into_iter().flatten().all(|file| !file.path.is_empty()));
    });
}
