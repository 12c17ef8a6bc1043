//! Adds Tribunal's server to the text of an agent's settings. Text is only inserted, so comments and layout stay.
//!
//! Each function gives `None` if there is a server of that name already, and an error if it cannot add one safely.

use std::collections::HashMap;

use regex::{Captures, Regex};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const NAME: &str = "tribunal";

pub(super) fn with_toml_server(old: &str, server: &Value) -> Result<Option<String>, String> {
    let has_server = |text: &str| {
        let settings = text.parse::<toml::Table>().map_err(|cause| match cause.span() {
            Some(span) => format!("line {}: {}", text[..span.start].matches('\n').count() + 1, cause.message()),
            None => cause.message().to_owned(),
        })?;
        Ok::<_, String>(settings.get("mcp_servers").is_some_and(|servers| servers.get(NAME).is_some()))
    };
    if has_server(old)? {
        return Ok(None);
    }
    let gap = match old {
        "" => "",
        _ if old.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let keys = toml::to_string(server).map_err(|cause| cause.to_string())?;
    let new = inserted(old, old.len(), &format!("{gap}[mcp_servers.{NAME}]\n{keys}"));
    match has_server(&new) {
        Ok(true) => Ok(Some(new)),
        _ => Err("`mcp_servers` is not written as a table with a heading".to_owned()),
    }
}

pub(super) fn with_json_server(old: &str, server: &Value) -> Result<Option<String>, String> {
    let plain = without_comments(old);
    let start = plain.len() - plain.trim_start().len();
    if start == plain.len() {
        let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
        return Ok(Some(inserted(old, old.len(), &format!("{gap}{:#}\n", json!({"mcpServers": {NAME: server}})))));
    }
    let settings = members(&plain)?;
    let Some(servers) = settings.get("mcpServers").map(|servers| servers.get()) else {
        return Ok(Some(with_member(old, start, 0, settings.is_empty(), json!({"mcpServers": {NAME: server}}))));
    };
    let known = members(servers).map_err(|_| "`mcpServers` is not an object".to_owned())?;
    let at = servers.as_ptr().addr() - plain.as_ptr().addr();
    Ok((!known.contains_key(NAME)).then(|| with_member(old, at, 1, known.is_empty(), json!({NAME: server}))))
}

fn members(object: &str) -> Result<HashMap<String, &RawValue>, String> {
    serde_json::from_str(object).map_err(|cause| cause.to_string())
}

/// Replaces comments, which Gemini CLI allows, and any byte order mark with spaces, so that byte offsets stay the same.
fn without_comments(text: &str) -> String {
    let pieces = Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|^\u{feff}"#).expect("the pattern is valid");
    let blank = |piece: &Captures| match piece.get(1) {
        Some(string) => string.as_str().to_owned(),
        None => piece[0].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect(),
    };
    pieces.replace_all(text, blank).into_owned()
}

/// Inserts the single entry of `member` at the start of the JSON object that opens at byte `at` of `old`. That object
/// is nested `depth` levels deep.
fn with_member(old: &str, at: usize, depth: usize, is_empty: bool, member: Value) -> String {
    let indentation = |line: &'_ str| line[..line.len() - line.trim_start().len()].to_owned();
    let step = old.lines().filter(|line| line.trim_start().starts_with('"')).map(indentation).next();
    let step = step.filter(|step| !step.is_empty()).unwrap_or_else(|| "  ".to_owned());
    let pretty = format!("{member:#}");
    let inner = pretty.lines().filter(|line| line.starts_with(' '));
    let lines = inner.map(|line| format!("\n{}{}", step.repeat(depth + indentation(line).len() / 2), line.trim()));
    let end = if is_empty { format!("\n{}", step.repeat(depth)) } else { ",".to_owned() };
    inserted(old, at + 1, &(lines.collect::<String>() + &end))
}

/// Inserts `addition` at byte `at`, with its line endings changed to those that `old` uses.
fn inserted(old: &str, at: usize, addition: &str) -> String {
    let ending = if old.contains("\r\n") { "\r\n" } else { "\n" };
    format!("{}{}{}", &old[..at], addition.replace('\n', ending), &old[at..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server() -> Value {
        json!({"command": "tribunal"})
    }

    /// Whether `new` is `old` with one piece put in.
    fn only_adds(old: &str, new: &str) -> bool {
        let shared = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        new.as_bytes().ends_with(&old.as_bytes()[shared..])
    }

    const JSON_FILES: &[&str] = &[
        "",
        "// Nothing yet",
        "{}",
        "\u{feff}{\r\n\t\"theme\": \"dark\"\r\n}\r\n",
        r#"{"mcpServers": {}, "url": "http://a/*", "b": "*/"}"#,
        "/* é { */ {\n    // \"mcpServers\": {\n    \"a\": {\"mcpServers\": 1},\n    \"mcpServers\": { // Ours\n        \"db\": {}\n    }\n}",
    ];

    #[test]
    fn json_gains_the_server_once_and_keeps_every_byte() {
        for old in JSON_FILES {
            let new = with_json_server(old, &server()).unwrap().unwrap();
            let settings: Value = serde_json::from_str(&without_comments(&new)).unwrap();
            assert_eq!(settings["mcpServers"]["tribunal"], server(), "{new}");
            assert!(only_adds(old, &new), "{new}");
            assert_eq!(with_json_server(&new, &server()), Ok(None));
        }
    }

    #[test]
    fn the_addition_is_laid_out_like_the_file() {
        let new = with_json_server("{\r\n\t\"mcpServers\": {\r\n\t\t\"db\": {}\r\n\t}\r\n}", &server());
        let added = "\t\t\"tribunal\": {\r\n\t\t\t\"command\": \"tribunal\"\r\n\t\t},\r\n";
        assert_eq!(
            new.unwrap().unwrap(),
            format!("{{\r\n\t\"mcpServers\": {{\r\n{added}\t\t\"db\": {{}}\r\n\t}}\r\n}}")
        );
    }

    #[test]
    fn toml_gains_the_server_once_and_keeps_every_byte() {
        for old in ["", "model = 'a' # Ours", "\u{feff}[mcp_servers.db]\r\ncommand = 'db'\r\n", "[mcp_servers]\n"] {
            let new = with_toml_server(old, &server()).unwrap().unwrap();
            assert!(new.starts_with(old), "{new}");
            assert_eq!(with_toml_server(&new, &server()), Ok(None));
        }
    }

    #[test]
    fn a_file_that_cannot_take_the_server_is_an_error() {
        for old in ["{", "[]", r#"{"mcpServers": []}"#, r#"{"a": 1,}"#] {
            assert!(with_json_server(old, &server()).is_err(), "{old}");
        }
        assert!(with_toml_server("a = 1\nb =", &server()).unwrap_err().starts_with("line 2"));
        assert!(with_toml_server("mcp_servers = { db = {} }", &server()).unwrap_err().contains("heading"));
    }

    #[test]
    fn fuzzed_settings_are_only_ever_added_to() {
        crate::testing::fuzz(&[JSON_FILES, &["[mcp_servers.db]\ncommand = 'é'\n"]].concat(), |old| {
            let results = [with_json_server(old, &server()), with_toml_server(old, &server())];
            assert!(results.into_iter().flatten().flatten().all(|new| only_adds(old, &new)));
        });
    }
}
