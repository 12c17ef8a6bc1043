//! Rust's paths, which name modules and crates with or without a `use`.

use super::declared::Providers;
use super::proof::Gap;
use super::{Import, Suspect};
use crate::change::syntax::{Language, Node};
use crate::checks::repo::{holds, is_suffix, stem};
use crate::checks::unit::Unit;
use crate::checks::version::Version;
use crate::model::pattern::{re, words};
use crate::model::{Result, Severity, exists};

pub(super) fn in_use<'u>(import: &Import<'u>, unit: &'u Unit, providers: &Providers) -> Result<Vec<Suspect<'u>>> {
    let names = import.names.iter().copied().filter(|(_, line)| unit.introduces(*line, *line));
    own_path(import.module, import.line, names, unit, providers)
}

pub(super) fn in_call<'u>(callee: Node<'u>, unit: &'u Unit, providers: &Providers) -> Result<Vec<Suspect<'u>>> {
    let (path, line) = (callee.text(), callee.line());
    let Some(root) = re!(r"^([a-z]\w*)::").first(path) else { return Ok(Vec::new()) };
    if matches!(root, "crate" | "super" | "self") {
        return own_path(path, line, [(callee.field_text("name"), line)].into_iter(), unit, providers);
    }
    let is_unknown = !re!(r"^(?:[iuf](?:\d+|size)|str|char|bool)$").is_match(root)
        && is_of_a_crate(unit.path)
        && !has_glob(unit.head().all_code())
        && !is_local_name(root, Language::Rust, unit.head())
        && !unit.file.old.lines().any(|(_, old)| holds(old, root))
        && providers.lacks(root, Language::Rust, unit.path)?;
    Ok(is_unknown.then(|| Suspect::package(unit, line, root, Severity::High)).into_iter().collect())
}

/// A path can start at any name in scope.
pub(super) fn is_local_name(name: &str, language: Language, version: &Version) -> bool {
    let code = version.all_code();
    language == Language::Rust
        && (re!(r"\w+(?:::)?").all(code).any(|token| token == name)
            || re!(r"(\w+)::\{[^;]*?\bself\b").all(code).any(|module| module == name))
}

/// A file that lies elsewhere is a script, which names its packages in some way of its own.
pub(super) fn is_of_a_crate(path: &str) -> bool {
    re!(r"(?:^|/)(?:src|tests|benches)/|(?:^|/)(?:build|lib|main)\.rs$").is_match(path)
}

/// The `use super::*` of a module of tests brings in only what the file has.
pub(super) fn has_glob(code: &str) -> bool {
    let is_of_tests = |line: &str| line.starts_with([' ', '\t']) && line.trim() == "use super::*;";
    code.lines().any(|line| re!(r"::\*|^\s*\*,|[{,] ?\*[,}]").is_match(line) && !is_of_tests(line))
}

fn own_path<'u>(
    path: &'u str,
    line: u32,
    names: impl Iterator<Item = (&'u str, u32)>,
    unit: &'u Unit,
    providers: &Providers,
) -> Result<Vec<Suspect<'u>>> {
    let missing = |name: &'u str, line, place: &str| {
        let rationale = format!("{place} has nothing named `{name}`.");
        Suspect::new(unit, line, (Gap::Name, name), Severity::Medium, format!("`{name}` does not exist"), rationale)
    };
    if let Some(name) = re!(r"^crate::(\w+)").first(path)
        && unit.introduces(line, line)
        && root_lacks(name, unit.path, providers)?
    {
        // An exported macro is at the root, wherever it is defined.
        let needle = (!path.contains(&format!("{name}::"))).then_some(name);
        return Ok(vec![Suspect { needle, ..missing(name, line, "The root of the crate") }]);
    }
    let is_inline = |module: &str| unit.head().all_code().contains(&format!("mod {module} {{"));
    let Some((file, text)) = closed_module(path, providers)?.filter(|(file, _)| !words(file).any(is_inline)) else {
        return Ok(Vec::new());
    };
    let is_absent = |name: &str| !defines(&text, name) && !providers.paths.iter().any(|path| stem(path) == name);
    Ok(names
        .filter(|(name, _)| is_absent(name))
        .map(|(name, line)| missing(name, line, &format!("`{file}`")))
        .collect())
}

fn root_lacks(name: &str, importer: &str, providers: &Providers) -> Result<bool> {
    let Some(source) = re!(r"^(?:.*/)?src/").first(importer).filter(|_| !importer.contains("/bin/")) else {
        return Ok(false);
    };
    let mut has_root = false;
    for root in ["lib.rs", "main.rs"].iter().filter_map(|root| exists(providers.paths, &format!("{source}{root}"))) {
        let source = providers.tree.read(root)?;
        if source.whole().is_none_or(|text| has_glob(text) || is_open(text) || defines(text, name)) {
            return Ok(false);
        }
        has_root = true;
    }
    Ok(has_root)
}

/// The file that a path leads straight to, if it neither re-exports by glob nor defines by macro.
fn closed_module<'p>(path: &str, providers: &Providers<'p>) -> Result<Option<(&'p str, String)>> {
    let Some(module) = re!(r"^(?:crate|super)::(\w+)::(?:\w+|\{[\w\s,]*\})$").first(path) else { return Ok(None) };
    let names = [format!("{module}.rs"), format!("{module}/mod.rs")];
    let mut files = providers.paths.iter().filter(|file| names.iter().any(|name| is_suffix(file, name)));
    let (Some(file), None) = (files.next(), files.next()) else { return Ok(None) };
    // The name may also be that of a module written inline, or of one that is exported again.
    let is_in_place = !path.starts_with("crate") || names.iter().any(|name| is_suffix(file, &format!("src/{name}")));
    let source = providers.tree.read(file)?;
    let text = source.whole().filter(|text| is_in_place && !is_open(text) && !has_glob(text));
    Ok(text.map(|text| (file.as_str(), text.to_owned())))
}

fn is_open(text: &str) -> bool {
    re!(r"(?m)^[\w:]+!\s*[({\[]|\binclude!|^#\[derive\(.*(?:Builder|Discriminants)").is_match(text)
}

/// Whether the text has the name, other than in a path that looks for it.
fn defines(text: &str, name: &str) -> bool {
    holds(&text.replace(&format!("crate::{name}"), "crate::_"), name)
}
