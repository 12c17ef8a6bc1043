//! Tribunal's environment, and the small part of it that engines may see.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use std::sync::{Mutex, PoisonError};

use super::Failure;
use crate::config::EngineSpec;
use crate::config::engine::{ApiSpec, Backend};
use crate::model::{FailureKind, Sorting};

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// What any program needs to run, to reach a keychain and to get through a company's network.
const COMMON: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "SECURITYSESSIONID",
    "__CF_USER_TEXT_ENCODING",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/// Where installers put the vendors' CLIs. Relative ones are under the home directory.
const USUAL_FOLDERS: [&str; 7] =
    [".local/bin", ".claude/local", ".npm-global/bin", ".bun/bin", ".volta/bin", "/opt/homebrew/bin", "/usr/local/bin"];

pub(super) struct Environment {
    variables: Variables,
    /// The checkout under review, whose programs are never run.
    repository: Option<PathBuf>,
    /// Secrets that no variable holds, such as the keys that a command has printed.
    other_secrets: Mutex<Vec<String>>,
}

impl Default for Environment {
    fn default() -> Self {
        Self::new(std::env::vars_os().collect(), &std::env::current_dir().unwrap_or_default())
    }
}

impl Environment {
    pub(super) fn new(variables: Variables, working_dir: &Path) -> Self {
        let home = variables.get(OsStr::new("HOME")).and_then(|home| Path::new(home).canonicalize().ok());
        // A home directory kept in git holds the user's own programs.
        let holds_home = |dir: &Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        let checkout = working_dir.ancestors().find(|dir| dir.join(".git").exists());
        let repository = checkout.and_then(|dir| dir.canonicalize().ok()).filter(|dir| !holds_home(dir));
        Self { variables, repository, other_secrets: Mutex::default() }
    }

