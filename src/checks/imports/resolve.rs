//! Finds the file of the repository that an import means.

use super::{Import, is_standard_module};
use crate::change::classify::{extension, folder};
use crate::change::syntax::Language;
use crate::checks::repo::{self, is_suffix, normalise};
use crate::model::pattern::{listed, re};
use crate::model::{exists, starting_with};

/// What a build writes, and so a repository need not hold.
const BUILT: &str = "dist build out target generated gen node_modules pkg vendor";

#[derive(Debug, PartialEq, Eq)]
pub(in crate::checks) enum Target<'p> {
    File(&'p str),
    /// It points into the repository, and nothing is there.
    Missing,
    /// Outside the repository, or not to be decided from paths.
    Unknown,
}

/// `importer` is the path of the file that has the import.
pub(in crate::checks) fn resolve<'p>(import: &Import, importer: &str, paths: &'p [String]) -> Target<'p> {
    match import.language {
        Language::Python => python(import.module, importer, paths),
        Language::JavaScript if import.is_relative => {
            let module = import.module.split(['?', '#']).next().unwrap_or_default();
            // TypeScript names a `.ts` file by the `.js` that it will become.
            let module =
                [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|end| module.strip_suffix(end)).unwrap_or(module);
            beside(importer, module, paths)
        }
        Language::Ruby if import.is_relative => beside(importer, import.module, paths),
        Language::Ruby => ruby(import.module, importer, paths),
        Language::C if import.is_relative => {
            let next_to_it = exists(paths, &normalise(&format!("{}/{}", folder(importer), import.module)));
            let anywhere = || paths.iter().map(String::as_str).find(|path| is_suffix(path, import.module));
            let is_made = re!(r"(?i)config|version|export|generated|^(?:ui|moc)_|\.(?:pb|tab|moc|inc)\b");
            let is_elsewhere = is_made.is_match(import.module)
                || is_standard_module(import.module, Language::C)
                || import.module.contains('/') && !has_folder(folder(import.module), paths);
            next_to_it
                .or_else(anywhere)
                .map_or(if is_elsewhere { Target::Unknown } else { Target::Missing }, Target::File)
        }
        Language::Java => java(import, paths),
        _ => Target::Unknown,
    }
}

/// The file that the name `object` stands for, if this import binds it to a module.
pub(in crate::checks) fn module_named<'p>(
    object: &str,
    import: &Import,
    importer: &str,
    paths: &'p [String],
) -> Option<&'p str> {
    let target = if !import.is_relative && is_standard_module(import.module, import.language) {
        Target::Unknown
    } else if import.binding == Some(object) {
        resolve(import, importer, paths)
    } else if import.language == Language::Python && import.names.iter().any(|(name, _)| *name == object) {
        let separator = if import.module.ends_with('.') { "" } else { "." };
        python(&format!("{}{separator}{object}", import.module), importer, paths)
    } else {
        Target::Unknown
    };
    match target {
        Target::File(path) => Some(path),
        _ => None,
    }
}

fn beside<'p>(importer: &str, module: &str, paths: &'p [String]) -> Target<'p> {
    let stem = normalise(&format!("{}/{module}", folder(importer)));
    let inside = if stem.is_empty() { String::new() } else { format!("{stem}/") };
    let first = |prefix: String| {
        let all = starting_with(paths, &prefix);
        let is_source = |path: &&String| Language::of(path).is_some() && !path[prefix.len()..].contains('.');
        // TypeScript looks for types first, and finds them in a `.d.ts` beside the code.
        let is_typed = |path: &&String| {
            importer.contains(".ts")
                && path.ends_with(".ts")
                && (is_source(path) || path[prefix.len()..].starts_with("d."))
        };
        all.iter().find(is_typed).or(all.iter().find(is_source)).or(all.first()).map(String::as_str)
    };
    let is_folder = module.ends_with(['/', '.']);
    let file = if is_folder { None } else { exists(paths, &stem).or_else(|| first(format!("{stem}."))) };
    if file.is_none() && exists(paths, &format!("{inside}package.json")).is_some() {
        return Target::Unknown;
    }
    match file.or_else(|| first(format!("{inside}index."))) {
        Some(path) => Target::File(path),
        None if stem.starts_with("..") => Target::Unknown,
        None if module.split(['/', '.']).any(|part| listed(BUILT, part) || part.starts_with(['$', '+', '_'])) => {
            Target::Unknown
        }
        None => Target::Missing,
    }
}

