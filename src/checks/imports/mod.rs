//! `unknown_imports`: an import or an internal call that resolves to nothing.

mod calls;
mod declared;
mod proof;
mod read;
mod resolve;
mod rust;
mod scopes;
mod standard;
#[cfg(test)]
mod tests;

pub(super) use declared::Providers;
use proof::Gap;
pub(super) use read::Import;
pub(super) use resolve::{Target, module_named, resolve};
pub(super) use scopes::{has_hidden_names, has_parent, inherits};
pub(super) use standard::{is_built_in, is_standard_module};

use super::observed::{Flag, Observed};
use super::repo::{Mentions, holds, is_suffix, stem};
use super::unit::{Unit, is_sample};
use super::version::Version;
use super::{Scene, deps};
use crate::change::classify::{folder, role_of};
use crate::change::syntax::{Language, Node};
use crate::model::pattern::{re, words};
use crate::model::{Category, FileRole, Result, Severity, Tree, starting_with};

/// A finding, unless the repository turns out to know the name.
struct Suspect<'a> {
    flag: Flag,
    unit: &'a Unit<'a>,
    gap: Gap,
    /// The name of the missing package, module or function.
    name: &'a str,
    /// A name whose use in another file, or before the change, clears it.
    needle: Option<&'a str>,
    /// False if the name may come from outside the repository, which then can prove nothing.
    is_plain: bool,
}

impl<'a> Suspect<'a> {
    fn new(
        unit: &'a Unit<'a>,
        line: u32,
        (gap, name): (Gap, &'a str),
        severity: Severity,
        title: String,
        why: String,
    ) -> Self {
        let fix = "Correct the name, or add what is missing.";
        let flag = Flag::new(severity, Category::Correctness, title).why(why).fix(fix).at(unit, line);
        Self { flag, unit, gap, name, needle: None, is_plain: true }
    }

    fn package(unit: &'a Unit<'a>, line: u32, package: &'a str, severity: Severity) -> Self {
        let title = format!("Imported package `{package}` is not a dependency");
        let why = format!("`{package}` is not in the standard library, in a manifest or in the repository.");
        Self { needle: Some(package), ..Self::new(unit, line, (Gap::Package, package), severity, title, why) }
    }
}

pub(super) fn all(version: &Version) -> Vec<Import<'_>> {
    let Some(parsed) = &version.recovered else { return Vec::new() };
    let may_hold_one =
        |node: Node| node.kind() == "import_spec_list" || re!(r"import|require|include|use|from").is_match(node.text());
    let nodes = parsed.root().walk(may_hold_one);
    nodes.filter(|node| node.is_named()).flat_map(|node| Import::by(node, parsed.language)).collect()
}

pub(super) fn introduced<'u>(unit: &'u Unit) -> Vec<Import<'u>> {
    let Some(parsed) = &unit.head().recovered else { return Vec::new() };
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
        return Ok(Observed::not_checked("no code was added in a language that Tribunal can parse"));
    }
    let paths = head.paths()?;
    let providers = Providers::new(head, &paths);
    let mut suspects = Vec::new();
    for unit in units {
        scene.stop_if_interrupted()?;
        // A test may set up what it then imports.
        let is_staged = |import: &Import| !unit.is_product() && import.is_late();
        for import in introduced(unit).iter().filter(|import| !import.is_guarded() && !is_staged(import)) {
            suspects.extend(examine(import, unit, scene, &providers)?);
        }
        suspects.extend(calls::suspects(unit, &providers)?);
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
        let imports = re!(r"\b(?:import|require)\b|^\s*(?:#\s*include|(?:pub\S* )?use)\b");
        let defines = |line: &str| holds(line, name) && !imports.is_match(line);
        is_in_base || others.flat_map(|unit| unit.file.new.lines()).any(|(_, line)| defines(line))
    };
    suspects.retain(|suspect| suspect.needle.is_none_or(|name| !is_known(name, suspect.unit.path)));
    Ok(Observed::causes(proof::settle(head, &paths, &suspects)?))
}

