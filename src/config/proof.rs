//! The `proof` section of the user's configuration. It lets code run, so a repository cannot have one.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::Patterns;
use super::yaml::UniqueMap;
use crate::model::{Period, text};

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProofSection {
    /// Whether the user's file has the section at all.
    #[serde(skip)]
    pub(crate) is_given: bool,
    /// Whether every review that asks engines proves its findings, those of hooks, MCP and the daemon included.
    /// `--no-prove` turns it off for one. The default is `false`.
    enabled: Option<bool>,
    /// Whether pull requests that may come from a fork are proved. By default they get the warning `proofs_skipped`,
    /// even with `--prove`.
    forks: Option<bool>,
    /// The most new proofs in one review. The default is 8.
    max_findings: Option<usize>,
    /// No proof is begun or repaired after this long. The default is `20m`.
    time_budget: Option<Period>,
    /// How long a proof's command may run on one side, and likewise `build`. The default is `2m`.
    timeout: Option<Period>,
    /// The memory that a command's processes may use together. Reserved address space does not count. The default is
    /// 4096.
    memory_mb: Option<u64>,
    /// How many processes and threads may run at once. The default is 1024.
    processes: Option<u64>,
    /// A command that installs dependencies.
    setup: Option<String>,
    /// Whether `setup` gets this machine's network. Nothing else ever does. The default is `false`.
    setup_network: Option<bool>,
    /// How long `setup` may run. The default is `15m`.
    setup_timeout: Option<Period>,
    /// Patterns for what `setup` depends on, besides lock files and manifests.
    setup_files: Option<Patterns>,
    /// The names of the folders that are kept, of those that `setup` makes in the project. The default is
    /// `node_modules`, `.venv`, `venv` and `target`.
    keep: Option<Vec<String>>,
    /// A command that runs before each proof, on that side's own code.
    build: Option<String>,
    /// Further paths to expose.
    read_only: Option<Vec<Exposed>>,
    /// Variables for all of these commands. Put no secret here, since a proof can print it.
    env: Option<UniqueMap<String>>,
    /// What the author of a proof should know, such as how to import the project.
    notes: Option<String>,
    /// A command that takes the place of the built-in confinement.
    container: Option<Vec<String>>,
    /// Any of the keys above for one project, by its repository's name or its checkout's path.
    projects: UniqueMap<ProofSection>,
}

/// The proof settings of one project, with the defaults filled in.
#[derive(Clone, Debug)]
pub(crate) struct ProofSettings {
    /// Whether every review proves its findings, even without `--prove`.
    pub(crate) enabled: bool,
    pub(crate) forks: bool,
    pub(crate) max_findings: usize,
    /// No proof is begun or repaired after this long.
    pub(crate) time_budget: Duration,
    /// How long one command may run on one side of the change.
    pub(crate) timeout: Duration,
    pub(crate) memory_mb: u64,
    pub(crate) processes: u64,
    pub(crate) setup: Option<String>,
    pub(crate) setup_network: bool,
    pub(crate) setup_timeout: Duration,
    /// The files that the set-up command depends on, besides lock files and manifests.
    pub(crate) setup_files: Patterns,
    /// The names of the folders to keep, out of those that the set-up command makes in the project.
    pub(crate) keep: Vec<String>,
    pub(crate) build: Option<String>,
    pub(crate) read_only: Vec<Exposed>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) notes: Option<String>,
    pub(crate) container: Option<Vec<String>>,
}

/// An entry of `read_only`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) enum Exposed {
    /// `/opt/tools` or `~/.pyenv`, shown at that path.
    Outside(PathBuf),
    /// `node_modules`, from the checkout.
    InCheckout(PathBuf),
    /// `node_modules=/srv/modules`.
    Moved { at: PathBuf, from: PathBuf },
}

impl Exposed {
    fn parse(written: &str) -> Result<Self, String> {
        let outside = |text: &str| text.starts_with('/') || text.starts_with("~/");
        let inside = |text: &str| {
            let path: PathBuf = Path::new(text).components().filter(|part| *part != Component::CurDir).collect();
            let is_plain =
                path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git" && name != "~"));
            (is_plain && !path.as_os_str().is_empty()).then_some(path)
        };
        let parsed = match written.split_once('=') {
            _ if outside(written) => Some(Self::Outside(written.into())),
            Some((at, from)) if outside(from) => inside(at).map(|at| Self::Moved { at, from: from.into() }),
            Some(_) => None,
            None => inside(written).map(Self::InCheckout),
        };
        parsed.ok_or_else(|| format!("`{written}` is not a path such as .venv, ~/.pyenv or node_modules=/srv/modules"))
    }
}

impl<'de> Deserialize<'de> for Exposed {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text::deserialize_parsed(from, Self::parse)
    }
}

/// The path, with the user's home in the place of a leading `~`.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

impl ProofSection {
    pub(super) fn of(section: Option<Self>) -> Self {
        Self { is_given: section.is_some(), ..section.unwrap_or_default() }
    }

