//! What a release is made of. `.ci/installable` tests `cargo install` itself.

use crate::support::{Ran, World, binary};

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