fn examine<'u>(import: &Import<'u>, unit: &'u Unit, scene: &Scene, providers: &Providers) -> Result<Vec<Suspect<'u>>> {
    let module = import.module;
    let was_imported = || {
        let is_same =
            |old: &Import| old.module == module || old.package().is_some_and(|old| Some(old) == import.package());
        all(unit.base()).iter().any(is_same)
    };
    let mut suspects = Vec::new();
    match (resolve(import, unit.path, providers.paths), import.package()) {
        (Target::File(path), package) => {
            let is_new =
                |(name, line): &&(&str, u32)| !matches!(*name, "*" | "default") && unit.introduces(*line, *line);
            // Which of two modules of one name wins depends on how the program is started.
            let has_rival = |top: &str| {
                let homes = [format!("{top}.py"), format!("{top}/__init__.py")];
                let namesakes = providers.paths.iter().filter(|path| homes.iter().any(|home| is_suffix(path, home)));
                is_standard_module(top, import.language) || namesakes.count() > 1
            };
            for &(name, line) in import.names.iter().filter(is_new) {
                if !exports(providers.tree, providers.paths, path, name)? {
                    let title = format!("`{name}` does not exist in `{module}`");
                    let why = format!("`{path}` has nothing named `{name}`.");
                    let suspect = Suspect::new(unit, line, (Gap::Name, name), Severity::High, title, why);
                    // A file of types need not list all that its module has.
                    let is_plain = path != unit.path
                        && ![path, unit.path].iter().any(|path| path.ends_with(".pyi") || path.ends_with(".d.ts"))
                        && !package.is_some_and(has_rival);
                    suspects.push(Suspect { is_plain, ..suspect });
                }
            }
        }
        (Target::Missing, _) => {
            if unit.introduces(import.line, import.line) && !is_git_ignored(module, providers.tree)? {
                suspects.push(missing_module(import, unit));
            }
        }
        (Target::Unknown, Some(package)) => {
            if providers.lacks(package, import.language, unit.path)?
                && !rust::is_local_name(package, import.language, unit.head())
                && !was_imported()
            {
                // Python's modules and distributions differ in name, and a late import is often optional.
                let severity = match import.language {
                    Language::Python | Language::JavaScript if import.is_late() || !unit.is_product() => Severity::Low,
                    Language::Python => Severity::Medium,
                    _ => Severity::High,
                };
                let mut suspect = Suspect::package(unit, import.line, package, severity);
                // In Python and Rust, a package that the change adds may be imported under another name.
                suspect.is_plain = match import.language {
                    Language::Python => !adds_a_similar_package(scene, package),
                    Language::Rust => {
                        !adds_a_similar_package(scene, package)
                            && rust::is_of_a_crate(unit.path)
                            && !rust::has_glob(unit.head().all_code())
                    }
                    _ => true,
                };
                if import.language == Language::Go && providers.go_folder(package, unit.path)?.is_none() {
                    // Another package of the same module may be in use.
                    suspect.needle = re!(r"^[^/]+(?:/[^/]+){0,2}").first(package);
                }
                suspects.push(suspect);
            }
        }
        (Target::Unknown, None) if import.language == Language::Rust => return rust::in_use(import, unit, providers),
        (Target::Unknown, None) => {}
    }
    Ok(suspects)
}

fn adds_a_similar_package(scene: &Scene, module: &str) -> bool {
    const SHARED_LETTERS: usize = 4;
    let module = deps::canonical(module);
    deps::added(scene).iter().map(|dependency| deps::canonical(&dependency.name)).any(|package| {
        let mut parts = package.as_bytes().windows(SHARED_LETTERS);
        parts.any(|part| module.as_bytes().windows(SHARED_LETTERS).any(|other| other == part))
    })
}

fn missing_module<'u>(import: &Import<'u>, unit: &'u Unit) -> Suspect<'u> {
    let module = import.module;
    let last = module.rsplit('.').next().unwrap_or(module);
    // Headers and gems are looked for along a path that leads out of the repository.
    let (name, is_plain) = match import.language {
        Language::Python => (last, true),
        Language::Java => (module.split('.').find(|part| part.starts_with(char::is_uppercase)).unwrap_or(last), true),
        Language::C => (stem(module), false),
        _ => (stem(module), import.is_relative),
    };
    let severity = match import.language {
        // Tests hold broken imports on purpose, and fail by themselves on any other.
        _ if !unit.is_product() => Severity::Low,
        Language::Java | Language::C => Severity::Medium,
        _ => Severity::High,
    };
    let title = format!("Imported module `{module}` does not exist");
    let why = "No file of the repository is at the place that this import names.".to_owned();
    let needle = match import.language {
        Language::Java => Some(name),
        Language::C => Some(module),
        _ => (!import.is_relative).then_some(module),
    };
    Suspect { needle, is_plain, ..Suspect::new(unit, import.line, (Gap::Module, name), severity, title, why) }
}

pub(super) fn is_part_of_build(path: &str) -> bool {
    role_of(path) == FileRole::Build || re!(r"\.(?:am|ac|in|gyp|gypi|bazel|pro|vcxproj)$|(?:^|/)BUILD$").is_match(path)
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
    // Such a file stands in for a compiled module, or is generated.
    if is_private_python_module(module) && !text.contains("def ") {
        return Ok(true);
    }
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

fn is_private_python_module(path: &str) -> bool {
    re!(r"(?:^|/)_[a-z]\w*\.py$").is_match(path)
}

/// Whether a module can export names that its text does not hold.
pub(super) fn has_open_exports(text: &str) -> bool {
    re!(
        r"import \*\s*(?:#|\r?\n|$)|__getattr__|globals\(\)|locals\(\)|\bexec\(|sys\.modules|export \* from",
        r"|export (?:type \*|=)|= module\.exports\b|exports\[|\bexports\s*=\s*[^{\s]|\(\s*(?:module\.)?exports\b",
        r"|, exports\)|extend_path\(|declare_namespace\(|(?s)exports = \{.*\.\.\."
    )
    .is_match(text)
}
