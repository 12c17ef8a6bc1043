//! Settings of the deterministic checks, and the user's analyser commands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use super::Patterns;
use crate::model::{named_enum, parse_duration, text};

named_enum! {
    /// In the order of the report.
    CheckName {
        Build = "build",
        Lint = "lint",
        Test = "test",
        StubScan = "stub_scan",
        Secrets = "secrets",
        BannedDeps = "banned_deps",
        FileScope = "file_scope",
        StaleRefs = "stale_refs",
        UnknownImports = "unknown_imports",
        SyntaxRules = "syntax_rules",
        AcCoverage = "ac_coverage",
        TestDelta = "test_delta",
        NewDeps = "new_deps",
        AiDefects = "ai_defects",
        Consistency = "consistency",
        Lean = "lean",
    }
}

/// The `checks` key of the user's and the repository's file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ChecksPolicy {
    /// The checks to turn off.
    pub(crate) disable: BTreeSet<CheckName>,
    /// The ids of the syntax rules to turn off.
    pub(crate) disable_rules: BTreeSet<String>,
    /// For each check, the paths on which it stays silent.
    pub(crate) skip: BTreeMap<CheckName, Patterns>,
    /// Packages that must not be added. `*` stands for any text.
    pub(crate) banned_deps: BTreeSet<PackagePattern>,
    /// The paths that a change may touch. By default it may touch any.
    pub(crate) scope: Patterns,
}

impl ChecksPolicy {
    /// Applies a later layer. Its lists are added to these, but its `scope`, if it has one, replaces this one.
    pub(super) fn overlay(&mut self, later: Self) {
        if later.limits_scope() {
            self.scope = later.scope;
        }
        self.disable.extend(later.disable);
        self.disable_rules.extend(later.disable_rules);
        for (check, paths) in later.skip {
            let known = self.skip.entry(check).or_default();
            *known = known.union(&paths);
        }
        self.banned_deps.extend(later.banned_deps);
    }

    pub(super) fn is_loosened_by(&self, later: &Self) -> bool {
        let none = Patterns::default();
        !later.disable.is_subset(&self.disable)
            || !later.disable_rules.is_subset(&self.disable_rules)
            || later.skip.iter().any(|(check, paths)| !self.skip.get(check).unwrap_or(&none).includes(paths))
            || self.limits_scope() && !self.scope.includes(&later.scope)
    }

    pub(crate) fn limits_scope(&self) -> bool {
        !Patterns::default().includes(&self.scope)
    }
}

/// The name of a package, in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub(crate) struct PackagePattern(pub(crate) String);

impl<'de> Deserialize<'de> for PackagePattern {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text::deserialize_parsed(from, |name| {
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "@/:._-~+*".contains(c));
            is_name.then(|| Self(name.to_owned())).ok_or_else(|| format!("`{name}` is not a package's name"))
        })
    }
}

named_enum! {
    ResultFormat { Sarif = "sarif", Junit = "junit", CargoJson = "cargo-json" }
}

/// Programs that execute a project's code, because they build or run it or because their settings files are code.
const RUNS_THE_PROJECT: &str = "bash bazel bun bundle cargo cargo-clippy cmake deno dotnet eslint flake8 go \
    golangci-lint gradle jest just make mvn mypy node nox npm npx pnpm poetry pre-commit pylint pytest python python3 \
    rake rubocop ruby sh tox uv vitest yarn";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// A command that the user's own file names, to be run on the head of each change.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "AnalyserKeys")]
pub(crate) struct Analyser {
    pub(crate) program: String,
    /// `{output}` stands for the file to write. Without it, results are read from stdout.
    pub(crate) arguments: Vec<String>,
    pub(crate) format: ResultFormat,
    pub(crate) timeout: Duration,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct AnalyserKeys {
    /// The program and its arguments. `{output}` stands for the file to write; without it, results are read from
    /// standard output.
    command: Vec<String>,
    /// The format of its results. The default is `sarif`.
    format: Option<ResultFormat>,
    /// How long it may run. The default is `5m`.
    timeout: Option<String>,
    /// Accepts that the command runs the change's code with your rights.
    #[serde(default)]
    allow_execution: bool,
}

impl TryFrom<AnalyserKeys> for Analyser {
    type Error = String;

    fn try_from(keys: AnalyserKeys) -> Result<Self, String> {
        let (program, arguments) = keys.command.split_first().ok_or("`command` names no program")?;
        let format = keys.format.unwrap_or(ResultFormat::Sarif);
        let name = program.rsplit('/').next().unwrap_or(program);
        let is_in_the_change = program.contains('/') && !program.starts_with('/');
        let executes =
            format != ResultFormat::Sarif || is_in_the_change || RUNS_THE_PROJECT.split(' ').any(|known| known == name);
        if executes && !keys.allow_execution {
            return Err(format!(
                "`{program}` can execute the change's code; to accept that, add `allow_execution: true`"
            ));
        }
        let timeout = keys.timeout.map_or(Ok(DEFAULT_TIMEOUT), |text| {
            parse_duration(&text).ok_or_else(|| format!("timeout `{text}` is not a duration such as 90s or 5m"))
        })?;
        Ok(Self { program: program.clone(), arguments: arguments.to_vec(), format, timeout })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::yaml;

    fn policy(text: &str) -> ChecksPolicy {
        yaml::parse("policy.yaml", text).unwrap()
    }

    #[test]
    fn only_a_weaker_policy_loosens() {
        let locked = policy("{disable: [lean], scope: [src, docs], skip: {secrets: [certs]}}");
        for weaker in ["disable: [secrets]", "disable_rules: [x]", "scope: ['**']", "skip: {secrets: [src]}"] {
            assert!(locked.is_loosened_by(&policy(weaker)), "{weaker}");
        }
        for same_or_stricter in ["{}", "disable: [lean]", "scope: [src]", "banned_deps: [left-pad]"] {
            assert!(!locked.is_loosened_by(&policy(same_or_stricter)), "{same_or_stricter}");
        }
    }

    #[test]
    fn a_later_file_cannot_lift_a_ban() {
        let mut merged = policy("{banned_deps: [a], scope: [src/]}");
        merged.overlay(policy("banned_deps: [b]"));
        assert_eq!(merged.banned_deps.len(), 2);
        assert!(merged.scope.matches("src/a/b.rs") && !merged.scope.matches("srcs/b.rs"));
    }

    #[test]
    fn a_bad_name_or_glob_gives_its_line() {
        for bad in ["scope: []\ndisable: [secret]\n", "scope:\n  - 'a[b'\n"] {
            let error = yaml::parse::<ChecksPolicy>("policy.yaml", bad).unwrap_err();
            assert!(error.message.starts_with("policy.yaml:2: "), "{error}");
        }
    }

    #[test]
    fn running_the_change_needs_consent() {
        let parse = |text: &str| yaml::parse::<Analyser>("config.yaml", text);
        for risky in ["command: [cargo, clippy]", "command: [./lint.sh]", "{command: [mytests], format: junit}"] {
            assert!(parse(risky).unwrap_err().message.contains("allow_execution: true"), "{risky}");
        }
        assert_eq!(parse("{command: [cargo, clippy], allow_execution: true}").unwrap().arguments, ["clippy"]);
        assert_eq!(parse("{command: [ruff], timeout: 2s}").unwrap().timeout, Duration::from_secs(2));
    }
}
