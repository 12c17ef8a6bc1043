//! `shadow lint` and `shadow merge`, with no configuration and outside git.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Ran, World, column};

const BLOCK: &str = "#ifdef SHADOW_S01\nint f(void) { return 2; }\n#else\nint f(void) { return 1; }\n#endif\n";
const CARD: &str = "# S01\n<!-- #ifdef SHADOW_S01 -->\nNew.\n<!-- #else -->\nOld.\n<!-- #endif -->\n";

fn folder(files: &[(&str, &str)]) -> World {
    let world = World::new();
    fs::remove_dir_all(world.path("repo/.git")).unwrap();
    for (path, text) in files {
        world.write(path, text);
    }
    world
}

fn merge(world: &World, keep: &str) -> Ran {
    world.run(&["shadow", "merge", "S01", "--keep", keep, "--yes"])
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.path(&format!("repo/{path}"))).unwrap()
}

/// Each line starts with `m` for a marker, `s` or `o` for a side, or a space for any other text.
fn versions(drawn: &str) -> [String; 3] {
    let with =
        |kinds: &str| drawn.split_inclusive('\n').filter(|it| kinds.contains(&it[..1])).map(|it| &it[1..]).collect();
    [with(" mso"), with(" o"), with(" s")]
}

#[track_caller]
fn assert_merges(path: &str, [marked, original, shadow]: [Vec<u8>; 3]) {
    for (keep, expected) in [("original", original), ("shadow", shadow)] {
        let world = folder(&[("S01.md", CARD), ("S010.md", "SHADOW_S010")]);
        world.write(path, &marked);
        let (linted, merged) = (world.run(&["shadow", "lint"]), merge(&world, keep));
        assert_eq!((linted.code, merged.code), (Some(0), Some(0)), "{linted:?} {merged:?}");
        let found = fs::read(world.path(&format!("repo/{path}"))).unwrap();
        assert!(found == expected, "{keep}: {:?}", String::from_utf8_lossy(&found));
    }
}

#[test]
fn a_merge_leaves_every_other_byte_in_any_encoding() {
    let texts = versions("m#ifdef SHADOW_S01\nsint new;\nm#else\noint old; // caf\u{e9}\nm#endif\n \t\n int last;");
    let encodings: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.chars().map(|character| character as u8).collect(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        assert_merges("a.c", texts.each_ref().map(|text| encode(text)));
    }
}

#[test]
fn markers_are_found_as_a_compiler_or_a_reader_finds_them() {
    for (path, drawn) in [
        (
            "a.c",
            "m  #  ifdef SHADOW_S01 // new\nsa\nm#\telse /* old\nm still a comment */\nob\nm#endif /* SHADOW_S01 */",
        ),
        ("a.cpp", "m#if defined ( SHADOW_S01 )\nsa\nm#else\nob\nm#endif\n"),
        ("a.c", "m#if defined SHADOW_S01 || \\\nm defined(SHADOW_ALL)\nsa\nm#else\nob\nm#endif\n"),
        (
            "a.h",
            " #ifndef A_H\nm#ifdef SHADOW_S01\ns#if A\ns#elif B\ns#else\ns#endif\nm#else\no#ifdef C\no#endif\nm#endif\n #endif\n",
        ),
        (
            "a.c",
            " /*\n #ifdef SHADOW_S01\n */\nm#ifdef SHADOW_S01\ns// \\\ns#else\nm#else\nochar *s = \"/* \\\no#endif\";\nm#endif\n",
        ),
        (
            "a.cc",
            "m#ifdef SHADOW_S01\nsauto r = R\"x(\ns#else )\"\ns)x\";\nm#else\noint n = 1'000; char c = '\"'; /*\no#endif */\nm#endif\n",
        ),
        (
            "a.c",
            " #ifdef SHADOW_S010\n x\n #else\n y\n #endif\nm#ifdef SHADOW_S01\nsa\nm#else\nob\nm#endif\n #ifdef SHADOW_MAP\n #endif\n",
        ),
        (
            "a.c",
            "m#ifdef SHADOW_ALL\nm/* all */\nm#define SHADOW_S01\nm#endif\nm#ifdef SHADOW_S01\nsa\nm#else\nob\nm#endif\n",
        ),
        (
            "all.h",
            " #ifdef SHADOW_ALL\nm# ifndef SHADOW_S01\nm#  define SHADOW_S01 1\nm# endif\n # define SHADOW_S010\n #endif\n",
        ),
        (
            "a.md",
            " ````\n ```\n <!-- #ifdef SHADOW_S01 -->\n ````\nm<!--#ifdef SHADOW_S01-->\ns~~~\ns<!-- #else -->\ns~~~\nm<!-- #else (original) -->\noSee `<!-- #endif -->`.\nm<!-- #endif --> <!-- done -->\n",
        ),
        (
            "a.tex",
            "m% #ifdef SHADOW_S01\ns\\begin{verbatim}\ns% #else\ns\\end{verbatim}\nm%%#else % old\no5\\% #endif\nm  % #endif\n",
        ),
    ] {
        assert_merges(path, versions(drawn).map(String::into_bytes));
    }
}

