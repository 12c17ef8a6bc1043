//! Tells reformatting from change.

use super::{Node, Parsed};

/// Lists in which a comma before the closing bracket means nothing.
const LISTS: &[&str] = &[
    "argument_list",
    "arguments",
    "array",
    "array_expression",
    "array_initializer",
    "dictionary",
    "enum_body",
    "enum_variant_list",
    "field_declaration_list",
    "field_initializer_list",
    "formal_parameters",
    "hash",
    "initializer_list",
    "list",
    "literal_value",
    "named_imports",
    "object",
    "parameter_list",
    "parameters",
    "set",
    "use_list",
];

/// True if both texts parse and have the same syntax tree and comments, so that they differ in
/// layout alone.
pub(crate) fn same_syntax(path: &str, old: &str, new: &str) -> bool {
    fn marks(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b',')
    }
    let parse = |text| Parsed::new(path, text).filter(|parsed| !parsed.root().has_error());
    // Most changes are settled here, without parsing.
    marks(old).eq(marks(new)) && parse(old).zip(parse(new)).is_some_and(|(old, new)| shape(&old) == shape(&new))
}

#[derive(PartialEq)]
enum Piece<'a> {
    Open(&'a str),
    Text(&'a str),
    Close,
}

fn shape(parsed: &Parsed) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let root = parsed.root();
    // `None` closes a node. The stack is explicit because the input decides the depth.
    let mut pending = vec![Some(root)];
    while let Some(next) = pending.pop() {
        let Some(node) = next else {
            pieces.push(Piece::Close);
            continue;
        };
        if node.kind() == "line_continuation" {
            continue;
        }
        pieces.push(Piece::Open(node.kind()));
        pending.push(None);
        if node.is_comment() {
            pieces.extend(node.text().lines().map(|line| Piece::Text(line.trim())));
        } else if node.is_string() || (node.raw().child_count() == 0 && node != root) {
            pieces.push(Piece::Text(node.text()));
        } else {
            pending.extend(significant_children(node).into_iter().rev().map(Some));
        }
    }
    pieces
}

fn significant_children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.raw().walk();
    let mut children: Vec<Node> = node.raw().children(&mut cursor).map(|raw| node.sibling(raw)).collect();
    if let [.., item, comma, _] = children[..]
        && item.is_named()
        && comma.kind() == ","
        && LISTS.contains(&node.kind())
    {
        children.remove(children.len() - 2);
    }
    children
}
