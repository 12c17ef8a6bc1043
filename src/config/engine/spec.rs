//! One engine, complete and checked.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::api::{ApiSpec, OpenAiApi, Protocol};
use super::entry::{Auth, Effort, Kind, Limits};
use super::prices::Prices;
use super::script::Script;
use crate::model::{EngineIdentity, Usage, text};

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EngineSpec {
    pub(crate) name: String,
    pub(crate) family: String,
    /// The model to ask. `None` leaves the choice to the engine's program.
    pub(crate) model: Option<String>,
    /// Models that the engine can run, its default first.
    pub(crate) models: Vec<String>,
    /// How hard the model thinks. With `None`, that depends on the depth of the review.
    pub(super) effort: Option<Effort>,
    pub(crate) backend: Backend,
    pub(crate) timeout: Duration,
    pub(crate) limits: Limits,
    /// The prices that the user has configured, which take the place of the list prices.
    pub(super) prices: Option<Prices>,
    /// Variables that a child process gets beyond the usual ones.
    pub(crate) pass_env: Vec<String>,
    pub(super) context_tokens: Option<NonZeroU32>,
    pub(super) user_defined: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Backend {
    Cli(CliSpec),
    Api(ApiSpec),
    Command { program: String, args: Vec<String>, key_variable: Option<String> },
    Scripted(Arc<Script>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CliSpec {
    pub(crate) vendor: Vendor,
    /// A name to look up, or an absolute path.
    pub(crate) program: String,
    /// How the CLI signs in. With `None`, it uses whichever of a login and a key is there; see `prefers_key`.
    pub(crate) auth: Option<Auth>,
    pub(crate) base_url: Option<Url>,
    /// The environment variables in which a key is looked for, in order.
    pub(crate) key_variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Claude,
    Codex,
    Gemini,
    Agy,
    Copilot,
    OpenCode,
}

impl Vendor {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Claude => Kind::Claude,
            Self::Codex => Kind::Codex,
            Self::Gemini => Kind::Gemini,
            Self::Agy => Kind::Agy,
            Self::Copilot => Kind::Copilot,
            Self::OpenCode => Kind::OpenCode,
        }
    }

    /// The variables that may hold the vendor's key. The CLI itself reads the first, so the key is passed in that one.
    pub(crate) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["ANTHROPIC_API_KEY"],
            Self::Codex => &["CODEX_API_KEY", "OPENAI_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY"],
            Self::Copilot => &["COPILOT_GITHUB_TOKEN"],
            Self::Agy | Self::OpenCode => &[],
        }
    }
}

impl EngineSpec {
    /// Makes an engine whose answers all come from a recording.
    pub(crate) fn replayed(name: String, family: String, model: Option<String>) -> Self {
        Self {
            name,
            family,
            models: model.iter().cloned().collect(),
            model,
            effort: None,
            backend: Backend::Scripted(Arc::default()),
            timeout: DEFAULT_TIMEOUT,
            limits: Limits::default(),
            prices: None,
            pass_env: Vec::new(),
            context_tokens: None,
            user_defined: false,
        }
    }

    pub(crate) fn is_cli(&self) -> bool {
        matches!(self.backend, Backend::Cli(_))
    }

    /// Whether this is OpenCode with no `provider/model` set. It would then choose a model by itself, and so also
    /// choose where the code is sent.
    pub(crate) fn lacks_model(&self) -> bool {
        self.is_vendor(Vendor::OpenCode) && !self.model.as_ref().is_some_and(|model| model.contains('/'))
    }

    pub(crate) fn is_vendor(&self, vendor: Vendor) -> bool {
        matches!(&self.backend, Backend::Cli(cli) if cli.vendor == vendor)
    }

    pub(crate) fn is_scripted(&self) -> bool {
        matches!(self.backend, Backend::Scripted(_))
    }

    /// Whether the engine needs the snapshot on disk.
    pub(crate) fn reads_snapshot(&self) -> bool {
        match &self.backend {
            Backend::Cli(cli) => cli.vendor != Vendor::Agy,
            Backend::Command { .. } => true,
            Backend::Api(_) | Backend::Scripted(_) => false,
        }
    }

    /// Whether the engine sees more than its prompt, on disk or through tools.
    pub(crate) fn can_read_repository(&self) -> bool {
        self.reads_snapshot() || matches!(&self.backend, Backend::Api(api) if api.tools)
    }

    /// The effort to ask for, given the one that suits the review. `None` asks for no particular one.
    pub(crate) fn effort(&self, suitable: Effort) -> Option<Effort> {
        let has_setting = matches!(self.backend, Backend::Cli(_) | Backend::Api(_));
        Some(self.effort.unwrap_or(suitable)).filter(|effort| has_setting && *effort != Effort::VendorsDefault)
    }