    /// The value of a variable that is set and not blank.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        Some(self.variables.get(OsStr::new(name))?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    /// The common variables and the `extra` ones. The program's own folder ends its `PATH`, since
    /// an npm launcher needs the `node` beside it.
    pub(super) fn for_child<'a>(&self, program: &Path, extra: impl IntoIterator<Item = &'a str>) -> Variables {
        let names = COMMON.iter().copied().chain(extra);
        let known = names.filter_map(|name| self.variables.get_key_value(OsStr::new(name)));
        let mut variables: Variables = known.map(|(name, value)| (name.clone(), value.clone())).collect();
        let last = program.parent().into_iter().chain(["/usr/bin", "/bin"].map(Path::new)).map(Path::to_owned);
        let folders = self.folders("PATH").into_iter().chain(last).filter(|folder| self.is_trusted(folder));
        variables.insert("PATH".into(), std::env::join_paths(folders).unwrap_or_else(|_| "/usr/bin:/bin".into()));
        variables
    }

    pub(super) fn find_cli(&self, program: &str) -> Result<PathBuf, Failure> {
        if self.variables.contains_key(OsStr::new("TRIBUNAL_ENGINE_PATH")) {
            return self.find(program, self.folders("TRIBUNAL_ENGINE_PATH"), "TRIBUNAL_ENGINE_PATH");
        }
        let home = Path::new(self.get("HOME").unwrap_or_default());
        let mut folders = self.folders("PATH");
        folders.extend(USUAL_FOLDERS.map(|folder| home.join(folder)));
        self.find(program, folders, "PATH")
    }

    /// A user's own command may start with an interpreter, so `PATH` is always searched.
    pub(super) fn find_command(&self, program: &str) -> Result<PathBuf, Failure> {
        self.find(program, [self.folders("TRIBUNAL_ENGINE_PATH"), self.folders("PATH")].concat(), "PATH")
    }

    fn find(&self, program: &str, folders: Vec<PathBuf>, searched: &str) -> Result<PathBuf, Failure> {
        let runnable = |path: &Path| which::which(path).is_ok();
        let missing = |cause: String| Failure::new(FailureKind::NotInstalled, cause);
        if Path::new(program).is_absolute() {
            let found = runnable(Path::new(program)).then(|| program.into());
            return found.ok_or_else(|| missing(format!("{program} is not an executable file")));
        }
        let candidates = folders.iter().filter(|folder| self.is_trusted(folder)).map(|folder| folder.join(program));
        let found = candidates.into_iter().find(|path| runnable(path) && self.is_trusted(path));
        found.ok_or_else(|| missing(format!("no `{program}` in {searched}")))
    }

    fn folders(&self, variable: &str) -> Vec<PathBuf> {
        self.variables.get(OsStr::new(variable)).into_iter().flat_map(std::env::split_paths).collect()
    }

    pub(super) fn is_trusted(&self, path: &Path) -> bool {
        let in_repository = |path: &Path| self.repository.as_ref().is_some_and(|root| path.starts_with(root));
        path.is_absolute() && !in_repository(path) && path.canonicalize().is_ok_and(|real| !in_repository(&real))
    }

    /// Has `secret` removed from all that engines say from now on.
    pub(super) fn conceal(&self, secret: &str) {
        let mut secrets = self.other_secrets.lock().unwrap_or_else(PoisonError::into_inner);
        if !secrets.iter().any(|known| known == secret) {
            secrets.push(secret.to_owned());
        }
    }

    pub(super) fn redact_failure(&self, spec: &EngineSpec, mut failure: Failure) -> Failure {
        failure.message = self.redact(spec, &failure.message);
        failure.fragment = failure.fragment.map(|fragment| self.redact(spec, &fragment).into());
        failure
    }

    /// Removes the engine's credentials from text that it produced.
    pub(super) fn redact(&self, spec: &EngineSpec, text: &str) -> String {
        // Shorter values are placeholders for local servers, and would match ordinary words.
        const SHORTEST_SECRET: usize = 8;
        let mut names: Vec<&str> = match &spec.backend {
            Backend::Cli(cli) => cli.key_variables.iter().map(String::as_str).collect(),
            Backend::Api(ApiSpec { key_variable, .. }) | Backend::Command { key_variable, .. } => {
                key_variable.as_deref().into_iter().collect()
            }
            Backend::Scripted(_) => Vec::new(),
        };
        if let Backend::Cli(cli) = &spec.backend {
            names.extend(super::cli::credential_variables(cli.vendor));
        }
        names.extend(spec.pass_env.iter().map(String::as_str).filter(|name| names_a_secret(name)));
        let others = self.other_secrets.lock().unwrap_or_else(PoisonError::into_inner);
        let secrets = names.iter().filter_map(|name| self.get(name)).chain(others.iter().map(String::as_str));
        let mut secrets: Vec<&str> = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).collect();
        // One secret may be a part of another.
        secrets.order_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}

/// Whether the name of a variable or a header suggests that it holds a credential.
pub(super) fn names_a_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    name.ends_with("AUTH")
        || ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION", "COOKIE"].iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{program, variables};

    #[test]
    fn programs_of_the_checkout_are_never_found() {
        let root = tempfile::tempdir().unwrap();
        let (repository, outside) = (root.path().join("repository"), root.path().join("bin"));
        std::fs::create_dir_all(repository.join(".git")).unwrap();
        let planted = program(&repository.join("tools"), "claude", "");
        let installed = program(&outside, "codex", "");
        std::os::unix::fs::symlink(planted, outside.join("claude")).unwrap();
        let path = format!("tools:{}/tools:{}", repository.display(), outside.display());
        let set = variables(&[("TRIBUNAL_ENGINE_PATH", &path), ("PATH", &path)]);
        let environment = Environment::new(set, &repository.join("tools"));

        assert_eq!(environment.find_cli("claude").unwrap_err().kind, FailureKind::NotInstalled);
        assert_eq!(environment.find_cli("codex").unwrap(), installed);
        assert!(!environment.for_child(&installed, [])[OsStr::new("PATH")].to_str().unwrap().contains("tools"));
    }

    #[test]
    fn a_home_kept_in_git_is_not_a_checkout() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join(".git")).unwrap();
        let installed = program(&home.path().join(".local/bin"), "some-engine", "");
        let environment = Environment::new(variables(&[("HOME", home.path().to_str().unwrap())]), home.path());
        assert_eq!(environment.find_cli("some-engine").unwrap(), installed);
    }
}
