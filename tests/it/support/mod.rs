//! A sealed world for each test: its own repository and home, and no engine but its own.

pub(crate) mod daemon;
mod fixtures;
pub(crate) mod fleet;
#[path = "../../../src/testing/models.rs"]
mod models;
pub(crate) mod nkeys;
pub(crate) mod proofs;
mod starts;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub(crate) use models::{
    Asked, DEFECT, DEFECT_LINE, Models, STATS, STATS_WITH_MEAN, column, counts, finding, review, ruling,
};
use serde_json::Value;
use tempfile::TempDir;

const PATH: &str = "/usr/bin:/bin";

pub(crate) struct World {
    root: TempDir,
}

impl World {
    /// Moves `main` to the checked-out commit, so that only later work is unmerged.
    pub(crate) fn merged(self) -> Self {
        self.git(&["branch", "-f", "main"]);
        self
    }

    /// A path in the world, outside the repository unless it starts with `repo`.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// Writes a file in the repository.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.file(&format!("repo/{path}"), content);
        self
    }

    /// Writes a file in the world, and returns its absolute path.
    pub(crate) fn file(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Writes an executable shell script in the world, and returns its absolute path.
    pub(crate) fn script(&self, path: &str, body: &str) -> String {
        // Written by a child, since a file that this process has open cannot be run by another test's fork.
        let source = self.file(&format!("{path}.txt"), format!("#!/bin/sh\n{body}\n"));
        assert!(Command::new("install").args(["-m", "755", &source]).arg(self.path(path)).status().unwrap().success());
        fs::remove_file(source).unwrap();
        self.path(path).display().to_string()
    }

    /// Sets the user's configuration.
    pub(crate) fn config(&self, yaml: &str) -> &Self {
        self.file("tribunal/config.yaml", yaml);
        self
    }

    pub(crate) fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        let output = self
            .sealed("git")
            .args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "maintenance.auto=false"])
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A program in the repository, with nothing of this machine's environment.
    pub(crate) fn sealed(&self, name: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program(name));
        command.env_clear().current_dir(self.path("repo")).stdin(Stdio::null());
        command.envs([("PATH", PATH), ("LANG", "C.UTF-8"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        for (variable, folder) in
            [("HOME", "home"), ("TMPDIR", "tmp"), ("TRIBUNAL_HOME", "tribunal"), ("TRIBUNAL_ENGINE_PATH", "engines")]
        {
            command.env(variable, self.path(folder));
        }
        // The world lies inside this project's checkout, which git must not find.
        command.env("GIT_CEILING_DIRECTORIES", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sealed(binary());
        command.args(args);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    pub(crate) fn run_with_input(&self, args: &[&str], input: &[u8]) -> Ran {
        let mut child =
            self.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// The JSON report of `tribunal review`.
    pub(crate) fn review(&self, args: &[&str]) -> Value {
        self.run(&[&["review", "--format", "json"], args].concat()).json()
    }
}

impl Models {
    /// Makes these engines the user's panel.
    pub(crate) fn seat(world: &World, names: &[&str]) -> Self {
        let models = Self::start();
        world.config(&models.panel(names));
        models
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:#?}"))
    }

    #[track_caller]
    pub(crate) fn assert_fails(&self, code: i32, message: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(message),
            "expected exit {code} and `{message}`: {self:#?}"
        );
    }
}

/// Finds a program beforehand. To search a PATH of the child's own, the standard library would copy this whole process.
pub(crate) fn program(name: impl AsRef<Path>) -> PathBuf {
    let name = name.as_ref();
    which::which_in_global(name, Some(PATH)).ok().and_then(|mut found| found.next()).unwrap_or_else(|| name.to_owned())
}

/// The program under test. A runner that has moved it names it in the environment.
pub(crate) fn binary() -> PathBuf {
    std::env::var_os("CARGO_BIN_EXE_tribunal").map_or_else(|| env!("CARGO_BIN_EXE_tribunal").into(), PathBuf::from)
}

/// A file that `.ci/install/validators.sh` installs.
pub(crate) fn validator(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRIBUNAL_TEST_VALIDATORS").expect("run through .ci/run")).join(path)
}

/// A token of a shape that the secrets check knows. It is put together here so that this file
/// holds none.
pub(crate) fn fake_token() -> String {
    ["ghp", "_", "Zk3Vq8LmT1xR7bNw4YcD9sHf2JpA6uEg5oKi"].concat()
}
