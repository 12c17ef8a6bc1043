//! `unknown_imports`: an import or an internal call that resolves to nothing.

mod calls;
mod declared;
mod read;
mod resolve;
mod standard;
#[cfg(test)]
mod tests;

use declared::Providers;
pub(super) use read::Import;
pub(super) use resolve::{Target, module_named, resolve};

use super::Scene;
use super::observed::{Flag, Observed};
use super::pattern::{re, words};
use super::repo::{Mentions, holds, is_suffix, starting_with, stem};
use super::unit::{Unit, is_sample};
use super::version::Version;
use crate::change::classify::{folder, role_of};
use crate::change::syntax::Language;
use crate::model::{Category, FileRole, Result, Severity, Tree};

/// A finding, unless the repository turns out to know the name.
struct Suspect<'a> {
    flag: Flag,
    path: &'a str,
    /// A name whose use in another file, or before the change, clears it.
    needle: Option<&'a str>,
}

/// A bundle brings its own `require`, which does not look on disk.
fn is_bundle(version: &Version) -> bool {
    version.all_code().contains("(require,") && re!(r"\bfunction ?\(require, ?module\b").is_match(version.all_code())
}

pub(super) fn all(version: &Version) -> Vec<Import<'_>> {
    let Some(parsed) = version.recovered.as_ref().filter(|_| !is_bundle(version)) else { return Vec::new() };
    let nodes = parsed.root().walk(|node| re!(r"import|require|include|use|from").is_match(node.text()));
    nodes.filter(|node| node.is_named()).flat_map(|node| Import::by(node, parsed.language)).collect()
}

pub(super) fn introduced<'u>(unit: &'u Unit) -> Vec<Import<'u>> {
    let Some(parsed) = unit.head().recovered.as_ref().filter(|_| !is_bundle(unit.head())) else { return Vec::new() };
    let imports = unit.touched(parsed.root()).flat_map(|node| Import::by(node, parsed.language));
    imports.filter(|import| !unit.head().code(import.line).is_empty()).collect()
}

pub(super) fn check(scene: &Scene) -> Result<Observed> {
    let (Some(base), Some(head)) = (scene.evidence.base, scene.evidence.head) else {
        return Ok(Observed::not_checked("a patch alone does not show the rest of the repository"));
    };
    let is_checked = |unit: &&Unit| {
        unit.is_source() && !is_sample(unit.path) && !unit.added.is_empty() && unit.head().tree().is_some()
    };
    let units: Vec<&Unit> = scene.units.iter().filter(is_checked).collect();
    if units.is_empty() {
        return Ok(Observed::not_checked("no code was added in a language with a grammar"));
    }
    let paths = head.paths()?;
    let providers = Providers { tree: head, paths: &paths, python_manifests: Default::default() };
    let mut suspects = Vec::new();
    for unit in units {
        // A test may set up what it then imports.
        let is_staged =
            |import: &Import| !unit.is_product() && import.node.ancestors().any(|outer| outer.is_function());
        for import in introduced(unit).iter().filter(|import| !import.is_guarded() && !is_staged(import)) {
            suspects.extend(examine(import, unit, &providers)?);
        }
        suspects.extend(calls::suspects(unit, head, &paths)?);
    }

    let before = Mentions::search(base, suspects.iter().filter_map(|suspect| suspect.needle))?;
    let is_code = |path: &str| Language::of(path).is_some() || path.ends_with(".lock") || path.ends_with("-lock.json");
    // An optional package is named in the documentation and not in the manifest.
    let is_documented = |name: &str, path: &str| name.contains('-') && role_of(path) == FileRole::Docs;
    let is_known = |name: &str, path: &str| {
        // What a changed file had before may be just what this change removes.
        let is_in_base = before.of(name).is_none_or(|hits| {
            hits.iter().any(|hit| {
                if is_code(&hit.path) { scene.unit(&hit.path).is_none() } else { is_documented(name, &hit.path) }
            })
        });
        let others = scene.units.iter().filter(|unit| unit.path != path && unit.language.is_some());
        let defines = |line: &str| holds(line, name) && !re!(r"\b(?:import|require|use)\b").is_match(line);
        is_in_base || others.flat_map(|unit| unit.file.new.lines()).any(|(_, line)| defines(line))
    };
    let unknown =
        suspects.into_iter().filter(|suspect| suspect.needle.is_none_or(|name| !is_known(name, suspect.path)));
    Ok(Observed::flags(unknown.map(|suspect| suspect.flag)))
}

