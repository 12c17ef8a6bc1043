//! `shadow lint`: the rules that span files, on top of each file's own.

use std::collections::BTreeMap;
use std::path::Path;

use super::markers::{Block, Dialect, Marked, PREFIX, named_in, outside_code};
use super::survey::{Survey, Surveyed};
use crate::change::syntax::outline;
use crate::config::ShadowSettings;
use crate::model::shadow::{Keep, Lint, Problem, Rule};
use crate::model::{Error, Result, Sorting};

/// Lines of code that make a block significant, though it is no function.
const SIGNIFICANT_LINES: usize = 4;

/// Reports on the files under `path`. Where that lies in `here`, their cards and switches may be anywhere in `here`.
pub(crate) fn lint(here: &Path, path: &Path, settings: &ShadowSettings) -> Result<Lint> {
    let target = here.join(path).canonicalize();
    let target = target.map_err(|cause| Error::input(format!("{}: cannot be read: {cause}", path.display())))?;
    if !target.is_dir() && Dialect::of(&target.to_string_lossy()).is_none() {
        return Err(Error::input(format!("{}: is not C, C++, Markdown or LaTeX", path.display())));
    }
    let folder = if target.is_dir() { &target } else { target.parent().unwrap_or(here) };
    let mut lint = lint_within(folder, &target, here, settings)?;
    let spans_files = |problem: &Problem| matches!(problem.rule, Rule::Card | Rule::AllSwitch);
    if lint.errors.iter().chain(&lint.warnings).any(spans_files) && folder != here && folder.starts_with(here) {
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
    problems.order_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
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

/// Each file is told, so that a lint of that file alone says the same.
fn of_modules(survey: &Survey) -> Vec<Problem> {
    let code = || survey.files.iter().map(|file| &file.marked).filter(|file| file.dialect == Dialect::C);
    let mut by_module = BTreeMap::<&str, Vec<(&Marked, &Block)>>::new();
    for file in code() {
        file.blocks.iter().for_each(|block| by_module.entry(&block.module).or_default().push((file, block)));
    }
    let mut problems = Vec::new();
    for (module, blocks) in by_module {
        let missing = missing_from_card(survey, module);
        let switched: Vec<(&Marked, usize)> =
            code().filter_map(|file| Some((file, file.switch_line(module)?))).collect();
        let obeys_all = |file: &Marked, block: &Block| {
            let reaches = |(holder, line): &(&Marked, usize)| match holder.path == file.path {
                true => *line < block.line(),
                false => is_included(&holder.path),
            };
            block.obeys_all || switched.iter().any(reaches)
        };
        for in_file in blocks.chunk_by(|a, b| a.0.path == b.0.path) {
            if let (Some((file, block)), Some(message)) = (in_file.first(), &missing) {
                problems.push(problem(file, block.line(), Rule::Card, message.clone()));
            }
            if let Some((file, block)) = in_file.iter().find(|(file, block)| !obeys_all(file, block)) {
                let message = format!(
                    "`SHADOW_ALL` does not turn this on: write `#if defined({PREFIX}{module}) || defined(SHADOW_ALL)`"
                );
                problems.push(problem(file, block.line(), Rule::AllSwitch, message));
            }
        }
    }
    problems
}

/// What a source defines holds only in that source.
fn is_included(path: &str) -> bool {
    let path = path.strip_suffix(".in").unwrap_or(path).to_lowercase();
    ![".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".cppm", ".ixx"].iter().any(|ending| path.ends_with(ending))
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
