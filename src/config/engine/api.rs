//! Where an API engine's requests go, and how they are signed.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Deserializer};
use url::Url;

use super::entry::VariableName;
use crate::model::{named_enum, text};

/// Routes that users may paste at the end of `base_url`. They are stripped, and each request adds the one it needs.
const ROUTES: [&str; 3] = ["/chat/completions", "/responses", "/messages"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ApiSpec {
    pub(crate) protocol: Protocol,
    pub(crate) base_url: Url,
    pub(crate) key_variable: Option<String>,
    /// A program that prints the key, and its arguments. It takes the place of `key_variable`.
    pub(crate) key_command: Option<(String, Vec<String>)>,
    pub(super) key_header: Option<HeaderName>,
    pub(crate) headers: Headers,
    pub(crate) tools: bool,
    /// Whether the server is unable to call a tool while it enforces a schema for the answer.
    pub(crate) schema_last: bool,
    pub(crate) max_output_tokens: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Anthropic,
    OpenAi(OpenAiApi),
    Gemini,
}

named_enum! {
    OpenAiApi { Responses = "responses", Chat = "chat" }
}

impl OpenAiApi {
    /// The API to use when the entry names none. OpenAI's own models refuse tools on Chat Completions, but most other
    /// servers offer nothing else.
    pub(super) fn usual_for(url: &Url) -> Self {
        let names_responses = url.path().trim_end_matches('/').ends_with("/responses");
        if names_responses || is_under(url, "api.openai.com") { Self::Responses } else { Self::Chat }
    }
}

impl ApiSpec {
    pub(crate) fn is_loopback(&self) -> bool {
        crate::config::is_loopback(&self.base_url)
    }

    /// The address that routes are added to. It has no query and no final slash.
    pub(crate) fn root(&self) -> String {
        let path = self.base_url.path().trim_end_matches('/');
        let before_model = path.rsplit_once("/models/").filter(|(_, model)| model.contains(':'));
        let before_route = ROUTES.iter().find_map(|route| path.strip_suffix(route));
        let path = before_route.or(before_model.map(|(root, _)| root)).unwrap_or(path);
        format!("{}{path}", self.base_url.origin().ascii_serialization())
    }

    /// Whether the server is Vertex AI, whose addresses name the model's vendor after `/publishers/`.
    pub(crate) fn is_vertex(&self) -> bool {
        self.base_url.path().contains("/publishers/")
    }

    pub(crate) fn is_azure(&self) -> bool {
        let url = &self.base_url;
        is_under(url, "azure.com") || url.query().is_some() || url.path().contains("/openai/deployments/")
    }

    pub(crate) fn is_openai(&self) -> bool {
        is_under(&self.base_url, "api.openai.com")
    }

    /// The header that carries the key. In `Authorization`, the key is a bearer token.
    pub(crate) fn key_header(&self) -> HeaderName {
        let is_cloud_token = self.key_command.is_some() && (self.is_azure() || self.is_vertex());
        let usual = match self.protocol {
            _ if is_cloud_token => "authorization",
            Protocol::Anthropic if self.is_vertex() || is_under(&self.base_url, "api.aws") => "authorization",
            Protocol::Anthropic => "x-api-key",
            Protocol::OpenAi(_) if self.is_azure() => "api-key",
            Protocol::OpenAi(_) => "authorization",
            Protocol::Gemini => "x-goog-api-key",
        };
        self.key_header.clone().unwrap_or(HeaderName::from_static(usual))
    }

    /// Where the key comes from, in words.
    pub(crate) fn key_source(&self) -> Option<String> {
        let printed = self.key_command.as_ref().map(|(program, _)| format!("the key that {program} prints"));
        printed.or(self.key_variable.as_ref().map(|name| format!("the key in {name}")))
    }
}

fn is_under(url: &Url, domain: &str) -> bool {
    let prefix = url.host_str().and_then(|host| host.strip_suffix(domain));
    prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

pub(crate) type Headers = BTreeMap<Header, HeaderText>;

/// The name of a header, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) struct Header(pub(crate) String);

impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text::deserialize_parsed(from, |name| match name.parse::<HeaderName>() {
            Ok(name) => Ok(Self(name.to_string())),
            Err(_) => Err("expected the name of a header, such as X-Team".into()),
        })
    }
}

/// The value of a header, in which `${NAME}` stands for a variable, so that no file need hold a secret.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) struct HeaderText(Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(String),
    Variable(String),
}

impl HeaderText {
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    /// The value with its variables filled in. The error is the name of a variable that is not set.
    pub(crate) fn filled<'a>(&'a self, value_of: impl Fn(&str) -> Option<&'a str>) -> Result<String, &'a str> {
        let fill = |piece: &'a Piece| match piece {
            Piece::Text(text) => Ok(text.as_str()),
            Piece::Variable(name) => value_of(name).ok_or(name.as_str()),
        };
        self.0.iter().map(fill).collect()
    }
}

impl<'de> Deserialize<'de> for HeaderText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // The errors do not repeat the value, which may be a pasted key.
        text::deserialize_parsed(from, |mut rest| {
            HeaderValue::from_str(rest).map_err(|_| "a header's value is one line of printable text")?;
            let mut pieces = Vec::new();
            while let Some((text, after)) = rest.split_once("${") {
                let (name, after) = after.split_once('}').ok_or("a `${` in a header's value has no `}`")?;
                pieces.extend([Piece::Text(text.to_owned()), Piece::Variable(VariableName::parse(name)?.0)]);
                rest = after;
            }
            pieces.push(Piece::Text(rest.to_owned()));
            Ok(Self(pieces))
        })
    }
}