fn examine<'u>(import: &Import<'u>, unit: &'u Unit, providers: &Providers) -> Result<Vec<Suspect<'u>>> {
    let module = import.module;
    let suspect = |severity, title: String, rationale: String, line, needle| {
        let fix = "Correct the name, or add what is missing.";
        let flag = Flag::new(severity, Category::Correctness, title).why(rationale).fix(fix).at(unit, line);
        Suspect { flag, path: unit.path, needle }
    };
    let new_names =
        import.names.iter().filter(|(name, line)| !matches!(*name, "*" | "default") && unit.introduces(*line, *line));
    let was_imported = || {
        all(unit.base())
            .iter()
            .any(|old| old.module == module || old.package().is_some_and(|old| Some(old) == import.package()))
    };
    let mut suspects = Vec::new();
    match (resolve(import, unit.path, providers.paths), import.package()) {
        (Target::File(path), _) => {
            for (name, line) in new_names {
                if !exports(providers.tree, providers.paths, path, name)? {
                    let rationale = format!("`{path}` has nothing named `{name}`, so the import fails.");
                    suspects.push(suspect(
                        Severity::High,
                        format!("`{name}` does not exist in `{module}`"),
                        rationale,
                        *line,
                        None,
                    ));
                }
            }
        }
        (Target::Missing, _)
            if !unit.introduces(import.line, import.line) || is_git_ignored(module, providers.tree)? => {}
        (Target::Missing, _) => {
            // Java's builds generate classes into the packages of the source.
            let is_java = import.language == Language::Java;
            let rationale = "No file of the repository is at the place that this import names.".to_owned();
            let severity = match unit.is_product() {
                // Tests hold broken imports on purpose, and fail by themselves on any other.
                false => Severity::Low,
                true if is_java => Severity::Medium,
                true => Severity::High,
            };
            let needle = module.rsplit('.').next().filter(|_| is_java);
            suspects.push(suspect(
                severity,
                format!("Imported module `{module}` does not exist"),
                rationale,
                import.line,
                needle,
            ));
        }
        (Target::Unknown, Some(package)) => {
            if providers.lacks(package, import.language, unit.path)?
                && !is_local_name(package, import, unit)
                && !was_imported()
            {
                // Python's modules and distributions differ in name, and a late import is often optional.
                let is_late = import.node.ancestors().any(|outer| outer.is_function());
                let severity = match import.language {
                    Language::Python | Language::JavaScript if is_late || !unit.is_product() => Severity::Low,
                    Language::Python => Severity::Medium,
                    _ => Severity::High,
                };
                let rationale =
                    format!("`{package}` is not in the standard library, in a manifest or in the repository.");
                suspects.push(suspect(
                    severity,
                    format!("Imported package `{package}` is not a dependency"),
                    rationale,
                    import.line,
                    Some(package),
                ));
            }
        }
        (Target::Unknown, None) if import.language == Language::Rust && is_closed_module(module, providers)? => {
            let is_defined_here = |name: &str| {
                unit.head().code_lines().any(|(_, code)| {
                    holds(code, name)
                        && re!(r"\b(?:fn|struct|enum|trait|type|const|static|mod|as) |^\s*\w+(?:,|\(| \{| =)")
                            .is_match(code)
                        && !code.contains("use ")
                })
            };
            for (name, line) in new_names
                .filter(|(name, _)| !is_defined_here(name) && !providers.paths.iter().any(|path| stem(path) == *name))
            {
                let rationale = format!("No other file of the repository has anything named `{name}`.");
                suspects.push(suspect(
                    Severity::Medium,
                    format!("Imported name `{name}` does not exist"),
                    rationale,
                    *line,
                    Some(name),
                ));
            }
        }
        (Target::Unknown, None) => {}
    }
    Ok(suspects)
}

/// A Rust path can start at any name in scope.
fn is_local_name(name: &str, import: &Import, unit: &Unit) -> bool {
    let code = unit.head().all_code();
    import.language == Language::Rust && re!(r"\w+(?:::)?").all(code).any(|token| token == name)
}

/// Whether a Rust path leads straight to a file that neither re-exports by glob nor defines by macro.
fn is_closed_module(path: &str, providers: &Providers) -> Result<bool> {
    let Some(module) = re!(r"^(?:crate|super)::(\w+)::(?:\w+|\{[\w\s,]*\})$").first(path) else { return Ok(false) };
    let names = [format!("{module}.rs"), format!("{module}/mod.rs")];
    let mut files = providers.paths.iter().filter(|file| names.iter().any(|name| is_suffix(file, name)));
    let (Some(file), None) = (files.next(), files.next()) else { return Ok(false) };
    let is_open = re!(r"(?m)\bpub(?:\(\w+\))? use [^;]*\*|^[\w:]+!");
    Ok(providers.tree.read(file)?.whole().is_some_and(|text| !is_open.is_match(text)))
}

fn is_git_ignored(module: &str, head: &dyn Tree) -> Result<bool> {
    let ignored = head.read(".gitignore")?;
    let last = words(module).filter(|word| !matches!(*word, "js" | "json" | "ts"));
    Ok(last.into_iter().any(|part| ignored.lines().any(|(_, line)| stem(line.trim_end_matches(['/', '*'])) == part)))
}

/// False only if the module's file never says the name and has no way to make names up.
fn exports(tree: &dyn Tree, paths: &[String], module: &str, name: &str) -> Result<bool> {
    let source = tree.read(module)?;
    let is_plain = matches!(Language::of(module).map(Language::family), Some(Language::Python | Language::JavaScript));
    let Some(text) = source.whole().filter(|_| is_plain && !name.starts_with("__")) else { return Ok(true) };
    let is_submodule =
        stem(module) == "__init__" && !starting_with(paths, &format!("{}/{name}", folder(module))).is_empty();
    let is_also_an_object =
        || words(text).any(|word| word == stem(module)) && text.contains(&format!("\n{} = ", stem(module)));
    Ok(is_submodule
        || name.starts_with('_') && stem(module) == "__init__"
        || holds(text, name)
        || has_open_exports(text)
        || is_also_an_object())
}

/// Whether a module can export names that its text does not hold.
pub(super) fn has_open_exports(text: &str) -> bool {
    re!(
        r"import \*\s*(?:#|\r?\n|$)|__getattr__|globals\(\)|locals\(\)|sys\.modules|export \* from",
        r"|export (?:type \*|=)|= module\.exports\b|exports\[|\bexports\s*=\s*[^{\s]|\(\s*(?:module\.)?exports\b",
        r"|, exports\)|(?s)exports = \{.*\.\.\."
    )
    .is_match(text)
}
