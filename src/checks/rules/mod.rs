//! `syntax_rules`: ast-grep rules, built in and from the repository.

mod format;
mod origin;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use ast_grep_config::RuleCore;
use format::{Matcher, Rule};
use origin::Origins;

use super::Scene;
use super::observed::{Flag, Observed};
use super::unit::{Unit, any_between};
use crate::change::syntax::{Node, Parsed};
use crate::model::{Error, Hunk, LineKind, Result, Tree, starting_with, text};

const FOLDER: &str = ".tribunal/rules/";
/// An edit inside a longer match does not introduce that match.
const MAX_EDITED_MATCH_LINES: u32 = 8;
/// How often in one file a rule may search the code around a node. Without a limit, the time would be quadratic.
const MAX_SEARCHES: usize = 200;

macro_rules! built_in {
    ($($name:literal),+) => {
        LazyLock::new(|| {
            let files = [$(($name, include_str!(concat!("../../../config/rules/", $name)))),+];
            files.iter().flat_map(|(name, yaml)| format::parse(name, yaml).expect("built-in rules are valid")).collect()
        })
    };
}

static SECURITY: LazyLock<Vec<Rule>> = built_in!("boundary.yaml", "injection.yaml", "deserialisation.yaml", "tls.yaml");
static AI_DEFECTS: LazyLock<Vec<Rule>> = built_in!("ai-defects.yaml");

/// The rules of a repository, which apply beside the built-in ones.
#[derive(Default)]
pub(crate) struct Rules {
    own: Vec<Rule>,
}

impl Rules {
    /// Reads `.tribunal/rules/*.yaml`. Only the base is asked, so that a change cannot pick its own rules.
    pub(crate) fn load(base: Option<&dyn Tree>) -> Result<Self> {
        let mut rules = Self::default();
        let Some(base) = base else { return Ok(rules) };
        if !base.exists(FOLDER.trim_end_matches('/'))? {
            return Ok(rules);
        }
        let paths = base.paths()?;
        for path in
            starting_with(&paths, FOLDER).iter().filter(|path| path.ends_with(".yaml") || path.ends_with(".yml"))
        {
            let source = base.read(path)?;
            let yaml = source.whole().ok_or_else(|| Error::at(path, 1, "not text, or too large to read"))?;
            for rule in format::parse(path, yaml)? {
                let is_taken = rules.all().any(|known| known.id == rule.id);
                let validity = if is_taken { Err("another rule has this id".to_owned()) } else { rule.validate() };
                validity
                    .map_err(|cause| Error::at(path, rule.line_in(yaml), format!("rule `{}`: {cause}", rule.id)))?;
                rules.own.push(rule);
            }
        }
        Ok(rules)
    }

    fn all(&self) -> impl Iterator<Item = &Rule> {
        SECURITY.iter().chain(&*AI_DEFECTS).chain(&self.own)
    }
}

pub(super) fn check(scene: &Scene) -> Result<Observed> {
    let rules = scene.evidence.rules;
    if !scene.units.iter().any(|unit| unit.language.is_some()) {
        return Ok(Observed::not_checked("no changed file is in a language that Tribunal can parse"));
    }
    let Applied { flags, cut_short } = apply(scene, SECURITY.iter().chain(&rules.own))?;
    let mut observed = Observed::flags(flags);
    if !cut_short.is_empty() {
        let cut_short: Vec<String> = cut_short.into_iter().collect();
        observed =
            observed.warn(format!("only the first {MAX_SEARCHES} places were tried for {}", text::sample(&cut_short)));
    }
    let disabled = scene.evidence.policy.disable_rules.iter();
    let unknown: Vec<&String> = disabled.filter(|id| !rules.all().any(|rule| rule.id == **id)).collect();
    Ok(match unknown.is_empty() {
        true => observed,
        false => observed.warn(format!("`checks.disable_rules` names unknown rules: {}", text::sample(&unknown))),
    })
}

pub(super) fn ai_defects(scene: &Scene) -> Result<Vec<Flag>> {
    Ok(apply(scene, AI_DEFECTS.iter())?.flags)
}

#[derive(Default)]
struct Applied {
    flags: Vec<Flag>,
    /// The rules that reached [`MAX_SEARCHES`], each with the file.
    cut_short: BTreeSet<String>,
}