#[test]
fn a_broken_rule_gives_its_file_and_line_and_stops_a_merge() {
    for (path, text, line, rule) in [
        ("a.c", "int x;\n#ifdef SHADOW_S01\n#else\n", 2, "unbalanced"),
        ("a.c", "#ifdef SHADOW_S01\n#else\n#endif\n#endif\n", 4, "unbalanced"),
        ("a.c", "#ifdef SHADOW_S01\n#else\n#else\n#endif\n", 3, "unbalanced"),
        ("a.c", "#ifdef SHADOW_S01\n#else\n/* open\n#endif\n", 1, "unbalanced"),
        ("a.c", "\n#ifdef SHADOW_S01\n#if A\n#else\n#endif\n#endif\n", 2, "missing_else"),
        ("a.c", "#ifdef SHADOW_S02\n#else\n#if A\n#ifdef SHADOW_S01\n#else\n#endif\n#endif\n#endif\n", 4, "nested"),
        ("a.c", "#if defined(SHADOW_S01) && defined(SHADOW_S02)\n#else\n#endif\n", 1, "combined"),
        ("a.c", "#if defined(SHADOW_S01) || FAST\n#else\n#endif\n", 1, "combined"),
        ("a.c", "#ifdef SHADOW_S01\n#elif FAST\n#else\n#endif\n", 2, "combined"),
        ("a.c", "#if FAST\n#elif defined(SHADOW_S01)\n#else\n#endif\n", 2, "combined"),
        ("a.c", "#ifndef SHADOW_S01\n#else\n#endif\n", 1, "marker"),
        ("a.c", "\n#define SHADOW_S01\n", 2, "marker"),
        ("a.c", "/* kept */ #ifdef SHADOW_S01\n#else\n#endif\n", 1, "marker"),
        ("a.c", "#ifdef SHADOW_ALL\n#define SHADOW_S01\nint x;\n#endif\n", 1, "marker"),
        ("a.c", "#ifdef SHADOW_S01_FAST\n#else\n#endif\n", 1, "one_macro"),
        ("a.md", "\n<!-- #ifdef SHADOW_S01 -->\n<!-- #else -->\n```\n<!-- #endif -->\n```\n", 2, "unbalanced"),
        ("a.md", "```\n<!-- #ifdef SHADOW_S01 -->\n", 1, "unbalanced"),
        ("a.md", "<!-- #ifdef SHADOW_S01 -->\nNew. <!-- #else -->\n<!-- #endif -->\n", 2, "marker"),
        ("a.tex", "% #ifdef SHADOW_S01\n% #endif\n", 1, "missing_else"),
    ] {
        let world = folder(&[("S01.md", CARD), ("S02.md", "SHADOW_S02"), (path, text)]);
        let ran = world.run(&["shadow", "lint", "--format", "json"]);
        let error = &ran.json()["errors"][0];
        assert!(
            ran.code == Some(1) && error["path"] == path && error["line"] == line && error["rule"] == rule,
            "{text} {ran:?}"
        );
        merge(&world, "shadow").assert_fails(2, &format!("{path}:{line}: "));
        assert_eq!((read(&world, path), read(&world, "S01.md")), (text.to_owned(), CARD.to_owned()));
        assert!(!world.path("repo/SYNCLOG").exists());
    }
}

