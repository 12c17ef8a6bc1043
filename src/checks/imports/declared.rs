//! Whether the standard library, a manifest or the repository provides a package.

use std::cell::OnceCell;

use super::standard::{GO_PACKAGES, NODE_MODULES, PYTHON_ALIASES, PYTHON_MODULES, RUST_CRATES};
use crate::change::classify::{file_name, folder};
use crate::change::syntax::Language;
use crate::checks::deps::{Manifest, canonical};
use crate::checks::repo::{normalise, stem};
use crate::checks::unit::is_fixture;
use crate::model::pattern::{listed, re};
use crate::model::{Result, Tree, exists, starting_with};

const MAX_MANIFESTS: usize = 60;

pub(in crate::checks) struct Providers<'a> {
    pub(super) tree: &'a dyn Tree,
    pub(super) paths: &'a [String],
    python_manifests: OnceCell<Vec<&'a str>>,
}

impl<'a> Providers<'a> {
    pub(in crate::checks) fn new(tree: &'a dyn Tree, paths: &'a [String]) -> Self {
        Self { tree, paths, python_manifests: OnceCell::new() }
    }

    /// Whether a Go import can mean a folder of this repository, and not a namesake in another module.
    pub(in crate::checks) fn is_own_go_package(&self, path: &str, importer: &str) -> Result<bool> {
        let Some((_, manifest)) = self.above(importer, &["go.mod"])?.into_iter().next() else { return Ok(true) };
        let is_replaced = |line: &str| line.contains("=> .") && line.split_whitespace().any(|it| path.starts_with(it));
        Ok(self.go_folder(path, importer)?.is_some() || manifest.lines().any(is_replaced))
    }

    /// The folder that a Go import names, if it is below the importer's own module.
    pub(super) fn go_folder(&self, path: &str, importer: &str) -> Result<Option<String>> {
        Ok(self.above(importer, &["go.mod"])?.first().and_then(|(manifest, text)| {
            let rest = path.strip_prefix(re!(r"(?m)^module\s+(\S+)").first(text)?)?.strip_prefix('/')?;
            Some(normalise(&format!("{}/{rest}", folder(manifest))))
        }))
    }

    /// True only when there is a manifest that should list the package, and nothing provides it.
    pub(super) fn lacks(&self, package: &str, language: Language, importer: &str) -> Result<bool> {
        match language {
            Language::Python => self.python_lacks(package, importer),
            Language::JavaScript => self.node_lacks(package, importer),
            Language::Rust => self.cargo_lacks(package, importer),
            Language::Go => self.go_lacks(package, importer),
            _ => Ok(false),
        }
    }

    fn python_lacks(&self, module: &str, importer: &str) -> Result<bool> {
        if listed(PYTHON_MODULES, module)
            || module.starts_with('_')
            || listed("setuptools pip typing_extensions", module)
        {
            return Ok(false);
        }
        let manifests = self.python_manifests.get_or_init(|| {
            let is_lock =
                |path: &str| matches!(file_name(path), "poetry.lock" | "uv.lock" | "environment.yml" | "tox.ini");
            let is_manifest = |path: &&str| {
                (Manifest::of(path).is_some_and(Manifest::is_python) || is_lock(path)) && !is_fixture(path)
            };
            self.paths.iter().map(String::as_str).filter(is_manifest).collect()
        });
        let applies = |path: &&str| importer.starts_with(folder(path)) || path.contains("requirements");
        let nearby: Vec<&str> = manifests.iter().copied().filter(applies).take(MAX_MANIFESTS).collect();
        let aliases = PYTHON_ALIASES.split(' ').filter_map(|pair| pair.strip_prefix(module)?.strip_prefix('='));
        let squeezed = |name: &str| canonical(name).replace('-', "");
        let wanted: Vec<String> = aliases.chain([module]).map(squeezed).collect();
        let mut declares_any = false;
        for path in nearby {
            let source = self.tree.read(path)?;
            let text = source.whole().unwrap_or_default();
            // A distribution's name is only a hint of its modules: `python-dateutil` gives `dateutil`.
            let mut names = re!(r"[\w.-]+").all(text).map(squeezed);
            if names.any(|name| {
                wanted.iter().any(|wanted| {
                    name.contains(wanted) || *wanted == format!("{name}s") || wanted.strip_prefix("py") == Some(&name)
                })
            }) {
                return Ok(false);
            }
            declares_any |=
                path.contains("requirements") || text.contains("dependencies") || text.contains("install_requires");
        }
        Ok(declares_any && !self.has_component(module))
    }

