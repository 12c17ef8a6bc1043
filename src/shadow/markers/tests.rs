use super::*;

/// Where no fault is found, each side is the file less some of its lines.
fn fuzz_markers(path: &str, samples: &[&str]) {
    let dialect = Dialect::of(path).unwrap();
    let read = |text: &str| Marked::new(path, dialect, Document::new(text.into()), &Ids::default());
    assert!(samples.iter().map(|sample| read(sample)).all(|file| file.faults.is_empty() && !file.blocks.is_empty()));
    crate::testing::fuzz(samples, |text| {
        let file = read(text);
        let _ = (file.mentions("S01"), file.text_of(Keep::Shadow), file.text_of(Keep::Original));
        assert!(file.faults.iter().all(|fault| (1..=file.document.all().end).contains(&fault.line)));
        if file.faults.is_empty() {
            for keep in [Keep::Original, Keep::Shadow] {
                assert!(file.blocks.is_empty() || file.resolved(None, |_| keep).len() < text.len());
            }
            assert_eq!(file.resolved(Some("not a module"), |_| Keep::Shadow), text.as_bytes());
        }
    });
}

#[test]
fn fuzzed_markers_in_code_are_read_or_faulted() {
    fuzz_markers(
        "a.cpp",
        &[
            "#if defined(SHADOW_ALL) && !defined(SHADOW_S01)\n#define SHADOW_S01\n#endif\n\
             #ifdef SHADOW_S01\nint f(void) { return 2; }\n#else\nint f(void) { return 1; }\n#endif /* no final newline */\n",
            "#ifdef SHADOW_ALL\n# ifndef SHADOW_S02\n#  define SHADOW_S02 1\n# endif\n#endif\n\
             #if defined SHADOW_S01 || \\\n defined(SHADOW_ALL)\n#if A\n#elif B\n#endif\n#else // old\nint n = 1'000;\n#endif\n",
            "#ifdef SHADOW_S01\r\nauto r = R\"x(\r\n#else\r\n)x\";\r\n#else\r\nchar c = '\"'; /*\r\n#endif */\r\n#endif\r\n",
        ],
    );
}

#[test]
fn fuzzed_markers_in_markdown_are_read_or_faulted() {
    fuzz_markers(
        "a.md",
        &[
            "# S01\n<!-- #ifdef SHADOW_S01 -->\nNew.\n<!-- #else -->\nSee `<!-- #endif -->`.\n<!-- #endif --> <!-- done -->\n",
            "> 1. ````\n> <!-- #ifdef SHADOW_S01 -->\n> ````\n<!--#ifdef SHADOW_S01-->\n~~~\n<!-- #else -->\n~~~\n\
             <!-- #else (original) -->\n<!-- #endif /* no final newline */ -->\n",
        ],
    );
}

#[test]
fn fuzzed_markers_in_latex_are_read_or_faulted() {
    fuzz_markers(
        "a.tex",
        &[
            "% #ifdef SHADOW_S01\n\\begin{verbatim}\n% #else\n\\end{verbatim}\n%%#else % old\n5\\% \\verb|% #endif|\n  % #endif\n",
        ],
    );
}
