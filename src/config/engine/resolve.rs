//! Merges the user's entries with the presets, and checks the result.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::api::{ApiSpec, OpenAiApi, Protocol};
use super::entry::{Auth, EngineEntry, Kind};
use super::script::Script;
use super::spec::{Backend, CliSpec, DEFAULT_TIMEOUT, EngineSpec, Vendor};
use crate::config::yaml;

const PRESETS: [(&str, &str); 10] = [
    ("claude", include_str!("../../../engines/claude.yaml")),
    ("codex", include_str!("../../../engines/codex.yaml")),
    ("gemini", include_str!("../../../engines/gemini.yaml")),
    ("agy", include_str!("../../../engines/agy.yaml")),
    ("copilot", include_str!("../../../engines/copilot.yaml")),
    ("opencode", include_str!("../../../engines/opencode.yaml")),
    ("anthropic", include_str!("../../../engines/anthropic.yaml")),
    ("openai", include_str!("../../../engines/openai.yaml")),
    ("gemini-api", include_str!("../../../engines/gemini-api.yaml")),
    ("ollama", include_str!("../../../engines/ollama.yaml")),
];

/// Each pair is the start of a model's name, and the family of such a model.
const FAMILIES: [(&str, &str); 13] = [
    ("claude", "anthropic"),
    ("gpt", "openai"),
    ("gemini", "google"),
    ("gemma", "google"),
    ("qwen", "qwen"),
    ("llama", "meta"),
    ("deepseek", "deepseek"),
    ("mistral", "mistral"),
    ("codestral", "mistral"),
    ("devstral", "mistral"),
    ("grok", "xai"),
    ("kimi", "moonshot"),
    ("glm", "zhipu"),
];

#[derive(Debug)]
pub(crate) struct EngineProblem {
    /// The full path of the faulty key, such as `engines.local.base_url`.
    pub(crate) key: String,
    pub(crate) cause: String,
}

/// The key of an entry that is at fault, and why.
type Fault = (&'static str, String);

/// Resolves every preset and each of the user's entries into an engine. Relative paths start at `config_dir`.
pub(crate) fn resolve_engines(
    entries: BTreeMap<String, EngineEntry>,
    config_dir: &Path,
) -> Result<BTreeMap<String, EngineSpec>, EngineProblem> {
    let config_dir = std::path::absolute(config_dir.join(".")).unwrap_or_else(|_| config_dir.to_owned());
    let mut presets = BTreeMap::new();
    for (name, source) in PRESETS {
        let problem =
            |error: crate::model::Error| EngineProblem { key: format!("engines.{name}"), cause: error.message };
        presets.insert(name, yaml::parse::<EngineEntry>(name, source).map_err(problem)?);
    }
    let mut wanted: BTreeMap<_, _> = presets.keys().map(|name| ((*name).to_owned(), None)).collect();
    wanted.extend(entries.into_iter().map(|(name, entry)| (name, Some(entry))));
    wanted
        .into_iter()
        .map(|(name, entry)| match resolve(&name, entry, &presets, &config_dir) {
            Ok(spec) => Ok((name, spec)),
            Err(("", cause)) => Err(EngineProblem { key: format!("engines.{name}"), cause }),
            Err((key, cause)) => Err(EngineProblem { key: format!("engines.{name}.{key}"), cause }),
        })
        .collect()
}

fn resolve(
    name: &str,
    entry: Option<EngineEntry>,
    presets: &BTreeMap<&str, EngineEntry>,
    config_dir: &Path,
) -> Result<EngineSpec, Fault> {
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Err(("", "an engine's name is made of letters, digits, `-`, `_` and `.`".into()));
    }
    let user_defined = entry.is_some();
    let mut entry = entry.unwrap_or_default();
    entry.family = entry.family.or_else(|| family_of(entry.model.as_deref()?));
    let preset = preset_for(name, &entry, presets).cloned().unwrap_or_default();
    let mut entry = entry.over(preset);
    entry.family = entry.family.or_else(|| family_of(entry.model.as_deref()?));
    let kind = entry.kind.ok_or_else(|| {
        let names = PRESETS.map(|(name, _)| name).join(", ");
        ("kind", format!("`{name}` needs a `kind`, since it is not one of the presets ({names})"))
    })?;
    check_keys_apply(kind, &entry)?;
    check_values(&entry)?;
    Ok(EngineSpec {
        name: name.to_owned(),
        backend: backend(kind, &entry, config_dir)?,
        family: entry.family.as_deref().unwrap_or(name).trim().to_lowercase(),
        models: entry.models.unwrap_or_else(|| entry.model.iter().cloned().collect()),
        model: entry.model,
        effort: entry.effort,
        timeout: entry.timeout.map_or(DEFAULT_TIMEOUT, |wait| wait.0),
        limits: entry.limits,
        prices: entry.usd_per_million_tokens,
        pass_env: entry.pass_env.into_iter().flatten().map(|variable| variable.0).collect(),
        context_tokens: entry.context_tokens,
        user_defined,
    })
}