    fn node_lacks(&self, package: &str, importer: &str) -> Result<bool> {
        // The rest are aliases, URLs and the schemes of bundlers.
        if !re!(r"^(?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*$").is_match(package) || listed(NODE_MODULES, package) {
            return Ok(false);
        }
        let manifests = self.above(importer, &["package.json"])?;
        let types = format!("\"@types/{}\"", package.trim_start_matches('@').replace('/', "__"));
        if manifests.is_empty()
            || manifests.iter().any(|(_, text)| text.contains(&format!("\"{package}\"")) || text.contains(&types))
        {
            return Ok(false);
        }
        let first = package.split('/').next().unwrap_or(package);
        let settings = self.above(importer, &["tsconfig.json", "tsconfig.base.json", "jsconfig.json", "deno.json"])?;
        let is_alias = settings.iter().any(|(_, text)| text.contains(&format!("\"{first}")));
        Ok(!is_alias && !self.has_component(first.trim_start_matches('@')) && !self.has_component(file_name(package)))
    }

    fn cargo_lacks(&self, name: &str, importer: &str) -> Result<bool> {
        if listed(RUST_CRATES, name) || name.starts_with(char::is_uppercase) || name.starts_with("rustc_") {
            return Ok(false);
        }
        let manifests = self.above(importer, &["Cargo.toml"])?;
        // A library's name can differ from its package's: `md-5` gives `md5`, and `xml-rs` gives `xml`.
        let squeezed = |text: &str| text.replace(['-', '_'], "").to_ascii_lowercase();
        let is_listed = manifests.iter().any(|(_, text)| squeezed(text).contains(&squeezed(name)));
        Ok(!manifests.is_empty() && !is_listed && !self.has_component(name))
    }

    fn go_lacks(&self, path: &str, importer: &str) -> Result<bool> {
        if listed(GO_PACKAGES, path.split('/').next().unwrap_or(path)) {
            return Ok(false);
        }
        let manifests = self.above(importer, &["go.mod"])?;
        let Some((manifest, text)) = manifests.first() else { return Ok(false) };
        let below = |module: &str| path.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        if re!(r"(\S+)\s+v\d").all(text).any(|module| below(module).is_some())
            || !self.above(importer, &["go.work"])?.is_empty()
        {
            return Ok(false);
        }
        // A folder of the repository may be a module of its own, under a name that only shares the host.
        if path.split_once('/').is_some_and(|(_, rest)| rest.contains('/') && self.has_folder(rest)) {
            return Ok(false);
        }
        let inside = re!(r"(?m)^module\s+(\S+)").first(text).and_then(below);
        Ok(inside.is_none_or(|rest| {
            !rest.is_empty() && !self.has_folder(&normalise(&format!("{}/{rest}", folder(manifest))))
        }))
    }

    fn has_folder(&self, path: &str) -> bool {
        !starting_with(self.paths, &format!("{path}/")).is_empty()
    }

    /// The paths and texts of files with these names in the folders around a file, nearest first.
    fn above(&self, path: &str, names: &[&str]) -> Result<Vec<(&'a str, String)>> {
        let folders = std::iter::successors(Some(folder(path)), |inner| (!inner.is_empty()).then(|| folder(inner)));
        let found = folders.flat_map(|outer| {
            names.iter().filter_map(move |name| exists(self.paths, &normalise(&format!("{outer}/{name}"))))
        });
        found.map(|path| Ok((path, self.tree.read(path)?.whole().unwrap_or_default().to_owned()))).collect()
    }

    /// Whether a folder or a file has this name. Builds and scripts can put any of them on the search path.
    fn has_component(&self, name: &str) -> bool {
        self.paths
            .iter()
            .any(|path| path.contains(name) && (stem(path) == name || path.split('/').any(|part| part == name)))
    }
}
