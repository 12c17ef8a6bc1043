//! Splits C and C++ into the lines that the preprocessor sees.

use super::Statement;
use crate::shadow::document::Document;

const RAW_PREFIXES: [&str; 5] = ["R", "LR", "uR", "UR", "u8R"];

#[derive(Default)]
enum Inside {
    #[default]
    Code,
    Comment,
    /// With the text that ends it.
    RawString(String),
}

/// Continued lines are joined, each comment becomes a space, and literals are emptied.
pub(super) fn statements(document: &Document) -> Vec<Statement> {
    let (mut statements, mut inside, mut joined) = (Vec::new(), Inside::Code, String::new());
    let mut current = Statement::default();
    for (index, line) in document.lines(document.all()).enumerate() {
        let continued = line.trim_end_matches([' ', '\t']).strip_suffix('\\');
        let is_last = index + 1 == document.all().end;
        joined.push_str(continued.unwrap_or(line));
        if continued.is_some() && !is_last {
            continue;
        }
        inside = scan(&std::mem::take(&mut joined), inside, &mut current);
        if matches!(inside, Inside::Code) || is_last {
            current.lines.end = index + 1;
            let next = Statement { lines: index + 1..index + 1, ..Statement::default() };
            statements.push(std::mem::replace(&mut current, next));
        }
    }
    statements
}

fn scan(mut rest: &str, mut inside: Inside, into: &mut Statement) -> Inside {
    loop {
        let end = match &inside {
            Inside::Code => "",
            Inside::Comment => "*/",
            Inside::RawString(end) => end.as_str(),
        };
        let Some((_, after)) = rest.split_once(end) else { return inside };
        match scan_code(after, into) {
            Some((opened, after)) => (inside, rest) = (opened, after),
            None => return Inside::Code,
        }
    }
}

/// Reads to the end of the line, or to the start of something that can go on past it.
fn scan_code<'a>(mut rest: &'a str, into: &mut Statement) -> Option<(Inside, &'a str)> {
    let code = &mut into.code;
    while let Some(character) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        if let Some(after) = rest.strip_prefix("/*") {
            into.shares_line |= code.trim().is_empty();
            code.push(' ');
            return Some((Inside::Comment, after));
        }
        rest = &rest[character.len_utf8()..];
        let word = || code.rsplit(|c: char| !(c.is_alphanumeric() || c == '_')).next().unwrap_or_default();
        if character == '"'
            && RAW_PREFIXES.contains(&word())
            && let Some((delimiter, after)) = rest.split_once('(')
            && !delimiter.contains([' ', '"', ')', '\\'])
        {
            code.push_str("\"\"");
            return Some((Inside::RawString(format!("){delimiter}\"")), after));
        }
        // In 1'000 the quote only separates digits.
        if character == '"' || character == '\'' && !word().starts_with(|c: char| c.is_ascii_digit()) {
            rest = after_literal(rest, character);
            code.push(character);
        }
        code.push(character);
    }
    None
}

/// A quote that is never closed, as in `#error don't`, ends with its line.
fn after_literal(text: &str, quote: char) -> &str {
    let mut characters = text.chars();
    while let Some(character) = characters.next().filter(|character| *character != quote) {
        if character == '\\' {
            characters.next();
        }
    }
    characters.as_str()
}
