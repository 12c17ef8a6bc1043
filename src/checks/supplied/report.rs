//! Ties supplied results to the files and lines of the change.

use super::{Diagnostic, FailedTest, Place, Results};
use crate::checks::Scene;
use crate::checks::observed::{Flag, Observed};
use crate::checks::repo::{is_suffix, normalise};
use crate::checks::unit::any_between;
use crate::model::pattern::words;
use crate::model::{Category, Certainty, Result, Severity, Source, exists, starting_with, text};

/// Each costs a look at a file, and the rest are counted in the summary.
const MAX_LOCATED: usize = 20;

/// A change can break a file that it does not touch, so errors count wherever they are.
pub(in crate::checks) fn build(scene: &Scene) -> Result<Observed> {
    let results = &scene.evidence.supplied.build;
    let files = Files::of(scene, results)?;
    let mut flags = Vec::new();
    for error in results.items.iter().take(MAX_LOCATED) {
        if let Some(path) = files.of_diagnostic(error) {
            flags.push(flag(error, path, &source(scene, path)?).certainty(Certainty::Fact));
        }
    }
    let unplaced = results.items.first().filter(|_| flags.is_empty());
    let observed = Observed::flags(flags);
    let observed = match unplaced {
        Some(error) => observed.fail(format!("the build failed: {}", text::shorten(&error.message, 200))),
        None if results.items.is_empty() && results.failures.is_empty() => observed.note("the build succeeded"),
        None => observed,
    };
    Ok(finish(observed, results, "no build results were supplied"))
}

pub(in crate::checks) fn lint(scene: &Scene) -> Result<Observed> {
    let results = &scene.evidence.supplied.lint;
    let files = Files::of(scene, results)?;
    let mut by_path = std::collections::HashMap::new();
    let (mut flags, mut unplaced) = (Vec::new(), 0);
    for result in &results.items {
        let found = *by_path.entry((&result.path, result.ran_at_root)).or_insert_with(|| files.of_diagnostic(result));
        unplaced += usize::from(found.is_none() && (scene.evidence.head.is_some() || result.path.is_none()));
        let Some(unit) = found.and_then(|path| scene.unit(path)) else { continue };
        let (first, last) = lines(result.place, &unit.file.new);
        if first == 0 || result.is_new || any_between(&unit.added, first, last) {
            flags.push(flag(result, unit.path, &unit.file.new));
        }
    }
    let counted = format!(
        "{} from {}, {} on the change",
        text::count(results.items.len(), "result"),
        results.sources.join(", "),
        flags.len()
    );
    let mut observed = Observed::flags(flags);
    if !results.sources.is_empty() {
        observed = observed.note(counted);
    }
    if unplaced > 0 {
        observed =
            observed.warn(format!("{} could not be tied to a file of the repository", text::count(unplaced, "result")));
    }
    Ok(finish(observed, results, "no analyser's results were supplied"))
}

pub(in crate::checks) fn test(scene: &Scene) -> Result<Observed> {
    let supplied = scene.evidence.supplied;
    let files = Files::of(scene, &supplied.test)?;
    let mut flags = Vec::new();
    for failed in supplied.test.items.iter().take(MAX_LOCATED) {
        if let Some(path) = files.find(&failed.owner, &files.folder).or_else(|| files.of_class(&failed.owner)) {
            flags.push(flag_test(failed, path, &source(scene, path)?));
        }
    }
    let observed = Observed::flags(flags);
    let names: Vec<&str> = supplied.test.items.iter().map(|failed| failed.name.as_str()).collect();
    let observed = match (names.len(), supplied.tests_passed) {
        (0, _) if !supplied.test.failures.is_empty() => observed,
        (0, 0) => observed.warn("no test ran"),
        (0, passed) => observed.note(format!("{} passed", text::count(passed, "test"))),
        (failed, passed) => observed.fail(format!(
            "{failed} of {} failed: {}",
            text::count(failed + passed, "test"),
            text::sample(&names)
        )),
    };
    Ok(finish(observed, &supplied.test, "no test results were supplied"))
}

fn finish<T>(observed: Observed, results: &Results<T>, when_absent: &str) -> Observed {
    if results.sources.is_empty() && results.failures.is_empty() {
        return Observed::not_checked(when_absent);
    }
    results.failures.iter().fold(observed, |observed, failure| observed.fail(failure))
}

fn source(scene: &Scene, path: &str) -> Result<Source> {
    match (scene.evidence.change.file(path), scene.evidence.head) {
        (Some(file), _) => Ok(file.new.clone()),
        (None, Some(head)) => head.read(path),
        (None, None) => Ok(Source::Absent),
    }
}

