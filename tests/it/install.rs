//! What a release is made of. `.ci/installable` tests `cargo install` itself.

use std::env::consts::{ARCH, OS};
use std::fs;

use futures::executor::block_on;
use sha2::{Digest, Sha256};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::ci_jobs::{init, script_of, source};
use crate::support::{Ran, World, binary, column};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn target() -> String {
    format!("{ARCH}-{}", if OS == "macos" { "apple-darwin" } else { "unknown-linux-gnu" })
}

/// A release on a loopback server, laid out as GitHub lays it out.
struct Release {
    server: MockServer,
    name: String,
    archive: Vec<u8>,
    checksum: String,
}

impl Release {
    fn pack(world: &World) -> Self {
        let program = world.script("wrapper", &format!("exec '{}' \"$@\"", binary().display()));
        let mut pack = world.sealed(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/archive"));
        Ran::from(pack.args([&program, &target(), "dist"]).output().unwrap()).assert_fails(0, "");
        let name = format!("tribunal-{VERSION}-{}.tar.gz", target());
        let archive = fs::read(world.path("repo/dist").join(&name)).unwrap();
        let checksum = format!("{:x}", Sha256::digest(&archive));
        Self { server: block_on(MockServer::builder().start()), name, archive, checksum }
    }

    fn listing(&self) -> String {
        format!("{}  another.tar.gz\n{}  {}\n", "0".repeat(64), self.checksum, self.name)
    }

    fn serve(&self, archive: &[u8], listing: Option<&str>) {
        block_on(self.server.reset());
        let files = [(self.name.as_str(), Some(archive)), ("SHA256SUMS", listing.map(str::as_bytes))];
        for (name, content) in files.into_iter().filter_map(|(name, content)| Some((name, content?))) {
            let route = path(format!("/shop/tribunal/releases/download/v{VERSION}/{name}"));
            block_on(
                Mock::given(route).respond_with(ResponseTemplate::new(200).set_body_bytes(content)).mount(&self.server),
            );
        }
    }

    fn run(&self, world: &World, script: &str, variables: &[(&str, &str)]) -> Ran {
        let mut bash = world.sealed("bash");
        bash.args(["-eo", "pipefail", "-c", script]).env("TRIBUNAL_VERSION", VERSION);
        bash.env("TRIBUNAL_SOURCE", format!("{}/shop/tribunal.git", self.server.uri()));
        bash.env("RUNNER_TEMP", world.path("tmp")).env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"));
        bash.envs(variables.iter().copied()).output().unwrap().into()
    }
}

#[test]
fn the_download_script_installs_only_what_it_has_verified() {
    let world = World::new();
    let release = Release::pack(&world);
    let install = |variables: &[(&str, &str)]| release.run(&world, r#"sh "$GITHUB_ACTION_PATH/install.sh""#, variables);
    let program = world.path("home/.local/bin/tribunal");

    release.serve(&release.archive[..100], Some(&release.listing()));
    install(&[]).assert_fails(1, "the checksum of");
    release.serve(&release.archive, None);
    install(&[]).assert_fails(1, "cannot be verified");
    release.serve(&release.archive, Some(""));
    install(&[]).assert_fails(1, "and not listed");
    release.serve(&release.archive, Some(&release.listing()));
    install(&[("TRIBUNAL_SHA256", &"0".repeat(64))]).assert_fails(1, "the checksum of");
    install(&[("TRIBUNAL_VERSION", "0.0.0")]).assert_fails(3, "could not be downloaded");
    assert!(!program.exists());

    install(&[]).assert_fails(0, "");
    let version = Ran::from(world.sealed(&program).arg("--version").output().unwrap());
    assert_eq!(version.stdout, format!("tribunal {VERSION}\n"));
    let pinned = release.checksum.to_uppercase();
    install(&[("TRIBUNAL_SHA256", &pinned), ("TRIBUNAL_VERSION", &format!("v{VERSION}"))]).assert_fails(0, "");
    assert_eq!(fs::read_dir(world.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_job_builds_from_source_if_there_is_no_release_but_never_after_a_bad_checksum() {
    let world = World::new();
    let release = Release::pack(&world);
    let action: serde_json::Value = serde_yaml::from_str(&source("action.yml")).unwrap();
    for steps in [&init(&world, "github")["jobs"]["review"]["steps"], &action["runs"]["steps"]] {
        let download = |version: &str, code| {
            let outputs = world.file("outputs", "");
            let variables = [("TRIBUNAL_VERSION", version), ("TRIBUNAL_REV", "0a1b2c"), ("GITHUB_OUTPUT", &outputs)];
            release.run(&world, &script_of(steps, "Download Tribunal"), &variables).assert_fails(code, "");
            fs::read_to_string(outputs).unwrap()
        };
        release.serve(b"damaged", Some(&release.listing()));
        assert_eq!(download(VERSION, 1), "");
        release.serve(&release.archive, Some(&release.listing()));
        assert_eq!(download("0.0.0", 0), "build=true\n");
        assert_eq!(download("", 0), "build=true\n");
        assert_eq!(download(VERSION, 0), "");
        fs::remove_file(world.path("tmp/tribunal/bin/tribunal")).unwrap();
    }
}

#[test]
#[ignore = "needs Python 3.11 or later, with venv"]
fn pip_installs_a_working_program_from_the_wheel() {
    let world = World::new();
    let script = r#"python3 "$1/.ci/wheel" "$2" "$3" dist && python3 -m venv venv &&
        venv/bin/pip install --quiet --no-index --find-links dist tribunal &&
        venv/bin/tribunal review --checks-only --diff "$1/examples/receipts.patch""#;
    let mut shell = world.sealed("sh");
    shell.args(["-c", script, "sh", env!("CARGO_MANIFEST_DIR")]).arg(binary()).arg(target());
    let ran = Ran::from(shell.output().unwrap());
    assert!(ran.stdout.contains("found by the secrets check"), "{ran:#?}");
}

#[test]
fn the_lock_file_names_only_the_public_registry() {
    let lock: toml::Table = include_str!("../../Cargo.lock").parse().unwrap();
    for package in lock["package"].as_array().unwrap().iter().filter(|it| it["name"].as_str() != Some("tribunal")) {
        let source = package.get("source").and_then(toml::Value::as_str);
        assert_eq!(source, Some("registry+https://github.com/rust-lang/crates.io-index"), "{package}");
    }
}

#[test]
fn the_man_page_has_every_command_that_help_lists() {
    let world = World::new();
    let (page, help) = (world.run(&["man"]).stdout, world.run(&["--help"]).stdout);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    for name in names.filter(|name| *name != "help").chain(["review", "state export"]) {
        assert!(page.contains(&format!(".SH \"TRIBUNAL {}\"", name.to_uppercase())), "{name}");
    }
    assert!(page.contains(r"\-\-allow\-large") && page.contains("EXIT STATUS") && !page.contains("TRIBUNAL HOOK"));
}

#[test]
fn a_release_archive_holds_the_program_and_what_goes_with_it() {
    let world = World::new();
    let mut archive = world.sealed(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/archive"));
    // A wrapper, since packing a debug build would take a while.
    let program = world.script("wrapper", &format!("exec '{}' \"$@\"", binary().display()));
    Ran::from(archive.args([&program, "some-target", "dist"]).output().unwrap()).assert_fails(0, "");
    let name = format!("tribunal-{}-some-target", env!("CARGO_PKG_VERSION"));
    assert!(world.sealed("tar").args(["-xzf", &format!("dist/{name}.tar.gz")]).status().unwrap().success());
    for file in ["tribunal", "tribunal.1", "LICENSE", "completions/tribunal.bash", "completions/_tribunal"] {
        assert!(world.path(&format!("repo/{name}/{file}")).metadata().unwrap().len() > 0, "{file}");
    }
}

/// GitHub retires `ubuntu-22.04` in April 2027. The old C library comes from a container instead.
#[test]
fn linux_releases_are_built_on_a_current_runner_with_an_old_c_library() {
    let workflow: serde_json::Value = serde_yaml::from_str(&source(".github/workflows/release.yml")).unwrap();
    let build = &workflow["jobs"]["build"];
    let runners = column(&build["strategy"]["matrix"]["include"], "runner");
    let on_linux: Vec<&str> = runners.into_iter().filter(|runner| runner.starts_with("ubuntu-")).collect();
    assert!(!on_linux.is_empty() && on_linux.iter().all(|runner| *runner >= "ubuntu-24.04"), "{on_linux:?}");
    assert!(build["steps"].to_string().contains("-bullseye"));
}
