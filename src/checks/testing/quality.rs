//! A score from 0 to 100 for what a change adds to a test file, with the lines that cost points.

use super::cases::{Assertion, Case, has_tests};
use crate::checks::Scene;
use crate::checks::unit::Unit;
use crate::checks::version::Version;
use crate::model::TestAspect::{self, EdgeCases, Flakiness, Isolation, Mocking, Readability};
use crate::model::pattern::{Pattern, re};
use crate::model::{Deduction, Sorting, TestQuality};

const MAX_CASE_LINES: u32 = 60;
const MAX_MOCKS: usize = 4;

/// A line that costs points, unless the file holds one of the words that make up for it.
struct Smell {
    aspect: TestAspect,
    points: u32,
    reason: &'static str,
    shape: Pattern,
    unless: &'static [&'static str],
}

static SMELLS: [Smell; 8] = [
    Smell {
        aspect: Isolation,
        points: 10,
        reason: "changes state that other tests share",
        shape: Pattern::new(concat!(
            r"^\s*(?:global \w|static mut )|os\.environ\[.*\] *=[^=]|process\.env\.\w+ *=[^=]",
            r"|\bENV\[.*\] *=[^=]|env::set_var\(|os\.Setenv\(|System\.setProperty\(",
            r"|\b(?:os|process)\.[cC]hdir\(|set_current_dir\("
        )),
        unless: &["tearDown", "afterEach", "AfterEach", "finally", "addCleanup", "defer ", "ensure"],
    },
    Smell {
        aspect: Isolation,
        points: 10,
        reason: "depends on the order of the tests",
        shape: Pattern::new(r"@(?:Order\(|FixMethodOrder|pytest\.mark\.(?:order|dependency))|dependsOnMethods"),
        unless: &[],
    },
    Smell {
        aspect: Isolation,
        points: 5,
        reason: "uses a fixed path outside the test's own folder",
        shape: Pattern::new(r#"(?i)(?:open|write|create|mkdir|remove)\w*\(\s*["'](?:/tmp|/var|/home|~)/"#),
        unless: &[],
    },
    Smell {
        aspect: Flakiness,
        points: 10,
        reason: "waits for a fixed time",
        shape: Pattern::new(r"\b[sS]leep[ (]\s*(?:[1-9]|0\.|Duration|time\.)|waitForTimeout\(|setTimeout\(\w+, *[1-9]"),
        unless: &["useFakeTimers", "start_paused", "time::pause"],
    },
    Smell {
        aspect: Flakiness,
        points: 5,
        reason: "reads the real clock",
        shape: Pattern::new(concat!(
            r"\b(?:datetime\.(?:utc)?now|date\.today|time\.time|Date\.now|time\.Now",
            r"|(?:SystemTime|Instant|Utc)::now|currentTimeMillis|LocalDate(?:Time)?\.now)\(|new Date\(\)",
            r"|\bTime\.now\b"
        )),
        unless: &["freez", "FakeTimers", "Timecop", "travel", "start_paused"],
    },
    Smell {
        aspect: Flakiness,
        points: 5,
        reason: "uses random values with no seed",
        shape: Pattern::new(concat!(
            r"\brandom\.(?:rand|choice|shuffle|sample|uniform)|Math\.random\(",
            r"|\brand(?:\.Int|::random|::rng)|thread_rng\(|new Random\(\)"
        )),
        unless: &["seed", "Seed"],
    },
    Smell {
        aspect: Flakiness,
        points: 10,
        reason: "calls a host on the network",
        shape: Pattern::new(concat!(
            r"\b(?:(?:requests|httpx|axios|http|reqwest)(?:\.|::)(?:[gG]et|[pP]ost)|urlopen",
            r#"|fetch)\(\s*["'`]https?://[a-z][\w-]*\.[a-z]"#
        )),
        unless: &["mock", "Mock", "nock", "responses", "vcr", "msw"],
    },
    Smell {
        aspect: Mocking,
        points: 5,
        reason: "mocks a private member",
        shape: Pattern::new(r#"(?:patch(?:\.object)?|spyOn)\(.*[."']_[a-z]\w*["']"#),
        unless: &[],
    },
];

pub(in crate::checks) fn scores(scene: &Scene) -> Vec<TestQuality> {
    scene.units.iter().filter(|unit| has_tests(unit) && !unit.added.is_empty()).filter_map(score).collect()
}

fn score(unit: &Unit) -> Option<TestQuality> {
    let head = unit.head();
    let cases = Case::all(head);
    let new_cases: Vec<&Case> = cases.iter().filter(|case| unit.introduces(case.line, case.line)).collect();
    let mut costs: Vec<Deduction> = smells(unit).chain(new_cases.iter().flat_map(|case| of_case(case, head))).collect();
    if cases.is_empty() || costs.is_empty() && !cases.iter().any(|case| unit.introduces(case.line, case.last_line)) {
        return None;
    }
    let at_an_edge = re!(
        r"(?i)raises|throw|reject|panic|err\b|error|exception|invalid|empty|missing|negative|zero",
        r"|overflow|boundar|edge|limit|too.?(?:long|large|many)",
        r#"|[(, ](?:none|null|nil|undefined|-1|0|""|''|\[\]|\{\})[,)]|parametri[sz]e|proptest"#,
        r"|hypothesis"
    );
    let tries_an_edge =
        |case: &Case| (case.line.saturating_sub(1)..=case.last_line).any(|line| at_an_edge.is_match(head.line(line)));
    // New tests are not faulted for edges that the file's other tests try.
    let edges = cases.iter().filter(|case| tries_an_edge(case)).count();
    if let Some(first) = new_cases.first().filter(|_| !new_cases.iter().any(|case| tries_an_edge(case))) {
        if edges == 0 {
            costs.push(cost(first.line, EdgeCases, 20, "no test tries an error, an empty value or a limit"));
        } else if edges * 5 < cases.len() {
            costs.push(cost(
                first.line,
                EdgeCases,
                10,
                "under a fifth of the tests try an error, an empty value or a limit",
            ));
        }
    }

    costs.order_by_key(|cost| (cost.line, cost.aspect));
    let mut deductions: Vec<Deduction> = Vec::new();
    for cost in costs {
        let spent: u32 =
            deductions.iter().filter(|earlier| earlier.aspect == cost.aspect).map(|earlier| earlier.points).sum();
        let points = cost.points.min(cost.aspect.weight() - spent);
        deductions.extend((points > 0).then_some(Deduction { points, ..cost }));
    }
    let lost: u32 = deductions.iter().map(|deduction| deduction.points).sum();
    Some(TestQuality { path: unit.path.to_owned(), score: 100 - lost, deductions })
}

fn smells<'a>(unit: &'a Unit) -> impl Iterator<Item = Deduction> + 'a {
    let head = unit.head();
    let applicable = SMELLS.iter().filter(|smell| !smell.unless.iter().any(|word| head.all_code().contains(word)));
    applicable.flat_map(move |smell| {
        let lines = unit.introduced.iter().map(move |&line| (line, head.code(line)));
        let lines = lines.filter(move |(line, _)| !unit.is_product() || head.is_inline_test(*line));
        // The shape may reach into a string, but has to start in code.
        let smelly = lines.filter(move |(line, code)| {
            let text = head.line(*line);
            smell.shape.ranges(text).any(|found| code.get(found).is_some_and(|code| !code.trim().is_empty()))
        });
        smelly.map(|(line, _)| cost(line, smell.aspect, smell.points, smell.reason))
    })
}

