//! Which models wrote the change, and how much of it, from commit authors and trailers.

use std::collections::BTreeSet;

use crate::git::repository::Repository;
use crate::model::{Change, Commit, Result, Sorting, text};

const TRAILERS: &[&str] =
    &["co-authored-by", "assisted-by", "generated-by", "generated-with", "ai-model", "ai-assistant"];
/// A word that names a model or an agent, and its family where it has one.
const MAKERS: &[(&str, Option<&str>)] = &[
    ("claude", Some("anthropic")),
    ("opus", Some("anthropic")),
    ("sonnet", Some("anthropic")),
    ("haiku", Some("anthropic")),
    ("codex", Some("openai")),
    ("gpt", Some("openai")),
    ("chatgpt", Some("openai")),
    ("openai", Some("openai")),
    ("gemini", Some("google")),
    ("antigravity", Some("google")),
    ("jules", Some("google")),
    ("qwen", Some("qwen")),
    ("deepseek", Some("deepseek")),
    ("copilot", None),
    ("cursor", None),
    ("cursoragent", None),
    ("devin", None),
    ("aider", None),
    ("openhands", None),
    ("windsurf", None),
];
/// Makers that are also people's names.
const GIVEN_NAMES: &[&str] = &["claude", "jules", "devin"];
/// Words that say who makes or runs a model, and not which model it is.
const BRAND_WORDS: &[&str] = &[
    "claude",
    "anthropic",
    "openai",
    "chatgpt",
    "google",
    "gemini",
    "antigravity",
    "jules",
    "code",
    "cli",
    "ai",
    "agent",
    "bot",
    "latest",
    "preview",
    "connector",
    "integration",
    "labs",
    "assist",
];

/// A model's name, reduced so that "Claude Opus 4.6 (1M context)" equals `claude-opus-4-6`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ModelName {
    pub(crate) label: String,
    pub(crate) family: Option<&'static str>,
    words: BTreeSet<String>,
    version: Vec<String>,
}

impl ModelName {
    pub(crate) fn parse(name: &str) -> Self {
        let label = name.split('<').next().unwrap_or(name).trim();
        let all = words_of(label);
        let family = MAKERS.iter().find_map(|(word, family)| family.filter(|_| all.iter().any(|own| own == word)));
        let (version, words): (Vec<String>, Vec<String>) =
            all.into_iter().partition(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let mut words: BTreeSet<String> =
            words.into_iter().filter(|word| !BRAND_WORDS.contains(&word.as_str())).collect();
        // Alone, "Codex" is the agent; in `gpt-5-codex` it is part of a model's name.
        if words.len() == 1 && version.is_empty() {
            words.remove("codex");
        }
        let is_date = |number: &String| number.len() >= 4;
        Self {
            label: label.to_owned(),
            family,
            words,
            version: version.into_iter().take_while(|number| !is_date(number)).collect(),
        }
    }

    /// Whether this names only a maker, and so means its default model.
    pub(crate) fn is_only_a_family(&self) -> bool {
        self.words.is_empty() && self.version.is_empty()
    }

    /// A name with no version, such as `opus`, may be any version.
    pub(crate) fn is_same_model(&self, other: &Self) -> bool {
        let same_version = self.version.is_empty() || other.version.is_empty() || self.version == other.version;
        let same_family = self.family.zip(other.family).is_none_or(|(a, b)| a == b);
        self.words == other.words && same_version && same_family
    }
}

/// Each engine is given as its family and model. One that names no model could be running any model of its family.
pub(crate) fn may_be_one_model(engines: [(&str, Option<&str>); 2]) -> bool {
    // A gateway puts the maker in front, as in `meta-llama/llama-4`.
    let parse = |model: &str| ModelName::parse(model.rsplit('/').next().unwrap_or(model));
    match engines {
        [(_, Some(a)), (_, Some(b))] => parse(a).is_same_model(&parse(b)),
        [(a, _), (b, _)] => a.eq_ignore_ascii_case(b),
    }
}

/// Lower-case runs of letters and of digits, up to any remark in brackets.
fn words_of(name: &str) -> Vec<String> {
    let name: Vec<char> = name.split(['(', '[']).next().unwrap_or(name).to_lowercase().chars().collect();
    let runs = name.chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic() && a.is_numeric() == b.is_numeric());
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Authorship {
    pub(crate) models: Vec<ModelName>,
    /// From 0 to 1, by changed lines.
    pub(crate) ai_share: f64,
}

impl Authorship {
    /// `stated` is the user's word for who wrote the whole change.
    pub(crate) fn find(stated: Option<&str>, commits: &[Commit], repository: Option<&Repository>) -> Result<Self> {
        if let Some(name) = stated {
            return Ok(Self { models: vec![ModelName::parse(name)], ai_share: 1.0 });
        }
        let by_commit: Vec<Vec<ModelName>> = commits.iter().map(models_of).collect();
        let is_mixed = by_commit.iter().any(Vec::is_empty) && !by_commit.iter().all(Vec::is_empty);
        let sizes = match repository.filter(|_| is_mixed && commits.iter().all(|commit| !commit.id.is_empty())) {
            Some(repository) => repository.commit_sizes(commits)?.iter().map(|files| files.values().sum()).collect(),
            None => vec![1; commits.len()],
        };
        let by_models: usize =
            sizes.iter().zip(&by_commit).filter(|(_, models)| !models.is_empty()).map(|(size, _)| size).sum();
        let mut models = by_commit.concat();
        models.order_by(|a, b| a.label.cmp(&b.label));
        models.dedup();
        Ok(Self { models, ai_share: by_models as f64 / sizes.iter().sum::<usize>().max(1) as f64 })
    }

