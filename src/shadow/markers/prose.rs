//! Finds the markers in Markdown's and LaTeX's comments. What is shown as code holds none.

use std::sync::LazyLock;

use regex::Regex;

use super::{Dialect, Fault, PREFIX, Statement};
use crate::model::shadow::Rule;
use crate::shadow::document::Document;

const DIRECTIVE: &str = r"#\s*(?:ifdef|ifndef|if|elif\w*|else|endif)\b";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Each has a group for what comes before the marker, the marker, and what comes after it.
static IN_MARKDOWN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^(.*?)<!--\s*({DIRECTIVE}.*?)-->(?:\s*<!--[^#]*?-->)*(.*)$")));
static IN_LATEX: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^((?:[^%\\]|\\.)*)%+\s*({DIRECTIVE}[^%]*).*()$")));
static BARE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:<!--\s*)?#(?:ifdef|ifndef|if)\b.*\bSHADOW_"));
static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"``.*?``|`[^`]*`|\\verb\|[^|]*\|"));
static FENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[\s>]|[-*+]\s|\d+[.)]\s)*(?:(`{3,})[^`]*|(~{3,}).*)$"));
static VERBATIM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^%]*\\begin\{([vV]erbatim\*?|lstlisting|minted|alltt)\}"));

/// Each line with its index, but for those shown as code; and the start of code that never ends.
pub(in crate::shadow) fn outside_code(document: &Document, dialect: Dialect) -> (Vec<(usize, &str)>, Option<usize>) {
    let (mut outside, mut open) = (Vec::new(), None::<(usize, String)>);
    for (index, line) in document.lines(document.all()).enumerate() {
        match &open {
            Some((_, end)) if ends_code(line, end, dialect) => open = None,
            Some(_) => {}
            None => {
                open = end_of_code_opened_by(line, dialect).map(|end| (index, end));
                outside.extend(open.is_none().then_some((index, line)));
            }
        }
    }
    (outside, open.map(|(index, _)| index))
}

fn end_of_code_opened_by(line: &str, dialect: Dialect) -> Option<String> {
    if dialect == Dialect::Latex {
        let end = format!("\\end{{{}}}", VERBATIM.captures(line)?.get(1)?.as_str());
        return (!line.contains(&end)).then_some(end);
    }
    let fence = FENCE.captures(line)?;
    Some(fence.get(1).or(fence.get(2))?.as_str().to_owned())
}

fn ends_code(line: &str, end: &str, dialect: Dialect) -> bool {
    let fence = line.trim_start_matches([' ', '\t', '>']).trim_end();
    match dialect {
        Dialect::Latex => line.contains(end),
        _ => fence.starts_with(end) && fence.chars().all(|character| end.starts_with(character)),
    }
}

pub(super) fn statements(document: &Document, dialect: Dialect, faults: &mut Vec<Fault>) -> Vec<Statement> {
    let marker = if dialect == Dialect::Latex { &*IN_LATEX } else { &*IN_MARKDOWN };
    let (lines, unclosed) = outside_code(document, dialect);
    let hides_marker = |start: &usize| {
        document.lines(*start..document.all().end).any(|line| line.contains(PREFIX) && marker.is_match(line))
    };
    if let Some(start) = unclosed.filter(hides_marker) {
        faults.push(Fault::new(start, Rule::Unbalanced, "this code listing is never closed, and hides markers"));
    }
    let mut statements = Vec::new();
    for (index, line) in lines.into_iter().filter(|(_, line)| line.contains('#')) {
        let line = CODE_SPAN.replace_all(line, "code");
        let Some((_, [before, code, after])) = marker.captures(&line).map(|found| found.extract()) else {
            if BARE.is_match(&line) {
                let message = format!("write this marker on one line, as `{}`", dialect.marker("#ifdef SHADOW_<ID>"));
                faults.push(Fault::new(index, Rule::Marker, message));
            }
            continue;
        };
        if dialect == Dialect::Markdown && before.trim().is_empty() && (before.len() >= 4 || before.contains('\t')) {
            let message = "indented this far, it may be a marker or an example: unindent it, or put it in a code fence";
            faults.push(Fault::new(index, Rule::Marker, message));
        }
        let code = code.split("/*").next().and_then(|code| code.split("//").next()).unwrap_or(code);
        statements.push(Statement {
            lines: index..index + 1,
            code: code.to_owned(),
            shares_line: !(before.trim().is_empty() && after.trim().is_empty()),
        });
    }
    statements
}
