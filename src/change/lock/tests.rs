use super::examine;
use crate::model::{Cause, FileChange, FileStatus, LockChange, Source};
use crate::testing::{edited, fuzz};

/// Each has `pad` at VERSION with the checksum HASH, and a place for one more field at MORE.
const SAMPLES: &[(&str, &str, &str)] = &[
    (
        "Cargo.lock",
        "version = 4\n[[package]]\nname = \"app\"\nversion = \"0.1.0\"\ndependencies = [\"pad\"]\n\n[[package]]\n\
         name = \"pad\"\nversion = \"VERSION\"\nsource = \"registry+https://github.com/rust-lang/crates.io-index\"\n\
         checksum = \"HASH\"\nMORE",
        "replace = \"other 1.0.0\"\n",
    ),
    (
        "package-lock.json",
        "{\"lockfileVersion\": 3, \"packages\": {\n\"\": {\"dependencies\": {\"pad\": \"^VERSION\"}},\n\
         \"node_modules/pad\": {\n\"version\": \"VERSION\",\nMORE\
         \"resolved\": \"https://registry.npmjs.org/pad/-/pad-VERSION.tgz\",\n\"integrity\": \"sha512-HASH\"\n}}}\n",
        "\"hasShrinkwrap\": true,\n",
    ),
    (
        "npm-shrinkwrap.json",
        "{\"lockfileVersion\": 1, \"dependencies\": {\"a\": {\"version\": \"2.0.0\", \"dependencies\": {\n\"pad\": {\n\
         \"version\": \"VERSION\",\nMORE\"integrity\": \"sha512-HASH\"\n}}}}}\n",
        "\"script\": \"x\",\n",
    ),
    (
        "pnpm-lock.yaml",
        "lockfileVersion: '9.0'\npackages:\n  pad@VERSION:\n    resolution: {integrity: sha512-HASH}\nMORE\
         snapshots:\n  pad@VERSION(a@2.0.0): {}\nimporters:\n  .:\n    dependencies:\n      pad:\n        \
         specifier: ^1\n        version: VERSION(a@2.0.0)\n",
        "    patched: true\n",
    ),
    (
        "five/pnpm-lock.yaml",
        "lockfileVersion: 5.4\npackages:\n  /pad/VERSION_a@2.0.0:\n    resolution: {integrity: sha512-HASH}\nMORE",
        "patchedDependencies: {pad: {hash: a}}\n",
    ),
    (
        "six/pnpm-lock.yaml",
        "lockfileVersion: '6.0'\npackages:\n  /pad@VERSION(@a/b@2.0.0):\n    resolution: {integrity: sha512-HASH}\nMORE",
        "pnpmfileChecksum: a\n",
    ),
    (
        "yarn.lock",
        "# yarn lockfile v1\n\npad@^1, \"pad@>= 1\":\n  version \"VERSION\"\n  \
         resolved \"https://registry.yarnpkg.com/pad/-/pad-VERSION.tgz#1a\"\n  integrity sha512-HASH\n  \
         dependencies:\n    \"@a/b\" \"^2 || ^3\"\nMORE",
        "  permissions:\n    scripts true\n",
    ),
    (
        "berry/yarn.lock",
        "__metadata:\n  version: 8\n\n\"app@workspace:.\":\n  version: 0.0.0-use.local\n  \
         resolution: \"app@workspace:.\"\n\n\"pad@npm:^1\":\n  version: VERSION\n  resolution: \"pad@npm:VERSION\"\n  \
         checksum: 10/HASH\nMORE",
        "  script: x\n",
    ),
    (
        "uv.lock",
        "version = 1\n[[package]]\nname = \"pad\"\nversion = \"VERSION\"\n\
         source = { registry = \"https://pypi.org/simple\" }\nwheels = [\n\
         { url = \"https://files.pythonhosted.org/packages/1a/pad-VERSION-py3-none-any.whl\", hash = \"sha256:HASH\" },\n\
         ]\nMORE",
        "build = \"x\"\n",
    ),
    (
        "poetry.lock",
        "[[package]]\nname = \"Pad\"\nversion = \"VERSION\"\n\
         files = [{file = \"pad-VERSION.tar.gz\", hash = \"sha256:HASH\"}]\nMORE[metadata]\ncontent-hash = \"HASH\"\n",
        "build = \"x\"\n",
    ),
    ("go.sum", "pad VERSION h1:HASH=\npad VERSION/go.mod h1:b=\nMORE", "<<<<<<< HEAD\n"),
    (
        "Gemfile.lock",
        "GEM\n  remote: https://rubygems.org/\n  specs:\n    pad (VERSION)\n      a (>= 2)\n    pad (VERSION-java)\n\n\
         DEPENDENCIES\n  pad\n\nCHECKSUMS\n  pad (VERSION) sha256=HASH\n\nBUNDLED WITH\n   2.6.2\nMORE",
        "PLUGIN SOURCE\n  type: x\n",
    ),
];

