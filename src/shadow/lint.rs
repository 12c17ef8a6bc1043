//! `shadow lint`: the rules that span files, on top of each file's own.

use std::collections::BTreeMap;
use std::path::Path;

use super::markers::{Block, Dialect, Marked, PREFIX, named_in, outside_code};
use super::survey::{Survey, Surveyed};
use crate::change::syntax::outline;
use crate::config::ShadowSettings;
use crate::model::shadow::{Keep, Lint, Problem, Rule};
use crate::model::{Error, Result};

/// Lines of code that make a block significant, though it is no function.
const SIGNIFICANT_LINES: usize = 4;

/// Reports on the files under `path`. Where that lies in `here`, their cards may be anywhere in `here`.
pub(crate) fn lint(here: &Path, path: &Path, settings: &ShadowSettings) -> Result<Lint> {
    let target = here.join(path).canonicalize();
    let target = target.map_err(|cause| Error::input(format!("{}: cannot be read: {cause}", path.display())))?;
    if !target.is_dir() && Dialect::of(&target.to_string_lossy()).is_none() {
        return Err(Error::input(format!("{}: is not C, C++, Markdown or LaTeX", path.display())));
    }
    let folder = if target.is_dir() { &target } else { target.parent().unwrap_or(here) };
    let mut lint = lint_within(folder, &target, here, settings)?;
    let lacks_card = lint.errors.iter().any(|problem| problem.rule == Rule::Card);
    if lacks_card && folder != here && folder.starts_with(here) {
        lint = lint_within(here, &target, here, settings)?;
    }
    Ok(lint)
}

fn lint_within(root: &Path, target: &Path, here: &Path, settings: &ShadowSettings) -> Result<Lint> {
    let survey = Survey::of(root, settings, None)?;
    let shown = |path: &str| {
        let path = root.join(path);
        path.starts_with(target).then(|| path.strip_prefix(here).unwrap_or(&path).display().to_string())
    };
    let mut problems: Vec<Problem> = survey.files.iter().flat_map(|file| of_file(file, root, settings)).collect();
    problems.extend(of_modules(&survey));
    problems.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    let problems = problems.into_iter().filter_map(|it| Some(Problem { path: shown(&it.path)?, ..it }));
    let (warnings, errors) = problems.partition(|problem| problem.rule.only_warns());
    let blocks = survey.blocks().filter_map(|mut block| {
        block.path = shown(&block.path)?;
        Some(block)
    });
    let links_not_followed = survey.links_out.iter().filter_map(|link| shown(link)).collect();
    Ok(Lint { blocks: blocks.collect(), errors, warnings, links_not_followed })
}

fn problem(file: &Marked, line: usize, rule: Rule, message: String) -> Problem {
    Problem { path: file.path.clone(), line, rule, message }
}

fn of_file(Surveyed { marked: file, card_of, .. }: &Surveyed, root: &Path, settings: &ShadowSettings) -> Vec<Problem> {
    let mut problems: Vec<Problem> =
        file.faults.iter().map(|fault| problem(file, fault.line, fault.rule, fault.message.clone())).collect();
    let sourced = settings.modules_in(root).filter(|(_, it)| it.sources.iter().any(|path| path.as_str() == file.path));
    let sourced: Vec<&str> = sourced.map(|(id, _)| id).collect();
    for block in &file.blocks {
        let card_of = card_of.as_deref().filter(|id| is_of_one_series(id, &block.module));
        let owners: Vec<&str> = card_of.into_iter().chain(sourced.iter().copied()).collect();
        if let Some(owner) = owners.first().filter(|_| !owners.contains(&block.module.as_str())) {
            let message = format!("this file belongs to {owner}, whose one macro is `{PREFIX}{owner}`");
            problems.push(problem(file, block.line(), Rule::OneMacro, message));
        }
        if file.dialect == Dialect::C && is_small(file, block) {
            let message = "this block is small: let it cover a function's body, or a significant part of one";
            problems.push(problem(file, block.line(), Rule::SmallBlock, message.to_owned()));
        }
    }
    problems
}

