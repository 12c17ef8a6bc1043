//! Who may do what through the daemon.

use serde::{Deserialize, Serialize};

use super::{Time, named_enum};

named_enum! {
    /// A token's scope. None implies another.
    Permission { Read = "read", Submit = "submit", Judge = "judge", SignOff = "signoff", Admin = "admin" }
}

/// What is known of a token, less the token itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Grant {
    pub(crate) name: String,
    pub(crate) scopes: Vec<Permission>,
    pub(crate) created_at: Time,
}