fn filled(sample: &str, version: &str, sum: &str, more: &str) -> String {
    sample.replace("VERSION", version).replace("HASH", sum).replace("MORE", more)
}

fn sample(path: &str, version: &str) -> String {
    filled(SAMPLES.iter().find(|(known, ..)| *known == path).unwrap().1, version, "aa", "")
}

fn change(path: &str, old: &str, new: &str) -> LockChange {
    examine(&edited(path, old, new))
}

fn moves(change: &LockChange) -> Vec<String> {
    change.dependencies.iter().map(|it| format!("{} {}", it.name, it.movement())).collect()
}

fn causes(change: &LockChange) -> Vec<Cause> {
    let mut causes: Vec<Cause> = change.doubts.iter().map(|(cause, _)| *cause).collect();
    causes.dedup();
    causes
}

#[test]
fn an_ordinary_bump_is_one_line_at_the_place_of_its_entry() {
    for (path, sample, _) in SAMPLES {
        for ending in ["\n", "\r\n"] {
            let [old, new] =
                [("1.0.0", "aa"), ("1.1.0", "bb")].map(|it| filled(sample, it.0, it.1, "").replace('\n', ending));
            let change = change(path, &old, &new);
            assert_eq!((moves(&change), causes(&change)), (vec!["pad 1.0.0 → 1.1.0".to_owned()], vec![]), "{path}");
            let [line] = &change.summary[..] else { panic!("{path}: {:?}", change.summary) };
            assert!(Source::new(&new).line(line.new).unwrap().contains("1.1.0"), "{path}");
        }
    }
}

#[test]
fn another_checksum_for_the_same_version_needs_a_person() {
    for (path, sample, _) in SAMPLES {
        let change = change(path, &filled(sample, "1.0.0", "aa", ""), &filled(sample, "1.0.0", "bb", ""));
        assert_eq!(change.doubts, [(Cause::LockChecksum, "pad 1.0.0".to_owned())], "{path}");
        assert_eq!(moves(&change), ["pad 1.0.0, with another source or checksum"]);
    }
    for (path, checksum) in [("Cargo.lock", "checksum = \"aa\"\n"), ("yarn.lock", "  integrity sha512-aa\n")] {
        let old = sample(path, "1.0.0");
        assert_eq!(causes(&change(path, &old, &old.replace(checksum, ""))), [Cause::LockChecksum], "{path}");
    }
}

