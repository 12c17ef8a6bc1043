//! `tribunal git-credential`: a credential helper with which git fetches as the GitHub App.

use url::Url;

use super::{Place, output, runtime};
use crate::forge;
use crate::model::{Error, Result};

/// Answers only `get`, and ignores git's `store` and `erase`. If nothing is printed, git tries its next helper.
pub(super) fn run(place: &Place, operation: &str) -> Result<()> {
    let request = std::io::read_to_string(std::io::stdin())
        .map_err(|cause| Error::input(format!("git's request cannot be read: {cause}")))?;
    if operation != "get" {
        return Ok(());
    }
    let field = |name: &str| request.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let Ok(url) = Url::parse(&format!("{}://{}/{}", field("protocol="), field("host="), field("path="))) else {
        return Ok(());
    };
    let runtime = runtime::small()?;
    match forge::token_for_git(&place.config()?, &url, runtime.handle().clone())? {
        Some(token) => output::print(&format!("username=x-access-token\npassword={token}\n")),
        None => Ok(()),
    }
}