fn of_case(case: &Case, head: &Version) -> Vec<Deduction> {
    let assertions = case.assertions();
    let mocks = (case.line..=case.last_line).filter(|&line| {
        re!(r"Mock\(|\b(?:patch|mock|spyOn|double|stub)(?:\.object)?\(|\b(?:jest|vi)\.fn\(").is_match(head.code(line))
    });
    let fails_by_itself = (case.line.saturating_sub(2)..=case.last_line)
        .any(|line| re!(r"\.unwrap\(\)|\?;|should_panic|expected *=").is_match(head.code(line)));
    let has_vague_name =
        re!(r"(?i)^(?:test)?[_ ]?(?:\d*|[a-z]|foo|it|works|it.works|test\d*|stuff|something)$").is_match(case.name);
    let faults = [
        (case.asserts_only_mock_calls().is_some(), Mocking, 8, "asserts only that a mock was called"),
        (mocks.count() > MAX_MOCKS, Mocking, 5, "sets up more than four mocks"),
        (
            !fails_by_itself && assertions.iter().all(|(_, kind)| *kind == Assertion::Tautology),
            Readability,
            5,
            "states no expected result",
        ),
        (has_vague_name, Readability, 3, "its name does not say what it checks"),
        (case.last_line - case.line > MAX_CASE_LINES, Readability, 3, "is over 60 lines long"),
    ];
    faults
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, aspect, points, reason)| cost(case.line, aspect, points, reason))
        .collect()
}

fn cost(line: u32, aspect: TestAspect, points: u32, reason: &str) -> Deduction {
    Deduction { line, aspect, points, reason: reason.to_owned() }
}