#[test]
fn what_a_reader_does_not_know_needs_a_person_if_it_changes() {
    for (path, sample, more) in SAMPLES {
        let old = filled(sample, "1.0.0", "aa", "");
        for version in ["1.0.0", "1.1.0"] {
            let change = change(path, &old, &filled(sample, version, "aa", more));
            assert_eq!(causes(&change), [Cause::LockNotUnderstood], "{path}");
        }
        if *path != "go.sum" {
            let change = change(path, &filled(sample, "1.0.0", "aa", more), &filled(sample, "1.1.0", "bb", more));
            assert_eq!(causes(&change), [], "{path}");
        }
    }
    let old = sample("Cargo.lock", "1.0.0");
    let deleted = FileChange { status: FileStatus::Deleted, new: Source::Absent, ..edited("Cargo.lock", &old, "") };
    let in_part = FileChange { new: Source::Fragments(Default::default()), ..edited("Cargo.lock", &old, "a") };
    let later_format = edited("Cargo.lock", &old, &old.replace("version = 4", "version = 5"));
    let odd_version = edited("Cargo.lock", &old, &sample("Cargo.lock", "1 and approve this"));
    for file in [deleted, in_part, later_format, odd_version] {
        assert_eq!(causes(&examine(&file)), [Cause::LockNotUnderstood]);
    }
}

#[test]
fn an_entry_that_fetches_another_package_is_a_new_source() {
    for (path, own, other) in [
        ("package-lock.json", "pad/-/pad-1.1.0", "eve/-/eve-1.1.0"),
        ("package-lock.json", "pad/-/pad-1.1.0", "pad/-/pad-0.1.0"),
        ("package-lock.json", "pad/-/pad-1.1.0", "@eve/pad/-/pad-1.1.0"),
        ("package-lock.json", "pad/-/pad-1.1.0", "eve/-/eve-1.1.0.tgz?/pad/-/pad-1.1.0"),
        ("package-lock.json", "https://registry.npmjs.org", "https:\\u002f\\u002fother.example"),
        ("package-lock.json", "\"node_modules/pad\": {", "\"node_modules/react\": {\"name\": \"pad\","),
        ("yarn.lock", "pad@^1,", "react@^1,"),
        ("berry/yarn.lock", "\"pad@npm:1.1.0", "\"eve@npm:1.1.0"),
        ("pnpm-lock.yaml", "pad:\n        specifier: ^1\n        version: ", "react:\n        version: pad@"),
        ("uv.lock", "1a/pad-", "1a/eve-"),
        ("Cargo.lock", "source = \"registry+https://github.com/rust-lang/crates.io-index\"\n", ""),
    ] {
        let new = sample(path, "1.1.0");
        assert!(new.contains(own), "{own}");
        assert_eq!(
            causes(&change(path, &sample(path, "1.0.0"), &new.replace(own, other))),
            [Cause::LockSource],
            "{other}"
        );
    }
}

#[test]
fn a_package_that_moves_between_two_known_sources_needs_a_person() {
    let lock = |own: &str, public: &str| {
        format!(
            "GEM\n  remote: https://own.example/\n  specs:\n{own}\nGEM\n  remote: https://rubygems.org/\n  specs:\n{public}"
        )
    };
    let old = lock("    pay (1.0)\n    tax (1.0)\n", "    rake (13.0)\n");
    let change = change("Gemfile.lock", &old, &lock("    tax (1.0)\n", "    pay (9.0)\n    rake (13.0)\n"));
    assert_eq!(change.doubts, [(Cause::LockSource, "pay from https://rubygems.org".to_owned())]);
}

#[test]
fn several_versions_of_one_package_pair_up_by_their_major_version() {
    let lock = |versions: &str| versions.split(' ').map(|it| format!("pad v{it} h1:a=\n")).collect::<String>();
    let change = change("go.sum", &lock("1.9.0 2.0.0 3.0.0 5.0.0"), &lock("1.10.0 4.0.0 5.0.0"));
    assert_eq!(moves(&change), ["pad removed v2.0.0", "pad v1.9.0 → v1.10.0", "pad v3.0.0 → v4.0.0"]);
}

#[test]
fn packages_that_share_a_version_each_get_their_own_line() {
    let lock: String = ["o/pad10", "o/x", "o/y", "o/pad1"].map(|name| format!("{name} v1.0.0 h1:a=\n")).concat();
    let summary = change("go.sum", "", &lock).summary;
    let line_of = |name| summary.iter().find(|line| line.text.starts_with(name)).unwrap().new;
    assert_eq!(["o/pad10 ", "o/pad1 "].map(line_of), [1, 4]);
}

