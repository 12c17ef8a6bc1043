//! `tribunal man`: one manual page for every command, made from the command line's own definition.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::args::Cli;
use super::output;
use crate::model::{Error, Result};

/// The manual's last sections, which cannot be made from the command line's definition.
const LAST_SECTIONS: &str = include_str!("man.roff");

pub(super) fn run() -> Result<()> {
    let page = page().map_err(|cause| Error::failure(format!("the manual cannot be made: {cause}")))?;
    output::print(&String::from_utf8_lossy(&page))
}

fn page() -> io::Result<Vec<u8>> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let (man, mut page) = (Man::new(root.clone()).title("TRIBUNAL"), Vec::new());
    man.render_title(&mut page)?;
    // Hyphenation is turned off, since it would split the names of flags.
    writeln!(page, ".nh\n.ad l")?;
    man.render_name_section(&mut page)?;
    write!(page, ".SH SYNOPSIS\n{}", usage(&root))?;
    man.render_options_section(&mut page)?;
    commands(&root, &mut page)?;
    page.write_all(LAST_SECTIONS.as_bytes())?;
    Ok(page)
}

fn commands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let is_inherited = |id: &clap::Id| parent.get_arguments().any(|arg| arg.get_id() == id && arg.is_global_set());
        let is_said_above = |arg: &clap::Arg| is_inherited(arg.get_id()) || arg.get_id() == "help";
        let man = Man::new(command.clone().mut_args(|arg| if is_said_above(&arg) { arg.hide(true) } else { arg }));
        let mut text = Vec::new();
        man.render_description_section(&mut text)?;
        write!(text, ".PP\n{}", usage(command))?;
        man.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "");
        let name = command.get_bin_name().unwrap_or(command.get_name()).to_uppercase();
        write!(page, ".SH \"{name}\"\n{}", text.replace("\n.SH ", "\n.SS "))?;
        commands(command, page)?;
    }
    Ok(())
}

/// The command's usage lines as `--help` gives them, formatted as roff.
fn usage(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    let form = |line: &str| format!("\\fB{}\\fR\n.br\n", line.trim().replace('-', r"\-"));
    usage.trim_start_matches("Usage:").lines().map(form).collect()
}
