//! The `shadow` section of the user's configuration. It names commands, so a repository cannot have one.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::Config;
use super::yaml::UniqueMap;
use crate::model::{Period, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);
const MAX_CRITICALITY: u8 = 5;

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ShadowSettings {
    /// The engine that writes the shadow. By default, the first of the panel.
    pub(crate) developer: Option<String>,
    /// The engine that compares the two versions. By default, the next one with another model.
    pub(crate) reviewer: Option<String>,
    /// A shell command that builds the project.
    build: Option<String>,
    /// A shell command that runs the tests.
    test: Option<String>,
    /// A shell command that runs the benchmark.
    benchmark: Option<String>,
    /// How long each command may run. The default is `5m`.
    timeout: Option<Period>,
    /// The modules, by id.
    pub(crate) modules: UniqueMap<ShadowModule>,
}

/// Its commands and its timeout replace those of the section.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct ShadowModule {
    /// The document that specifies it.
    pub(crate) card: ProjectPath,
    /// Its source files.
    pub(crate) sources: Vec<ProjectPath>,
    /// Its headers.
    #[serde(default)]
    pub(crate) headers: Vec<ProjectPath>,
    /// Its tests.
    #[serde(default)]
    pub(crate) tests: Vec<ProjectPath>,
    /// Further documents.
    #[serde(default)]
    pub(crate) notes: Vec<ProjectPath>,
    /// How much it matters, from 1, the default, to 5.
    #[serde(default = "least_critical")]
    pub(crate) criticality: u8,
    /// Takes the place of `shadow.build`.
    build: Option<String>,
    /// Takes the place of `shadow.test`.
    test: Option<String>,
    /// Takes the place of `shadow.benchmark`.
    benchmark: Option<String>,
    /// Takes the place of `shadow.timeout`.
    timeout: Option<Period>,
}

fn least_critical() -> u8 {
    1
}

/// A path that stays inside the project, in its one plain spelling.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) struct ProjectPath(String);

impl ProjectPath {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for ProjectPath {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text::deserialize_parsed(from, |text| {
            let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
            match text.starts_with('/') || parts.is_empty() || parts.contains(&"..") {
                true => Err(format!("`{text}` is not a path inside the project, such as src/ring.c")),
                false => Ok(Self(parts.join("/"))),
            }
        })
    }
}

/// The commands that build, test and benchmark a module. Each is a line for `/bin/sh`.
#[derive(Clone, Copy)]
pub(crate) struct Commands<'a> {
    pub(crate) build: Option<&'a str>,
    pub(crate) test: &'a str,
    pub(crate) benchmark: Option<&'a str>,
    /// How long each command may run.
    pub(crate) timeout: Duration,
}

impl ShadowSettings {
    /// The modules of the project at `root`. The user's file lists the modules of all projects, so a module counts as
    /// this project's if its card exists here.
    pub(crate) fn modules_in<'a>(&'a self, root: &Path) -> impl Iterator<Item = (&'a str, &'a ShadowModule)> {
        let present = self.modules.0.iter().filter(move |(_, module)| root.join(module.card.as_str()).exists());
        present.map(|(id, module)| (id.as_str(), module))
    }

    /// The module's commands, falling back on those of the section. It is `None` if neither has a test command.
    pub(crate) fn commands<'a>(&'a self, module: &'a ShadowModule) -> Option<Commands<'a>> {
        Some(Commands {
            build: module.build.as_deref().or(self.build.as_deref()),
            test: module.test.as_deref().or(self.test.as_deref())?,
            benchmark: module.benchmark.as_deref().or(self.benchmark.as_deref()),
            timeout: module.timeout.or(self.timeout).map_or(DEFAULT_TIMEOUT, |period| period.0),
        })
    }
}

impl ShadowModule {
    /// The files that the shadow-developer is given.
    fn shown(&self) -> impl Iterator<Item = &ProjectPath> {
        [&self.card].into_iter().chain(&self.notes).chain(&self.headers).chain(&self.tests)
    }

    fn fault(&self) -> Option<(&'static str, String)> {
        let is_repeated = |source: &&ProjectPath| self.sources.iter().filter(|other| other == source).count() > 1;
        if self.sources.is_empty() {
            Some(("sources", "name at least one file".to_owned()))
        } else if let Some(ProjectPath(path)) = self.sources.iter().find(is_repeated) {
            Some(("sources", format!("{path} is listed twice")))
        } else if let Some(ProjectPath(path)) = self.shown().find(|path| self.sources.contains(path)) {
            Some(("sources", format!("{path} is also listed among the files that the shadow-developer is given")))
        } else {
            let is_in_range = (1..=MAX_CRITICALITY).contains(&self.criticality);
            (!is_in_range).then(|| ("criticality", format!("must be from 1 to {MAX_CRITICALITY}")))
        }
    }
}

/// Checks a module's id, which must be fit to become part of a macro's name.
pub(crate) fn check_id(id: &str) -> Result<(), String> {
    let is_name = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match is_name && id != "ALL" {
        true => Ok(()),
        false => Err(format!("`{}` cannot be a module's id; an id is like S01", text::shorten(id, 80))),
    }
}

impl Config {
    /// Checks the `shadow` section. The error holds the faulty key and what is wrong with it.
    pub(super) fn check_shadow(&self) -> Result<(), (String, String)> {
        for (key, name) in [("developer", &self.shadow.developer), ("reviewer", &self.shadow.reviewer)] {
            let engine = name.as_deref().map(|name| self.engine(name)).transpose();
            engine.map_err(|error| (format!("shadow.{key}"), error.message))?;
        }
        for (id, module) in &self.shadow.modules.0 {
            check_id(id).map_err(|cause| (format!("shadow.modules.{id}"), cause))?;
            module.fault().map_or(Ok(()), |(key, cause)| Err((format!("shadow.modules.{id}.{key}"), cause)))?;
        }
        Ok(())
    }
}