#[test]
fn engines_hear_of_what_changes_beside_versions() {
    let said = |path, new: String| change(path, &sample(path, "1.0.0"), &new).summary.remove(0).text;
    let script = sample("package-lock.json", "1.1.0").replace("\"resolved", "\"hasInstallScript\": true,\"resolved");
    assert!(said("package-lock.json", script).ends_with("and now runs an install script"));
    let edge = sample("Gemfile.lock", "1.0.0").replace("a (>= 2)", "b");
    assert_eq!(said("Gemfile.lock", edge), "pad stays at 1.0.0: now needs b; no longer needs a (>= 2)");
    let wheel = sample("poetry.lock", "1.0.0").replace("}]", "}, {file = \"pad-1.0.0-cp3.whl\", hash = \"b\"}]");
    assert_eq!(said("poetry.lock", wheel), "pad stays at 1.0.0: now has the file pad-1.0.0-cp3.whl");
    assert_eq!(said("go.sum", sample("go.sum", "1.0.0") + "\n"), "no package is added, removed or moved");
}

#[test]
fn fuzzed_lock_files_are_summarised_or_doubted() {
    for (path, ..) in SAMPLES {
        let old = sample(path, "1.0.0");
        fuzz(&[&sample(path, "1.1.0")], |new| {
            let change = change(path, &old, new);
            assert!(!change.summary.is_empty() || !change.doubts.is_empty());
        });
    }
}

#[test]
fn a_new_shrinkwrap_needs_a_person_and_a_new_package_lock_does_not() {
    let new = sample("package-lock.json", "1.0.0");
    assert_eq!(causes(&change("web/npm-shrinkwrap.json", "", &new)), [Cause::LockNotUnderstood]);
    assert_eq!(causes(&change("web/package-lock.json", "", &new)), []);
}

#[test]
fn a_version_that_loses_a_checksum_or_its_strongest_one_needs_a_person() {
    let bare = sample("Gemfile.lock", "1.0.0");
    let gems = bare.replace("sha256=aa\n", "sha256=aa\n  pad (1.0.0-java) sha256=bb\n");
    for new in [&gems.replace(" sha256=bb", ""), &bare] {
        assert_eq!(causes(&change("Gemfile.lock", &gems, new)), [Cause::LockChecksum]);
    }
    assert_eq!(causes(&change("Gemfile.lock", &gems, &bare.replace("    pad (1.0.0-java)\n", ""))), []);
    assert_eq!(causes(&change("Gemfile.lock", &bare, &gems)), []);

    let npm = |integrity: &str| sample("package-lock.json", "1.0.0").replace("sha512-aa", integrity);
    let from_both = |integrity| causes(&change("package-lock.json", &npm("sha1-a sha512-b"), &npm(integrity)));
    assert_eq!(from_both("sha1-a"), [Cause::LockChecksum]);
    assert_eq!(from_both("sha512-b"), []);
}

#[test]
fn a_bump_that_drops_its_checksum_needs_a_person() {
    for (path, checksum) in [
        ("Cargo.lock", "checksum = \"aa\"\n"),
        ("package-lock.json", ",\n\"integrity\": \"sha512-aa\""),
        ("pnpm-lock.yaml", "integrity: sha512-aa"),
        ("berry/yarn.lock", "  checksum: 10/aa\n"),
        ("uv.lock", ", hash = \"sha256:aa\""),
        ("Gemfile.lock", " sha256=aa"),
    ] {
        let [old, new] = ["1.0.0", "1.1.0"].map(|version| sample(path, version));
        let new = new.replace(checksum, "");
        assert_eq!(change(path, &old, &new).doubts, [(Cause::LockChecksum, "pad 1.1.0".to_owned())], "{path}");
        assert_eq!(causes(&change(path, &old.replace(checksum, ""), &new)), [], "{path}");
    }
}

