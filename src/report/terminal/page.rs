//! Lays out text for a terminal. All text passes through here, and is made harmless on the way.

use anstyle::{AnsiColor, Style};

use crate::model::{Severity, Verdict, text};
use crate::report::phrases::{harmless, harmless_within_line, visible};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

pub(super) fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical => RED.bold().invert(),
        Severity::High => RED.bold(),
        Severity::Medium => YELLOW.bold(),
        Severity::Low | Severity::Info => CYAN,
    }
}

pub(super) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Approve => GREEN.bold(),
        Verdict::NeedsHuman => YELLOW.bold(),
        Verdict::RequestChanges | Verdict::Block | Verdict::Refused => RED.bold(),
    }
}

/// A run of text in one style.
pub(super) type Span<'a> = (Style, &'a str);

pub(super) struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub(super) fn new(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub(super) fn line(&mut self, spans: &[Span]) {
        let mut is_start = true;
        for (style, text) in spans {
            let text = text.replace('\n', " ").replace('\t', "    ");
            let text = if is_start { harmless(&text) } else { harmless_within_line(&text) };
            is_start &= text.trim().is_empty();
            self.text.push_str(&format!("{style}{text}{style:#}"));
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// Wraps `body` after `lead`. Later lines start with `margin`, padded to the same width.
    pub(super) fn paragraph(&mut self, lead: &[Span], margin: Span, body: Span) {
        let width = |text: &str| textwrap::core::display_width(text);
        let indent: usize = lead.iter().map(|(_, text)| width(text)).sum();
        let padding = " ".repeat(indent.saturating_sub(width(margin.1)));
        let options = textwrap::Options::new(self.width.saturating_sub(indent).max(30)).break_words(false);
        let options = options
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let rest = [margin, (PLAIN, padding.as_str())];
        for (index, line) in textwrap::wrap(&visible(body.1), options).iter().enumerate() {
            self.line(&[if index == 0 { lead } else { &rest }, &[(body.0, line)]].concat());
        }
    }

    /// Code that fits beside a gutter of `indent` columns.
    pub(super) fn clip(&self, code: &str, indent: usize) -> String {
        text::shorten(&code.replace('\t', "    "), self.width.saturating_sub(indent + 1).max(30)).into_owned()
    }

    pub(super) fn item(&mut self, mark: Span, body: &str) {
        self.paragraph(&[(PLAIN, "  "), mark, (PLAIN, " ")], (PLAIN, ""), (PLAIN, &text::one_line(body)));
    }

    /// Text as it is, line by line behind a bar.
    pub(super) fn verbatim(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(&[(DIM, "  │ "), (PLAIN, line)]));
    }

    pub(super) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(super) fn heading(&mut self, title: &str) {
        self.gap();
        self.line(&[(BOLD, title)]);
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}

/// Text that is wrapped to the width.
pub(crate) fn remark(text: &str, width: usize) -> String {
    let mut page = Page::new(width);
    page.paragraph(&[], (PLAIN, ""), (PLAIN, &text::one_line(text)));
    page.finish()
}

/// Text on one line, however long.
pub(crate) fn sentence(text: &str) -> String {
    let mut page = Page::new(usize::MAX);
    page.line(&[(PLAIN, text)]);
    page.finish()
}
