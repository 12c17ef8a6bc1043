//! Read-only tools over the workspace's tree. They never touch the file system by a model's path.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::engine::Failure;
use crate::model::{FailureKind, Result, Source, Tree, text};
use crate::sys::task;

pub(super) const BYTES_PER_ROUND: usize = 24 * 1024;
/// With less room than this, a round would bring back next to nothing.
pub(super) const SMALLEST_ROUND: usize = 4 * 1024;
const CALLS_PER_ROUND: usize = 8;
const LINES_PER_READ: usize = 300;
const MAX_HITS: usize = 50;
const LONGEST_LINE: usize = 400;

pub(super) struct ToolCall {
    /// The id is kept as the server gave it, because it must be sent back with the result.
    pub(super) id: Value,
    pub(super) name: String,
    arguments: Value,
}

impl ToolCall {
    pub(super) fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        Self { id: id.clone(), name: name.as_str().unwrap_or_default().to_owned(), arguments: arguments.clone() }
    }

    fn text(&self, name: &str) -> &str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    fn path(&self) -> &str {
        self.text("path").trim_start_matches("./").trim_end_matches('/')
    }

    fn line(&self, name: &str) -> Option<u64> {
        self.arguments[name].as_u64().or_else(|| self.text(name).parse().ok())
    }
}

/// `schema_key` is what the API calls the schema of a tool's arguments.
pub(super) fn declarations(schema_key: &str) -> impl Iterator<Item = Value> {
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let tools = [
        (
            "read",
            "Reads numbered lines of a file as it is after the change. The path is from the repository's root.",
            "path",
            json!({"path": string, "start_line": integer, "end_line": integer}),
        ),
        ("search", "Finds the lines of the repository that hold this exact text.", "text", json!({"text": string})),
        ("list", "Lists a folder of the repository. The root is \".\".", "path", json!({"path": string})),
    ];
    tools.into_iter().map(move |(name, description, required, properties)| {
        let schema = json!({"type": "object", "properties": properties, "required": [required]});
        json!({"name": name, "description": description, schema_key: schema})
    })
}

/// Every call gets a result, since the APIs insist on that; a faulty call gets an explanation.
/// The results take at most half of the `room` that is left in the model's window.
pub(super) async fn run(
    tree: Arc<dyn Tree>,
    calls: Vec<ToolCall>,
    room: usize,
) -> Result<Vec<(ToolCall, String)>, Failure> {
    let share = BYTES_PER_ROUND.min(room / 2) / calls.len().clamp(1, CALLS_PER_ROUND);
    let answer = move |(index, call): (usize, ToolCall)| {
        let lines = match call.name.as_str() {
            _ if index >= CALLS_PER_ROUND => Ok(vec![format!("Not run: at most {CALLS_PER_ROUND} calls at a time.")]),
            "read" => read(tree.as_ref(), &call),
            "search" => search(tree.as_ref(), call.text("text")),
            "list" => list(tree.as_ref(), call.path()),
            _ => Ok(vec!["There is no such tool. There are read, search and list.".into()]),
        };
        (call, lines.map_or_else(|error| format!("The tool failed: {error}"), |lines| fitted(&lines, share)))
    };
    let results = task::on_thread(move || calls.into_iter().enumerate().map(answer).collect()).await;
    results.map_err(|cause| Failure::new(FailureKind::Failed, format!("a tool failed: {cause}")))
}

fn read(tree: &dyn Tree, call: &ToolCall) -> Result<Vec<String>> {
    let is_listed = tree.paths()?.iter().any(|path| path == call.path());
    let source = if is_listed { tree.read(call.path())? } else { Source::Absent };
    if matches!(source, Source::Absent) {
        return Ok(vec!["There is no such text file.".into()]);
    }
    let range = call.line("start_line").unwrap_or(1)..=call.line("end_line").unwrap_or(u64::MAX);
    let mut wanted = source.lines().filter(|(number, _)| range.contains(&u64::from(*number)));
    let mut lines: Vec<String> =
        wanted.by_ref().take(LINES_PER_READ).map(|(number, line)| format!("{number}: {line}")).collect();
    lines.extend(wanted.next().map(|(number, _)| format!("[Continues at line {number}.]")));
    Ok(lines)
}

fn search(tree: &dyn Tree, needle: &str) -> Result<Vec<String>> {
    if needle.trim().is_empty() || needle.contains(['\n', '\0']) {
        return Ok(vec!["Give `text`, on one line.".into()]);
    }
    let hits = tree.search(&[needle], false, MAX_HITS + 1)?;
    let mut lines: Vec<String> =
        hits.iter().take(MAX_HITS).map(|hit| format!("{}:{}: {}", hit.path, hit.line, hit.text)).collect();
    lines.extend(hits.get(MAX_HITS).map(|_| "[There are more matches.]".to_owned()));
    Ok(lines)
}

fn list(tree: &dyn Tree, folder: &str) -> Result<Vec<String>> {
    let prefix = if matches!(folder, "" | ".") { String::new() } else { format!("{folder}/") };
    let paths = tree.paths()?;
    let names: BTreeSet<&str> =
        paths.iter().filter_map(|path| path.strip_prefix(&prefix)?.split_inclusive('/').next()).collect();
    Ok(names.into_iter().map(str::to_owned).collect())
}

fn fitted(lines: &[String], limit: usize) -> String {
    const NOTICE: &str = "[The rest is left out.]";
    let mut result = String::new();
    for line in lines.iter().map(|line| text::shorten(line, LONGEST_LINE)) {
        if result.len() + line.len() + NOTICE.len() >= limit {
            return result + NOTICE;
        }
        result.extend([&line, "\n"]);
    }
    if result.is_empty() { "Nothing found.".into() } else { result }
}