/// Line 0 stands for the whole file.
fn lines(place: Place, source: &Source) -> (u32, u32) {
    let line = match (place, source.whole()) {
        (Place::Lines(first, last), _) => return (first, last),
        (Place::Char(offset), Some(text)) => 1 + text.chars().take(offset).filter(|&c| c == '\n').count(),
        (Place::Byte(offset), Some(text)) => 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
        _ => 0,
    };
    (line as u32, line as u32)
}

fn flag(result: &Diagnostic, path: &str, source: &Source) -> Flag {
    let (first, last) = lines(result.place, source);
    let headline = result.message.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let title = if result.rule.is_empty() { headline.to_owned() } else { format!("{headline} ({})", result.rule) };
    Flag::new(result.severity, result.category, title)
        .why(format!("{} reports: {}", result.tool, result.message))
        .fix(result.advice.clone().unwrap_or_else(|| format!("Change the code so that {} accepts it.", result.tool)))
        .quoting(path, first, source.line(first).unwrap_or_default())
        .through(last)
}

fn flag_test(failed: &FailedTest, path: &str, source: &Source) -> Flag {
    let name = failed.name.split(['[', '(']).next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
    let names_it =
        |line: &str| if name.contains(' ') { line.contains(name) } else { words(line).any(|word| word == name) };
    let (line, quote) = source.lines().find(|(_, line)| names_it(line)).unwrap_or_default();
    Flag::new(Severity::High, Category::Tests, format!("Test `{}` fails", failed.name))
        .certainty(Certainty::Fact)
        .why(&failed.message)
        .fix("Fix the code, or the test if the new behaviour is intended.")
        .quoting(path, line, quote)
}

/// The files that results can be about.
struct Files {
    /// Sorted.
    paths: std::sync::Arc<[String]>,
    root: Option<String>,
    /// Where the user is, from the top of the repository.
    folder: String,
}

impl Files {
    fn of<T>(scene: &Scene, results: &Results<T>) -> Result<Self> {
        let paths = match scene.evidence.head.filter(|_| !results.items.is_empty()) {
            Some(head) => head.paths()?,
            None => scene.evidence.change.files.iter().map(|file| file.path.clone()).collect(),
        };
        Ok(Self {
            paths,
            root: scene.evidence.root.map(|root| format!("{}/", root.display())),
            folder: scene.evidence.folder.to_owned(),
        })
    }

    fn of_diagnostic(&self, result: &Diagnostic) -> Option<&str> {
        self.find(result.path.as_ref()?, if result.ran_at_root { "" } else { &self.folder })
    }

    /// Tools run in other folders and on other machines, so a path may have too long or too short a start.
    /// It is tried from `folder` first, and then from the top.
    fn find(&self, stated: &str, folder: &str) -> Option<&str> {
        let stated = stated.replace('\\', "/");
        if let Some(inside) = self.root.as_ref().and_then(|root| stated.strip_prefix(root)) {
            return exists(&self.paths, &normalise(inside));
        }
        let exactly = |path: &str| {
            exists(&self.paths, &normalise(&format!("{folder}/{path}"))).or_else(|| exists(&self.paths, path))
        };
        let path = normalise(&stated);
        if stated.starts_with(['/', '.']) || stated.get(1..3) == Some(":/") {
            let tails = std::iter::successors(Some(path.as_str()), |tail| Some(tail.split_once('/')?.1));
            if let Some(found) = tails.into_iter().find_map(exactly) {
                return Some(found);
            }
        }
        exactly(&path).or_else(|| self.only(folder, |known| is_suffix(known, &path)))
    }

    /// `tests.test_cart.TestTotal` is in `tests/test_cart.py`, and `shop.CartTest` in `shop/CartTest.java`.
    fn of_class(&self, class: &str) -> Option<&str> {
        let path = class.replace("::", "/").replace('.', "/");
        let mut stems = std::iter::successors(Some(path.as_str()), |stem| Some(stem.rsplit_once('/')?.0));
        stems.find_map(|stem| {
            self.only(&self.folder, |known| known.rsplit_once('.').is_some_and(|(known, _)| is_suffix(known, stem)))
        })
    }

    /// The one file that fits in the whole repository, or else in `folder`.
    fn only(&self, folder: &str, is_it: impl Fn(&str) -> bool) -> Option<&str> {
        [&self.paths[..], starting_with(&self.paths, &format!("{folder}/"))].into_iter().find_map(|paths| {
            let mut found = paths.iter().filter(|path| is_it(path));
            found.next().filter(|_| found.next().is_none()).map(String::as_str)
        })
    }
}
