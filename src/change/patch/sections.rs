//! Finds each file's section among prose, and makes sure that it is complete. The parser proper
//! skips what it does not understand, which would leave a file or a hunk unreviewed.

use crate::model::{Error, Result, text};

const EXTENDED_HEADERS: &[&str] = &[
    "index ",
    "old mode ",
    "new mode ",
    "new file mode ",
    "deleted file mode ",
    "similarity index ",
    "dissimilarity index ",
    "rename from ",
    "rename to ",
    "copy from ",
    "copy to ",
];
/// Keeps arithmetic on line numbers far from overflow.
const MAX_LINE_NUMBER: usize = 100_000_000;

#[derive(Debug, Default)]
pub(super) struct Section<'a> {
    pub(super) first_line: usize,
    pub(super) git_line: Option<&'a [u8]>,
    pub(super) extended: Vec<&'a [u8]>,
    /// The `---` and `+++` lines.
    pub(super) names: Vec<&'a [u8]>,
    /// Hunks, or the lines that describe a binary file.
    pub(super) body: Vec<&'a [u8]>,
    pub(super) is_binary: bool,
}

impl Section<'_> {
    pub(super) fn header(&self, start: &str) -> Option<&str> {
        self.extended.iter().find_map(|line| std::str::from_utf8(line.strip_prefix(start.as_bytes())?).ok())
    }

    fn label(&self) -> String {
        let line = text::decode(
            self.names
                .iter()
                .rev()
                .find(|line| !line.ends_with(b"/dev/null"))
                .or(self.git_line.as_ref())
                .unwrap_or(&&b""[..]),
        );
        let name = line.split('\t').next().and_then(|name| name.rsplit(' ').next()).unwrap_or_default();
        name.strip_prefix("b/").or(name.strip_prefix("a/")).unwrap_or(name).to_owned()
    }
}

pub(super) struct Split<'a> {
    pub(super) sections: Vec<Section<'a>>,
    /// Everything between the sections.
    pub(super) prose: Vec<&'a [u8]>,
}

pub(super) fn split<'a>(name: &str, lines: &'a [Vec<u8>]) -> Result<Split<'a>> {
    let mut scanner = Scanner { name, lines, next: 0 };
    let mut split = Split { sections: Vec::new(), prose: Vec::new() };
    while let Some(line) = scanner.peek(0) {
        if scanner.at("diff --cc ") || scanner.at("diff --combined ") {
            return Err(scanner
                .error("a combined diff of a merge cannot be reviewed")
                .hint("use `tribunal review --commit REV`, or `git show --first-parent`"));
        } else if scanner.at("diff --git ") || scanner.at_names() {
            split.sections.push(scanner.section()?);
        } else if scanner.at("@@ -") || (scanner.at("+++ ") && !split.sections.is_empty()) {
            return Err(
                scanner.error("this hunk has no readable file header (`--- old` and `+++ new`) directly above it")
            );
        } else if scanner.at("--- ") && scanner.peek(1).is_none() && !split.sections.is_empty() {
            return Err(scanner.error("the patch is cut off in a file header"));
        } else {
            split.prose.push(line);
            scanner.next += 1;
        }
    }
    Ok(split)
}

struct Scanner<'a, 'n> {
    name: &'n str,
    lines: &'a [Vec<u8>],
    next: usize,
}

