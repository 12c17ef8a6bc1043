//! Reads the result of each test from what a test command printed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::shadow::Ratio;

/// TAP, GoogleTest, CTest, Unity and Automake. Each has the groups `name` and `result`.
static FORMATS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let formats = [
        r"^(?<result>ok|not ok)(?: +(?:\d+ +(?:- +)?|- +)?(?<name>[^#]*?))? *(?:#.*)?$",
        r"^\[ +(?<result>OK|FAILED) +\] (?<name>[^\s,]+).* \(\d+ ms\)$",
        r"^ *\d+/\d+ Test +#\d+: (?<name>.+?) \.*[ *]+(?<result>Passed|Failed|Exception|Timeout|Not Run)",
        r"^\S+:\d+:(?<name>\w+):(?<result>PASS|FAIL)\b",
        r"^(?<result>PASS|FAIL): (?<name>\S+)",
    ];
    formats.iter().map(|format| Regex::new(format).expect("the pattern is valid")).collect()
});

#[derive(Default)]
pub(super) struct Tally {
    /// How often each name was reported as passing, and how often at all.
    results: BTreeMap<String, Ratio>,
    /// Tests that a TAP plan announced, less those that were skipped.
    planned: usize,
}

impl Tally {
    pub(super) fn read(output: &str) -> Self {
        let (mut tally, mut skipped) = (Self::default(), 0);
        for line in anstream::adapter::strip_str(output).to_string().lines().map(str::trim_end) {
            let plan = line.strip_prefix("1..").and_then(|count| count.parse::<u16>().ok());
            tally.planned += usize::from(plan.unwrap_or(0));
            let Some(found) = FORMATS.iter().find_map(|format| format.captures(line)) else { continue };
            let remark = line.split_once('#').map(|(_, remark)| remark.trim_start().to_lowercase());
            if remark.is_some_and(|remark| remark.starts_with("skip") || remark.starts_with("todo")) {
                skipped += 1;
                continue;
            }
            let result = tally.results.entry(found.name("name").map_or("", |it| it.as_str()).to_owned()).or_default();
            result.total += 1;
            result.count += usize::from(matches!(&found["result"], "ok" | "OK" | "Passed" | "PASS"));
        }
        tally.planned = tally.planned.saturating_sub(skipped);
        tally
    }

    /// How many of the tests of `all` passed here, and the names of the others. A test that is not
    /// reported has not passed, and neither has one that is reported more often than it exists.
    pub(super) fn against(&self, all: &Self) -> (Ratio, Vec<String>) {
        let (mut tests, mut failing) = (Ratio::default(), Vec::new());
        for (name, Ratio { total, .. }) in &all.results {
            let passed = self.results.get(name).filter(|own| own.total <= *total).map_or(0, |own| own.count);
            tests = Ratio { count: tests.count + passed, total: tests.total + total };
            failing.extend(std::iter::repeat_n(name.clone(), total - passed));
        }
        tests.total = tests.total.max(all.planned);
        (tests, failing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In each, one test of two passes.
    const OUTPUTS: [&str; 6] = [
        "1..3\nok 1 - adds # time=3ms\nnot ok 2 - subtracts\nok 3 - later # SKIP no disk\nokay\n",
        "ok 1\r\n\x1b[31mnot ok\x1b[0m 2\r\n",
        "[       OK ] Sum.Adds (0 ms)\n[  FAILED  ] Sum.Subtracts (1 ms)\n[  PASSED  ] 1 test.\n[  FAILED  ] Sum.Subtracts\n",
        "1/2 Test #1: adds .......   Passed    0.01 sec\n2/2 Test #2: subtracts ...***Failed    0.01 sec\n",
        "test/sum.c:10:test_adds:PASS\ntest/sum.c:20:test_subtracts:FAIL: Expected 1 Was 2\n",
        "PASS: adds\nFAIL: subtracts\n# PASS: 1\n",
    ];

    fn passed(shadow: &str, original: &str) -> (usize, usize) {
        let (tests, _) = Tally::read(shadow).against(&Tally::read(original));
        (tests.count, tests.total)
    }

    #[test]
    fn each_format_is_counted() {
        for output in OUTPUTS {
            assert_eq!(passed(output, output), (1, 2), "{output}");
        }
    }

    #[test]
    fn only_the_originals_tests_can_be_passed() {
        let original = "1..3\nok 1 - a\nok 2 - b\nok 3 - c\n";
        assert_eq!(passed("", original), (0, 3));
        assert_eq!(passed("1..1\nok 1 - a\n", original), (1, 3));
        assert_eq!(passed("ok 1 - x\nok 2 - y\nok 3 - c # skip\n", original), (0, 3));
        assert_eq!(passed("ok 1 - a\nnot ok 1 - a\nok 2 - b\nok 2 - b\n", original), (0, 3));
        assert_eq!(passed("ok 1 - a\n", "1..5\nok 1 - a\n"), (1, 5));
    }

    #[test]
    fn fuzzed_output_passes_no_more_tests_than_there_are() {
        let original = Tally::read(OUTPUTS[0]);
        crate::testing::fuzz(&OUTPUTS, |text| {
            let fuzzed = Tally::read(text);
            for (tests, failing) in [fuzzed.against(&fuzzed), fuzzed.against(&original), original.against(&fuzzed)] {
                assert!(tests.count + failing.len() <= tests.total);
            }
        });
    }
}