    /// The cost in dollars: at the user's prices, or else as the engine reported it, or else at the list prices.
    pub(crate) fn cost(&self, usage: Usage) -> Option<f64> {
        let at_list_prices = || Some(self.list_prices()?.cost(usage));
        self.prices.map(|prices| prices.cost(usage)).or(usage.usd).or_else(at_list_prices)
    }

    fn list_prices(&self) -> Option<Prices> {
        match self.backend {
            Backend::Cli(_) | Backend::Api(_) => Prices::listed(self.model.as_ref().or(self.models.first())?),
            Backend::Command { .. } | Backend::Scripted(_) => None,
        }
    }

    /// A digest of the settings that decide the engine's answers. Limits and prices are left out.
    pub(crate) fn fingerprint(&self) -> String {
        let args = match &self.backend {
            Backend::Command { args, .. } => args.join("\0"),
            Backend::Api(ApiSpec { protocol: Protocol::OpenAi(OpenAiApi::Responses), .. }) => "responses".to_owned(),
            _ => String::new(),
        };
        let model = self.model.as_deref().unwrap_or_default();
        let destination = self.destination();
        let parts = [&self.name, &self.family, self.kind_name(), &destination, &args, model];
        text::digest(parts.into_iter().chain(self.effort.map(Effort::as_str)))
    }

    pub(crate) fn identity(&self) -> EngineIdentity {
        let Self { name, family, model, .. } = self;
        EngineIdentity {
            name: name.clone(),
            kind: self.kind_name().to_owned(),
            family: family.clone(),
            model: model.clone(),
        }
    }

    pub(crate) fn is_user_defined(&self) -> bool {
        self.user_defined
    }

    pub(crate) fn kind_name(&self) -> &'static str {
        let kind = match &self.backend {
            Backend::Cli(cli) => cli.vendor.kind(),
            Backend::Api(ApiSpec { protocol: Protocol::Anthropic, .. }) => Kind::Anthropic,
            Backend::Api(ApiSpec { protocol: Protocol::OpenAi(_), .. }) => Kind::OpenAi,
            Backend::Api(ApiSpec { protocol: Protocol::Gemini, .. }) => Kind::GeminiApi,
            Backend::Command { .. } => Kind::Command,
            Backend::Scripted(_) => Kind::Scripted,
        };
        kind.as_str()
    }

    /// The program or URL that gets the prompt.
    pub(crate) fn destination(&self) -> String {
        match &self.backend {
            Backend::Cli(CliSpec { program, base_url: Some(url), .. }) => format!("{program}, through {url}"),
            Backend::Cli(CliSpec { program, .. }) | Backend::Command { program, .. } => program.clone(),
            Backend::Api(api) => api.base_url.to_string(),
            Backend::Scripted(_) => "nowhere: its answers are scripted".into(),
        }
    }

    /// Who pays for a call.
    pub(crate) fn billing(&self) -> String {
        match &self.backend {
            Backend::Cli(cli) => {
                let login = format!("your {} login", cli.vendor.kind());
                let key = format!("the key in {}", cli.key_variables.join(" or "));
                match cli.auth {
                    Some(Auth::Login) => login,
                    Some(Auth::Key) => key,
                    None if cli.prefers_key() => format!("{key}, or else {login}"),
                    None => format!("{login}, or else {key}"),
                }
            }
            Backend::Api(api) => api.key_source().unwrap_or("whoever runs the server; no key is sent".into()),
            Backend::Command { .. } => "whatever account the program uses".into(),
            Backend::Scripted(_) => "nobody".into(),
        }
    }

    /// The longest prompt that leaves room for an answer, where the context window is known.
    pub(crate) fn max_prompt_chars(&self) -> Option<usize> {
        // Prose has about four characters to a token, and code with line numbers has fewer.
        const CHARS_PER_TOKEN: usize = 3;
        let window = self.context_tokens?.get();
        let answer = match &self.backend {
            Backend::Api(ApiSpec { max_output_tokens: Some(tokens), .. }) => tokens.get(),
            _ => window / 4,
        };
        Some(window.saturating_sub(answer) as usize * CHARS_PER_TOKEN)
    }
}

impl CliSpec {
    /// Whether a key is tried before the login. A gateway has its own keys, Gemini CLI does not serve personal logins,
    /// and Copilot CLI cannot say whether it is logged in.
    pub(crate) fn prefers_key(&self) -> bool {
        self.base_url.is_some() || matches!(self.vendor, Vendor::Gemini | Vendor::Copilot)
    }
}
