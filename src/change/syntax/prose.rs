//! Separates code from the comments and strings in it, with or without a grammar.

use std::ops::Range;

use super::{Node, Parsed};
use crate::model::Source;

/// Two copies of a text in which every byte keeps its line and column.
pub(crate) struct Layers {
    /// With spaces in place of comments and of what strings hold.
    pub(crate) code: Source,
    /// With spaces in place of all but comments.
    pub(crate) comments: Source,
}

#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Code,
    Comment,
    String,
}

impl Layers {
    pub(crate) fn from_tree(parsed: &Parsed, text: &str) -> Self {
        let mut canvas = Canvas::new(text);
        // Outer nodes come first, so code inside a string paints over the string.
        for node in parsed.root().walk(|node| !node.is_comment()).filter(|node| node.is_named()) {
            if node.is_comment() {
                canvas.paint(node.bytes(), Layer::Comment);
            } else if node.is_string() {
                canvas.paint(within_quotes(node), Layer::String);
            } else if matches!(node.kind(), "interpolation" | "template_substitution") {
                canvas.paint(node.bytes(), Layer::Code);
            }
        }
        canvas.finish()
    }

    /// Goes by the quotes and comment marks that are usual for the file's extension.
    pub(crate) fn from_text(path: &str, text: &str) -> Self {
        let delimiters = delimiters(path);
        let mut canvas = Canvas::new(text);
        let bytes = text.as_bytes();
        let mut at = 0;
        while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
            if rest[0].is_ascii_alphanumeric() || rest[0] == b' ' {
                at += 1;
                continue;
            }
            let opened = delimiters.iter().find(|(open, ..)| rest.starts_with(open.as_bytes()));
            let span = opened.and_then(|&(open, close, layer)| {
                let end = open.len() + length_until(&rest[open.len()..], close, layer)?;
                Some(match layer {
                    Layer::String => (at + open.len()..at + end, layer, end + close.len()),
                    _ => (at..at + end + close.len(), layer, end + close.len()),
                })
            });
            at += span.map_or(1, |(range, layer, length)| {
                canvas.paint(range, layer);
                length
            });
        }
        canvas.finish()
    }
}

/// The layers while they are being separated. All starts as code.
struct Canvas<'a> {
    text: &'a [u8],
    blank: Vec<u8>,
    code: Vec<u8>,
    comments: Vec<u8>,
}

impl<'a> Canvas<'a> {
    fn new(text: &'a str) -> Self {
        let mut blank = vec![b' '; text.len()];
        text.match_indices('\n').for_each(|(at, _)| blank[at] = b'\n');
        Self { text: text.as_bytes(), code: text.into(), comments: blank.clone(), blank }
    }

    fn paint(&mut self, range: Range<usize>, layer: Layer) {
        let end = range.end.min(self.text.len());
        let range = range.start.min(end)..end;
        for (copy, shows) in [(&mut self.code, Layer::Code), (&mut self.comments, Layer::Comment)] {
            let source = if layer == shows { self.text } else { &self.blank };
            copy[range.clone()].copy_from_slice(&source[range.clone()]);
        }
    }

    fn finish(self) -> Layers {
        let [code, comments] = [self.code, self.comments].map(|bytes| Source::new(&String::from_utf8_lossy(&bytes)));
        Layers { code, comments }
    }
}

fn within_quotes(string: Node<'_>) -> Range<usize> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let (text, bytes) = (string.text(), string.bytes());
    match text.find(QUOTES).zip(text.rfind(QUOTES)) {
        Some((first, last)) if first <= 3 && last + 3 >= text.len() => bytes.start + first + 1..bytes.start + last,
        _ => bytes,
    }
}

/// `None` for a quote that its line does not close, such as an apostrophe.
fn length_until(rest: &[u8], close: &str, layer: Layer) -> Option<usize> {
    let ends_with_line = matches!(close, "\"" | "'");
    let mut at = 0;
    while let Some(&byte) = rest.get(at) {
        if rest[at..].starts_with(close.as_bytes()) {
            return Some(at);
        }
        if byte == b'\n' && ends_with_line {
            return None;
        }
        at += if byte == b'\\' && layer == Layer::String { 2 } else { 1 };
    }
    (!ends_with_line).then_some(rest.len())
}

fn delimiters(path: &str) -> Vec<(&'static str, &'static str, Layer)> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let extension = name.rsplit('.').next().unwrap_or(name);
    let line_comments: &[&str] = match extension {
        "py" | "pyi" | "rb" | "rake" | "gemspec" | "sh" | "bash" | "zsh" | "pl" | "pm" | "r" | "R" | "ex" | "exs"
        | "jl" | "nim" | "cr" | "ps1" | "yaml" | "yml" | "toml" | "cmake" | "mk" | "Makefile" | "Dockerfile" => &["#"],
        "sql" | "lua" | "hs" | "elm" | "adb" => &["--"],
        "clj" | "cljs" | "el" | "lisp" | "scm" => &[";"],
        "erl" | "tex" => &["%"],
        "php" | "tf" => &["//", "#"],
        _ => &["//"],
    };
    let mut all: Vec<_> = line_comments.iter().map(|&open| (open, "\n", Layer::Comment)).collect();
    if line_comments.contains(&"//") || extension == "sql" {
        all.push(("/*", "*/", Layer::Comment));
    }
    let quotes: &[&str] = match extension {
        "rs" | "hs" | "ml" | "clj" | "lisp" => &["\""],
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "go" | "vue" | "svelte" => &["\"", "'", "`"],
        _ => &["\"\"\"", "'''", "\"", "'"],
    };
    all.extend(quotes.iter().map(|&quote| (quote, quote, Layer::String)));
    all
}
