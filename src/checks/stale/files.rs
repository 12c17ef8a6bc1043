//! Uses of a file that the change deletes or renames.

use super::Revision;
use crate::change::classify::{extension, file_name, folder, role_of};
use crate::change::syntax::Language;
use crate::checks::deps::{self, canonical};
use crate::checks::imports::{self, Target, is_standard_module, resolve};
use crate::checks::observed::Flag;
use crate::checks::provenance::is_foreign;
use crate::checks::repo::{is_suffix, stem};
use crate::model::pattern::re;
use crate::model::{
    Category, Change, FileRole, FileStatus, Result, SearchHit, Severity, Source, exists, starting_with,
};

/// Whether the file is now compiled from a source of the same name.
fn is_built(path: &str, paths: &[String]) -> bool {
    let start = format!("{}.", path.rsplit_once('.').map_or(path, |(start, _)| start));
    starting_with(paths, &start).iter().any(|other| matches!(extension(other), "in" | "pyx" | "ts" | "coffee"))
}

pub(super) struct Gone<'a> {
    path: &'a str,
    new_path: Option<&'a str>,
}

impl<'a> Gone<'a> {
    pub(super) fn all(change: &'a Change) -> Vec<Self> {
        let gone = change.files.iter().filter(|file| file.is_in_scope()).filter_map(|file| match file.status {
            FileStatus::Deleted => Some(Self { path: &file.path, new_path: None }),
            FileStatus::Renamed => Some(Self { path: file.old_path.as_ref()?, new_path: Some(&file.path) }),
            FileStatus::Added | FileStatus::Modified => None,
        });
        gone.collect()
    }