fn has_folder(name: &str, paths: &[String]) -> bool {
    name.starts_with('.') || paths.iter().any(|path| is_suffix(folder(path), name))
}

/// A gem's `lib` is on the load path, and the gem owns the folder that has its name.
fn ruby<'p>(module: &str, importer: &str, paths: &'p [String]) -> Target<'p> {
    let lib = re!(r"^(?:.*?/)??lib/").first(importer).unwrap_or("lib/");
    let file = |name: &str| exists(paths, &format!("{lib}{}.rb", name.trim_end_matches(".rb")));
    match (file(module), module.split_once('/')) {
        (Some(path), _) => Target::File(path),
        (None, Some((gem, _))) if file(gem).is_some() => Target::Missing,
        _ => Target::Unknown,
    }
}

fn python<'p>(module: &str, importer: &str, paths: &'p [String]) -> Target<'p> {
    let dotted = module.trim_start_matches('.');
    let (climbs, dotted) = (module.len() - dotted.len(), dotted.trim_start());
    let top = dotted.split('.').next().unwrap_or_default();
    let roots: Vec<String> = if climbs > 0 {
        vec![format!("{}/{}", folder(importer), "../".repeat(climbs - 1))]
    } else {
        // A folder is a root of imports only if it is not itself a package.
        let around = std::iter::successors(Some(folder(importer)), |inner| (!inner.is_empty()).then(|| folder(inner)));
        let roots = around.flat_map(|outer| [outer.to_owned(), format!("{outer}/src"), format!("{outer}/lib")]);
        roots
            .filter(|root| python_file(&normalise(root), paths).is_none_or(|path| !path.contains("__init__.")))
            .collect()
    };
    let at = |root: &str, dotted: &str| normalise(&format!("{root}/{}", dotted.replace('.', "/")));
    let is_folder = |path: String| !starting_with(paths, &format!("{path}/")).is_empty();
    if let Some(path) = roots.iter().find_map(|root| python_file(&at(root, dotted), paths)) {
        return Target::File(path);
    }
    // Private modules are often compiled or generated. A plain module can make up submodules.
    let last = dotted.rsplit('.').next().unwrap_or_default();
    let may_be_built =
        dotted.split('.').any(|part| part.starts_with('_')) || last.contains("_pb2") || last == "version";
    let is_package =
        |root: &String, dotted: &str| python_file(&at(root, dotted), paths).map(|path| path.contains("__init__."));
    let is_ours = |root: &String| {
        let passes_a_module = dotted.match_indices('.').any(|(end, _)| is_package(root, &dotted[..end]) == Some(false));
        !passes_a_module && (climbs > 0 || is_package(root, top) == Some(true))
    };
    if dotted.is_empty()
        || may_be_built
        || roots.iter().any(|root| is_folder(at(root, dotted)))
        || !roots.iter().any(is_ours)
    {
        return Target::Unknown;
    }
    Target::Missing
}

fn python_file<'p>(stem: &str, paths: &'p [String]) -> Option<&'p str> {
    let endings = ["/__init__.py", ".py", "/__init__.pyi", ".pyi", ".pyx", ".c", ".cpp", ".so", ".py.in"];
    endings.iter().find_map(|ending| exists(paths, format!("{stem}{ending}").trim_start_matches('/')))
}

fn java<'p>(import: &Import, paths: &'p [String]) -> Target<'p> {
    let parts: Vec<&str> = import.module.split('.').collect();
    let Some(class) = parts.iter().position(|part| part.starts_with(char::is_uppercase)) else {
        return Target::Unknown;
    };
    let package = parts[..class].join("/");
    let is_member = |path: &&String| is_suffix(folder(path), &package) && matches!(extension(path), "java" | "kt");
    let mut members = paths.iter().filter(is_member).peekable();
    if members.peek().is_none() || listed("android java javax", parts[0]) {
        return Target::Unknown;
    }
    members.find(|path| repo::stem(path) == parts[class]).map_or(Target::Missing, |path| Target::File(path))
}