    /// The settings for one project. `repository` is its name in reports, such as `github.com/acme/shop`.
    pub(crate) fn for_project(&self, repository: &str, checkout: Option<&Path>) -> ProofSettings {
        let is_checkout = |key: &str| {
            let path = expand_home(Path::new(key));
            path.is_absolute() && path.canonicalize().is_ok_and(|path| Some(path.as_path()) == checkout)
        };
        let own = self.projects.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(repository) || is_checkout(key));
        self.with(own.map_or(self, |(_, own)| own))
    }

    fn with(&self, own: &Self) -> ProofSettings {
        macro_rules! chosen {
            ($key:ident) => {
                own.$key.as_ref().or(self.$key.as_ref()).cloned()
            };
        }
        let minutes = |period: Option<Period>, usual| period.map_or(Duration::from_mins(usual), |it| it.0);
        let command = |line: Option<String>| line.filter(|line| !line.trim().is_empty());
        ProofSettings {
            enabled: chosen!(enabled).unwrap_or(false),
            forks: chosen!(forks).unwrap_or(false),
            max_findings: chosen!(max_findings).unwrap_or(8),
            time_budget: minutes(chosen!(time_budget), 20),
            timeout: minutes(chosen!(timeout), 2),
            memory_mb: chosen!(memory_mb).unwrap_or(4096),
            processes: chosen!(processes).unwrap_or(1024),
            setup: command(chosen!(setup)),
            setup_network: chosen!(setup_network).unwrap_or(false),
            setup_timeout: minutes(chosen!(setup_timeout), 15),
            setup_files: chosen!(setup_files).unwrap_or_default(),
            keep: chosen!(keep).unwrap_or_else(|| ["node_modules", ".venv", "venv", "target"].map(String::from).into()),
            build: command(chosen!(build)),
            read_only: chosen!(read_only).unwrap_or_default(),
            env: chosen!(env).unwrap_or_default().0,
            notes: chosen!(notes),
            container: chosen!(container),
        }
    }

    /// The first faulty key, and what is wrong with it.
    pub(super) fn check(&self) -> Result<(), (String, &'static str)> {
        let projects = self.projects.0.iter().map(|(name, own)| (format!("proof.projects.{name}"), own));
        for (at, own) in [("proof".to_owned(), self)].into_iter().chain(projects) {
            let it = self.with(own);
            let is_name =
                |name: &String| name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(text::is_word_char);
            let faults = [
                ("projects", at != "proof" && !own.projects.0.is_empty(), "a project has no projects of its own"),
                ("memory_mb", it.memory_mb == 0, "must be at least 1"),
                ("processes", it.processes == 0, "must be at least 1"),
                ("env", !it.env.keys().all(is_name), "a variable's name has only letters, digits and _"),
                ("keep", it.keep.iter().any(|name| name.contains('/')), "give the names of folders, and not paths"),
                (
                    "container",
                    it.container.as_ref().is_some_and(|words| !words.iter().any(|word| word.contains("{scratch}"))),
                    "it must mount {scratch} at /proof",
                ),
                (
                    "read_only",
                    it.container.is_some() && it.read_only.iter().any(|path| matches!(path, Exposed::Outside(_))),
                    "with a container, mount paths outside the project in its command",
                ),
            ];
            if let Some((key, _, cause)) = faults.into_iter().find(|(_, is_fault, _)| *is_fault) {
                return Err((format!("{at}.{key}"), cause));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn parse(yaml: &str) -> crate::model::Result<Config> {
        Config::parse(Some(Path::new("config.yaml")), yaml)
    }

    #[test]
    fn a_project_replaces_only_the_keys_that_it_sets() {
        let yaml =
            "proof: {timeout: 5s, setup: make, projects: {github.com/acme/shop: {setup: npm ci, enabled: true}}}";
        let section = parse(yaml).unwrap().proof;
        let [shop, other] = ["github.com/acme/shop", "github.com/acme/other"].map(|it| section.for_project(it, None));
        assert_eq!((shop.setup.as_deref(), shop.timeout.as_secs(), shop.enabled), (Some("npm ci"), 5, true));
        assert_eq!((other.setup.as_deref(), other.enabled), (Some("make"), false));
    }

    #[test]
    fn faulty_settings_are_named() {
        for (yaml, expected) in [
            ("proof: {read_only: [../keys]}", "`../keys` is not a path"),
            ("proof: {read_only: [.]}", "`.` is not a path"),
            ("proof: {read_only: [.git]}", "`.git` is not a path"),
            ("proof: {env: {A=B: c}}", "proof.env: a variable's name"),
            ("proof: {container: [docker, run, image]}", "proof.container: it must mount"),
            ("proof: {projects: {shop: {memory_mb: 0}}}", "proof.projects.shop.memory_mb: must be"),
            ("proof: {set_up: make}", "did you mean `setup`?"),
        ] {
            let message = parse(yaml).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_repository_cannot_turn_proofs_on() {
        let error = parse("").unwrap().apply_repository("proof: {enabled: true}").unwrap_err();
        assert!(error.message.contains("belongs in the user's configuration"), "{error}");
    }
}
