//! Matches conditionals up, and holds those with a shadow macro to the rules.

use super::macros::Macro;
use super::{Block, Dialect, Fault, Ids, PREFIX, Statement, Switch, named_in};
use crate::model::shadow::Rule;
use crate::shadow::document::{Document, Lines};

const IS_ALL: &str = "definedSHADOW_ALL";

/// A conditional whose `#endif` has not come yet.
struct Open {
    opener: Lines,
    divider: Option<Lines>,
    /// `None` for an ordinary conditional.
    guard: Option<Guard>,
}

struct Guard {
    module: String,
    obeys_all: bool,
}

struct Parser<'a> {
    dialect: Dialect,
    ids: &'a Ids,
    open: Vec<Open>,
    blocks: Vec<Block>,
    switches: Vec<Switch>,
    faults: Vec<Fault>,
}

pub(super) fn parse(
    document: &Document,
    statements: &[Statement],
    dialect: Dialect,
    ids: &Ids,
    faults: &mut Vec<Fault>,
) -> (Vec<Block>, Vec<Switch>) {
    // A file with no shadow macro is none of our business, however its conditionals stand.
    let has_macro = |text: &str| !ids.macros_in(text, dialect).is_empty();
    let is_ours = |it: &Statement| has_macro(&it.code) || document.lines(it.lines.clone()).any(has_macro);
    let opens = |it: &Statement| it.directive().is_some_and(|(name, _)| name.starts_with("if"));
    if (dialect == Dialect::C || statements.iter().any(opens)) && !statements.iter().any(is_ours) {
        return (Vec::new(), Vec::new());
    }
    let mut parser =
        Parser { dialect, ids, open: Vec::new(), blocks: Vec::new(), switches: Vec::new(), faults: Vec::new() };
    let mut rest = statements;
    while let [statement, after @ ..] = rest {
        rest = match read_switch(statement, after).filter(|_| dialect == Dialect::C) {
            Some((switch, after)) => {
                parser.refuse_nesting(statement);
                parser.switches.push(switch);
                after
            }
            None => {
                parser.read(statement);
                after
            }
        };
    }
    parser.finish();
    faults.append(&mut parser.faults);
    (parser.blocks, parser.switches)
}