    /// An agent may own up to a change, but cannot disown commits that trailers ascribe to a model.
    /// Uncommitted work has no trailers, so there its word is added to theirs.
    pub(crate) fn with_agent(mut self, agent: Option<&str>, change: &Change) -> Self {
        let Some(agent) = agent.map(ModelName::parse) else { return self };
        if self.models.is_empty() || change.head.is_none() {
            self.models.extend((!self.models.contains(&agent)).then_some(agent));
            self.ai_share = 1.0;
        }
        self
    }

    pub(crate) fn is_ai_written(&self) -> bool {
        self.ai_share > 0.4
    }

    pub(crate) fn names(&self) -> String {
        text::sample(&self.models.iter().map(|model| &model.label).collect::<Vec<_>>())
    }
}

fn models_of(commit: &Commit) -> Vec<ModelName> {
    let trailers = commit.message.lines().filter_map(|line| line.split_once(':'));
    let named =
        trailers.filter(|(key, _)| TRAILERS.contains(&key.trim().to_lowercase().as_str())).map(|(_, name)| name);
    named.chain([commit.author.as_str()]).filter(|name| is_model(name)).map(ModelName::parse).collect()
}

fn is_model(identity: &str) -> bool {
    let (name, address) = identity.split_once('<').unwrap_or((identity, ""));
    let words = words_of(name);
    let makers: Vec<&str> =
        MAKERS.iter().map(|(word, _)| *word).filter(|maker| words.iter().any(|word| word == maker)).collect();
    let is_automated =
        name.contains("[bot]") || address.starts_with("noreply@") || name.contains(|c: char| c.is_ascii_digit());
    let has_no_surname = words.iter().all(|word| BRAND_WORDS.contains(&word.as_str()));
    makers.iter().any(|maker| !GIVEN_NAMES.contains(maker) || is_automated || has_no_surname)
        || name.contains("(aider)")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        ModelName::parse(a).is_same_model(&ModelName::parse(b))
    }

    #[test]
    fn spellings_of_one_model_are_equal() {
        assert!(same("Claude Opus 4.6 (1M context) <noreply@anthropic.com>", "claude-opus-4-6"));
        assert!(same("claude-opus-4-6-20260201", "opus"));
        assert!(same("GPT-5 Codex", "gpt-5-codex"));
        assert!(!same("Claude Opus 4.6", "claude-sonnet-4-6"));
        assert!(!same("Claude Opus 4.6", "claude-opus-5-6"));
        assert!(!same("gpt-5", "gpt-5-mini"));
        assert!(ModelName::parse("Codex").is_only_a_family());
        assert_eq!(ModelName::parse("Codex").family, Some("openai"));
    }

    #[test]
    fn a_person_named_like_a_model_is_a_person() {
        assert!(is_model("Claude <noreply@anthropic.com>"));
        assert!(is_model("devin-ai-integration[bot] <bot@example.com>"));
        assert!(!is_model("Claude Example <claude@example.com>"));
        assert!(!is_model("dependabot[bot] <noreply@example.com>"));
    }
}