fn preset_for<'a>(
    name: &str,
    entry: &EngineEntry,
    presets: &'a BTreeMap<&str, EngineEntry>,
) -> Option<&'a EngineEntry> {
    let Some(kind) = entry.kind else { return presets.get(name) };
    // Another server that speaks a vendor's protocol must not be sent that vendor's key.
    if matches!(kind, Kind::Anthropic | Kind::OpenAi | Kind::GeminiApi) && entry.base_url.is_some() {
        return None;
    }
    presets.get(name).filter(|preset| preset.kind == Some(kind)).or_else(|| presets.get(kind.as_str()))
}

/// The family of a well-known model. A gateway's or a cloud's prefix, such as `openai/` or `us.anthropic.`, is ignored.
pub(crate) fn family_of(model: &str) -> Option<String> {
    let model = model.rsplit('/').next()?.to_lowercase();
    let known = model.split('.').find_map(|part| FAMILIES.iter().find(|(start, _)| part.starts_with(start)));
    known.map(|(_, family)| (*family).to_owned())
}

fn check_keys_apply(kind: Kind, entry: &EngineEntry) -> Result<(), Fault> {
    let api = matches!(kind, Kind::Anthropic | Kind::OpenAi | Kind::GeminiApi);
    let keyed_cli = matches!(kind, Kind::Claude | Kind::Codex | Kind::Gemini | Kind::Copilot | Kind::OpenCode);
    let program = keyed_cli || matches!(kind, Kind::Agy | Kind::Command);
    let keys = [
        ("auth", entry.auth.is_some(), keyed_cli || (kind == Kind::Agy && entry.auth == Some(Auth::Login))),
        ("base_url", entry.base_url.is_some(), api || keyed_cli),
        ("api_key_env", entry.api_key_env.is_some(), api || keyed_cli || kind == Kind::Command),
        ("command", entry.command.is_some(), program),
        ("pass_env", entry.pass_env.is_some(), program || entry.api_key_command.is_some()),
        ("effort", entry.effort.is_some(), !matches!(kind, Kind::Command | Kind::Scripted)),
        ("api", entry.api.is_some(), kind == Kind::OpenAi),
        ("api_key_command", entry.api_key_command.is_some(), api),
        ("api_key_header", entry.api_key_header.is_some(), api),
        ("headers", entry.headers.is_some(), api),
        ("schema_last", entry.schema_last.is_some(), matches!(kind, Kind::OpenAi | Kind::GeminiApi)),
        ("script", entry.script.is_some(), kind == Kind::Scripted),
        ("tools", entry.tools.is_some(), api),
        ("max_output_tokens", entry.max_output_tokens.is_some(), api),
    ];
    match keys.into_iter().find(|(_, given, applies)| *given && !applies) {
        Some((key, ..)) => Err((key, format!("`{key}` does not apply to an engine of kind {kind}"))),
        None => Ok(()),
    }
}

fn check_values(entry: &EngineEntry) -> Result<(), Fault> {
    let blank = |value: &Option<String>| value.as_ref().is_some_and(|text| text.trim().is_empty());
    let faults = [
        ("family", blank(&entry.family), "cannot be empty"),
        ("model", blank(&entry.model), "cannot be empty"),
        ("api_key_command", entry.api_key_command.as_ref().is_some_and(Vec::is_empty), "cannot be empty"),
        (
            "api_key_command",
            entry.api_key_command.is_some() && entry.api_key_env.is_some(),
            "takes the place of `api_key_env`, so set only one of them",
        ),
        ("timeout", entry.timeout.is_some_and(|wait| wait.0.is_zero()), "must be more than zero"),
        (
            "max_output_tokens",
            entry.context_tokens.is_some() && entry.max_output_tokens >= entry.context_tokens,
            "must be less than `context_tokens`",
        ),
        (
            "usd_per_million_tokens",
            entry.usd_per_million_tokens.is_some_and(|prices| !prices.are_valid()),
            "must be numbers, zero or more",
        ),
    ];
    match faults.into_iter().find(|(_, faulty, _)| *faulty) {
        Some((key, _, rule)) => Err((key, format!("`{key}` {rule}"))),
        None => Ok(()),
    }
}

