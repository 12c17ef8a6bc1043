use crate::checks::fixture::Fixture;
use crate::model::CheckResult;

/// A manifest with `@` where the new entry goes, and that entry.
const MANIFESTS: &[(&str, &str, &str)] = &[
    (
        "Cargo.toml",
        "[package]\nversion = \"1.0.0\"\n[dependencies]\nserde = \"1\"\n@",
        "left_pad = { version = \"1\" }\n",
    ),
    (
        "package.json",
        "{\"version\": \"1.0.0\",\n\"dependencies\": {\n\"a\": \"1\",\n\"b\": \"1\",\n@\"c\": \"1\"}}",
        "\"left-pad\": \"^1.0.0\",\n",
    ),
    ("pyproject.toml", "[project]\nname = \"a\"\ndependencies = [\n  \"flask>=1\",\n@]\n", "  \"Left.Pad[all]>=1\",\n"),
    ("requirements.txt", "-r base.txt\n# pins\nflask==1\nrich\n@", "left-pad==1  # why\n"),
    ("requirements.txt", "flask\n\n\n\n@", "-e git+https://x.io/pad.git#egg=left_pad\n"),
    ("setup.py", "setup(\n  name='a',\n  install_requires=[\n    'flask>=1',\n@])\n", "    'left-pad>=1',\n"),
    ("go.mod", "module a\ngo 1.22\nrequire (\n\tx.io/a v1.0.0\n@)\n", "\tx.io/left-pad/v2 v2.0.0\n"),
    ("Gemfile", "source 'x'\n\ngem 'rails', '1'\n\n@", "gem 'left-pad'\n"),
    (
        "pom.xml",
        "<project>\n<dependencies>\n\n\n@</dependencies></project>",
        "<dependency><groupId>x</groupId><artifactId>left-pad</artifactId></dependency>\n",
    ),
    ("build.gradle", "dependencies {\n  api 'x:a:1'\n\n\n@}\n", "  implementation(\"x:left-pad:1\")\n"),
];
const POLICY: &str = "banned_deps: [left-pad, x.io/left-pad]";

#[test]
fn an_added_package_is_new_and_can_be_banned() {
    for (path, template, entry) in MANIFESTS {
        let change =
            Fixture::new().edit(path, &template.replace('@', ""), &template.replace('@', entry)).policy(POLICY);
        for change in [change.clone(), change.patch_only()] {
            assert_eq!(change.found("banned_deps"), [format!("{path}:5 HIGH")]);
            let advice = change.outcome("new_deps");
            assert!(advice.summary.starts_with("1 new dependency: "), "{advice:?}");
            assert_eq!((advice.result, advice.findings.len()), (CheckResult::Warn, 0));
        }
    }
}

#[test]
fn a_new_version_is_not_a_new_package() {
    for (path, template, entry) in MANIFESTS {
        let old = template.replace('@', entry);
        let change = Fixture::new().edit(path, &old, &old.replace('1', "3")).policy(POLICY);
        assert_eq!(
            ["banned_deps", "new_deps"].map(|check| change.outcome(check).result),
            [CheckResult::Pass; 2],
            "{path}"
        );
    }
}

#[test]
fn a_ban_sees_imports_and_aliases() {
    for (path, text) in [
        ("a.py", "from left_pad.core import pad\n"),
        ("a.js", "const pad = require('left-pad/core');\n"),
        ("a.rs", "use left_pad::pad;\n"),
        ("Cargo.toml", "dependencies.pad = { package = \"left-pad\", version = \"1\" }\n"),
        ("package.json", "{\"dependencies\": {\"pad\": \"npm:left-pad@1\"}}\n"),
    ] {
        assert_eq!(Fixture::new().add(path, text).policy(POLICY).found("banned_deps"), [format!("{path}:1 HIGH")]);
    }
}

#[test]
fn a_ban_leaves_look_alikes() {
    for (path, text) in [
        ("a.py", "# import left_pad\nname = 'import left_pad'\nfrom . import left_pad\n"),
        ("requirements.txt", "# left-pad\nleft-padding\n"),
        ("package.json", "{\"scripts\": {\"left-pad\": \"1\"}}\n"),
        ("tests/fixtures/requirements.txt", "left-pad\n"),
    ] {
        assert_eq!(
            Fixture::new().add(path, text).policy(POLICY).outcome("banned_deps").result,
            CheckResult::Pass,
            "{text}"
        );
    }
}
