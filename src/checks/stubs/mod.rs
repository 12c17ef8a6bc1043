//! `stub_scan`: unfinished code that the change adds.

#[cfg(test)]
mod tests;

use super::Scene;
use super::observed::{Flag, Observed};
use super::pattern::re;
use super::repo::Mentions;
use super::unit::{Unit, any_between};
use super::version::Version;
use crate::change::syntax::Language;
use crate::model::{Category, Certainty, Result, Severity};

#[derive(Clone, Copy, PartialEq)]
enum Stub {
    /// Fails when it is reached.
    Throws,
    /// A function that fails when it is reached, with no word on whether it is unfinished.
    Unexplained,
    /// Such a method, which may be there to be overridden.
    Doubtful,
    /// A function that holds a reminder and no logic.
    Hollow,
    /// A comment that stands in for code that was left out.
    Elision,
    Reminder,
}

impl Stub {
    fn may_be_meant(self) -> bool {
        matches!(self, Self::Unexplained | Self::Doubtful)
    }
}

pub(super) fn check(scene: &Scene) -> Result<Observed> {
    let stubs: Vec<(&Unit, u32, Stub)> = scene.units.iter().flat_map(in_unit).collect();
    let doubtful = stubs.iter().filter(|(.., stub)| stub.may_be_meant());
    let names = doubtful.filter_map(|(unit, line, _)| enclosing_function(unit.head(), *line));
    let mentions = scene.evidence.head.map(|head| Mentions::search(head, names)).transpose()?;
    // What another file defines too is abstract by custom, or one part of a plug-in's interface.
    let is_overridden = |unit: &Unit, line: u32| {
        let name = enclosing_function(unit.head(), line)?;
        let defines = |text: &str| {
            re!(r"\b(?:def|fn|func|fun|public|protected) |\{$").is_match(text)
                && is_function(text)
                && function_name(text) == Some(name)
        };
        Some(mentions.as_ref()?.of(name)?.iter().any(|hit| hit.path != unit.path && defines(&hit.text)))
    };
    let ai_written = scene.evidence.ai_written;
    Ok(Observed::flags(stubs.iter().filter_map(|&(unit, line, stub)| {
        let flag = describe(unit, line, stub, ai_written);
        match stub {
            Stub::Doubtful if is_overridden(unit, line) == Some(true) => None,
            Stub::Unexplained => Some(flag.proved(ai_written || is_overridden(unit, line) != Some(true))),
            // A callback often has to be given, and has nothing to do.
            Stub::Hollow => Some(flag.proved(ai_written || !is_callback(unit, line))),
            _ => Some(flag),
        }
    })))
}

fn in_unit<'u>(unit: &'u Unit<'u>) -> Vec<(&'u Unit<'u>, u32, Stub)> {
    // What a generator hands to its users is meant to be filled in.
    if re!(r"(?:^|/)(?:templates|boilerplates?|scaffolds?|skeletons?)/|\.(?:template|te?mpl|tpl)$").is_match(unit.path)
    {
        return Vec::new();
    }
    let mut stubs: Vec<_> = unit.product_lines().filter_map(|line| Some((unit, line, stub_at(unit, line)?))).collect();
    // A reminder just above a stub is part of it.
    stubs.dedup_by(|next, previous| {
        let is_one = previous.2 == Stub::Reminder
            && matches!(next.2, Stub::Throws | Stub::Unexplained)
            && next.1 == previous.1 + 1;
        if is_one {
            *previous = *next;
        }
        is_one
    });
    stubs
}

fn enclosing_function(head: &Version, line: u32) -> Option<&str> {
    let headers = std::iter::once(line).chain(head.headers(line));
    function_name(headers.map(|at| head.code(at)).find(|code| is_function(code))?)
}

fn is_callback(unit: &Unit, line: u32) -> bool {
    let head = unit.head();
    let mut functions = head.headers(line).map(|at| head.code(at)).filter(|code| is_function(code));
    functions.next().is_some_and(|own| re!(r"[=:,(] *(?:async )?function\b|=>").is_match(own))
        && functions.next().is_some()
}

fn stub_at(unit: &Unit, line: u32) -> Option<Stub> {
    let head = unit.head();
    throwing(unit, line).or_else(|| {
        let comment = Some(head.comment(line)).filter(|comment| !comment.is_empty())?;
        let elision = re!(
            r"(?i)^(?://|#|/\*|--)\s*(?:\.\.\.\s*\(?(?:existing|rest of|remaining",
            r"|previous) (?:\w+ ){0,2}(?:code|file|function|implementation|methods?)\b",
            r"|(?:the )?rest of (?:the )?\w+ (?:remains |is )?(?:unchanged|the same|goes here)",
            r"|(?:your|add your) (?:code|logic|implementation) (?:goes )?here|implementation goes here)"
        );
        if elision.is_match(comment) {
            return Some(Stub::Elision);
        }
        let is_reminder = re!(
            r"^\W*(?:TODO|FIXME|XXX)\b|(?i)^\W*(?:todo:|stub\W*$|placeholder\W*$",
            r"|not (?:yet )?implemented(?: yet)?\W*$)"
        );
        is_reminder.is_match(comment).then(|| if is_hollow(head, line) { Stub::Hollow } else { Stub::Reminder })
    })
}

