//! A rule sees that a value is built in, but not who chooses it.

use crate::change::syntax::Node;
use crate::checks::pattern::{listed, re};

/// These match on the shape of a statement alone, with no sign of a request.
const BLIND_TO_ORIGIN: &str = "sql-injection command-injection code-injection unsafe-yaml unsafe-deserialisation";

/// Whether the place of a match suggests that the value is the developer's own.
pub(super) fn is_probably_trusted(rule: &str, path: &str, node: Node) -> bool {
    let is_tooling =
        re!(r"(?i)^(?:scripts?|tools?|tasks|build|misc|dev|hack)/|(?:rake|grunt|gulp|fab|nox)file|\.rake$");
    let is_about_schema = || {
        re!(r"(?:dialects?|migrations?)/").is_match(path)
            || re!(r"(?i)information_schema|sqlite_(?:master|sequence)|\bpg_[a-z]+|\bsys\.[a-z]").is_match(node.text())
    };
    listed(BLIND_TO_ORIGIN, rule) && (is_tooling.is_match(path) || rule == "sql-injection" && is_about_schema())
}
