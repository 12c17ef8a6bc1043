//! A rule sees that a value is built in, but not who chooses it.

use crate::change::syntax::Node;
use crate::checks::pattern::re;
use crate::checks::repo::holds;

/// Whether the surroundings of a match suggest that the value is the program's own.
pub(super) fn is_probably_trusted(rule: &str, path: &str, node: Node) -> bool {
    let is_for_developers = re!(
        r"(?i)^(?:scripts?|tools?|tasks|bin|build|misc|dev|hack)/|(?:rake|grunt|gulp|fab|nox)file|\.rake$",
        r"|(?:^|/)test(?:ing|_?utils?|_?helpers?)?[./]"
    );
    let file = node.ancestors().last().unwrap_or(node).text();
    let has_no_peer = || !re!(r"\b(?:request|req)\.|\bparams\[|\.recv\(|\bsocket\b").is_match(file);
    let is_own = match rule {
        "sql-injection" => {
            re!(r"(?:dialects?|migrations?)/").is_match(path)
                || re!(r"(?i)information_schema|sqlite_(?:master|sequence)|\bpg_[a-z]+").is_match(node.text())
                || (inserts_only_own_fields(node) || is_computed_here(node)) && has_no_peer()
        }
        // It reads back what it wrote, or is a worker that is handed its job.
        "unsafe-deserialisation" => {
            re!(r"(?i)(?:pickle|dill|marshal)\.dump|ObjectOutputStream").is_match(file)
                || file.contains("__main__") && has_no_peer()
        }
        "command-injection" => (inserts_only_own_fields(node) || inserts_only_locals(node)) && has_no_peer(),
        "code-injection" => is_meant_to_evaluate(node) || inserts_only_locals(node) && has_no_peer(),
        "tls-disabled" => re!(r"Verify(?:PeerCertificate|Connection)|checkServerIdentity|fingerprint").is_match(file),
        "built-html" => !re!(r"\blocation\.|\.value\b|\b(?:params|query|data|response|user)").is_match(node.text()),
        // Whoever spells out `unsafe` has thought about the source.
        "unsafe-yaml" => re!(r"(?i)unsafe").is_match(node.text()) && has_no_peer(),
        // The other rules see a request, or are the repository's own.
        _ => return false,
    };
    is_own || is_for_developers.is_match(path)
}

/// An object's fields are more often its settings than somebody's input.
fn inserts_only_own_fields(node: Node) -> bool {
    let mut variables = variables(node).peekable();
    variables.peek().is_some() && variables.all(|name| matches!(name, "self" | "this"))
}

fn inserts_only_locals(call: Node) -> bool {
    call.field("arguments").and_then(|list| list.children().first().copied()).is_some_and(is_computed_here)
}

/// Whether the program itself computes every value in an expression: none is a parameter, comes
/// from outside the function, or is read from the user.
fn is_computed_here(argument: Node) -> bool {
    let scope = argument.ancestors().filter(|outer| outer.is_function()).last().or(argument.ancestors().last());
    let scope = scope.unwrap_or(argument);
    let value_of = |name: &str| {
        scope.walk(|node| node.text().contains(name)).find_map(|node| match node.kind() {
            "assignment" | "assignment_expression" if node.field_text("left") == name => node.field("right"),
            "variable_declarator" if holds(node.field_text("name"), name) => node.field("value"),
            _ => None,
        })
    };
    // A variable that holds the whole command is looked into.
    let built = Some(argument).filter(|it| it.kind() == "identifier").and_then(|it| value_of(it.text()));
    let is_input = re!(r"(?i)input|stdin|request|\breq\b|param|query|body|payload|message|event|user");
    variables(built.unwrap_or(argument))
        .all(|name| value_of(name).is_some_and(|value| !is_input.is_match(value.text()) && !uses_a_parameter(value)))
}

fn uses_a_parameter(value: Node) -> bool {
    let lists: Vec<&str> = value.ancestors().map(|outer| outer.field_text("parameters")).collect();
    variables(value).any(|name| !matches!(name, "self" | "this") && lists.iter().any(|list| holds(list, name)))
}

/// The code around it is named for evaluating, as a console's or a debugger's is.
fn is_meant_to_evaluate(node: Node) -> bool {
    node.ancestors().any(|outer| {
        re!(r"(?i)^_*eval(?:\b|_?(?:script|code|js|source))|repl\b|console|debug").is_match(outer.field_text("name"))
    })
}

/// The names whose values go into an expression.
fn variables(node: Node<'_>) -> impl Iterator<Item = &str> {
    let is_variable = |part: &Node| {
        let is_label =
            |outer: Node| ["attribute", "name", "function"].iter().any(|field| outer.field(field) == Some(*part));
        matches!(part.kind(), "identifier" | "this")
            && !matches!(part.text(), "os" | "subprocess")
            && !part.parent().is_some_and(is_label)
    };
    node.descendants().filter(is_variable).map(Node::text)
}
