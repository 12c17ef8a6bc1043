//! Puts a shadow into a file as blocks, beside the original.

use super::card;
use super::document::{Document, Lines};
use super::markers::{Dialect, Ids, Marked, NO_FINAL_NEWLINE, PREFIX};
use crate::change::syntax::{Defined, Parsed};
use crate::model::shadow::Keep;
use crate::report::markdown::ticks;

/// The lines of the original that a block takes, and its shadow side.
type Pair = (Lines, String);

/// Keeping the original in the result gives `original` back, byte for byte. Where it would not,
/// this says why. `ids` must know the module.
pub(super) fn place(original: &Marked, module: &str, shadow: &str, ids: &Ids) -> Result<Vec<u8>, String> {
    let shadow = Marked::new(&original.path, original.dialect, Document::new(shadow.into()), ids);
    let body = |file: &Marked| match file.dialect {
        Dialect::Markdown => card::body_start(&file.document)..file.document.all().end,
        _ => file.document.all(),
    };
    let whole = shadow.document.text(body(&shadow));
    let attempt = |pairs: &[Pair]| checked(original, module, with_blocks(original, module, pairs), pairs.len(), ids);
    match original.dialect {
        Dialect::C => {
            shadow.check().map_err(|error| error.message)?;
            attempt(&by_function(original, &shadow)).or_else(|_| attempt(&[(body(original), whole)]))
        }
        // Quoted, a card cannot disturb the markers, whatever it holds.
        _ => attempt(&[(body(original), whole.clone())]).or_else(|_| {
            let fence = ticks(&whole, 3);
            attempt(&[(body(original), format!("{fence}\n{whole}{fence}\n"))])
        }),
    }
}

fn with_blocks(original: &Marked, module: &str, pairs: &[Pair]) -> Vec<u8> {
    let (document, dialect, name) = (&original.document, original.dialect, format!("{PREFIX}{module}"));
    let mut rewrite = document.rewrite();
    if dialect == Dialect::C {
        rewrite.add(&format!("#if defined(SHADOW_ALL) && !defined({name})\n#define {name}\n#endif"));
    }
    rewrite.copy(0..pairs.first().map_or(0, |(lines, _)| lines.start));
    for (lines, shadow) in pairs {
        rewrite.add(&dialect.marker(&format!("#ifdef {name}")));
        rewrite.add(shadow);
        rewrite.add(&dialect.marker("#else"));
        rewrite.copy(lines.clone());
        rewrite.add(&dialect.marker(&match lines.end == document.all().end && document.lacks_final_newline() {
            true => format!("#endif /* {NO_FINAL_NEWLINE} */"),
            false => "#endif".to_owned(),
        }));
    }
    rewrite.finish()
}

fn checked(original: &Marked, module: &str, bytes: Vec<u8>, blocks: usize, ids: &Ids) -> Result<Vec<u8>, String> {
    let placed = Marked::new(&original.path, original.dialect, Document::new(bytes), ids);
    let is_reversible = placed.faults.is_empty()
        && placed.blocks.len() == blocks
        && placed.resolved(Some(module), |_| Keep::Original) == original.document.bytes();
    let cause = "it leaves a comment, a string, a listing or a conditional open, or has markers of its own";
    is_reversible.then(|| placed.document.bytes().to_vec()).ok_or_else(|| format!("{}: {cause}", original.path))
}

/// Cuts both versions after each function that they share, so that a merge can choose one by one.
/// A block takes along the helpers and declarations above its function.
fn by_function(original: &Marked, shadow: &Marked) -> Vec<Pair> {
    let (theirs, mut cuts) = (function_ends(shadow), vec![(0, 0)]);
    for (name, end) in function_ends(original) {
        let (last, their_last) = cuts.last().copied().unwrap_or_default();
        let twin = theirs.iter().find(|(their_name, their_end)| *their_name == name && *their_end > their_last);
        cuts.extend(twin.filter(|_| end > last).map(|(_, their_end)| (end, *their_end)));
    }
    // The last block also takes whatever follows its function.
    cuts.truncate((cuts.len() - 1).max(1));
    cuts.push((original.document.all().end, shadow.document.all().end));
    cuts.array_windows().map(|[from, to]| (from.0..to.0, shadow.document.text(from.1..to.1))).collect()
}