fn apply<'r>(scene: &Scene, rules: impl Iterator<Item = &'r Rule>) -> Result<Applied> {
    let rules: Vec<&Rule> = rules.filter(|rule| !scene.evidence.policy.disable_rules.contains(&rule.id)).collect();
    let mut compiled = HashMap::new();
    let mut applied = Applied::default();
    for unit in scene.units.iter().filter(|unit| unit.is_source() && !unit.introduced.is_empty()) {
        let Some(parsed) = &unit.head().recovered else { continue };
        let shown = unit.file.real_hunks().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != LineKind::Removed);
        let shown = shown.map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n").to_ascii_lowercase();
        let nodes = std::cell::LazyCell::new(|| candidates(unit, parsed));
        let mut origins = Origins::default();
        // Where two rules of one category meet on a line, the first and more specific one speaks.
        let mut by_place: BTreeMap<_, (bool, Flag)> = BTreeMap::new();
        for rule in rules.iter().filter(|rule| rule.include_tests || unit.is_product()) {
            let is_own = scene.evidence.rules.own.iter().any(|own| own.id == rule.id);
            for matcher in rule.matchers.iter().filter(|matcher| matcher.may_match(parsed.language, &shown)) {
                let key = (std::ptr::from_ref::<Matcher>(matcher), parsed.grammar());
                let Ok(core) = compiled.entry(key).or_insert_with(|| matcher.compile(parsed.grammar())) else {
                    continue;
                };
                let mut tried = nodes.iter().copied().filter(|&node| matcher.is_worth_trying(node));
                let limit = if matcher.searches() { MAX_SEARCHES } else { usize::MAX };
                let mut found = Vec::new();
                for node in tried.by_ref().take(limit) {
                    scene.stop_if_interrupted()?;
                    found.extend(parsed.matches(node, &*core).then_some(node));
                }
                applied.cut_short.extend(tried.next().map(|_| format!("`{}` in {}", rule.id, unit.path)));
                for node in introduced(scene, unit, matcher, core, found)? {
                    scene.stop_if_interrupted()?;
                    if rule.include_tests || !unit.head().is_inline_test(node.line()) {
                        let place = (node.line(), rule.category, is_own.then_some(&rule.id));
                        let is_plain = origins.is_plain(&rule.id, node);
                        if by_place.get(&place).is_none_or(|(was_plain, _)| is_plain && !*was_plain) {
                            by_place.insert(place, (is_plain, flag(rule, unit, node).proved(is_plain)));
                        }
                    }
                }
            }
        }
        applied.flags.extend(by_place.into_values().map(|(_, flag)| flag));
    }
    Ok(applied)
}

fn candidates<'t>(unit: &Unit, parsed: &'t Parsed) -> Vec<Node<'t>> {
    let is_new = |node: &Node| {
        node.last_line() - node.line() < MAX_EDITED_MATCH_LINES || unit.introduces(node.line(), node.line())
    };
    // A faulty or partial file can make prose parse as code, so the layers get a say.
    let with_code: Vec<u32> =
        unit.head().code_lines().filter(|(_, code)| !code.trim().is_empty()).map(|(line, _)| line).collect();
    let is_code = |node: &Node| unit.head().tree().is_some() || any_between(&with_code, node.line(), node.line());
    unit.touched(parsed.root()).filter(|node| !node.has_error() && is_new(node) && is_code(node)).collect()
}

/// Leaves out the matches of a hunk that only reworded code which the rule matched just as often before.
fn introduced<'t>(
    scene: &Scene,
    unit: &Unit,
    matcher: &Matcher,
    rule: &RuleCore,
    found: Vec<Node<'t>>,
) -> Result<Vec<Node<'t>>> {
    let is_comparable =
        |old: &&Parsed| unit.head().recovered.as_ref().is_some_and(|new| new.grammar() == old.grammar());
    if found.is_empty() || unit.removed.is_empty() {
        return Ok(found);
    }
    let Some(old) = unit.base().recovered.as_ref().filter(is_comparable) else { return Ok(found) };
    let added = ChangedLines::of(&unit.file.hunks, LineKind::Added);
    let removed = ChangedLines::of(&unit.file.hunks, LineKind::Removed);
    let mut gain: HashMap<usize, isize> = HashMap::new();
    for hunk in found.iter().filter_map(|&node| added.hunk_of(node)) {
        *gain.entry(hunk).or_default() += 1;
    }
    let before = old.root().walk(|node| removed.hunk_of(node).is_some()).filter(|&node| matcher.is_worth_trying(node));
    let before = before.filter_map(|node| Some((node, removed.hunk_of(node)?)));
    for (node, hunk) in before.take(if matcher.searches() { MAX_SEARCHES } else { usize::MAX }) {
        scene.stop_if_interrupted()?;
        *gain.entry(hunk).or_default() -= isize::from(old.matches(node, rule));
    }
    Ok(found.into_iter().filter(|&node| added.hunk_of(node).is_none_or(|hunk| gain[&hunk] > 0)).collect())
}

/// The added or the removed lines of a file, each with the index of its hunk.
struct ChangedLines(BTreeMap<u32, usize>);

impl ChangedLines {
    fn of(hunks: &[Hunk], kind: LineKind) -> Self {
        let lines = hunks.iter().enumerate().flat_map(|(index, hunk)| hunk.lines.iter().map(move |line| (index, line)));
        let changed = lines.filter(|(_, line)| line.kind == kind);
        Self(changed.map(|(index, line)| (if kind == LineKind::Added { line.new } else { line.old }, index)).collect())
    }

    fn hunk_of(&self, node: Node) -> Option<usize> {
        self.0.range(node.line()..=node.last_line()).next().map(|(_, hunk)| *hunk)
    }
}

fn flag(rule: &Rule, unit: &Unit, node: Node) -> Flag {
    Flag::new(rule.severity, rule.category, &rule.title)
        .why(format!("{} (rule `{}`)", rule.rationale.trim(), rule.id).trim_start())
        .fix(rule.fix.trim())
        .at(unit, node.line())
        .through(node.last_line().min(node.line() + MAX_EDITED_MATCH_LINES))
}
