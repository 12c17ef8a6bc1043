//! `consistency`: new code that departs from what at least 70% of comparable code does.

use std::collections::hash_map::{Entry, HashMap};

use super::Scene;
use super::observed::{Flag, Observed};
use super::unit::Unit;
use crate::change::classify::{extension, folder, role_of};
use crate::change::syntax::Language::{self, C, Go, Java, JavaScript, Python, Ruby, Rust};
use crate::change::syntax::Layers;
use crate::model::pattern::Pattern;
use crate::model::{Category, Result, Severity, Source, Tree, starting_with};

const MAJORITY_PERCENT: usize = 70;
/// Fewer examples than this make no pattern.
const MIN_EXAMPLES: usize = 8;
const MAX_NEIGHBOURS: usize = 12;

/// Two ways to do one thing, each with its name and the shape of a line that does it.
struct Choice {
    topic: &'static str,
    languages: &'static [Language],
    ways: [(&'static str, Pattern); 2],
}

const fn choice(
    topic: &'static str,
    languages: &'static [Language],
    one: [&'static str; 2],
    other: [&'static str; 2],
) -> Choice {
    Choice { topic, languages, ways: [(one[0], Pattern::new(one[1])), (other[0], Pattern::new(other[1]))] }
}

static CHOICES: [Choice; 13] = [
    choice(
        "naming",
        &[Python, Ruby, Rust],
        ["snake_case", r"\b(?:def|fn) _*[a-z0-9]+_[a-z0-9_]+\b"],
        ["camelCase", r"\b(?:def|fn) _*[a-z]+[A-Z]"],
    ),
    choice(
        "naming",
        &[JavaScript, Go, Java, C],
        ["snake_case", r"\b(?:function|func|const|let|void|int|boolean|bool) [a-z0-9]+_[a-z0-9_]+ ?[(=]"],
        ["camelCase", r"\b(?:function|func|const|let|void|int|boolean|bool) [a-z]+[A-Z]\w* ?[(=]"],
    ),
    choice("error handling", &[Rust], ["`?`", r"\)\?[;.)]"], ["`unwrap`", r"\.unwrap\(\)"]),
    choice(
        "error handling",
        &[Go],
        ["a returned error", r"\breturn\b.*\b(?:err|Errorf|errors\.New)\b"],
        ["a panic or exit", r"\b(?:panic\(err|log\.Fatal)"],
    ),
    choice(
        "error handling",
        &[Python],
        ["a specific exception", r"\braise (?:\w+\.)*[A-Z]\w*[a-z](?:Error|Exception)\b"],
        ["plain `Exception`", r"\braise Exception\b"],
    ),
    choice(
        "error handling",
        &[JavaScript],
        ["a thrown error object", r"\bthrow new "],
        ["a thrown literal", r#"\bthrow ["'`{]"#],
    ),
    choice("null handling", &[Python], ["`is None`", r"\bis (?:not )?None\b"], ["`== None`", r"[=!]= None\b"]),
    choice("null handling", &[Python], ["`Optional[T]`", r"\bOptional\["], ["`T | None`", r"\| None\b"]),
    choice(
        "null handling",
        &[Java],
        ["an empty `Optional`", r"\breturn Optional\."],
        ["a returned null", r"\breturn null;"],
    ),
    choice(
        "null handling",
        &[JavaScript],
        ["a returned `null`", r"\breturn null\b"],
        ["a returned `undefined`", r"\breturn undefined\b"],
    ),
    choice("async", &[JavaScript], ["`await`", r"\bawait "], ["`.then`", r"\.then\("]),
    choice("imports", &[JavaScript], ["`import`", r"^import\b"], ["`require`", r"^(?:const|let|var) .*= require\("]),
    choice(
        "imports",
        &[Python],
        ["a named import", r"^from [\w.]+ import [\w(]"],
        ["`import *`", r"^from [\w.]+ import \*"],
    ),
];

pub(super) fn check(scene: &Scene) -> Result<Observed> {
    let Some(base) = scene.evidence.base else {
        return Ok(Observed::not_checked("a patch alone shows too little comparable code"));
    };
    let (mut flags, mut comparable) = (Vec::new(), HashMap::new());
    for unit in scene.units.iter().filter(|unit| unit.is_maintained()) {
        let Some(language) = unit.language else { continue };

        for choice in CHOICES.iter().filter(|choice| choice.languages.contains(&language.family())) {
            for [(used, shape), (usual, usual_shape)] in
                [[&choice.ways[0], &choice.ways[1]], [&choice.ways[1], &choice.ways[0]]]
            {
                let Some(line) = unit.product_lines().find(|&line| shape.is_match(unit.head().code(line))) else {
                    continue;
                };
                // A file that has always done it this way is its own best guide, and needs no other read.
                if unit.head().code_lines().any(|(line, code)| !unit.introduces(line, line) && shape.is_match(code)) {
                    continue;
                }
                // Replacing the usual way is a migration, and not a slip.
                if unit
                    .removed
                    .iter()
                    .filter_map(|&line| unit.file.old.line(line))
                    .any(|line| usual_shape.is_match(line))
                {
                    continue;
                }
                let code = match comparable.entry((folder(unit.path), extension(unit.path))) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unread) => unread.insert(comparable_code(unit, base)?),
                };
                let count = |shape: &Pattern| {
                    code.iter().flat_map(Source::lines).filter(|(_, line)| shape.is_match(line)).count()
                };
                let (following, total) = (count(usual_shape), count(usual_shape) + count(shape));
                if total >= MIN_EXAMPLES && following * 100 >= total * MAJORITY_PERCENT {
                    let flag = Flag::new(
                        Severity::Low,
                        Category::Consistency,
                        format!("Inconsistent {}: {used} where the code around uses {usual}", choice.topic),
                    )
                    .why(format!("{following} of {total} comparable places in this folder use {usual}."))
                    .fix(format!("Use {usual}."));
                    flags.push(flag.at(unit, line));
                }
            }
        }
    }
    Ok(Observed::flags(flags))
}

/// Files of the same kind and role in the same folder, as they were before the change.
fn comparable_code(unit: &Unit, base: &dyn Tree) -> Result<Vec<Source>> {
    let paths = base.paths()?;
    let is_comparable = |path: &&String| {
        folder(path) == folder(unit.path) && extension(path) == extension(unit.path) && role_of(path) == unit.file.role
    };
    let neighbours = starting_with(&paths, folder(unit.path)).iter().filter(is_comparable).take(MAX_NEIGHBOURS);
    let code = |path: &String| {
        let source = base.read(path)?;
        let before_tests = source.whole().unwrap_or_default().split("#[cfg(test)]\nmod ").next().unwrap_or_default();
        Ok(Layers::from_text(path, before_tests).code)
    };
    neighbours.map(code).collect()
}

#[cfg(test)]
mod tests {
    use crate::checks::fixture::Fixture;

    fn beside(awaits: usize, thens: usize, added: &str) -> Vec<String> {
        let neighbour = "await load();\n".repeat(awaits) + &"load().then(use);\n".repeat(thens);
        let outcome = Fixture::new().keep("src/old.js", &neighbour).add("src/new.js", added).outcome("consistency");
        outcome.findings.into_iter().map(|found| found.claim.rationale).collect()
    }

    #[test]
    fn seventy_percent_make_a_pattern() {
        assert_eq!(beside(7, 3, "save().then(done);\n"), ["7 of 10 comparable places in this folder use `await`."]);
        assert!(beside(6, 4, "save().then(done);\n").is_empty());
        assert!(beside(3, 0, "save().then(done);\n").is_empty());
    }

    #[test]
    fn strings_comments_and_conforming_code_do_not_depart() {
        assert!(beside(10, 0, "await save('a.then(b)'); // not a.then(b)\n").is_empty());
    }

    #[test]
    fn covers_naming_errors_nulls_and_imports() {
        for (extension, usual, odd) in [
            ("py", "def load_all(): pass\n", "def saveAll(): pass\n"),
            ("rs", "fn a() { b()?; }\n", "fn c() { b().unwrap(); }\n"),
            ("py", "a = b is None\n", "c = b == None\n"),
            ("ts", "import a from 'a';\n", "const b = require('b');\n"),
        ] {
            let change = Fixture::new()
                .keep(&format!("old.{extension}"), &usual.repeat(8))
                .add(&format!("new.{extension}"), odd);
            assert_eq!(change.lines("consistency"), [1], "{odd}");
        }
    }
}
