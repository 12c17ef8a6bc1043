//! Built-in defaults, then the user's file, then the repository's.

use std::collections::BTreeMap;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::layer::{Layer, Origin};
use super::{
    Analyser, Budget, DaemonSettings, EngineSpec, ForgeSettings, Home, POLICY_FILE, Policy, resolve_engines, yaml,
};
use crate::model::{Error, Reason, Result, Schedule, check_name, text};

#[derive(Clone, Debug)]
pub(crate) struct Config {
    /// The user's file, if there is one.
    pub(crate) file: Option<PathBuf>,
    pub(crate) engines: BTreeMap<String, EngineSpec>,
    pub(crate) panel: Option<Vec<String>>,
    pub(crate) meta_judge: Option<String>,
    pub(crate) analysers: BTreeMap<String, Analyser>,
    pub(crate) shadow: super::ShadowSettings,
    pub(crate) proof: super::proof::ProofSection,
    pub(crate) budget: Budget,
    pub(crate) policy: Policy,
    pub(crate) daemon: DaemonSettings,
    pub(crate) schedules: BTreeMap<String, Schedule>,
    pub(crate) forges: BTreeMap<String, ForgeSettings>,
    /// The names of the engines that workers offer. If set, they take the place of the engines on this machine.
    pub(crate) on_workers: Option<Vec<String>>,
    locked: Vec<String>,
}

#[derive(Deserialize)]
struct Defaults {
    budget: Budget,
    policy: Policy,
}

impl Config {
    /// Loads the defaults and then the user's file. A file given in `named` must exist, but the usual one need not.
    pub(crate) fn load(named: Option<&Path>, home: &Home) -> Result<Self> {
        let file = named.or(Some(home.config_file.as_path()).filter(|path| !is_absent(path)));
        let yaml = file.map(yaml::read).transpose()?.unwrap_or_default();
        Self::parse(file, &yaml)
    }

    pub(crate) fn parse(file: Option<&Path>, yaml: &str) -> Result<Self> {
        let Defaults { budget, mut policy } = yaml::parse("defaults", include_str!("../../config/defaults.yaml"))?;
        let name = file.map(|path| path.display().to_string()).unwrap_or_default();
        let origin = Origin { name: &name, yaml };
        let mut layer = Layer::parse(origin)?;
        policy.overlay(layer.take_policy(), &[]);

        let file = file.map(|path| path.canonicalize().unwrap_or(path.to_owned()));
        let entries =
            layer.engines.unwrap_or_default().0.into_iter().map(|(name, entry)| (name, entry.unwrap_or_default()));
        let folder = file.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
        let config = Self {
            engines: resolve_engines(entries.collect(), folder)
                .map_err(|problem| origin.error(&problem.key, problem.cause))?,
            file,
            panel: layer.panel,
            meta_judge: layer.meta_judge,
            analysers: layer.analysers.unwrap_or_default().0,
            shadow: layer.shadow.unwrap_or_default(),
            proof: super::proof::ProofSection::of(layer.proof),
            budget: budget.with(layer.budget.unwrap_or_default()),
            policy,
            daemon: layer.daemon.unwrap_or_default(),
            schedules: layer.schedules.unwrap_or_default().0,
            forges: layer.forges.unwrap_or_default().0,
            on_workers: None,
            locked: layer.locked.unwrap_or_default(),
        };
        let seats = config.panel.iter().flatten().map(|name| ("panel", name));
        for (key, name) in seats.chain(config.meta_judge.iter().map(|name| ("meta_judge", name))) {
            config.engine(name).map_err(|error| origin.error(key, error))?;
        }
        for name in config.forges.keys() {
            check_name(name).map_err(|error| origin.error(&format!("forges.{name}"), error))?;
        }
        config.check_shadow().map_err(|(key, cause)| origin.error(&key, cause))?;
        config.proof.check().map_err(|(key, cause)| origin.error(&key, cause))?;
        for (name, schedule) in &config.schedules {
            let at = format!("schedules.{name}");
            check_name(name).map_err(|error| origin.error(&at, error))?;
            config.check_schedule(schedule).map_err(|(key, cause)| origin.error(&format!("{at}.{key}"), cause))?;
        }
        Ok(config)
    }

    pub(crate) fn engine(&self, name: &str) -> Result<&EngineSpec> {
        let in_any_case = || self.engines.values().find(|engine| engine.name.eq_ignore_ascii_case(name.trim()));
        self.engines.get(name).or_else(in_any_case).ok_or_else(|| {
            let names = || self.engines.keys().map(String::as_str);
            let near = text::nearest(name, names()).unwrap_or_default();
            Error::input(format!("there is no engine named `{name}`; did you mean `{near}`?"))
                .hint(format!("the engines are {}", names().collect::<Vec<_>>().join(", ")))
        })
    }

    /// Applies the repository's file, and returns warnings about what it was not allowed to do.
    /// A faulty file changes nothing.
    pub(crate) fn apply_repository(&mut self, yaml: &str) -> Result<Vec<Reason>> {
        let origin = Origin { name: POLICY_FILE, yaml };
        let mut layer = Layer::parse(origin)?;
        if let Some(key) = layer.user_only_key() {
            return Err(
                origin.error(key, "a repository's file holds policy only; this belongs in the user's configuration")
            );
        }
        let refused = self.policy.overlay(layer.take_policy(), &self.locked);
        let locked = |key| {
            Reason::new("locked", format!("{POLICY_FILE} cannot loosen {key}, which the user's configuration locks"))
        };
        let mut warnings: Vec<Reason> = refused.into_iter().map(locked).collect();

        let wanted = self.budget.with(layer.budget.unwrap_or_default());
        self.budget = self.budget.min(wanted);
        if self.budget != wanted {
            warnings.push(Reason::new("budget_not_raised", format!("{POLICY_FILE} cannot raise a budget")));
        }
        Ok(warnings)
    }
}

