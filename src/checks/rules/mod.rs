//! `syntax_rules`: ast-grep rules, built in and from the repository.

mod format;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use ast_grep_config::RuleCore;
use format::{Matcher, Rule};

use super::Scene;
use super::observed::{Flag, Observed};
use super::repo::starting_with;
use super::unit::{Unit, any_between};
use crate::change::syntax::{Node, Parsed};
use crate::model::{Error, Hunk, LineKind, Result, Tree, text};

const FOLDER: &str = ".tribunal/rules/";
/// An edit inside a longer match does not introduce that match.
const MAX_EDITED_MATCH_LINES: u32 = 8;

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

pub(super) fn check(scene: &Scene) -> Observed {
    let rules = scene.evidence.rules;
    if !scene.units.iter().any(|unit| unit.language.is_some()) {
        return Observed::not_checked("no changed file is in a language with a grammar");
    }
    let observed = Observed::flags(apply(scene, SECURITY.iter().chain(&rules.own)));
    let disabled = scene.evidence.policy.disable_rules.iter();
    let unknown: Vec<&String> = disabled.filter(|id| !rules.all().any(|rule| rule.id == **id)).collect();
    match unknown.is_empty() {
        true => observed,
        false => observed.warn(format!("`checks.disable_rules` names unknown rules: {}", text::sample(&unknown))),
    }
}

pub(super) fn ai_defects(scene: &Scene) -> Vec<Flag> {
    apply(scene, AI_DEFECTS.iter())
}

fn apply<'r>(scene: &Scene, rules: impl Iterator<Item = &'r Rule>) -> Vec<Flag> {
    let rules: Vec<&Rule> = rules.filter(|rule| !scene.evidence.policy.disable_rules.contains(&rule.id)).collect();
    let mut compiled = HashMap::new();
    let mut flags = Vec::new();
    for unit in scene.units.iter().filter(|unit| unit.is_source() && !unit.introduced.is_empty()) {
        let Some(parsed) = &unit.head().recovered else { continue };
        let shown = unit.file.real_hunks().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != LineKind::Removed);
        let shown = shown.map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n").to_ascii_lowercase();
        let nodes = std::cell::LazyCell::new(|| candidates(unit, parsed));
        // Where two rules of one category meet on a line, the first and more specific one speaks.
        let mut by_place = BTreeMap::new();
        for rule in rules.iter().filter(|rule| rule.include_tests || unit.is_product()) {
            for matcher in rule.matchers.iter().filter(|matcher| matcher.may_match(parsed.language, &shown)) {
                let key = (std::ptr::from_ref::<Matcher>(matcher), parsed.grammar());
                let Ok(core) = compiled.entry(key).or_insert_with(|| matcher.compile(parsed.grammar())) else {
                    continue;
                };
                let found: Vec<Node> = nodes.iter().copied().filter(|&node| parsed.matches(node, core)).collect();
                for node in found.iter().filter(|node| rule.include_tests || !unit.head().is_inline_test(node.line())) {
                    if !was_there(unit, core, node, &found) {
                        let is_own = scene.evidence.rules.own.iter().any(|own| own.id == rule.id);
                        let place = (node.line(), rule.category, is_own.then_some(&rule.id));
                        by_place.entry(place).or_insert_with(|| flag(rule, unit, *node));
                    }
                }
            }
        }
        flags.extend(by_place.into_values());
    }
    flags
}

fn candidates<'t>(unit: &Unit, parsed: &'t Parsed) -> Vec<Node<'t>> {
    let is_new = |node: &Node| {
        node.last_line() - node.line() < MAX_EDITED_MATCH_LINES || unit.introduces(node.line(), node.line())
    };
    // A faulty or partial file can make prose parse as code, so the layers get a say.
    let is_code = |node: &Node| unit.head().tree().is_some() || !unit.head().code(node.line()).is_empty();
    unit.touched(parsed.root()).filter(|node| !node.has_error() && is_new(node) && is_code(node)).collect()
}

/// Whether the hunk only reworded code that the rule matched just as often before.
fn was_there(unit: &Unit, rule: &RuleCore, node: &Node, found: &[Node]) -> bool {
    let has = |hunk: &Hunk, node: &Node| {
        hunk.lines
            .iter()
            .any(|line| line.kind == LineKind::Added && (node.line()..=node.last_line()).contains(&line.new))
    };
    let Some(hunk) = unit.file.hunks.iter().find(|hunk| has(hunk, node)) else { return false };
    let removed: Vec<u32> =
        hunk.lines.iter().filter(|line| line.kind == LineKind::Removed).map(|line| line.old).collect();
    if removed.is_empty() {
        return false;
    }
    let Some(old) = unit.base().recovered.as_ref() else { return false };
    if unit.head().recovered.as_ref().is_none_or(|new| new.grammar() != old.grammar()) {
        return false;
    }
    let is_touched = |node: Node| any_between(&removed, node.line(), node.last_line());
    let before = old.root().walk(is_touched).filter(|&node| is_touched(node) && old.matches(node, rule));
    before.count() >= found.iter().filter(|node| has(hunk, node)).count()
}

fn flag(rule: &Rule, unit: &Unit, node: Node) -> Flag {
    Flag::new(rule.severity, rule.category, &rule.title)
        .why(format!("{} (rule `{}`)", rule.rationale.trim(), rule.id).trim_start())
        .fix(rule.fix.trim())
        .at(unit, node.line())
        .through(node.last_line().min(node.line() + MAX_EDITED_MATCH_LINES))
}
