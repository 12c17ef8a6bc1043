//! Calls to functions that nothing defines.

use std::collections::{HashMap, HashSet};

use super::declared::Providers;
use super::proof::Gap;
use super::resolve::module_named;
use super::scopes::{has_hidden_names, has_parent, inherits};
use super::standard::{is_built_in, is_standard_module};
use super::{Import, Suspect, Target, all, exports, resolve, rust};
use crate::change::classify::folder;
use crate::change::syntax::{Language, Node};
use crate::checks::repo::{holds, normalise};
use crate::checks::unit::Unit;
use crate::model::pattern::{is_word_char, listed, re, words};
use crate::model::{Result, Severity, exists, starting_with};

struct Call<'u> {
    callee: Node<'u>,
    /// Empty for a bare name.
    object: &'u str,
    name: &'u str,
}

impl<'u> Call<'u> {
    fn by(node: Node<'u>) -> Option<Self> {
        let callee =
            node.callee().filter(|_| matches!(node.kind(), "call" | "call_expression" | "method_invocation"))?;
        let (object, name) = match node.field("object").or(node.field("receiver")) {
            Some(object) => (object.text(), callee.text()),
            None => callee.text().rsplit_once('.').unwrap_or(("", callee.text())),
        };
        let is_path = |text: &str| text.chars().all(|c| is_word_char(c) || matches!(c, '.' | ':'));
        (is_path(object) && is_path(name)).then_some(Self { callee, object, name })
    }
}

pub(super) fn suspects<'u>(unit: &'u Unit, providers: &Providers) -> Result<Vec<Suspect<'u>>> {
    let Some(parsed) = unit.head().flawless_tree() else { return Ok(Vec::new()) };
    let (language, code) = (parsed.language.family(), unit.head().all_code());
    let calls = unit.touched(parsed.root()).filter_map(Call::by);
    let calls: Vec<Call> = calls.filter(|call| unit.introduces(call.callee.line(), call.callee.line())).collect();
    if calls.is_empty() {
        return Ok(Vec::new());
    }
    // Ruby defines by symbol and by string, and the body of a C macro is not parsed.
    let written = if matches!(language, Language::Ruby | Language::C) { unit.head().text() } else { code };
    let mut other_mentions: HashMap<&str, usize> = HashMap::new();
    words(written).for_each(|word| *other_mentions.entry(word).or_default() += 1);
    for call in &calls {
        other_mentions.entry(call.name).and_modify(|count| *count = count.saturating_sub(1));
    }
    let imports = std::cell::LazyCell::new(|| all(unit.head()));
    // A library's header may declare any name.
    let is_of_a_library = |import: &Import| !import.is_relative && !is_standard_module(import.module, language);
    let is_open = has_hidden_names(language, code) || language == Language::C && imports.iter().any(is_of_a_library);
    let is_plain = has_lexical_scope(language, code);

    let mut suspects = Vec::new();
    let mut seen = HashSet::new();
    for &Call { callee, object, name } in &calls {
        if other_mentions.get(name).is_some_and(|count| *count > 0) || !seen.insert((object, name)) {
            continue;
        }
        let undefined = |gap, place: &str| {
            let dot = if object.is_empty() { "" } else { "." };
            let title = format!("`{object}{dot}{name}` is called but not defined");
            let rationale = format!("Nothing named `{name}` is {place}, so the call fails.");
            Suspect::new(unit, callee.line(), (gap, name), Severity::High, title, rationale)
        };
        if language == Language::Rust && callee.kind() == "scoped_identifier" {
            suspects.extend(rust::in_call(callee, unit, providers)?);
        } else if object.is_empty() {
            if callee.kind() == "identifier" && !is_open && is_own_function(callee, language, unit) {
                // Only Python's scope ends with the file. Elsewhere the name may be global, or a package's.
                let is_of_file = language == Language::Python && name.contains('_');
                let suspect = undefined(if is_of_file { Gap::Name } else { Gap::Function }, "defined or imported here");
                suspects.push(Suspect { needle: (!is_of_file).then_some(name), is_plain, ..suspect });
            }
        } else if matches!(object, "self" | "this") {
            if is_in_class_without_parent(callee) && !is_built_in(name, language) && !name.starts_with("__") && !is_open
            {
                suspects.push(Suspect {
                    needle: Some(name),
                    is_plain,
                    ..undefined(Gap::Function, "defined in this class")
                });
            }
        } else if let Some(module) = module_without(name, object, &imports, unit, providers)? {
            let is_plain = language == Language::Java || !is_rebound(object, code);
            suspects.push(Suspect { is_plain, ..undefined(Gap::Function, &format!("in `{module}`")) });
        }
    }
    Ok(suspects)
}