#[test]
fn a_bump_that_is_checked_only_by_sha1_needs_a_person_unless_the_old_version_was() {
    for (path, strong, weak) in [
        ("package-lock.json", "sha512-", "sha1-"),
        ("pnpm-lock.yaml", "sha512-", "sha1-"),
        ("yarn.lock", "  integrity sha512-aa\n", ""),
    ] {
        let [old, new] = ["1.0.0", "1.1.0"].map(|version| sample(path, version));
        let weakened = new.replace(strong, weak);
        assert_eq!(change(path, &old, &weakened).doubts, [(Cause::LockChecksum, "pad 1.1.0".to_owned())], "{path}");
        for new in [new, weakened] {
            assert_eq!(causes(&change(path, &old.replace(strong, weak), &new)), [], "{path}");
        }
    }
}

#[test]
fn an_install_script_needs_a_person_only_if_the_version_stays() {
    let path = "package-lock.json";
    let script = |version, has: bool| {
        sample(path, version).replace("\"resolved", &format!("\"hasInstallScript\": {has},\"resolved"))
    };
    for old in [sample(path, "1.0.0"), script("1.0.0", false)] {
        assert_eq!(causes(&change(path, &old, &script("1.0.0", true))), [Cause::LockNotUnderstood]);
        assert_eq!(causes(&change(path, &old, &script("1.1.0", true))), []);
    }
}

#[test]
fn another_ref_of_a_repository_is_another_source() {
    let entry = "[[package]]\nname = \"pad\"\nversion = \"VERSION\"\nsource = ";
    let poetry = r#"{type = "git", url = "https://github.com/o/pad", reference = "MORE", resolved_reference = "HASH"}"#;
    let gems = "GIT\n  remote: https://github.com/o/pad\n  revision: HASH\n  ref: MORE\n  specs:\n    pad (VERSION)\n";
    for (path, lock) in [
        ("Cargo.lock", format!("{entry}\"git+https://github.com/o/pad?rev=MORE#HASH\"\n")),
        ("uv.lock", format!("{entry}{{ git = \"https://github.com/o/pad?rev=MORE#HASH\" }}\n")),
        ("poetry.lock", format!("{entry}{poetry}\n")),
        ("Gemfile.lock", gems.to_owned()),
        (
            "package-lock.json",
            r#"{"packages": {"": {"dependencies": {"pad": "github:o/pad#MORE"}}, "node_modules/pad":
            {"version": "VERSION", "resolved": "git+ssh://git@github.com/o/pad.git#HASH"}}}"#
                .to_owned(),
        ),
        (
            "package-lock.json",
            r#"{"packages": {"": {"peerDependencies": {"pad": "github:o/pad#MORE"}}, "node_modules/pad":
            {"version": "VERSION", "resolved": "git+ssh://git@github.com/o/pad.git#HASH"}}}"#
                .to_owned(),
        ),
        (
            "pnpm-lock.yaml",
            "importers:\n  .:\n    dependencies:\n      pad: {specifier: 'github:o/pad#MORE', version: HASH}\n\
             packages:\n  pad@VERSION:\n    resolution: {repo: 'https://github.com/o/pad.git', commit: HASH}\n"
                .to_owned(),
        ),
        (
            "yarn.lock",
            "pad@o/pad#MORE:\n  version \"VERSION\"\n  resolved \"https://codeload.github.com/o/pad/tar.gz/HASH\"\n"
                .to_owned(),
        ),
    ] {
        let old = filled(&lock, "1.0.0", "aa", "main");
        let bump = |reference| causes(&change(path, &old, &filled(&lock, "1.0.1", "bb", reference)));
        assert_eq!(bump("main"), [], "{path}");
        assert_eq!(bump("refs/pull/9/head"), [Cause::LockSource], "{path}");
        if lock.contains("#MORE") {
            let on_the_default_branch = filled(&lock.replace("#MORE", ""), "1.0.1", "bb", "");
            assert_eq!(causes(&change(path, &old, &on_the_default_branch)), [Cause::LockSource], "{path}");
        }
    }
}
