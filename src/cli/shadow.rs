//! `tribunal shadow`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use tokio_util::sync::CancellationToken;

use super::args::{PlainFormat, PlainOutput};
use super::exit::Exit;
use super::{Place, ask, block_on, output, review, runtime};
use crate::model::shadow::{Keep, ShadowReport};
use crate::model::{Error, Result, Time, text};
use crate::report::{self, terminal::shadow as terminal};
use crate::shadow::{self, Options, Pending, Project};
use crate::store::Store;

#[derive(Args)]
pub(super) struct ShadowArgs {
    #[command(subcommand)]
    action: Action,
    /// How to print the result; markdown is for a run's report
    #[arg(long, global = true, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

impl Format {
    fn plain(self) -> PlainOutput {
        PlainOutput { format: if self == Self::Json { PlainFormat::Json } else { PlainFormat::Text } }
    }

    fn print(self, report: &ShadowReport) -> Result<()> {
        match self {
            Self::Markdown => output::print(&report::shadow::markdown(report)),
            _ => self.plain().print(report, terminal::report),
        }
    }
}

#[derive(Subcommand)]
enum Action {
    /// Check the shadow blocks in code, cards and notes; exit 1 if a rule is broken
    Lint {
        /// A file or folder
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Have one engine rebuild a module from its card, and another compare the two versions
    Run(RunArgs),
    /// Show each module's scores and the total, or one module's latest report
    Score {
        /// A module, such as S01
        id: Option<String>,
    },
    /// Resolve a module's blocks under the current folder; exit 1 if tests or the benchmark regress
    Merge(MergeArgs),
    /// Show the open blocks, the history of scores and the module to take next
    Status,
}

#[derive(Args)]
struct RunArgs {
    /// A module, such as S01
    id: String,
    /// Put the shadow in the working tree, as blocks
    #[arg(long)]
    apply: bool,
    /// The engine that writes the shadow [default: shadow.developer, or the first of the panel]
    #[arg(long, value_name = "ENGINE")]
    developer: Option<String>,
    /// The engine that compares them [default: shadow.reviewer, or the next model of the panel]
    #[arg(long, value_name = "ENGINE")]
    reviewer: Option<String>,
    /// Ask afresh, even where an answer is stored
    #[arg(long)]
    no_cache: bool,
}

#[derive(Args)]
struct MergeArgs {
    /// A module, such as S01
    id: String,
    /// The side to keep in every block [default: ask]
    #[arg(long, value_name = "original|shadow")]
    keep: Option<Keep>,
    /// Do not ask; needed without a terminal
    #[arg(long, short, requires = "keep")]
    yes: bool,
}

pub(super) fn run(place: &Place, ShadowArgs { action, format }: ShadowArgs) -> Result<Exit> {
    place.refuse_server("`shadow`")?;
    if format == Format::Markdown && !matches!(action, Action::Run(_) | Action::Score { id: Some(_) }) {
        return Err(Error::input("--format markdown goes only with `shadow run ID` and `shadow score ID`"));
    }
    let output = format.plain();
    let store = || Store::open_existing(&place.home.data);
    let status = || Project::at(&place.dir)?.status(&place.config()?.shadow, store()?.as_ref());
    match action {
        Action::Lint { path } => {
            let lint = shadow::lint(&place.dir, &path, &place.config()?.shadow)?;
            output.print(&lint, |lint, _| terminal::lint(lint)).map(|()| exit_if(!lint.errors.is_empty()))
        }
        Action::Run(args) => rebuild(place, &args, format),
        Action::Merge(args) => merge(place, &args, output),
        Action::Score { id: Some(id) } => {
            let report = Project::at(&place.dir)?.latest_report(&id, store()?.as_ref())?;
            format.print(&report).map(|()| Exit::Done)
        }
        Action::Score { id: None } => output.print(&status()?.scoreboard, terminal::scores).map(|()| Exit::Done),
        Action::Status => output.print(&status()?, terminal::status).map(|()| Exit::Done),
    }
}

fn exit_if(needs_changes: bool) -> Exit {
    if needs_changes { Exit::ChangesRequested } else { Exit::Done }
}

fn rebuild(place: &Place, args: &RunArgs, format: Format) -> Result<Exit> {
    let (config, project) = (place.config()?, Project::at(&place.dir)?);
    let options = Options {
        run: Time::now().new_id(),
        module: &args.id,
        developer: args.developer.as_deref(),
        reviewer: args.reviewer.as_deref(),
        apply: args.apply,
        use_cache: !args.no_cache,
    };
    let report =
        review::with_services(place, async |services| shadow::run(&project, options, &config, services).await)?;
    format.print(&report)?;
    Ok(if report.refusal.is_some() { Exit::Refused } else { Exit::Done })
}

fn merge(place: &Place, args: &MergeArgs, output: PlainOutput) -> Result<Exit> {
    let settings = place.config()?.shadow;
    let pending = Pending::find(&place.dir, &args.id, &settings)?;
    let choices = match args.keep {
        Some(keep) if args.yes => vec![keep; pending.blocks.len()],
        _ if !ask::has_terminal() => {
            let error = Error::input("a merge is your decision, and there is no terminal to ask on");
            return Err(error.hint("add `--keep original --yes` or `--keep shadow --yes`"));
        }
        keep => match choose(&pending, keep)? {
            Some(choices) => choices,
            None => {
                output::print_aside("No file was changed.\n");
                return Ok(Exit::Done);
            }
        },
    };
    let merged = block_on(async {
        let cancel = CancellationToken::new();
        runtime::cancel_on_signal(cancel.clone())?;
        pending.merge(&choices, &settings, &cancel).await
    })??;
    output.print(&merged, terminal::merge).map(|()| exit_if(!merged.regressions.is_empty()))
}

/// Asks which side to keep in each block. It returns `None` if the person stops at any point.
fn choose(pending: &Pending, keep: Option<Keep>) -> Result<Option<Vec<Keep>>> {
    #[derive(Clone, Copy)]
    enum Answer {
        Side(Keep),
        EachBlock,
        Quit,
    }
    let [original, shadow] = [Keep::Original, Keep::Shadow].map(|keep| (keep.as_str(), Answer::Side(keep)));
    let (quit, blocks) = (("quit", Answer::Quit), &pending.blocks);
    output::print_aside(&terminal::pending(pending.module(), blocks));
    let answer = match keep {
        Some(keep) => ask::confirm(&format!("Keep the {keep} in {}?", text::count(blocks.len(), "block")))?
            .and_then(|is_agreed| is_agreed.then_some(Answer::Side(keep))),
        None => ask::choose("Keep which?", &[original, shadow, ("block by block", Answer::EachBlock), quit])?,
    };
    match answer {
        Some(Answer::Side(keep)) => return Ok(Some(vec![keep; blocks.len()])),
        Some(Answer::EachBlock) => {}
        Some(Answer::Quit) | None => return Ok(None),
    }
    let mut choices = Vec::new();
    for (number, block) in (1..).zip(blocks) {
        output::print_aside(&terminal::block(block, output::width()));
        let question = format!("Block {number} of {}: keep which?", blocks.len());
        let Some(Answer::Side(keep)) = ask::choose(&question, &[original, shadow, quit])? else { return Ok(None) };
        choices.push(keep);
    }
    Ok(Some(choices))
}
