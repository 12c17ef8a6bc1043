//! Fills the prompt templates. Nothing here can reach the policy, so no prompt holds the threshold.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::sync::LazyLock;

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::context::Snippet;
use crate::change::code::Code;
use crate::model::{FileChange, Hunk, LineKind, Side, text};

const TEMPLATES: &[(&str, &str)] = &[
    ("parts", include_str!("../../../rubrics/prompts/parts.j2")),
    ("rubric", include_str!("../../../rubrics/prompts/rubric.j2")),
    ("review", include_str!("../../../rubrics/prompts/review.j2")),
    ("verify", include_str!("../../../rubrics/prompts/verify.j2")),
    ("fix", include_str!("../../../rubrics/prompts/fix.j2")),
];

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the embedded templates are valid");
    }
    environment
});

/// Changes whenever a template does, so that answers to older prompts are not reused.
pub(crate) fn templates_digest() -> String {
    text::digest(TEMPLATES.iter().map(|(_, source)| source))
}

pub(crate) fn render(template: &str, values: Value) -> String {
    let rendered = ENVIRONMENT.get_template(template).and_then(|template| template.render(Serde(&fenced(values))));
    rendered.expect("the embedded templates accept any text")
}

/// Renders an embedded template that is not part of a review, and so does not affect stored reviews.
pub(crate) fn render_template(source: &'static str, values: Value) -> String {
    ENVIRONMENT.render_str(source, Serde(&fenced(values))).expect("the embedded templates accept any text")
}

/// The fence is a digest of all that it encloses, so no enclosed text can close it, and equal
/// requests still have equal prompts.
fn fenced(mut values: Value) -> Value {
    values["fence"] = json!(text::digest([values.to_string()])[..12]);
    values
}

/// Diff and context for one prompt, in which no line is shown twice.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) diff: String,
    shown: HashSet<(String, u32)>,
}

impl Listing {
    pub(crate) fn add_file(&mut self, file: &FileChange, hunks: &[Hunk]) {
        let note = file.note().map(|note| format!(" ({note})")).unwrap_or_default();
        let _ = writeln!(self.diff, "=== {}{note}", file.path);
        for (index, hunk) in hunks.iter().enumerate() {
            self.diff.push_str(if index > 0 { "  ...\n" } else { "" });
            for line in &hunk.lines {
                let number = if line.kind == LineKind::Removed { line.old } else { line.new };
                let _ = writeln!(self.diff, "{number:>5} {} {}", line.kind.marker(), line.text);
                if line.kind != LineKind::Removed {
                    self.shown.insert((file.path.clone(), number));
                }
            }
        }
    }

    /// The snippets that add something, in order, as far as `room` characters allow.
    pub(crate) fn context(
        &mut self,
        code: &Code,
        snippets: impl IntoIterator<Item = Snippet>,
        mut room: usize,
    ) -> String {
        let mut chosen: Vec<Snippet> = Vec::new();
        for snippet in snippets {
            let document = code.document(&snippet.path, Side::New);
            let unseen =
                document.source.range(snippet.first, snippet.last).map(|(number, _)| (snippet.path.clone(), number));
            let unseen: Vec<_> = unseen.filter(|line| !self.shown.contains(line)).collect();
            let heading = "===  ()\n".len() + snippet.path.len() + snippet.why.len();
            let cost = heading + document.numbered(snippet.first, snippet.last).len();
            if !unseen.is_empty() && cost <= room {
                room -= cost;
                self.shown.extend(unseen);
                chosen.push(snippet);
            }
        }
        let mut by_path: BTreeMap<String, Vec<Snippet>> = BTreeMap::new();
        chosen.sort();
        for snippet in chosen {
            let merged = by_path.entry(snippet.path.clone()).or_default();
            match merged.last_mut() {
                Some(last) if snippet.first <= last.last => last.last = last.last.max(snippet.last),
                _ => merged.push(snippet),
            }
        }
        let show = |it: Snippet| {
            format!("=== {} ({})\n{}", it.path, it.why, code.document(&it.path, Side::New).numbered(it.first, it.last))
        };
        by_path.into_values().flatten().map(show).collect()
    }
}