impl<'a> Scanner<'a, '_> {
    fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.lines.get(self.next + ahead).map(Vec::as_slice)
    }

    fn starts(&self, ahead: usize, start: &str) -> bool {
        self.peek(ahead).is_some_and(|line| line.starts_with(start.as_bytes()))
    }

    fn at(&self, start: &str) -> bool {
        self.starts(0, start)
    }

    fn at_names(&self) -> bool {
        self.at("--- ") && self.starts(1, "+++ ")
    }

    fn take(&mut self) -> &'a [u8] {
        self.next += 1;
        self.lines.get(self.next - 1).map_or(&[], Vec::as_slice)
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at(self.name, (self.next + 1).min(self.lines.len()), cause)
    }

    fn section(&mut self) -> Result<Section<'a>> {
        let mut section = Section { first_line: self.next + 1, ..Section::default() };
        if self.at("diff --git ") {
            section.git_line = Some(self.take().trim_ascii_end());
            while EXTENDED_HEADERS.iter().any(|header| self.at(header)) {
                section.extended.push(self.take().trim_ascii_end());
            }
        }
        if self.at("Binary files ") || self.at("GIT binary patch") {
            section.is_binary = true;
            self.binary(&mut section);
        } else if self.at_names() {
            section.names = vec![self.take().trim_ascii_end(), self.take().trim_ascii_end()];
            while self.skip_blanks_before("@@") {
                self.hunk(&mut section)?;
            }
        }
        if section.body.is_empty() && promises_content(&section) {
            return Err(
                self.error(format!("the patch of {} is cut off: its header is followed by no hunk", section.label()))
            );
        }
        Ok(section)
    }

    fn binary(&mut self, section: &mut Section<'a>) {
        section.body.push(self.take());
        while self.at("literal ") || self.at("delta ") {
            while self.peek(0).is_some_and(|line| !line.is_empty()) {
                section.body.push(self.take());
            }
            section.body.push(self.take());
        }
    }

    fn skip_blanks_before(&mut self, start: &str) -> bool {
        let blanks =
            (0..).take_while(|&ahead| self.peek(ahead).is_some_and(|line| line.trim_ascii().is_empty())).count();
        let found = self.starts(blanks, start);
        if found {
            self.next += blanks;
        }
        found
    }

    fn hunk(&mut self, section: &mut Section<'a>) -> Result<()> {
        let hunk = format!("the hunk of {} that starts at line {}", section.label(), self.next + 1);
        let lengths = self.peek(0).and_then(|header| hunk_lengths(&text::decode(header)));
        let (mut old, mut new) =
            lengths.ok_or_else(|| self.error(format!("this hunk header of {} cannot be read", section.label())))?;
        section.body.push(self.take());
        while old + new > 0 || self.at("\\") {
            // Editors and mailers drop the space that stands for an empty line.
            let line = self.peek(0).map(|line| if line.is_empty() { b" " } else { line });
            match line.and_then(<[u8]>::first) {
                Some(b' ') if old > 0 && new > 0 => (old, new) = (old - 1, new - 1),
                Some(b'-') if old > 0 => old -= 1,
                Some(b'+') if new > 0 => new -= 1,
                Some(b'\\') => {}
                _ => {
                    return Err(self
                        .error(format!("{hunk} is cut off: {old} old and {new} new lines are missing"))
                        .hint("save the whole patch again, without --word-diff: `git diff --output=change.patch`"));
                }
            }
            // Other languages translate the marker's text.
            section.body.extend(if self.at("\\") { Some(&b"\\ No newline at end of file"[..]) } else { line });
            self.next += 1;
        }
        let surplus = (0..).take_while(|&ahead| self.starts(ahead, " ")).count();
        let is_rule = self.starts(surplus, "--- ")
            || self.peek(surplus).is_some_and(|line| matches!(line.trim_ascii_end(), b"--" | b"---"));
        if self.starts(surplus, "+") || (self.starts(surplus, "-") && !is_rule) {
            return Err(self.error(format!("{hunk} has more lines than its header says")));
        }
        Ok(())
    }
}

/// Whether the header is one that git writes only above hunks.
fn promises_content(section: &Section) -> bool {
    let is_empty_blob =
        |id: &str| id.starts_with("e69de29") || id.starts_with("473a0f4") || id.bytes().all(|digit| digit == b'0');
    let changes_content = section
        .header("index ")
        .is_some_and(|ids| !ids.split(' ').next().unwrap_or(ids).split("..").all(is_empty_blob));
    let is_complete = ["new mode ", "new file mode ", "deleted file mode ", "rename to ", "copy to "]
        .iter()
        .any(|header| section.extended.iter().any(|line| line.starts_with(header.as_bytes())));
    !section.names.is_empty() || changes_content || !is_complete
}

fn hunk_lengths(header: &str) -> Option<(usize, usize)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let length = |range: &str| {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        let [start, length] =
            [start, length].map(|number| number.parse::<usize>().ok().filter(|&n| n <= MAX_LINE_NUMBER));
        start.and(length)
    };
    Some((length(old)?, length(new)?))
}
