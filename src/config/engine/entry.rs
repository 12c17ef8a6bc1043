//! One engine as it is written, in a preset or in the user's file.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use url::Url;

use super::api::{Header, Headers, OpenAiApi};
use super::prices::Prices;
use crate::config::address;
use crate::model::{Depth, named_enum, parse_duration, text};

named_enum! {
    Kind {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Agy = "agy",
        Copilot = "copilot",
        OpenCode = "opencode",
        Anthropic = "anthropic",
        OpenAi = "openai",
        GeminiApi = "gemini-api",
        Command = "command",
        Scripted = "scripted",
    }
}

named_enum! {
    /// What a vendor CLI signs in with.
    Auth { Login = "login", Key = "key" }
}

named_enum! {
    /// How hard a model thinks before it answers. `default` leaves that to the vendor.
    Effort {
        VendorsDefault = "default",
        Off = "none",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        ExtraHigh = "xhigh",
        Max = "max",
    }
}

impl Effort {
    /// The effort that suits a review of this depth. It uses only the three levels that every vendor has.
    pub(crate) fn at(depth: Depth) -> Self {
        match depth {
            Depth::Light => Self::Low,
            Depth::Standard => Self::Medium,
            Depth::Deep => Self::High,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EngineEntry {
    /// It starts from the preset of this name. An API with its own `base_url` inherits neither key nor model.
    pub(super) kind: Option<Kind>,
    /// Votes are counted by family. By default it is that of a well-known `model`, then the preset's, then the engine's
    /// name.
    pub(super) family: Option<String>,
    /// The model to ask. An API and `opencode` need one.
    pub(super) model: Option<String>,
    /// Models to choose another from when the engine's own wrote the change. The first is taken to be its default.
    pub(super) models: Option<Vec<String>>,
    /// What a CLI signs in with. `agy` takes only `login`.
    pub(super) auth: Option<Auth>,
    /// The server or gateway of an API, or of any CLI but `agy`. For an API it may be the whole endpoint, and may have
    /// `?api-version=`. Variables such as `OPENAI_BASE_URL` are not read.
    pub(super) base_url: Option<BaseUrl>,
    /// The variable that holds the key. For a CLI it implies `auth: key`.
    pub(super) api_key_env: Option<VariableName>,
    /// How hard the model thinks. It is sent as written, and `default` sends none, as the `ollama` preset does. Unless
    /// it is set, a light review asks for `low`, a deep one for `high`, and everything else for `medium`.
    pub(super) effort: Option<Effort>,
    /// For the kind `openai`. The default is `responses` for `api.openai.com` and for an address that ends in
    /// `/responses`, and otherwise `chat`. OpenAI's recent models take tools only through `responses`.
    pub(super) api: Option<OpenAiApi>,
    /// A program and its arguments, which print an API's key.
    pub(super) api_key_command: Option<Vec<String>>,
    /// The header for an API's key, if it is not the usual one. In `Authorization`, the key is a bearer token.
    pub(super) api_key_header: Option<Header>,
    /// Further headers for an API. In a value, `${NAME}` stands for that variable.
    pub(super) headers: Option<Headers>,
    /// Set it for an `openai` or `gemini-api` server that cannot call tools while it enforces a schema. The `ollama`
    /// preset has it.
    pub(super) schema_last: Option<bool>,
    /// The program and its arguments. For a CLI, the program alone.
    pub(super) command: Option<Vec<String>>,
    /// The names of further variables that a CLI, a command or `api_key_command` gets.
    pub(super) pass_env: Option<Vec<VariableName>>,
    /// The file of a scripted engine.
    pub(super) script: Option<PathBuf>,
    /// `false` turns an API's read-only tools off.
    pub(super) tools: Option<bool>,
    /// The deadline of one call. The default is `10m`.
    pub(super) timeout: Option<Wait>,
    /// Limits for each process. Requests are spread evenly over the minute.
    pub(super) limits: Limits,
    /// The model's window. A change is sent in parts that fit. Set it for Ollama, which silently drops what does not
    /// fit.
    pub(super) context_tokens: Option<NonZeroU32>,
    /// The longest answer of an API. The default is the server's, or 32,000 for Anthropic.
    pub(super) max_output_tokens: Option<NonZeroU32>,
    /// The prices that take the place of the model's list prices.
    pub(super) usd_per_million_tokens: Option<Prices>,
}

impl EngineEntry {
    /// This entry, with what it leaves out taken from `preset`.
    pub(super) fn over(self, preset: Self) -> Self {
        Self {
            kind: self.kind.or(preset.kind),
            family: self.family.or(preset.family),
            model: self.model.or(preset.model),
            models: self.models.or(preset.models),
            auth: self.auth.or(preset.auth),
            base_url: self.base_url.or(preset.base_url),
            api_key_env: self.api_key_env.or(preset.api_key_env.filter(|_| self.api_key_command.is_none())),
            effort: self.effort.or(preset.effort),
            api: self.api.or(preset.api),
            api_key_command: self.api_key_command.or(preset.api_key_command),
            api_key_header: self.api_key_header.or(preset.api_key_header),
            headers: self.headers.or(preset.headers),
            schema_last: self.schema_last.or(preset.schema_last),
            command: self.command.or(preset.command),
            pass_env: self.pass_env.or(preset.pass_env),
            script: self.script.or(preset.script),
            tools: self.tools.or(preset.tools),
            timeout: self.timeout.or(preset.timeout),
            limits: Limits {
                concurrency: self.limits.concurrency.or(preset.limits.concurrency),
                requests_per_minute: self.limits.requests_per_minute.or(preset.limits.requests_per_minute),
                tokens_per_minute: self.limits.tokens_per_minute.or(preset.limits.tokens_per_minute),
            },
            context_tokens: self.context_tokens.or(preset.context_tokens),
            max_output_tokens: self.max_output_tokens.or(preset.max_output_tokens),
            usd_per_million_tokens: self.usd_per_million_tokens.or(preset.usd_per_million_tokens),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// How many calls run at once. The default is 4, or the preset's.
    pub(crate) concurrency: Option<NonZeroU32>,
    /// How many calls may start in a minute.
    pub(crate) requests_per_minute: Option<NonZeroU32>,
    /// How many tokens of prompts may be sent in a minute, at four bytes a token.
    pub(crate) tokens_per_minute: Option<NonZeroU32>,
}

/// A length of time such as `90s` or `10m`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) struct Wait(pub(crate) Duration);

impl<'de> Deserialize<'de> for Wait {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        const LONGEST: Duration = Duration::from_hours(24 * 7);
        text::deserialize_parsed(from, |text| match parse_duration(text) {
            Some(duration) if duration <= LONGEST => Ok(Self(duration)),
            Some(_) => Err(format!("`{text}` is longer than a week")),
            None => Err(format!("`{text}` is not a length of time, such as 90s or 10m")),
        })
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(super) struct BaseUrl(pub(super) Url);

impl<'de> Deserialize<'de> for BaseUrl {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // The errors do not repeat the value, which may hold a password.
        text::deserialize_parsed(from, |text| {
            let url = address::parse(text).ok_or("not a URL that starts with http:// or https://")?;
            // Only `api-version` is allowed, for Azure. Any other parameter might be a key, and URLs are displayed.
            let mut bare = url.clone();
            if url.query_pairs().all(|(name, _)| name == "api-version") {
                bare.set_query(None);
            }
            if !address::is_plain(&bare) {
                return Err("a base URL cannot hold a login, a fragment or any query but `api-version`; \
                            a key goes in `api_key_env`"
                    .into());
            }
            Ok(Self(url))
        })
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(super) struct VariableName(pub(super) String);

impl VariableName {
    /// The errors do not repeat the value, which may be a pasted key.
    pub(super) fn parse(name: &str) -> Result<Self, String> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err("expected the name of an environment variable, such as MY_KEY, and not its value".into());
        }
        if matches!(name, "TRIBUNAL_HOME" | "TRIBUNAL_TOKEN" | "TRIBUNAL_NATS_LOGIN") {
            return Err(format!("{name} is never given to an engine"));
        }
        Ok(Self(name.to_owned()))
    }
}

impl<'de> Deserialize<'de> for VariableName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text::deserialize_parsed(from, Self::parse)
    }
}
