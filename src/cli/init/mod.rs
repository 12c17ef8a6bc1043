//! `tribunal init`. It adds to files, and never takes away what a person wrote in one.

mod agent;
mod ci;
mod gitlab;
mod hooks;
mod panel;
mod settings;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use clap::Args;

use self::agent::Agent;
use self::ci::Service;
use super::args::PlainOutput;
use super::hook::Hook;
use super::{Place, output};
use crate::config::{POLICY_FILE, REPOSITORY_EXAMPLE, USER_EXAMPLE};
use crate::git::Repository;
use crate::model::{Error, Result};
use crate::report::terminal;
use crate::sys::rewrite::unwritable;

#[derive(Args)]
pub(super) struct InitArgs {
    /// Install git hooks instead, keeping any that are there [default: pre-commit,pre-push]
    #[arg(long, value_name = "HOOK", num_args = 0.., value_delimiter = ',', ignore_case = true)]
    hooks: Option<Vec<Hook>>,
    /// Take Tribunal out of the git hooks
    #[arg(long, conflicts_with = "hooks")]
    remove_hooks: bool,
    /// Write a CI job that gates pull requests instead
    #[arg(long, value_name = "SERVICE", ignore_case = true)]
    ci: Option<Service>,
    /// The CI job's panel, of anthropic, openai, gemini-api, claude, codex and gemini [default: anthropic,openai]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "ci")]
    engines: Vec<String>,
    /// Give a coding agent the MCP server and a skill instead, keeping its other settings
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    agents: Vec<Agent>,
    #[command(flatten)]
    output: PlainOutput,
}

/// Paths, by what became of them.
#[derive(Default, serde::Serialize)]
struct Written {
    created: Vec<String>,
    kept: Vec<String>,
    changed: Vec<String>,
    removed: Vec<String>,
    /// What the user should know or do next.
    #[serde(skip)]
    advice: Vec<String>,
}

pub(super) fn run(place: &Place, args: &InitArgs) -> Result<()> {
    let mut written = Written::default();
    if let Err(error) = write(place, args, &mut written) {
        // What was written before the failure stays, so the user has to hear of it.
        output::print_aside(&Written { advice: Vec::new(), ..written }.describe(output::width()));
        return Err(error);
    }
    args.output.print(&written, Written::describe)
}

fn write(place: &Place, args: &InitArgs, written: &mut Written) -> Result<()> {
    let repository = Repository::discover(&place.dir)?;
    let needed_for = |flag: &str| -> Result<&Arc<Repository>> {
        let outside = || Error::input(format!("{flag} needs a git repository, and {} is in none", place.dir.display()));
        repository.as_ref().ok_or_else(outside)
    };
    if let Some(service) = args.ci {
        ci::write(needed_for("--ci")?.root(), service, &args.engines, written)?;
    }
    if !args.agents.is_empty() {
        agent::install(needed_for("--agent")?.root(), &args.agents, written)?;
    }
    if let Some(hooks) = &args.hooks {
        hooks::install(needed_for("--hooks")?, hooks, written)?;
    } else if args.remove_hooks {
        hooks::remove(needed_for("--remove-hooks")?, written)?;
    } else if args.ci.is_none() && args.agents.is_empty() {
        if let Some(repository) = &repository {
            written.create(&repository.root().join(POLICY_FILE), REPOSITORY_EXAMPLE)?;
        }
        written.create(place.named_config.as_ref().unwrap_or(&place.home.config_file), USER_EXAMPLE)?;
        written
            .advise("Next, `tribunal doctor` shows which engines are ready, and `tribunal review` reviews your work.");
    }
    Ok(())
}

impl Written {
    fn create(&mut self, path: &Path, content: &str) -> Result<()> {
        let create = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            File::create_new(path)?.write_all(content.as_bytes())
        };
        let list = match create() {
            Ok(()) => &mut self.created,
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists && path.is_file() => &mut self.kept,
            Err(cause) => return Err(unwritable(path, &cause)),
        };
        list.push(path.display().to_string());
        Ok(())
    }

    fn advise(&mut self, paragraph: impl Into<String>) {
        self.advice.push(paragraph.into());
    }

    fn describe(&self, width: usize) -> String {
        let lists = [
            ("Wrote", &self.created, ""),
            ("Changed", &self.changed, ""),
            ("Removed", &self.removed, ""),
            ("Kept", &self.kept, ", which already exists"),
        ];
        let paths: String = lists
            .into_iter()
            .flat_map(|(verb, paths, why)| paths.iter().map(move |path| format!("{verb} {path}{why}\n")))
            .collect();
        let advice = self.advice.iter().map(|paragraph| terminal::remark(paragraph, width));
        [paths].into_iter().filter(|paths| !paths.is_empty()).chain(advice).collect::<Vec<_>>().join("\n")
    }
}
