//! Lists the commands in `--help` by job, which clap cannot do by itself.

use std::fmt::Write;

use clap::{ArgMatches, Command};

const WIDTH: usize = 100;
const NAME_WIDTH: usize = 13;

/// The everyday ones come first.
pub(super) const GROUPS: &[(&str, &[&str])] = &[
    ("Review a change", &["review", "gate", "signoff", "audit", "advise"]),
    ("Work with findings", &["findings", "explain", "ask", "fix", "pair", "judge", "show", "list"]),
    ("Set up", &["init", "doctor", "mcp", "state", "completions", "man"]),
    ("Learn and measure", &["trust", "calibrate", "eval", "shadow"]),
    ("Run a daemon", &["serve", "submit", "jobs", "schedule", "repo", "token", "worker", "backup", "restore"]),
];

/// The list is laid out only if there is help or an error to show.
pub(super) fn matches(root: fn() -> Command) -> ArgMatches {
    root().try_get_matches().unwrap_or_else(|_| grouped(root()).get_matches())
}

fn grouped(root: Command) -> Command {
    let heading = *root.get_styles().get_header();
    let literal = *root.get_styles().get_literal();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let margin = format!("\n  {:NAME_WIDTH$}", "");
            let about = textwrap::wrap(&about, WIDTH - NAME_WIDTH - 2).join(&margin);
            let _ = writeln!(template, "  {literal}{:NAME_WIDTH$}{literal:#}{about}", command.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}\n\n");
    template.push_str("Start with `tribunal doctor` and `tribunal review`. `tribunal help COMMAND` says more.\n");
    root.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let root = Cli::command();
        let mut shown: Vec<&str> =
            root.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name).collect();
        let mut listed: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        shown.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, shown);
    }
}