    /// The word that any use of it must hold.
    pub(super) fn needle(&self) -> &'a str {
        match stem(self.path) {
            "__init__" | "index" | "mod" => file_name(folder(self.path)),
            stem => stem,
        }
    }

    pub(super) fn uses(&self, head: &Revision, base_paths: &[String]) -> Result<Vec<Flag>> {
        let mut flags = Vec::new();
        // Python imports a folder even without its `__init__.py`.
        let is_still_a_package =
            stem(self.path) == "__init__" && !starting_with(&head.paths, &format!("{}/", folder(self.path))).is_empty();
        if exists(&head.paths, self.path).is_some() || is_still_a_package || self.path.ends_with(".pyi") {
            return Ok(flags);
        }
        let is_ambiguous = !self.path.contains('/') || head.paths.iter().any(|path| is_suffix(path, self.path));
        for hit in
            head.mentions.of(self.needle()).unwrap_or_default().into_iter().filter(|hit| head.is_checked(&hit.path))
        {
            if self.is_declared_as_rust_module(&hit.path, &hit.text, &head.paths) {
                // An attribute can give the module another file.
                let above = head.tree.read(&hit.path)?;
                let is_plain = !above.line(hit.line.saturating_sub(1)).is_some_and(|line| line.contains("path"));
                flags.push(
                    self.flag(Severity::High, "declares").proved(is_plain).quoting(&hit.path, hit.line, &hit.text),
                );
                continue;
            }
            let may_import = re!(r"\b(?:import|from|require|require_relative|include)\b").is_match(&hit.text);
            if let Some(version) = if may_import { head.version(&hit.path)? } else { None } {
                let imports = imports::all(&version);
                let broken = imports.iter().find(|import| {
                    (import.line..=import.node.last_line()).contains(&hit.line)
                        && !import.is_guarded()
                        && resolve(import, &hit.path, base_paths) == Target::File(self.path)
                        && !matches!(resolve(import, &hit.path, &head.paths), Target::File(_))
                        && !is_built(self.path, &head.paths)
                });
                if let Some(import) = broken {
                    let is_proved = !is_standard_module(import.module, import.language) && !self.has_successor(head);
                    let flag = self.flag(Severity::High, "imports").proved(is_proved);
                    flags.push(flag.quoting(&hit.path, hit.line, &hit.text));
                    continue;
                }
            }
            let is_named = || {
                re!(r"[\w./@-]+")
                    .all(&hit.text)
                    .any(|token| token.trim_start_matches("./").trim_end_matches('.') == self.path)
            };
            let is_ignore_list = file_name(&hit.path).ends_with("ignore");
            // In code, a path outside a string is a comment on where something came from.
            let is_remark = Language::of(&hit.path).is_some() && !hit.text.contains(['"', '\'']);
            let is_rebuilt =
                ["coverage/", "build/", "dist/", "target/"].iter().any(|output| self.path.starts_with(output));
            if !is_ambiguous && !is_rebuilt && !is_ignore_list && !is_remark && is_named() {
                let is_run = role_of(&hit.path) == FileRole::Build && !hit.text.trim_start().starts_with(['#', '/']);
                let severity = if is_run { Severity::Medium } else { Severity::Low };
                let flag =
                    self.flag(severity, "names").proved(self.is_needed_by(&hit.text) && !self.has_successor(head));
                flags.push(flag.quoting(&hit.path, hit.line, &hit.text));
            }
        }
        Ok(flags)
    }

    /// Whether the file may now be generated, or come from a package: the change names it in the
    /// build, or git is told to ignore it.
    fn has_successor(&self, head: &Revision) -> bool {
        let is_of_build = |hit: &&SearchHit| {
            let is_new = head.scene.unit(&hit.path).is_some_and(|unit| unit.introduces(hit.line, hit.line));
            let is_made = is_new && imports::is_part_of_build(&hit.path) && !self.is_needed_by(&hit.text);
            let is_named = hit.text.contains(file_name(self.path))
                && self.new_path.is_none_or(|new_path| !hit.text.contains(new_path));
            is_named && (is_made || file_name(&hit.path) == ".gitignore")
        };
        let is_declared = deps::added(head.scene).iter().any(|new| canonical(&new.name) == canonical(self.needle()));
        is_declared
            || is_foreign(self.path, &Source::Absent)
            || head.mentions.of(self.needle()).is_none_or(|hits| hits.iter().any(is_of_build))
    }

    /// Whether a line of a build file runs or reads the file. It could also write, exclude or remove it.
    fn is_needed_by(&self, line: &str) -> bool {
        let before = line.split(self.path).next().unwrap_or_default();
        re!(
            r#"(?:\b(?:node|python3?|ruby|bash|sh|perl|source|COPY|mocha|pytest)(?: -[\w-]+)* (?:\./)?| -r "#,
            r#"|(?:^\s*[-@]?|&&|run:|": ")\s*\./|"(?:main|bin)": *"(?:\./)?|^path *= *"|add_(?:executable|library)\(.*)$"#
        )
        .is_match(before)
    }

    fn is_declared_as_rust_module(&self, path: &str, line: &str, paths: &[String]) -> bool {
        let Some(name) = re!(r"^(?:pub(?:\(\w+\))? )?mod (\w+);").first(line) else { return false };
        let home = match stem(path) {
            "lib" | "main" | "mod" => path.trim_end_matches(file_name(path)).to_owned(),
            _ => format!("{}/", path.trim_end_matches(".rs")),
        };
        let places = [format!("{home}{name}.rs"), format!("{home}{name}/mod.rs")];
        places.iter().any(|place| place == self.path) && places.iter().all(|place| exists(paths, place).is_none())
    }

    fn flag(&self, severity: Severity, verb: &str) -> Flag {
        let (fate, fix) = match self.new_path {
            Some(new_path) => ("renamed", format!("Refer to `{new_path}`.")),
            None => ("deleted", "Remove this reference, or keep the file.".to_owned()),
        };
        Flag::new(severity, Category::Correctness, format!("`{}` was {fate} but is still used", self.path))
            .why(format!("This line {verb} `{}`, which no longer exists.", self.path))
            .fix(fix)
    }
}
