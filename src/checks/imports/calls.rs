//! Calls to functions that nothing defines.

use std::collections::{HashMap, HashSet};

use super::resolve::module_named;
use super::standard::{JAVASCRIPT_FUNCTIONS, PYTHON_FUNCTIONS};
use super::{Suspect, all, exports};
use crate::change::syntax::{Language, Node};
use crate::checks::observed::Flag;
use crate::checks::pattern::{is_word_char, listed, re, words};
use crate::checks::unit::Unit;
use crate::model::{Category, Result, Severity, Tree};

pub(super) fn suspects<'u>(unit: &'u Unit, head: &dyn Tree, paths: &[String]) -> Result<Vec<Suspect<'u>>> {
    let Some(parsed) = unit.head().flawless_tree() else { return Ok(Vec::new()) };
    let language = parsed.language.family();
    let code = unit.head().all_code();
    let callees = unit
        .touched(parsed.root())
        .filter(|node| matches!(node.kind(), "call" | "call_expression"))
        .filter_map(Node::callee);
    let callees: Vec<Node> = callees
        .filter(|callee| {
            unit.introduces(callee.line(), callee.line()) && callee.text().chars().all(|c| is_word_char(c) || c == '.')
        })
        .collect();
    if callees.is_empty()
        || !matches!(language, Language::Python | Language::JavaScript | Language::Go | Language::Rust)
    {
        return Ok(Vec::new());
    }
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    words(code).for_each(|word| *mentions.entry(word).or_default() += 1);
    for callee in &callees {
        mentions
            .entry(words(callee.text()).last().unwrap_or_default())
            .and_modify(|count| *count = count.saturating_sub(1));
    }
    let is_only_called = |name: &str| mentions.get(name).is_none_or(|others| *others == 0);
    let has_hidden_names =
        re!(r"import \*|::\*|\bglobals\(\)|\bexec\(|\binclude!|(?m)^\s*(?:import )?\. \x22").is_match(code);
    let has_test_globals = language == Language::JavaScript && !unit.is_product();
    let imports = std::cell::LazyCell::new(|| all(unit.head()));

    let mut suspects = Vec::new();
    let mut seen = HashSet::new();
    for callee in callees {
        let (object, name) = callee.text().rsplit_once('.').unwrap_or(("", callee.text()));
        if !is_only_called(name) || !seen.insert(callee.text()) {
            continue;
        }
        let undefined = |place: &str| {
            Flag::new(Severity::High, Category::Correctness, format!("`{}` is called but not defined", callee.text()))
                .why(format!("Nothing named `{name}` is {place}, so the call fails."))
                .fix("Define or import it, or call the function that was meant.")
                .at(unit, callee.line())
        };
        if callee.kind() == "identifier" && !has_hidden_names && !has_test_globals && is_not_built_in(name, language) {
            // Only Python's scope ends with the file. Elsewhere the name may be global, or a package's.
            let needle = (language != Language::Python || !name.contains('_')).then_some(name);
            suspects.push(Suspect { flag: undefined("defined or imported here"), path: unit.path, needle });
        } else if matches!(object, "self" | "this") && has_no_inherited_members(callee) {
            suspects.push(Suspect { flag: undefined("defined in this class"), path: unit.path, needle: Some(name) });
        } else if let Some(module) = imports.iter().find_map(|import| module_named(object, import, unit.path, paths))
            && !is_rebound(object, code)
            && !exports(head, paths, module, name)?
        {
            suspects.push(Suspect { flag: undefined(&format!("in `{module}`")), path: unit.path, needle: None });
        }
    }
    Ok(suspects)
}

fn is_not_built_in(name: &str, language: Language) -> bool {
    let has_inner_capital = name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase);
    match language {
        Language::Python => {
            name.starts_with(|c: char| c.is_lowercase() || c == '_')
                && name.len() > 1
                && !name.starts_with("__")
                && !listed(PYTHON_FUNCTIONS, name)
        }
        Language::JavaScript => {
            has_inner_capital
                && !listed(JAVASCRIPT_FUNCTIONS, name)
                && !re!(r"^(?:use|define|before|after)[A-Z]").is_match(name)
        }
        Language::Go => has_inner_capital,
        _ => name.starts_with(char::is_lowercase) && name.contains('_') && !re!(r"^(?:size|align)_of").is_match(name),
    }
}

fn has_no_inherited_members(member: Node) -> bool {
    let class = member.ancestors().find(|outer| {
        matches!(outer.kind(), "class_definition" | "class_declaration" | "function_expression" | "object")
    });
    class.filter(|class| class.kind().starts_with("class")).is_some_and(|class| {
        let has_parent = class.children().iter().any(|part| matches!(part.kind(), "argument_list" | "class_heritage"));
        let is_for_mixing = re!(r"(?i)mixin|base|abstract").is_match(class.field_text("name"));
        !has_parent && !is_for_mixing && !re!(r"__getattr|setattr|Object\.assign").is_match(class.text())
    })
}

/// Whether the name stands alone anywhere but in an import, as a parameter or a variable would.
fn is_rebound(name: &str, code: &str) -> bool {
    let lines = code.lines().filter(|line| line.contains(name) && !re!(r"\b(?:import|require)\b").is_match(line));
    lines.flat_map(|line| re!(r"[\w$.]+").all(line)).any(|token| token == name)
}
