use crate::checks::fixture::Fixture;
use crate::model::CheckResult;

fn facts(change: Fixture) -> Vec<String> {
    change.lean().outcome("lean").findings.into_iter().map(|found| found.claim.rationale).collect()
}

#[test]
fn each_finding_states_its_count() {
    for (path, text, fact) in [
        ("a.py", "def _spare():\n    return 1\n", "0 callers"),
        ("a.py", "def fetch(a, b):\n    return client.get(a, b)\nfetch(1, 2)\n", "1 caller, at a.py:3"),
        ("a.py", "def pay(a, retries=3):\n    return a + 1\npay(1)\n", "reads `retries` 0 times"),
        ("a.py", "def pay():\n    return 1\n    log()\npay()\n", "0 paths reach it"),
        ("a.rs", "trait Store {}\nimpl Store for Disk {}\n", "1 implementation, at a.rs:2"),
        ("Cargo.toml", "[dependencies]\nleft-pad = \"1\"\n", "0 files outside the manifests"),
    ] {
        let facts = facts(Fixture::new().add(path, text));
        assert!(facts.len() == 1 && facts[0].contains(fact), "{text}: {facts:?}");
    }
}

#[test]
fn leaves_what_is_used_registered_or_a_defence() {
    for change in [
        Fixture::new().add("a.py", "def total():\n    return 1\n").keep("b.py", "total()\n"),
        Fixture::new().add("a.py", "@app.route('/')\ndef index():\n    return 1\n"),
        Fixture::new().add("a.py", "def validate_id(a):\n    return schema.load(a)\nvalidate_id(1)\n"),
        Fixture::new().add("a.py", "# def spare(): pass\ntext_ = 'def spare(): pass'\nprint(text_)\n"),
        Fixture::new()
            .add("a.rs", "trait Store {}\nimpl Store for Disk {}\n")
            .keep("tests/a.rs", "impl Store for Fake {}\n"),
        Fixture::new().add("Cargo.toml", "[dependencies]\nleft-pad = \"1\"\n").add("a.rs", "use left_pad::pad;\n"),
        Fixture::new().edit("a.py", "def spare():\n    return 1\n", "def spare():\n    return 2\n"),
        Fixture::new().add("fixtures/a.py", "def spare():\n    return 1\n"),
    ] {
        assert_eq!(facts(change), [""; 0]);
    }
}

#[test]
fn runs_only_when_the_recipe_asks() {
    assert_eq!(Fixture::new().add("a.py", "def _spare(): pass\n").outcome("lean").result, CheckResult::NotChecked);
}
