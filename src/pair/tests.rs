use proptest::prelude::*;

use super::draft::Draft;

fn edited(original: &[u8], old: &str, new: &str) -> Result<Vec<u8>, &'static str> {
    let mut draft = Draft::new(Some(original.to_vec()))?;
    draft.edit(old, new)?;
    draft.bytes()
}

fn token(ending: &str) -> String {
    ["ghp", "_", "Zk3Vq8LmT1xR7bNw4YcD9sHf2JpA6uEg5", ending].concat()
}

#[test]
fn endings_and_encodings_survive() {
    let utf16 = |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    for (before, after) in [
        (&b"a\r\nb\r\nc"[..], &b"a\r\nx\r\ny\r\nc"[..]),
        (b"b\r\nc\r\n", b"x\r\ny\r\nc\r\n"),
        (b"z\na\r\nb\r\nc\n", b"z\na\r\nx\r\ny\r\nc\n"),
        (b"\xef\xbb\xbfb\n", b"\xef\xbb\xbfx\ny\n"),
        (b"caf\xe9\nb\n", b"caf\xe9\nx\ny\n"),
        (&utf16("\u{feff}é\r\nb\r\n"), &utf16("\u{feff}é\r\nx\r\ny\r\n")),
    ] {
        assert_eq!(edited(before, "b\n", "x\ny\n").unwrap(), after);
    }
    assert!(edited(b"caf\xe9\nb\n", "b", "日本").unwrap_err().contains("encoding"));
    assert!(edited(b"\xef\xbb\xbf\xff b", "b", "x").unwrap_err().contains("not text"));
}

#[test]
fn an_edit_names_exactly_one_place() {
    assert!(edited(b"aaa", "aa", "b").unwrap_err().contains("more than once"));
    assert!(edited(b"a", "b", "c").unwrap_err().contains("not in the file"));
    assert!(edited(b"a", "", "c").unwrap_err().contains("it exists"));
    assert_eq!(edited(b"", "", "c\n").unwrap(), b"c\n");
}

#[test]
fn secrets_are_kept_or_removed_but_never_replaced_by_their_mask() {
    let file = format!("a = '{}'\nb = 1\n", token("oKi"));
    let edit = |old, new| edited(file.as_bytes(), old, new).map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(edit("a = '[masked]'\nb = 1", "a = '[masked]'\nb = 2").unwrap(), file.replace("b = 1", "b = 2"));
    assert_eq!(edit("'[masked]'", "env()").unwrap(), "a = env()\nb = 1\n");
    assert!(edit("a = ", "c = ").unwrap_err().contains("mask of a secret"));
    assert!(edit("b = 1", "b = '[masked]'").unwrap_err().contains("mask of a secret"));
    assert_eq!(edited(b"m = '[masked]'\n", "m = ", "n = ").unwrap(), b"n = '[masked]'\n");

    let twins = format!("[a]\nkey = '{}'\n[b]\nkey = '{}'\n", token("oKi"), token("pLj"));
    assert!(edited(twins.as_bytes(), "[b]\nkey = '[masked]'\n", "").unwrap_err().contains("look alike"));
}

#[test]
fn fuzzed_files_and_edits_are_written_or_refused() {
    let file = format!("def f(a):\r\n    key = '{}'\r\n    return a / 2\r\nend", token("oKi"));
    crate::testing::fuzz(&[&file, "    return a / 2\n", "key = '[masked]'\n    return 0\n"], |text| {
        let file = file.as_str();
        for (original, old, new) in [(text, "return", "yield\n"), (file, text, "x"), (file, "    return a / 2\n", text)]
        {
            let Ok(mut draft) = Draft::new(Some(original.into())) else { continue };
            if draft.edit(old, new).is_ok() {
                let _ = (draft.bytes(), draft.diff("a.py"));
            }
        }
        if let Ok(bytes) = edited(file.as_bytes(), "end", text) {
            assert!(bytes.starts_with(b"def f(a):\r\n"));
        }
    });
}

proptest! {
    #[test]
    fn the_bytes_written_are_the_edit_that_was_asked_for(
        start in "[ab\n]{0,30}", end in "[ab\n]{0,30}", new in "[abc\n]{0,20}", is_crlf: bool,
    ) {
        let ended = |text: String| if is_crlf { text.replace('\n', "\r\n") } else { text };
        let written = edited(ended(format!("\n{start}X{end}")).as_bytes(), "X", &new).unwrap();
        prop_assert_eq!(String::from_utf8(written).unwrap(), ended(format!("\n{start}{new}{end}")));
    }
}