#[test]
fn prose_with_conditionals_of_its_own_is_left_alone() {
    let world = folder(&[("README.md", "<!-- #if DEBUG -->\n"), ("notes.tex", "% #if you want more\n")]);
    assert_eq!(world.run(&["shadow", "lint"]).code, Some(0));
}

#[test]
fn a_macro_in_code_must_be_in_its_own_card() {
    let rules = |card: &str, path: &str| {
        let world = folder(&[("src/a.c", BLOCK), ("kb/ring.md", card), ("README.md", "About.")]);
        column(&world.run(&["shadow", "lint", path, "--format", "json"]).json()["errors"], "rule").join(" ")
    };
    for path in [".", "src", "src/a.c"] {
        assert_eq!(rules(CARD, path), "");
        assert_eq!(rules("---\nid: S01\n---\nSHADOW_S010\n```\nSHADOW_S01\n```\n", path), "card");
    }
    assert_eq!(rules(&CARD.replace("# S01", "# C99 rings"), "."), "");
    assert_eq!(rules(&CARD.replace("# S01", "# S02"), "."), "one_macro card");
}

const SWITCH: &str = "#ifdef SHADOW_ALL\n#define SHADOW_S01\n#endif\n";

/// The rules that `lint` warns of, where it finds no error.
#[track_caller]
fn warnings(files: &[(&str, &str)], path: &str) -> String {
    let ran = folder(&[files, &[("S01.md", CARD)]].concat()).run(&["shadow", "lint", path, "--format", "json"]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    column(&ran.json()["warnings"], "rule").join(" ")
}

#[test]
fn small_blocks_only_warn() {
    let around = |before: &str, after: &str| {
        format!("{before}\n#ifdef SHADOW_S01\nreturn 2;\n#else\nreturn 1;\n#endif\n{after}\n")
    };
    for (code, expected) in [
        (BLOCK.to_owned(), ""),
        (around("int f(void)\n{", "}"), ""),
        (around("int f(int x) {\nx++;", "}"), "small_block"),
        (around("int f(int x) {\nif (x) {", "}\n}"), "small_block"),
    ] {
        assert_eq!(warnings(&[("a.c", &code), ("all.h", SWITCH)], "."), expected, "{code}");
    }
}

#[test]
fn a_block_that_shadow_all_cannot_reach_gets_a_warning() {
    let either = BLOCK.replace("#ifdef SHADOW_S01", "#if defined(SHADOW_S01) || defined(SHADOW_ALL)");
    for (code, expected) in [
        (BLOCK.to_owned(), "all_switch"),
        (SWITCH.replace("S01", "S02") + BLOCK, "all_switch"),
        (format!("{BLOCK}{SWITCH}"), "all_switch"),
        (format!("{SWITCH}{BLOCK}"), ""),
        (either, ""),
    ] {
        assert_eq!(warnings(&[("a.c", &code)], "."), expected, "{code}");
    }
    assert_eq!(warnings(&[("src/a.c", BLOCK), ("src/b.c", SWITCH)], "."), "all_switch");
    assert_eq!(warnings(&[("src/a.c", BLOCK), ("src/S01.md", CARD), ("include/all.h", SWITCH)], "src"), "");
}

#[test]
fn a_missing_card_fails_the_lint_of_each_file_that_needs_it() {
    let world = folder(&[("a.c", BLOCK), ("b.c", BLOCK)]);
    assert_eq!(column(&world.run(&["shadow", "lint", "b.c", "--format", "json"]).json()["errors"], "rule"), ["card"]);
}

#[test]
fn a_merge_keeps_modes_appends_to_the_log_and_follows_no_link() {
    let world = folder(&[("a.c", BLOCK), ("S01.md", CARD), ("SYNCLOG", "Earlier.")]);
    let outside = world.file("outside/b.c", BLOCK);
    symlink(&outside, world.path("repo/b.c")).unwrap();
    symlink(world.path("outside"), world.path("repo/linked")).unwrap();
    fs::set_permissions(world.path("repo/a.c"), Permissions::from_mode(0o551)).unwrap();

    let merged = world.run(&["shadow", "merge", "S01", "--keep", "shadow", "--yes", "--format", "json"]).json();
    assert_eq!(column(&merged["blocks"], "path"), ["S01.md", "a.c"]);
    assert_eq!(column(&merged["warnings"], "code"), ["link_not_followed"; 2]);
    assert_eq!(fs::metadata(world.path("repo/a.c")).unwrap().permissions().mode() & 0o7777, 0o551);
    assert_eq!(fs::read_to_string(&outside).unwrap(), BLOCK);
    let log = read(&world, "SYNCLOG");
    assert!(log.starts_with("Earlier.\n2") && log.contains("S01: adopted the shadow in 2 blocks"), "{log}");
    assert_eq!(fs::read_dir(world.path("repo")).unwrap().count(), 5, "no temporary file is left");
    merge(&world, "shadow").assert_fails(2, "S01 has no blocks");
}

#[test]
fn a_log_that_cannot_be_written_leaves_every_file_alone() {
    let world = folder(&[("a.c", BLOCK)]);
    let outside = world.file("outside/log", "");
    symlink(&outside, world.path("repo/SYNCLOG")).unwrap();
    merge(&world, "shadow").assert_fails(2, "SYNCLOG: is a symbolic link");
    fs::remove_file(world.path("repo/SYNCLOG")).unwrap();
    fs::create_dir(world.path("repo/SYNCLOG")).unwrap();
    merge(&world, "shadow").assert_fails(2, "SYNCLOG");
    assert_eq!((read(&world, "a.c").as_str(), fs::read_to_string(outside).unwrap().as_str()), (BLOCK, ""));
}

#[test]
fn without_a_terminal_a_merge_needs_yes_and_a_side() {
    let world = folder(&[("a.c", BLOCK)]);
    world.run_with_input(&["shadow", "merge", "S01", "--keep", "shadow"], b"").assert_fails(2, "--yes");
    world.run(&["shadow", "merge", "S01", "--yes"]).assert_fails(2, "--keep");
    assert_eq!(read(&world, "a.c"), BLOCK);
}

/// Answers each question in a terminal, after doing `meanwhile`, and returns what was printed last.
fn answer(world: &World, answers: &[(&str, &str)], meanwhile: impl Fn()) -> String {
    let mut command = world.command(&["shadow", "merge", "S01"]);
    command.stdin(std::process::Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    for (question, answer) in answers {
        terminal.exp_string(question).unwrap();
        meanwhile();
        terminal.send_line(answer).unwrap();
    }
    terminal.exp_eof().unwrap()
}

#[test]
fn in_a_terminal_each_block_can_be_chosen_or_the_merge_left() {
    let world = folder(&[("a.c", &BLOCK.repeat(2))]);
    let first = [("Keep which?", "b"), ("Block 1 of 2", "s")];
    assert!(answer(&world, &[&first[..], &[("Block 2 of 2", "q")]].concat(), || {}).contains("No file was changed"));
    assert_eq!(read(&world, "a.c"), BLOCK.repeat(2));
    answer(&world, &[&first[..], &[("Block 2 of 2", "o")]].concat(), || {});
    assert_eq!(read(&world, "a.c"), "int f(void) { return 2; }\nint f(void) { return 1; }\n");
}

#[test]
fn a_file_edited_during_the_question_stops_the_whole_merge() {
    let world = folder(&[("a.c", BLOCK), ("b.c", BLOCK)]);
    let said = answer(&world, &[("Keep which?", "shadow")], || _ = world.write("b.c", "edited"));
    assert!(said.contains("b.c: was changed"), "{said}");
    assert_eq!((read(&world, "a.c").as_str(), read(&world, "b.c").as_str()), (BLOCK, "edited"));
    assert_eq!(fs::read_dir(world.path("repo")).unwrap().count(), 2);
}
