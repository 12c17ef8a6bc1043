//! The signatures that a module's sources offer, read from their syntax.

use std::collections::BTreeMap;

use crate::change::syntax::{Node, Parsed};
use crate::model::{Sorting, text};

/// What does not change how a function is called.
const INCIDENTAL: &[&str] = &[
    "comment",
    "storage_class_specifier",
    "attribute_specifier",
    "attribute_declaration",
    "field_initializer_list",
    "compound_statement",
    "try_statement",
];

/// Each function with external linkage: its signature without spacing or the names of parameters,
/// and as it was written.
pub(super) fn signatures<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for (path, text) in files {
        let Some(parsed) = Parsed::new(path, text).or_else(|| Parsed::new("source.cpp", text)) else { continue };
        let is_function = |node: Node| node.kind() == "function_definition";
        for function in parsed.root().walk(|node| !is_function(node)).filter(|node| is_function(*node)) {
            let head = function.text().split('{').next().unwrap_or_default();
            found.extend(canonical(function).map(|signature| (signature, text::one_line(head))));
        }
    }
    found
}

/// `None` for a function that other files cannot call.
fn canonical(function: Node) -> Option<String> {
    let is_scope = |node: &Node| matches!(node.kind(), "namespace_definition" | "class_specifier" | "struct_specifier");
    let scopes: Vec<Node> = function.ancestors().filter(is_scope).collect();
    let is_member = scopes.first().is_some_and(|scope| scope.kind() != "namespace_definition");
    let is_static = function.children().iter().any(|child| child.text() == "static");
    if is_static && !is_member || scopes.iter().any(|scope| scope.field("name").is_none()) {
        return None;
    }
    let scope: String = scopes.iter().rev().map(|scope| format!("{}::", scope.field_text("name"))).collect();
    let declarator = function.field("declarator")?;
    let name = std::iter::successors(Some(declarator), inner_declarator).last()?;
    let is_incidental = |node: &Node| INCIDENTAL.contains(&node.kind());
    let is_token = |node: &Node| node.descendants().nth(1).is_none();
    let mut tokens = Vec::new();
    for node in function.walk(|node| !is_incidental(&node) && node != name) {
        if node == name {
            tokens.push(format!("{scope}{}", name.text().replace(' ', "")));
        } else if is_token(&node) && !is_incidental(&node) && !is_parameter_name(node) {
            tokens.push(node.text().to_owned());
        }
    }
    Some(with_plain_parameters(&tokens.join(" ")).replace("( void )", "( )").replace("unsigned int", "unsigned"))
}

/// To a caller an array is a pointer, `const` may stand on either side of a type, and a
/// parameter's own `const` is nothing. Templates and function pointers are left as written.
fn with_plain_parameters(signature: &str) -> String {
    let parts = signature.split_once(" ( ").and_then(|(start, rest)| Some((start, rest.rsplit_once(" )")?)));
    let Some((start, (list, end))) = parts.filter(|(_, (list, _))| !list.contains(['(', '<'])) else {
        return signature.to_owned();
    };
    let plain = |parameter: &str| {
        let array = parameter.split_once(" [").and_then(|(element, rest)| Some((element, rest.split_once(']')?.1)));
        let parameter = array.map_or(parameter.to_owned(), |(element, rest)| format!("{element} *{rest}"));
        let mut words: Vec<&str> = parameter.split(' ').collect();
        let is_indirection = |word: &&str| word.starts_with(['*', '&']);
        let own = words.iter().rposition(is_indirection).unwrap_or(0);
        let own = words.split_off(own).into_iter().filter(|word| !matches!(*word, "const" | "restrict"));
        words.extend(own);
        let base = words.iter().position(is_indirection).unwrap_or(words.len());
        words[..base].order_by_key(|word| *word != "const");
        words.join(" ")
    };
    format!("{start} ( {} ){end}", list.split(" , ").map(plain).collect::<Vec<_>>().join(" , "))
}

fn inner_declarator<'a>(outer: &Node<'a>) -> Option<Node<'a>> {
    match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" => outer.children().pop(),
        _ => outer.field("declarator"),
    }
}

fn is_parameter_name(node: Node) -> bool {
    let parameter = node.ancestors().find(|outer| outer.kind().ends_with("parameter_declaration"));
    node.kind() == "identifier" && std::iter::successors(parameter, inner_declarator).last() == Some(node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_caller_depends_on_counts() {
        for (path, a, b, is_same) in [
            (
                "a.c",
                "int f(const char *s, int n) { return n; }",
                "extern int\nf(const char* t, int /* n */ m) {}",
                true,
            ),
            ("a.c", "int f(void) {}", "static int g(int x) {} int f() {}", true),
            ("a.c", "void f(int (*g)(int a), int v[4]) {}", "void f(int (*h)(int), int w[4]) {}", true),
            ("a.c", "int f(const T *p, T n) {}", "int f(const T p[], const T n) {}", true),
            ("a.c", "int f(const T *p) {}", "int f(T const *const p) {}", true),
            ("a.c", "int f(int n) {}", "long f(int n) {}", false),
            ("a.c", "int f(const char *s) {}", "int f(char *s) {}", false),
            ("a.c", "int f(int n) {}", "static int f(int n) {}", false),
            ("a.c", "int *f(int n) {}", "int *g(int n) {}", false),
            (
                "a.cpp",
                "namespace n { int A::f(B &b) const {} }",
                "int n::A::f(B& c) const {} namespace { void g() {} }",
                true,
            ),
            ("a.cpp", "int A::f() const {}", "int A::f() {}", false),
        ] {
            let keys = |text| signatures([(path, text)]).into_keys().collect::<Vec<_>>();
            assert_eq!((keys(a).len(), keys(a) == keys(b)), (1, is_same), "{:?} {:?}", keys(a), keys(b));
        }
    }

    #[test]
    fn fuzzed_sources_give_signatures_or_none() {
        let samples = [
            "extern int f(const char *restrict s, int v[4][2], unsigned int n) { return n; }\nstatic int g(void) {}\n",
            "void h(int (*g)(int a), T const *const p, ...) {}\n",
            "namespace n { struct A { static int f(B &b, std::map<K, V> m) const try {} catch (...) {} }; }\n",
        ];
        crate::testing::fuzz(&samples, |text| drop(signatures([("a.c", text), ("a.cpp", text)])));
    }
}
