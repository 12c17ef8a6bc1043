//! The `forges` section of the user's configuration.

use serde::{Deserialize, Deserializer};

use super::address;
use crate::model::{named_enum, text};

named_enum! {
    ForgeKind { GitHub = "github", GitLab = "gitlab", Gitea = "gitea" }
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct ForgeSettings {
    /// The forge's software.
    pub(crate) kind: ForgeKind,
    /// Where people browse it.
    pub(crate) url: ForgeUrl,
    /// Its API, if that is not in the usual place.
    pub(crate) api_url: Option<ForgeUrl>,
    /// The variable that holds its token. By default, the usual one for the kind.
    pub(crate) token_env: Option<String>,
    /// The variable that holds the secret of its webhooks to the daemon.
    pub(crate) webhook_secret_env: Option<String>,
    /// A GitHub App, which takes the place of a token.
    pub(crate) app: Option<AppSettings>,
    /// Whether the daemon reviews drafts. By default it does, except on GitHub.
    review_drafts: Option<bool>,
}

impl ForgeSettings {
    /// Whether the daemon reviews drafts. The default is yes except on GitHub, since on GitLab a draft with no status
    /// could be merged as soon as it is marked ready.
    pub(crate) fn reviews_drafts(&self) -> bool {
        self.review_drafts.unwrap_or(self.kind != ForgeKind::GitHub)
    }
}

/// A GitHub App.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct AppSettings {
    /// Its client ID or its app ID.
    pub(crate) id: String,
    /// The variable that holds its private key, in PEM.
    pub(crate) key_env: String,
}

/// An HTTP address with no login, no query and no final slash.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) struct ForgeUrl(pub(crate) String);

impl std::str::FromStr for ForgeUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = address::parse(text).filter(address::is_plain);
        url.map(|url| Self(url.as_str().trim_end_matches('/').to_owned()))
            .ok_or_else(|| "must be a URL such as https://git.example.com, with no login in it".to_owned())
    }
}

impl<'de> Deserialize<'de> for ForgeUrl {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text::deserialize_parsed(from, str::parse)
    }
}