fn throwing(unit: &Unit, line: u32) -> Option<Stub> {
    let head = unit.head();
    let code = head.code(line);
    if !re!(r"\b(?:todo!|unimplemented!|TODO\(|raise\b|throw\b|panic\b|fatalError\()").is_match(code) {
        return None;
    }
    if re!(r"\btodo!\s*[(\[{]|(?:^\s*|[=>{] |return )TODO\(").is_match(code)
        && !matches!(unit.language, Some(Language::C | Language::Cpp))
    {
        return Some(Stub::Throws);
    }
    let statement = if code.ends_with('(') {
        format!("{} {}", head.line(line), head.line(line + 1))
    } else {
        head.line(line).to_owned()
    };
    let is_typed = re!(r"\bNotImplemented(?:Error|Exception)?\b|\bunimplemented!").is_match(code);
    let is_worded =
        re!(r#"(?i)["'`](?:\w+:? (?:is )?)?(?:not (?:yet )?implemented|unimplemented|todo\b|implement me)"#)
            .is_match(&statement);
    let is_abstract_or_conditional = re!(r"(?i)sub-?class|overrid|abstract").is_match(&statement)
        || re!(r"\bor raise\b|\braise\b.* (?:if|unless) ").is_match(code);
    if !is_typed && !is_worded || is_abstract_or_conditional {
        return None;
    }
    let says_unfinished = re!(
        r"(?i)\b(?:todo|fixme|implement me)\b",
        r"|UnsupportedOperationException\(.(?:not implemented yet|not yet implemented|unimplemented method)"
    );
    let is_deliberate = re!(
        r"(?i)sub-?class|overrid|abstract|support|must |should |cannot|can't|instead|available",
        r"|deprecated|intention|will not|never|only"
    );
    let has_reminder =
        re!(r"(?i)\b(?:todo|fixme)\b(?:\W*$|.*\b(?:implement|write|finish|add))").is_match(head.comment(line - 1));
    if says_unfinished.is_match(&statement)
        || has_reminder && !re!(r"(?i)\bnot (?:yet )?supported").is_match(&statement)
    {
        return Some(Stub::Throws);
    }
    // Under a condition, it refuses one case. With a reason, it refuses on purpose.
    let is_explained = re!(r#"["'](?:[^"' ]+ ){3}"#).is_match(&statement)
        && !re!(r"(?i)[ \x22'](?:un)?implement|\b(?:yet|later|soon|stub)\b").is_match(&statement);
    let header = if is_function(code) { Some(line) } else { head.headers(line).next() };
    if header.is_some_and(|header| !is_function(head.code(header)))
        || code.contains("=>") && !is_function(code)
        || is_explained
        || is_deliberate.is_match(&statement)
    {
        return None;
    }
    let Some(header) = header else { return Some(Stub::Doubtful) };
    if re!(r"(?i)not_?implemented|unimplemented|unsupported")
        .is_match(function_name(head.code(header)).unwrap_or_default())
    {
        return None;
    }
    let mut decorators = (header.saturating_sub(4)..header)
        .rev()
        .map(|above| head.code(above).trim_start())
        .take_while(|code| code.starts_with(['@', '#']));
    if decorators.any(|code| re!(r"(?i)abstract|overload|dispatch|cfg\(").is_match(code)) {
        return None;
    }
    let owner_line = head.headers(header).next();
    let owner = owner_line.map(|owner| head.code(owner));
    let is_declaration = re!(r#"^\s*(?:$|[@)"']|(?:async )?def |raise |pass$|end$|self, |\w+(?:: .*)?,$)"#);
    let is_interface =
        owner_line.is_some_and(|owner| head.body(owner).all(|inner| is_declaration.is_match(head.code(inner))));
    let is_method = head.indent(header) > 0 || head.code(header).starts_with("func (");
    match owner {
        _ if !is_method => Some(Stub::Unexplained),
        Some(owner)
            if re!(r"Base|Abstract|ABC|Protocol|Interface|Mixin|\babstract\b|\btrait\b|^\s*module\b")
                .is_match(owner) =>
        {
            None
        }
        _ if is_interface
            || is_redefined(head, header)
            || (header + 1..line).any(|at| is_deliberate.is_match(head.line(at))) =>
        {
            None
        }
        _ => Some(Stub::Doubtful),
    }
}

fn is_function(code: &str) -> bool {
    let is_control = re!(
        r"^[\s}]*(?:if|else|elif|elsif|unless|for|while|switch|match|case|when|default|try|catch",
        r"|except|with|raise|throw|panic)\b"
    );
    let declares = re!(
        r"\b(?:def|fn|func|fun|function)\b|[=:] (?:async )?\(.*\)[^=;]*=> \{",
        r"|^[\s\w<>\[\],.*&:~?]+\((?:.*\)[^=;]*\{.*|.*\)|.*,)?$"
    );
    !is_control.is_match(code) && declares.is_match(code)
}

fn function_name(code: &str) -> Option<&str> {
    re!(
        r"(\w+)(?: =|:) (?:async )?function\b",
        r"|\b(?:def|fn|fun|function|const|let|func(?: \([^)]*\))?) (?:self\.)?(\w+)|(\w+)\s*\("
    )
    .first(code)
}

/// Whether the file has a second method of this name, which makes the first an abstract one.
fn is_redefined(head: &Version, header: u32) -> bool {
    let Some(name) = function_name(head.code(header)) else { return false };
    let mut others = head.code_lines().filter(|(line, code)| *line != header && code.contains(name));
    others.any(|(_, code)| {
        code.trim_start().get(..3) == head.code(header).trim_start().get(..3) && function_name(code) == Some(name)
    })
}

/// Whether the reminder asks for the body of a function that does nothing but return a constant.
fn is_hollow(head: &Version, line: u32) -> bool {
    let is_trivial = re!(
        r#"^\s*(?:pass|\.\.\.|[{}"']|\).*[:{]|(?:return\b)?\s*(?:None|nil|null|NULL|undefined|[Tt]rue"#,
        r#"|[Ff]alse|0(?:\.0)?|\[\]|\{\}|""|''|Ok\(\(\)\)|Vec::new\(\)|vec!\[\]|nil, nil)?;?)$"#
    );
    let asks_for_body = re!(
        r"(?i)\b(?:implement(?:ed|ation)?|stub|placeholder|fill in|finish|real|actual(?:ly)?)\b",
        r"|^\W*(?:TODO|FIXME)\W*$"
    );
    let Some(header) = head.headers(line).next().filter(|&header| is_function(head.code(header))) else { return false };
    let returns_nothing =
        || head.body(header).all(|inner| matches!(head.code(inner).trim(), "" | "pass" | "..." | "\""));
    head.body(header).any(|inner| inner == line)
        && head.body(header).all(|inner| is_trivial.is_match(head.code(inner)))
        && (asks_for_body.is_match(head.comment(line)) || returns_nothing())
}

fn describe(unit: &Unit, line: u32, stub: Stub, ai_written: bool) -> Flag {
    // In a class that a person has just written, such a method is nearly always there to be overridden.
    let is_added = |header: u32| any_between(&unit.added, header, header);
    let is_in_new_class = unit.head().headers(line).all(is_added);
    let is_method_new = unit.head().headers(line).next().is_none_or(is_added);
    let name = enclosing_function(unit.head(), line).map_or_else(|| "This code".to_owned(), |name| format!("`{name}`"));
    let (severity, certainty, title, rationale) = match stub {
        Stub::Throws | Stub::Unexplained => (
            Severity::High,
            Certainty::Fact,
            format!("{name} is not implemented"),
            "This stub fails whenever it is reached.",
        ),
        Stub::Doubtful => (
            if is_in_new_class && !ai_written { Severity::Low } else { Severity::Medium },
            // Classes outside the repository may override a method that was never anything else.
            if ai_written || !is_method_new { Certainty::Inference } else { Certainty::Hint },
            format!("{name} is not implemented"),
            "This stub fails whenever it is reached, and nothing marks it as abstract or unsupported.",
        ),
        Stub::Hollow => (
            Severity::High,
            Certainty::Fact,
            format!("{name} is an empty stub"),
            "It holds a reminder and no logic, so its callers go on as if the work had been done.",
        ),
        Stub::Elision => (
            Severity::High,
            Certainty::Fact,
            "A placeholder comment stands in for code".to_owned(),
            "The code that this comment refers to is not in the file.",
        ),
        Stub::Reminder => (
            Severity::Low,
            Certainty::Fact,
            "A reminder of unfinished work was added".to_owned(),
            "The comment says that work remains.",
        ),
    };
    let fix = "Write the missing code, or leave the unfinished part out of this change.";
    Flag::new(severity, Category::Correctness, title).certainty(certainty).why(rationale).fix(fix).at(unit, line)
}