fn backend(kind: Kind, entry: &EngineEntry, config_dir: &Path) -> Result<Backend, Fault> {
    match kind {
        Kind::Claude => cli(Vendor::Claude, entry, config_dir),
        Kind::Codex => cli(Vendor::Codex, entry, config_dir),
        Kind::Gemini => cli(Vendor::Gemini, entry, config_dir),
        Kind::Agy => cli(Vendor::Agy, entry, config_dir),
        Kind::Copilot => cli(Vendor::Copilot, entry, config_dir),
        Kind::OpenCode => cli(Vendor::OpenCode, entry, config_dir),
        Kind::Anthropic | Kind::OpenAi | Kind::GeminiApi => api(kind, entry, config_dir),
        Kind::Command => {
            let words = entry.command.as_deref().and_then(<[String]>::split_first);
            let (program, args) = words.ok_or_else(|| missing(kind, "command"))?;
            Ok(Backend::Command {
                program: anchor_program(program, config_dir),
                args: args.iter().map(|arg| anchor_argument(arg, config_dir)).collect(),
                key_variable: entry.api_key_env.clone().map(|variable| variable.0),
            })
        }
        Kind::Scripted => {
            let path = entry.script.as_ref().ok_or_else(|| missing(kind, "script"))?;
            let script: Script = yaml::load(&config_dir.join(path)).map_err(|error| ("script", error.message))?;
            Ok(Backend::Scripted(Arc::new(script)))
        }
    }
}

fn cli(vendor: Vendor, entry: &EngineEntry, config_dir: &Path) -> Result<Backend, Fault> {
    let program = match entry.command.as_deref() {
        None => vendor.kind().to_string(),
        Some([program]) => anchor_program(program, config_dir),
        Some(_) => return Err(("command", "for a vendor's CLI, `command` holds the program alone".into())),
    };
    let key_variables = match &entry.api_key_env {
        Some(variable) => vec![variable.0.clone()],
        // Another server must not be sent a token for GitHub.
        None if vendor == Vendor::Copilot && entry.base_url.is_some() => vec!["COPILOT_PROVIDER_API_KEY".to_owned()],
        None => vendor.key_variables().iter().map(|name| (*name).to_owned()).collect(),
    };
    if key_variables.is_empty() && entry.auth == Some(Auth::Key) {
        return Err(missing(vendor.kind(), "api_key_env"));
    }
    let implied =
        if key_variables.is_empty() { Some(Auth::Login) } else { entry.api_key_env.as_ref().map(|_| Auth::Key) };
    let base_url = entry.base_url.clone().map(|url| url.0);
    if base_url.as_ref().is_some_and(|url| url.query().is_some()) {
        return Err(("base_url", "for a vendor's CLI, `base_url` cannot hold a query".into()));
    }
    Ok(Backend::Cli(CliSpec { vendor, program, auth: entry.auth.or(implied), base_url, key_variables }))
}

fn api(kind: Kind, entry: &EngineEntry, config_dir: &Path) -> Result<Backend, Fault> {
    if entry.model.is_none() {
        return Err(missing(kind, "model"));
    }
    let base_url = entry.base_url.clone().ok_or_else(|| missing(kind, "base_url"))?.0;
    let key_command = entry.api_key_command.as_deref().and_then(<[String]>::split_first).map(|(program, args)| {
        (anchor_program(program, config_dir), args.iter().map(|arg| anchor_argument(arg, config_dir)).collect())
    });
    Ok(Backend::Api(ApiSpec {
        protocol: match kind {
            Kind::Anthropic => Protocol::Anthropic,
            Kind::GeminiApi => Protocol::Gemini,
            _ => Protocol::OpenAi(entry.api.unwrap_or(OpenAiApi::usual_for(&base_url))),
        },
        base_url,
        key_variable: entry.api_key_env.clone().map(|variable| variable.0),
        key_command,
        key_header: entry.api_key_header.as_ref().and_then(|header| header.0.parse().ok()),
        headers: entry.headers.clone().unwrap_or_default(),
        tools: entry.tools.unwrap_or(true),
        schema_last: entry.schema_last.unwrap_or(false),
        max_output_tokens: entry.max_output_tokens,
    }))
}

fn missing(kind: Kind, key: &'static str) -> Fault {
    (key, format!("an engine of kind {kind} needs `{key}`"))
}

fn anchor_program(program: &str, config_dir: &Path) -> String {
    if program.contains('/') { config_dir.join(program).display().to_string() } else { program.to_owned() }
}

/// Resolves an argument that names a file against `config_dir`. The program runs in the snapshot, so
/// `python3 review.py` would otherwise run the `review.py` of the change under review.
fn anchor_argument(argument: &str, config_dir: &Path) -> String {
    let path = config_dir.join(argument);
    let is_path = argument.starts_with("./") || argument.starts_with("../") || path.is_file();
    if is_path { path.display().to_string() } else { argument.to_owned() }
}