/// Each function at the top level, with the index of the line after it.
fn function_ends(file: &Marked) -> Vec<(String, usize)> {
    let Some(parsed) = Parsed::new(&file.path, &file.document.text(file.document.all())) else { return Vec::new() };
    let end = |node| {
        let function = Defined::by(node, parsed.language).filter(|it| it.body().is_some() && it.is_function)?;
        let end = function.node.last_line() as usize;
        let ends_statement = file.statements.iter().any(|it| it.lines.end == end && it.code.trim_end().ends_with('}'));
        ends_statement.then(|| (function.name.to_owned(), end))
    };
    parsed.root().children().into_iter().filter_map(end).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const CODE: &[&str] = &[
        "",
        "int a(void) { return 1; }",
        "int b(int x)\n{\n\treturn x;\n}",
        "static int c(void) { return '\"'; } // caf\u{e9}",
        "#ifdef DEBUG\nint d;\n#else\nint e;\n#endif",
        "/* open\n#endif\n*/",
        "const char *s = \"#else /*\";",
        "auto r = R\"x(\n#ifdef SHADOW_S01\n)x\";",
        "#define TWICE(x) \\\n  (x + x)",
    ];
    const PROSE: &[&str] =
        &["", "---\nid: S01\n---", "# Caf\u{e9}", "```c\n<!-- #ifdef SHADOW_S01 -->\n```", "Use `<!-- #else -->`.  "];

    fn lines(of: &'static [&'static str]) -> impl Strategy<Value = String> {
        let ended = (select(of), select(&["\n", "\r\n", "\r"][..])).prop_map(|(it, end)| it.replace('\n', end) + end);
        (prop::collection::vec(ended, 0..8), select(of)).prop_map(|(lines, last)| lines.concat() + last)
    }

    fn saved(text: &str, encoding: usize) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match encoding {
            0 => text.into(),
            1 => marked.into(),
            2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            3 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.chars().map(|character| character as u8).collect(),
        }
    }

    fn parsed(path: &str, bytes: Vec<u8>) -> Marked {
        Marked::new(path, Dialect::of(path).unwrap(), Document::new(bytes), &Ids::default())
    }

    #[test]
    fn fuzzed_shadows_are_placed_reversibly_or_refused() {
        let (code, card) = (CODE.join("\n"), PROSE[1..].join("\n"));
        let files = [parsed("a.c", code.clone().into()), parsed("a.md", card.clone().into())];
        crate::testing::fuzz(&[&code, &card], |shadow| {
            for file in &files {
                let Ok(placed) = place(file, "S01", shadow, &Ids::default()) else { continue };
                assert_eq!(parsed(&file.path, placed).resolved(Some("S01"), |_| Keep::Original), file.document.bytes());
            }
        });
    }

    proptest! {
        #[test]
        fn placing_code_and_keeping_the_original_restores_every_byte(
            original in lines(CODE), shadow in lines(CODE), encoding in 0..5_usize,
        ) {
            let bytes = saved(&original, encoding);
            let placed = parsed("a.c", place(&parsed("a.c", bytes.clone()), "S01", &shadow, &Ids::default()).unwrap());
            prop_assert!(!placed.blocks.is_empty());
            prop_assert_eq!(placed.resolved(Some("S01"), |_| Keep::Original), bytes);
            prop_assert_eq!(placed.text_of(Keep::Shadow), parsed("a.c", shadow.into()).text_of(Keep::Shadow));
        }

        #[test]
        fn placing_any_card_and_keeping_the_original_restores_every_byte(
            original in lines(PROSE), shadow in "(```|<!-- #endif -->|\n|\r|[a-z]|\u{2264}){0,12}", encoding in 0..5_usize,
        ) {
            let bytes = saved(&original, encoding);
            let placed = parsed("a.md", place(&parsed("a.md", bytes.clone()), "S01", &shadow, &Ids::default()).unwrap());
            prop_assert_eq!(placed.blocks.len(), 1);
            prop_assert_eq!(placed.resolved(Some("S01"), |_| Keep::Original), bytes);
        }

        #[test]
        fn no_bytes_make_the_parser_panic(
            parts in prop::collection::vec(prop_oneof![
                prop::collection::vec(any::<u8>(), 0..4),
                select(&["#ifdef SHADOW_S01", "#ifdef SHADOW_ALL", "#define SHADOW_S01", "#else", "#endif", "\n", "\n",
                    "\\", "/*", "*/", "R\"(", "<!-- ", " -->", "% "][..]).prop_map(Vec::from),
            ], 0..30),
            path in select(&["a.c", "a.md", "a.tex"][..]),
        ) {
            let bytes = parts.concat();
            prop_assert!(parsed(path, bytes.clone()).resolved(None, |_| Keep::Shadow).len() <= bytes.len());
        }
    }
}
