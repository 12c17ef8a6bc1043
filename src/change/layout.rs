//! Marks hunks that change only layout. A marked hunk is hidden from reviewers, so doubt means no.

use super::classify::extension;
use super::syntax::{self, Language};
use crate::model::{FileChange, Hunk, LineKind};

/// Languages in which indentation means nothing outside a string.
const FREE_FORM: &[&str] = &[
    "rs", "c", "h", "cc", "cpp", "cxx", "hpp", "java", "js", "jsx", "mjs", "cjs", "ts", "tsx", "go", "cs", "kt",
    "swift", "php", "dart", "css", "json", "proto", "zig",
];
/// Each needs the file parsed again.
const MAX_SEPARATE_PROOFS: usize = 16;

pub(super) fn is_free_form(path: &str) -> bool {
    FREE_FORM.contains(&extension(path))
}

pub(super) fn mark(file: &mut FileChange) {
    let verdicts = match (file.old.whole(), file.new.whole()) {
        (Some(old), Some(new)) if Language::of(&file.path).is_some() => by_syntax(file, old, new),
        _ => by_text(file),
    };
    for (hunk, layout_only) in file.hunks.iter_mut().zip(verdicts) {
        hunk.layout_only = layout_only;
    }
}

/// The lines of a hunk before the change (`without` added lines) or after it.
fn side(hunk: &Hunk, without: LineKind) -> impl Iterator<Item = &str> {
    hunk.lines.iter().filter(move |line| line.kind != without).map(|line| line.text.as_str())
}

fn by_syntax(file: &FileChange, old: &str, new: &str) -> Vec<bool> {
    let words = |hunk, without| side(hunk, without).flat_map(str::chars).filter(|c: &char| c.is_alphanumeric());
    let suspects: Vec<&Hunk> =
        file.hunks.iter().filter(|hunk| words(hunk, LineKind::Added).eq(words(hunk, LineKind::Removed))).collect();
    let proves = |hunks: &[&Hunk]| match hunks.len() {
        0 => false,
        all if all == file.hunks.len() => syntax::same_syntax(&file.path, old, new),
        _ => syntax::same_syntax(&file.path, &applied(old, &[]), &applied(old, hunks)),
    };
    let proven = match proves(&suspects) {
        true => suspects,
        false if suspects.len() == 1 => Vec::new(),
        false => suspects.into_iter().take(MAX_SEPARATE_PROOFS).filter(|hunk| proves(&[hunk])).collect(),
    };
    let mut proven = proven.into_iter().peekable();
    file.hunks.iter().map(|hunk| proven.next_if(|next| std::ptr::eq(*next, hunk)).is_some()).collect()
}

fn applied(old: &str, hunks: &[&Hunk]) -> String {
    let mut rest = (1..).zip(old.lines()).peekable();
    let mut lines = Vec::new();
    for line in hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != LineKind::Context) {
        lines.extend(std::iter::from_fn(|| rest.next_if(|(number, _)| *number < line.old)).map(|(_, text)| text));
        match line.kind {
            LineKind::Added => lines.push(&line.text),
            _ => {
                rest.next();
            }
        }
    }
    lines.extend(rest.map(|(_, text)| text));
    lines.join("\n") + "\n"
}

fn by_text(file: &FileChange) -> Vec<bool> {
    let may_hold_text_blocks =
        |line: &str| ["`", "\"\"\"", "'''", "<<", "r#\"", "@\""].iter().any(|opener| line.contains(opener));
    let is_plain = !file.new.lines().any(|(_, line)| may_hold_text_blocks(line));
    let free_indent = is_plain && is_free_form(&file.path);
    let essence = |hunk, without| -> Vec<&str> {
        let mut continued = false;
        let mut lines = Vec::new();
        for line in side(hunk, without) {
            // White space at a line continuation decides whether it is one.
            let continues = line.trim_end().ends_with('\\');
            match (continued || continues, free_indent) {
                (true, _) => lines.push(line),
                (false, _) if line.trim().is_empty() && is_plain => {}
                (false, true) => lines.push(line.trim()),
                (false, false) => lines.push(line.trim_end()),
            }
            continued = continues;
        }
        lines
    };
    let is_script = file.new.line(1).is_some_and(|line| line.starts_with("#!"));
    let is_edit = file.old.lines().next().is_some() && file.new.lines().next().is_some();
    let same = |hunk| essence(hunk, LineKind::Added) == essence(hunk, LineKind::Removed);
    file.hunks.iter().map(|hunk| is_edit && !is_script && same(hunk)).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::edited;

    fn is_layout(path: &str, old: &str, new: &str) -> bool {
        let mut file = edited(path, old, new);
        super::mark(&mut file);
        file.is_layout_only()
    }

    #[test]
    fn reformatting_is_layout() {
        assert!(is_layout("a.rs", "fn f(a:u8){g(a);}\n", "fn f(a: u8) {\n    g(a);\n}\n"));
        assert!(is_layout("a.py", "if a:\n  b( 1 )\n", "if a:\n    b(1)\n"));
        assert!(is_layout("a.css", "a {\ncolor: red;\n}\n", "a {\n  color: red;  \n\n}\n"));
    }

    #[test]
    fn white_space_that_carries_meaning_is_not() {
        assert!(!is_layout("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"));
        assert!(!is_layout("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n"));
        assert!(!is_layout("Makefile", "all:\n\tcc a.c\n", "all:\n    cc a.c\n"));
        assert!(!is_layout("a.js", "run(\"rm -rf /tmp\");\n", "run(\"rm -rf / tmp\");\n"));
        assert!(!is_layout("a.sh", "rm a \\\n  b\n", "rm a \\ \n  b\n"));
    }

    #[test]
    fn one_reformatted_hunk_is_hidden_beside_a_real_one() {
        let middle = "x = 0\n".repeat(10);
        let mut file = edited("a.py", &format!("a( 1 )\n{middle}b(2)\n"), &format!("a(1)\n{middle}b(-2)\n"));
        super::mark(&mut file);
        assert_eq!(file.hunks.iter().map(|hunk| hunk.layout_only).collect::<Vec<_>>(), [true, false]);
    }
}
