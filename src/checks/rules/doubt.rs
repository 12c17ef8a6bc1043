//! A rule sees that a value is built in, but not who chooses it.

use crate::change::syntax::Node;
use crate::checks::pattern::re;

/// Whether the surroundings of a match suggest that the value is the program's own.
pub(super) fn is_probably_trusted(rule: &str, path: &str, node: Node) -> bool {
    let is_for_developers = re!(
        r"(?i)^(?:scripts?|tools?|tasks|build|misc|dev|hack)/|(?:rake|grunt|gulp|fab|nox)file|\.rake$",
        r"|(?:^|/)test(?:ing|_?utils?|_?helpers?)?[./]"
    );
    let file = node.ancestors().last().unwrap_or(node).text();
    let has_no_peer = || !re!(r"\b(?:request|req)\.|\bparams\[|\.recv\(|\bsocket\b").is_match(file);
    let is_own = match rule {
        "sql-injection" => {
            re!(r"(?:dialects?|migrations?)/").is_match(path)
                || re!(r"(?i)information_schema|sqlite_(?:master|sequence)|\bpg_[a-z]+").is_match(node.text())
                || inserts_only_own_fields(node) && has_no_peer()
        }
        // It reads back what it wrote, or is a worker that is handed its job.
        "unsafe-deserialisation" => {
            re!(r"(?i)(?:pickle|dill|marshal)\.dump|ObjectOutputStream").is_match(file)
                || file.contains("__main__") && has_no_peer()
        }
        "command-injection" => inserts_only_own_fields(node) && has_no_peer(),
        "built-html" => !re!(r"\blocation\.|\.value\b|\b(?:params|query|data|response|user)").is_match(node.text()),
        "code-injection" | "unsafe-yaml" | "tls-disabled" => false,
        // The other rules see a request, or are the repository's own.
        _ => return false,
    };
    is_own || is_for_developers.is_match(path)
}

/// An object's fields are more often its settings than somebody's input.
fn inserts_only_own_fields(node: Node) -> bool {
    let is_variable = |part: &Node| {
        let is_label =
            |outer: Node| ["attribute", "name", "function"].iter().any(|field| outer.field(field) == Some(*part));
        matches!(part.kind(), "identifier" | "this")
            && !matches!(part.text(), "os" | "subprocess")
            && !part.parent().is_some_and(is_label)
    };
    let mut variables = node.descendants().filter(is_variable).peekable();
    variables.peek().is_some() && variables.all(|variable| matches!(variable.text(), "self" | "this"))
}