/// Whether the file's text decides what its names mean. In C a header may add any, in Ruby a gem,
/// and in a browser another script.
fn has_lexical_scope(language: Language, code: &str) -> bool {
    match language {
        Language::Go | Language::Java | Language::Rust => true,
        Language::Python => !re!(r"__getattr|setattr\(").is_match(code),
        Language::JavaScript => !re!(r"\b(?:window|document|globalThis)\b|Object\.assign\(this").is_match(code),
        _ => false,
    }
}

/// Whether a bare name looks like a function that the project itself would define.
fn is_own_function(callee: Node, language: Language, unit: &Unit) -> bool {
    let name = callee.text();
    let is_inside = |kinds: &str| callee.ancestors().any(|outer| outer.is_named() && listed(kinds, outer.kind()));
    name.len() > 1
        && name.starts_with(|c: char| c.is_lowercase() || c == '_')
        && !is_built_in(name, language)
        && match language {
            // A test runner brings globals of its own.
            Language::JavaScript => unit.is_product(),
            Language::Java => !inherits(callee),
            // A block may run with another `self`.
            Language::Ruby => is_inside("method") && !is_inside("block do_block") && !inherits(callee),
            // The one-word names of the system's libraries are too many to list.
            Language::C => re!(r"^[a-z].*[_A-Z]").is_match(name) && !inherits(callee),
            _ => true,
        }
}

/// The module of the repository that `object` names, if it has no member `name`.
fn module_without(
    name: &str,
    object: &str,
    imports: &[Import],
    unit: &Unit,
    providers: &Providers,
) -> Result<Option<String>> {
    let Providers { tree, paths, .. } = *providers;
    let is_named = |import: &&Import| import.module.rsplit(['.', '/']).next() == Some(object);
    let says = |path: &str, is_open: &dyn Fn(&str) -> bool| -> Result<bool> {
        Ok(tree.read(path)?.whole().is_none_or(|text| holds(text, name) || is_open(text)))
    };
    match unit.language {
        Some(Language::Java) if object.starts_with(char::is_uppercase) => {
            let class = match imports.iter().find(is_named).map(|import| resolve(import, unit.path, paths)) {
                Some(Target::File(path)) => Some(path),
                Some(_) => None,
                None => exists(paths, &normalise(&format!("{}/{object}.java", folder(unit.path)))),
            };
            let Some(class) = class.filter(|_| !re!(r"^[A-Z\d_]+$").is_match(object)) else { return Ok(None) };
            let is_open = |text: &str| re!(r"\b(?:extends|enum|record|lombok)\b").is_match(text);
            Ok((!says(class, &is_open)?).then(|| class.to_owned()))
        }
        Some(Language::Go) => {
            let import = imports.iter().find(|import| is_named(import) && import.node.field("name").is_none());
            let Some(import) = import else { return Ok(None) };
            let Some(package) = providers.go_folder(import.module, unit.path)? else { return Ok(None) };
            let files = starting_with(paths, &format!("{package}/")).iter().filter(|path| folder(path) == package);
            let mut has_files = false;
            for file in files.filter(|path| path.ends_with(".go")) {
                if says(file, &|text| text.contains("go:generate"))? {
                    return Ok(None);
                }
                has_files = true;
            }
            Ok(has_files.then_some(package))
        }
        _ => match imports.iter().find_map(|import| module_named(object, import, unit.path, paths)) {
            Some(module) if !exports(tree, paths, module, name)? => Ok(Some(module.to_owned())),
            _ => Ok(None),
        },
    }
}

fn is_in_class_without_parent(member: Node) -> bool {
    let binds_this =
        "class_definition class_declaration class class_body function_expression function_declaration object";
    let holder = member.ancestors().find(|outer| listed(binds_this, outer.kind()));
    let class = holder.and_then(|holder| if holder.kind() == "class_body" { holder.parent() } else { Some(holder) });
    class.is_some_and(|class| matches!(class.kind(), "class_definition" | "class_declaration") && !has_parent(class))
}

/// Whether the name stands alone anywhere but in an import, as a parameter or a variable would.
fn is_rebound(name: &str, code: &str) -> bool {
    let lines = code.lines().filter(|line| line.contains(name) && !re!(r"\b(?:import|require)\b").is_match(line));
    lines.flat_map(|line| re!(r"[\w$.]+").all(line)).any(|token| token == name)
}