impl Parser<'_> {
    fn fault(&mut self, at: &Statement, rule: Rule, message: impl Into<String>) {
        self.faults.push(Fault::new(at.lines.start, rule, message));
    }

    fn read(&mut self, statement: &Statement) {
        let macros = self.ids.macros_in(&statement.code, self.dialect);
        let word = statement.directive().map_or("", |(word, _)| word);
        let is_in_block = self.open.last().is_some_and(|open| open.guard.is_some());
        let is_marker = match word {
            "if" | "ifdef" | "ifndef" => {
                let guard = self.guard(statement, &macros);
                self.open.push(Open { opener: statement.lines.clone(), divider: None, guard });
                !macros.is_empty()
            }
            "else" => {
                self.divide(statement);
                is_in_block
            }
            "endif" => {
                self.close(statement);
                is_in_block
            }
            _ => {
                if word.starts_with("elif") && (is_in_block || !macros.is_empty()) {
                    self.fault(statement, Rule::Combined, "a shadow block has two sides, so it cannot have an `#elif`");
                } else if word == "define" && !macros.is_empty() {
                    let message =
                        "only a flag or `SHADOW_ALL` may define a shadow macro: a plain build is the original";
                    self.fault(statement, Rule::Marker, message);
                } else if !macros.is_empty() {
                    self.fault(statement, Rule::Marker, "a shadow macro may stand only in a block's `#ifdef`");
                }
                false
            }
        };
        if is_marker && statement.shares_line {
            self.fault(statement, Rule::Marker, "a marker needs a line of its own; only a comment may follow it");
        }
    }

    /// A faulty marker still opens a block, so that the faults after it are real ones.
    fn guard(&mut self, statement: &Statement, macros: &[Macro]) -> Option<Guard> {
        let module = macros.iter().find_map(|found| match found {
            Macro::All => None,
            Macro::Module(module) | Macro::Variant { of: module, .. } => Some(module.clone()),
        });
        let Some(module) = module else {
            if !macros.is_empty() {
                let message =
                    "a conditional on `SHADOW_ALL` may hold only `#define SHADOW_<ID>` lines, and an `#endif`";
                self.fault(statement, Rule::Marker, message);
            }
            return None;
        };
        let (condition, is_own) = (condition(statement), format!("defined{PREFIX}{module}"));
        let obeys_all = [format!("{is_own}||{IS_ALL}"), format!("{IS_ALL}||{is_own}")].contains(&condition);
        if let Some(Macro::Variant { name, of }) = macros.iter().find(|found| matches!(found, Macro::Variant { .. })) {
            self.fault(statement, Rule::OneMacro, format!("`{name}` is a second macro for {of}: use `{PREFIX}{of}`"));
        } else if !obeys_all && (macros.len() > 1 || condition.contains(['&', '|'])) {
            let message = format!("`{PREFIX}{module}` is combined with another condition; it must stand alone");
            self.fault(statement, Rule::Combined, message);
        } else if !obeys_all && condition != is_own {
            let message =
                format!("write `#ifdef {PREFIX}{module}`, with the shadow first and the original after `#else`");
            self.fault(statement, Rule::Marker, message);
        }
        self.refuse_nesting(statement);
        Some(Guard { module, obeys_all })
    }

    fn refuse_nesting(&mut self, statement: &Statement) {
        if let Some(outer) = self.open.iter().find(|open| open.guard.is_some()) {
            let message = format!("this is nested in the shadow block that starts at line {}", outer.opener.start + 1);
            self.fault(statement, Rule::Nested, message);
        }
    }

    fn divide(&mut self, statement: &Statement) {
        match self.open.last_mut() {
            Some(Open { divider: divider @ None, .. }) => *divider = Some(statement.lines.clone()),
            Some(Open { opener, .. }) => {
                let message = format!("a second `#else` for the conditional at line {}", opener.start + 1);
                self.fault(statement, Rule::Unbalanced, message);
            }
            None => self.fault(statement, Rule::Unbalanced, "this `#else` has no `#ifdef`"),
        }
    }

    fn close(&mut self, statement: &Statement) {
        match self.open.pop() {
            Some(Open { opener, divider: Some(divider), guard: Some(Guard { module, obeys_all }) }) => {
                self.blocks.push(Block { module, opener, divider, closer: statement.lines.clone(), obeys_all });
            }
            Some(Open { opener, divider: None, guard: Some(Guard { module, .. }) }) => {
                let message = format!("this block of {module} has no `#else`, so a plain build has no original");
                self.faults.push(Fault::new(opener.start, Rule::MissingElse, message));
            }
            Some(_) => {}
            None => self.fault(statement, Rule::Unbalanced, "this `#endif` has no `#ifdef`"),
        }
    }

    fn finish(&mut self) {
        for Open { opener, guard, .. } in std::mem::take(&mut self.open) {
            // A block that lacks its `#endif` takes that of the include guard around it.
            let suspect = self.blocks.last().filter(|block| block.opener.start > opener.start);
            let message = match (guard, suspect) {
                (Some(Guard { module, .. }), _) => format!("this block of {module} has no `#endif`"),
                (None, Some(block)) => {
                    format!("this conditional has no `#endif`, unless the block at line {} has taken it", block.line())
                }
                (None, None) => "this conditional has no `#endif`".to_owned(),
            };
            self.faults.push(Fault::new(opener.start, Rule::Unbalanced, message));
        }
    }
}

/// Without spaces and brackets, so that `#ifdef A` and `#if defined (A)` are both `definedA`.
fn condition(statement: &Statement) -> String {
    let compact = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '(' || c == ')', "");
    let name = |rest: &str| match rest.contains(['&', '|']) {
        true => compact(rest),
        false => rest.split_whitespace().next().unwrap_or_default().to_owned(),
    };
    match statement.directive() {
        Some(("ifdef", rest)) => format!("defined{}", name(rest)),
        Some(("ifndef", rest)) => format!("!defined{}", name(rest)),
        Some(("if", rest)) => compact(rest),
        _ => String::new(),
    }
}

/// The switch that starts at `opener`, if one does, and the statements after it.
fn read_switch<'a>(opener: &Statement, mut rest: &'a [Statement]) -> Option<(Switch, &'a [Statement])> {
    let undefined = |condition: &str| condition.strip_prefix("!definedSHADOW_").map(str::to_owned);
    let only = match condition(opener).strip_prefix(IS_ALL).filter(|_| !opener.shares_line)? {
        "" => None,
        further => Some(undefined(further.strip_prefix("&&")?)?),
    };
    let (mut entries, mut inner) = (Vec::new(), None::<String>);
    loop {
        let (statement, after) = rest.split_first()?;
        rest = after;
        if statement.code.trim().is_empty() {
            continue;
        }
        let module = match statement.directive().filter(|_| !statement.shares_line)? {
            ("endif", _) => match inner.take() {
                Some(module) => module,
                None => return Some((Switch { lines: opener.lines.start..statement.lines.end, entries }, rest)),
            },
            ("define" | "undef", name) if name.starts_with(PREFIX) => named_in(name).next()?.to_owned(),
            _ if inner.is_none() => inner.insert(undefined(&condition(statement))?).clone(),
            _ => return None,
        };
        if only.iter().chain(&inner).any(|expected| *expected != module) {
            return None;
        }
        entries.push((module, statement.lines.clone()));
    }
}
