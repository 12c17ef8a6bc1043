//! Keeps `docs/commands.md` equal to the command line's definition.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

use super::args::Cli;
use super::help::GROUPS;
use crate::testing::{assert_published, markdown_text};

const INTRODUCTION: &str = "# Commands

This page is made from the command line's definition, as `tribunal help COMMAND` and `tribunal man` are.
The exit codes are under [reviews](reviews.md#verdict) and [the gate](gate.md). These options work with every command:
";

#[test]
fn the_command_reference_is_current() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut page = format!("{INTRODUCTION}{}", table(&root, |_| true));
    for (job, names) in GROUPS {
        writeln!(page, "\n## {job}").unwrap();
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            describe(&root, command, &mut page);
        }
    }
    assert_published("docs/commands.md", &page);
}

fn describe(parent: &Command, command: &Command, page: &mut String) {
    let about = command.get_long_about().or(command.get_about()).expect("each command says what it does").to_string();
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<&str> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let name = command.get_bin_name().unwrap();
    write!(page, "\n### `{name}`\n\n{}\n\n```text\n{}\n```\n", sentences(&about), usage.join("\n")).unwrap();
    let is_inherited = |arg: &Arg| parent.get_arguments().any(|it| it.get_id() == arg.get_id() && it.is_global_set());
    page.push_str(&table(command, |arg| !is_inherited(arg)));
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        describe(command, inner, page);
    }
}

fn table(command: &Command, is_shown: impl Fn(&Arg) -> bool) -> String {
    let is_built_in = |arg: &Arg| ["help", "version"].contains(&arg.get_id().as_str());
    let args = command.get_arguments().filter(|arg| !arg.is_hide_set() && !is_built_in(arg) && is_shown(arg));
    let rows: String = args.map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(arg: &Arg) -> String {
    let help = arg.get_long_help().or(arg.get_help()).unwrap_or_else(|| panic!("`{arg}` has no help"));
    let mut meaning = sentences(&help.to_string());
    if arg.get_action().takes_values() {
        let choices: Vec<String> = arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
        if !choices.is_empty() {
            write!(meaning, " One of {}.", choices.join(", ")).unwrap();
        }
        if let [default] = arg.get_default_values() {
            write!(meaning, " The default is `{}`.", default.display()).unwrap();
        }
    }
    format!("| `{}` | {meaning} |\n", arg.to_string().replace('|', r"\|"))
}

fn sentences(help: &str) -> String {
    help.split("\n\n").map(|paragraph| sentence(&markdown_text(paragraph))).collect::<Vec<_>>().join(" ")
}

/// Turns a line of help into a sentence. Help leaves out the last full stop, and puts a default in brackets.
fn sentence(help: &str) -> String {
    match help.strip_suffix(']').and_then(|help| help.split_once(" [default: ")) {
        Some((meaning, default)) => format!("{meaning}. Default: {default}."),
        None => format!("{}.", help.trim_end_matches('.')),
    }
}
