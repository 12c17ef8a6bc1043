//! The blocks of one file, and the file as it would be with one side of them.

mod c;
mod macros;
mod parse;
mod prose;
#[cfg(test)]
mod tests;

use self::macros::usual_id;
pub(super) use self::macros::{Ids, PREFIX, as_usual_id, named_in};
pub(super) use self::prose::outside_code;
use super::document::{Document, Lines};
use crate::model::shadow::{Keep, Rule};
use crate::model::{Error, Result, Sorting};

/// On a last `#endif`: the line before it was given an ending only to make room for the marker.
pub(super) const NO_FINAL_NEWLINE: &str = "no final newline";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    C,
    Markdown,
    Latex,
}

impl Dialect {
    pub(super) fn of(path: &str) -> Option<Self> {
        // A template for the file, as configure scripts use.
        match path.strip_suffix(".in").unwrap_or(path).rsplit_once('.')?.1.to_lowercase().as_str() {
            "c" | "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" | "inc" | "inl" | "ipp" | "tpp"
            | "tcc" | "cppm" | "ixx" | "cu" | "cuh" | "def" => Some(Self::C),
            "md" | "mdx" | "markdown" => Some(Self::Markdown),
            "tex" | "ltx" | "latex" | "sty" | "tikz" => Some(Self::Latex),
            _ => None,
        }
    }

    pub(super) fn marker(self, directive: &str) -> String {
        match self {
            Self::C => directive.to_owned(),
            Self::Markdown => format!("<!-- {directive} -->"),
            Self::Latex => format!("% {directive}"),
        }
    }
}

/// A logical line of code, or a marker in prose, without comments.
#[derive(Default)]
pub(super) struct Statement {
    pub(super) lines: Lines,
    pub(super) code: String,
    /// Removing its lines would also remove text that is not part of it.
    shares_line: bool,
}

impl Statement {
    /// The directive's name, and what follows it.
    fn directive(&self) -> Option<(&str, &str)> {
        let code = self.code.trim();
        let code = code.strip_prefix('#').or(code.strip_prefix("%:"))?.trim_start();
        let (word, rest) = code.split_at(code.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(code.len()));
        Some((word, rest.trim()))
    }
}

pub(super) struct Block {
    pub(super) module: String,
    pub(super) opener: Lines,
    divider: Lines,
    pub(super) closer: Lines,
    /// Its own condition names `SHADOW_ALL`.
    pub(super) obeys_all: bool,
}

impl Block {
    pub(super) fn line(&self) -> usize {
        self.opener.start + 1
    }

    pub(super) fn side(&self, keep: Keep) -> Lines {
        match keep {
            Keep::Shadow => self.opener.end..self.divider.start,
            Keep::Original => self.divider.end..self.closer.start,
        }
    }
}

/// A conditional on `SHADOW_ALL` that defines modules' macros. `#ifdef SHADOW_S01` alone would not heed it.
struct Switch {
    lines: Lines,
    /// The module that each of its directives is about.
    entries: Vec<(String, Lines)>,
}

pub(super) struct Fault {
    pub(super) line: usize,
    pub(super) rule: Rule,
    pub(super) message: String,
}

impl Fault {
    fn new(index: usize, rule: Rule, message: impl Into<String>) -> Self {
        Self { line: index + 1, rule, message: message.into() }
    }
}

pub(super) struct Marked {
    pub(super) path: String,
    pub(super) dialect: Dialect,
    pub(super) document: Document,
    pub(super) statements: Vec<Statement>,
    pub(super) blocks: Vec<Block>,
    switches: Vec<Switch>,
    /// The faults are in the order of their lines. If there is any, the blocks cannot be trusted.
    pub(super) faults: Vec<Fault>,
}

impl Marked {
    pub(super) fn new(path: &str, dialect: Dialect, document: Document, ids: &Ids) -> Self {
        let mut faults = Vec::new();
        let statements = match dialect {
            Dialect::C => c::statements(&document),
            _ => prose::statements(&document, dialect, &mut faults),
        };
        let is_garbled = |line: &str| line.contains("S\0") && line.replace('\0', "").contains(PREFIX);
        if let Some(index) = document.lines(document.all()).position(is_garbled) {
            faults.push(Fault::new(index, Rule::Marker, "this encoding cannot be read; save the file as UTF-8"));
        }
        let (blocks, switches) = parse::parse(&document, &statements, dialect, ids, &mut faults);
        faults.order_by_key(|fault| fault.line);
        Self { path: path.to_owned(), dialect, document, statements, blocks, switches, faults }
    }

    /// Fails at the first fault.
    pub(super) fn check(&self) -> Result<()> {
        self.faults.first().map_or(Ok(()), |fault| Err(Error::at(&self.path, fault.line, &fault.message)))
    }

    pub(super) fn blocks_of<'a>(&'a self, module: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.module == module)
    }

    /// The first line at which a switch names the module.
    pub(super) fn switch_line(&self, module: &str) -> Option<usize> {
        let mut entries = self.switches.iter().flat_map(|switch| &switch.entries);
        entries.find(|(id, _)| id == module).map(|(_, lines)| lines.start + 1)
    }

    /// Whether the module's macro stands anywhere in the file, even in a comment or in a faulty marker.
    pub(super) fn mentions(&self, module: &str) -> bool {
        let is_its = |id: &str| id == module || usual_id(id).is_some_and(|of| of == module);
        let text = self.document.text(self.document.all()).replace('\0', "").replace("\\\n", "");
        named_in(&text).any(is_its)
    }

    /// The file's bytes without the markers of one module, or of all, and without the sides not kept.
    pub(super) fn resolved(&self, module: Option<&str>, mut keep: impl FnMut(&Block) -> Keep) -> Vec<u8> {
        let is_meant = |other: &str| module.is_none_or(|module| module == other);
        let (mut removed, mut drops_newline) = (Vec::new(), false);
        for block in self.blocks.iter().filter(|block| is_meant(&block.module)) {
            let side = keep(block);
            removed.extend([block.opener.start..block.side(side).start, block.side(side).end..block.closer.end]);
            drops_newline = side == Keep::Original
                && block.closer.end == self.document.all().end
                && self.document.text(block.closer.clone()).contains(NO_FINAL_NEWLINE);
        }
        for Switch { lines, entries } in &self.switches {
            let meant = entries.iter().filter(|(module, _)| is_meant(module)).map(|(_, lines)| lines.clone());
            match meant.clone().count() {
                count if count > 0 && count == entries.len() => removed.push(lines.clone()),
                _ => removed.extend(meant),
            }
        }
        removed.order_by_key(|lines| lines.start);
        let (mut rewrite, mut next) = (self.document.rewrite(), 0);
        for lines in removed {
            rewrite.copy(next..lines.start);
            next = lines.end;
        }
        rewrite.copy(next..self.document.all().end);
        if drops_newline {
            rewrite.drop_final_newline();
        }
        rewrite.finish()
    }

    /// The text with one side of every block, whichever module's it is.
    pub(super) fn text_of(&self, keep: Keep) -> String {
        let document = Document::new(self.resolved(None, |_| keep));
        document.text(document.all())
    }
}