fn of_modules(survey: &Survey) -> Vec<Problem> {
    let files = || survey.files.iter().map(|file| &file.marked);
    let mut in_code = BTreeMap::<&str, Vec<(&Marked, &Block)>>::new();
    for file in files().filter(|file| file.dialect == Dialect::C) {
        file.blocks.iter().for_each(|block| in_code.entry(&block.module).or_default().push((file, block)));
    }
    let switches = || files().flat_map(|file| &file.switches);
    let uses_all = switches().next().is_some() || in_code.values().flatten().any(|(_, block)| block.obeys_all);
    let mut problems = Vec::new();
    for (module, blocks) in in_code {
        if let (Some((file, block)), Some(message)) = (blocks.first(), missing_from_card(survey, module)) {
            problems.push(problem(file, block.line(), Rule::Card, message));
        }
        let is_switched = switches().flat_map(|switch| &switch.entries).any(|(id, _)| id == module);
        if let Some((file, block)) = blocks.iter().find(|(_, block)| uses_all && !is_switched && !block.obeys_all) {
            let message = format!("`SHADOW_ALL` does not turn this on: define `{PREFIX}{module}` under it");
            problems.push(problem(file, block.line(), Rule::AllSwitch, message));
        }
    }
    problems
}

/// With no page that says that it is the module's card, any page that is nobody's will do.
fn missing_from_card(survey: &Survey, module: &str) -> Option<String> {
    let pages = |of: Option<&str>| -> Vec<&Marked> {
        let is_its = |file: &&Surveyed| file.card_of.as_deref().filter(|id| is_of_one_series(id, module)) == of;
        let cards = survey.files.iter().filter(is_its).map(|file| &file.marked);
        cards.filter(|card| card.dialect == Dialect::Markdown).collect()
    };
    let has_macro = |card: &&Marked| {
        outside_code(&card.document, card.dialect).0.iter().any(|(_, line)| named_in(line).any(|id| id == module))
    };
    let cards = pages(Some(module));
    let lack = match cards.first() {
        Some(card) => (!cards.iter().any(has_macro)).then(|| format!("not in its card, {}", card.path)),
        None => (!pages(None).iter().any(has_macro)).then(|| format!("{module} has no card")),
    };
    lack.map(|lack| format!("`{PREFIX}{module}` is used in code, but {lack}"))
}

/// Beside `S01`, a page with the id `S02` is a card. One titled "C99" or with the id `intro` is not.
fn is_of_one_series(a: &str, b: &str) -> bool {
    a.trim_end_matches(char::is_numeric) == b.trim_end_matches(char::is_numeric)
}

fn is_small(file: &Marked, block: &Block) -> bool {
    let code = |lines: std::ops::Range<usize>| {
        let from = |line: usize| file.statements.partition_point(|it| it.lines.start < line);
        let within = file.statements.get(from(lines.start)..from(lines.end)).unwrap_or_default();
        within.iter().map(|it| it.code.trim()).filter(|code| !code.is_empty())
    };
    let is_significant = |keep: Keep| {
        let side: Vec<&str> = code(block.side(keep)).collect();
        side.len() >= SIGNIFICANT_LINES || defines_function(&side.join("\n"))
    };
    // The last line that is more than a brace, and any brace after it.
    let mut before = code(0..block.opener.start).rev();
    let head = match before.next() {
        Some("{") => format!("{} {{", before.next().unwrap_or_default()),
        line => line.unwrap_or_default().to_owned(),
    };
    let is_closed = code(block.closer.end..file.document.all().end).next().is_some_and(|line| line.starts_with('}'));
    let is_body = is_closed && head.ends_with('{') && defines_function(&format!("{head} }}"));
    !(is_body || Keep::ALL.iter().copied().any(is_significant))
}

fn defines_function(code: &str) -> bool {
    outline("block.cpp", code).is_some_and(|outline| outline.definitions.iter().any(|it| it.is_function))
}