/// Whether nothing at all is at `path`. A broken link or an unreadable folder does not count as absent, since falling
/// back to the defaults would drop the user's locks and caps.
fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|cause| matches!(cause.kind(), NotFound | NotADirectory))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Severity;

    fn user(yaml: &str) -> Result<Config> {
        Config::parse(Some(Path::new("config.yaml")), yaml)
    }

    #[test]
    fn errors_give_the_file_the_line_and_the_cause() {
        for (yaml, expected) in [
            (
                "version: 1\ngate:\n  treshold: 4\n",
                "config.yaml:3: gate: unknown key `treshold`; did you mean `threshold`?",
            ),
            ("gate:\n  fail_on: high\n  threshold: 7\n", "config.yaml:3: gate.threshold: must be from 1 to 5"),
            ("gate:\n  threshold: 3\n  fail_on: huge\n", "config.yaml:3: gate.fail_on: `huge` is not one of"),
            (
                "\npanel: [claude, codx]\n",
                "config.yaml:2: panel: there is no engine named `codx`; did you mean `codex`?",
            ),
            ("engines:\n  claude: {}\n  claude: {}\n", "config.yaml:3: engines: `claude` is defined twice"),
            ("ignore:\n  - ok\n  - '[a'\n", "config.yaml:3: ignore[1]: `[a`: unclosed"),
            ("gate: {threshold: high}", "config.yaml:1: gate.threshold: found string \"high\", expected a number"),
            ("locked: [gate.treshold]\n", "config.yaml:1: locked: `gate.treshold` cannot be locked"),
        ] {
            let message = user(yaml).unwrap_err().message;
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn a_repository_can_tighten_what_is_locked_but_not_loosen_it() {
        let mut config = user("locked: [gate, ignore]").unwrap();
        let yaml = "gate: {threshold: 1, fail_on: medium, human_paths: [db]}\nignore: [src]\nsize: {refuse_over: 5000}\n\
                    budget: {usd_per_run: 500, calls_per_run: 5}";
        assert_eq!(config.apply_repository(yaml).unwrap().len(), 4);
        let Policy { gate, size, ignore, .. } = &config.policy;
        assert_eq!((gate.threshold, gate.fail_on, size.refuse_over), (3.5, Severity::Medium, 5000));
        assert!(
            gate.human_paths.matches("db/a.sql")
                && gate.human_paths.matches("src/auth/a.py")
                && !ignore.matches("src/a.py")
        );
        assert_eq!((config.budget.usd_per_run, config.budget.calls_per_run), (10.0, 5));
    }

    #[test]
    fn a_broken_link_is_not_taken_for_no_configuration() {
        let dir = tempfile::tempdir().unwrap();
        let home = Home { config_file: dir.path().join("config.yaml"), data: dir.path().to_owned() };
        assert_eq!(Config::load(None, &home).unwrap().file, None);
        std::os::unix::fs::symlink(dir.path().join("moved.yaml"), &home.config_file).unwrap();
        assert!(Config::load(None, &home).unwrap_err().message.contains("config.yaml: cannot be read"));
    }

    #[test]
    fn a_repository_cannot_name_an_engine() {
        let mut config = user("").unwrap();
        let error = config.apply_repository("gate: {threshold: 1}\nengines: {claude: {model: x}}").unwrap_err();
        assert!(error.message.starts_with(".tribunal.yaml:2: engines:"), "{error}");
        assert_eq!(config.policy.gate.threshold, 3.5);
    }

    #[test]
    fn the_examples_are_valid_with_every_line_enabled() {
        let enabled = |example: &str| example.replace("\n#  ", "\n  ").replace("\n# ", "\n## ").replace("\n#", "\n");
        let mut config = user(&enabled(crate::config::USER_EXAMPLE)).unwrap();
        assert_eq!(config.meta_judge.as_deref(), Some("local"));
        assert_eq!(config.apply_repository(&enabled(crate::config::REPOSITORY_EXAMPLE)).unwrap(), []);
    }

    #[test]
    fn fuzzed_configuration_is_read_or_refused() {
        let sample = "engines:\n  a: &a {kind: openai, base_url: 'http://127.0.0.1:1/v1', model: m, family: f, timeout: 10m}\n  b: *a\n\
            panel: [a, b]\nbudget: {usd_per_run: 10}\ngate: {threshold: 3.5, max_age: 7d, human_paths: ['src/{a,b}/**']}\n\
            schedules:\n  nightly: {cron: '0 3 * * *', repo: shop}\n";
        crate::testing::fuzz(&[sample, crate::config::USER_EXAMPLE, crate::config::REPOSITORY_EXAMPLE], |text| {
            assert!(user(text).err().is_none_or(|error| error.message.starts_with("config.yaml")));
        });
    }

    #[test]
    fn aliases_cannot_expand_without_bound() {
        let yaml = format!("ignore: [&a {}{}]", "x".repeat(5000), ", *a".repeat(2000));
        assert!(user(&yaml).unwrap_err().message.contains("aliases"));
    }
}
