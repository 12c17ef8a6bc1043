//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::calibrate::CalibrateArgs;
use super::gate::{GateArgs, SignoffArgs};
use super::judge::JudgeArgs;
use super::measure::{AdviseArgs, EvalArgs};
use crate::config::DEFAULT_RECIPE;
use crate::report::Format;

/// Code review by several AI engines, with verified findings and a verdict that a gate can trust.
#[derive(Parser)]
#[command(name = "tribunal", version, max_term_width = 100)]
pub(super) struct Cli {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    pub(super) dir: Option<PathBuf>,
    /// Use this file instead of the user's config.yaml
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub(super) config: Option<PathBuf>,
    /// Use the daemon at this URL, with the token in TRIBUNAL_TOKEN
    #[arg(long, global = true, value_name = "URL", help_heading = "Global options")]
    pub(super) server: Option<String>,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Find defects in a branch, commit, patch or pull request, and give a verdict
    ///
    /// With no target, it reviews everything that has not reached the default branch: the branch's
    /// commits and the uncommitted work together. If there is no such work, it reviews the last commit.
    Review(Box<ReviewArgs>),
    /// Review existing files as they stand, the riskiest first, within a budget
    ///
    /// Running it again goes on with the files that are new, changed or not yet read. Exits 0 once all
    /// are read, whatever was found, and 4 if some are left. An audit never counts for the gate.
    Audit(super::audit::AuditArgs),
    /// Say from stored reviews whether a change may ship, with no model call
    ///
    /// Exits 0 if it may, 1 if it fails, 3 if it needs a person, 4 if its review was refused, and
    /// 5 if no review of exactly this content meets the policy.
    Gate(GateArgs),
    /// Let a change ship although the gate stopped it, and record your name and reason
    Signoff(SignoffArgs),
    /// Print a stored review
    Show {
        /// A run's id, or the start of one [default: this repository's latest]
        run: Option<String>,
        /// Print the engines' raw answers instead of the report, as text or json
        #[arg(long)]
        answers: bool,
        /// Post it to the pull request that it reviewed
        #[arg(long, conflicts_with = "answers")]
        post: bool,
        #[command(flatten)]
        output: ReportOutput,
    },
    /// List this repository's reviews, newest first
    List {
        /// Include every repository
        #[arg(long)]
        all: bool,
        /// Show at most this many
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// List the findings that no later review has found fixed
    Findings(PlainOutput),
    /// Trace a finding through every stage, and print its fix prompt
    Explain {
        /// A finding's id, or the start of one
        finding: String,
        /// The run to take it from [default: the latest that has it]
        #[arg(long)]
        run: Option<String>,
        #[command(flatten)]
        output: super::explain::ExplainOutput,
    },
    /// Ask about a finding, or rebut it, and get an answer from the code
    ///
    /// The conversation is remembered. A rebuttal sends the finding back to be examined, but only
    /// `judge` dismisses it.
    Ask(super::question::AskArgs),
    /// Decide on a review's findings one at a time, and have an engine patch them
    Pair(super::pair::PairArgs),
    /// Print a verified patch for a review's findings, and write nothing
    ///
    /// One engine writes each fix and another model verifies it. Exits 1 if a finding is left unfixed;
    /// the patch then holds the other fixes.
    Fix(super::fix::FixArgs),
    /// Say whether a review or one of its findings was right
    Judge(JudgeArgs),
    /// Show how often each engine and check has been right, the weakest first
    Trust(PlainOutput),
    /// Show, apply, import and export what Tribunal has learnt from your judgments
    Calibrate(CalibrateArgs),
    /// Predict a change's issues and suggest how to split or squash it, with no model call
    Advise(AdviseArgs),
    /// Measure the panel on labelled changes, or on this repository's past regressions
    Eval(EvalArgs),
    /// Rebuild a module from its documentation, and compare it with the original
    Shadow(super::shadow::ShadowArgs),
    #[command(flatten)]
    Daemon(super::daemon::DaemonCommand),
    /// Make a daemon's engine calls on this machine, with its engines and logins
    Worker(super::worker::WorkerArgs),
    /// Show each engine, its login and who is billed, and the daemon's workers
    Doctor {
        /// Test each ready engine with one small, real call that makes it read a file. The cost is shown first
        #[arg(long)]
        live: bool,
        #[command(flatten)]
        output: PlainOutput,
        #[command(flatten)]
        nats: super::worker::NatsArgs,
    },
    /// Serve reviews, findings and the gate to a coding agent, over MCP on stdio
    Mcp,
    /// Write a starting policy for this repository and a starting user configuration
    ///
    /// With --hooks, --ci or --agent, set up git hooks, a CI job or a coding agent instead.
    Init(super::init::InitArgs),
    /// Review what git is about to commit or push; hooks run this
    #[command(hide = true)]
    Hook(super::hook::HookArgs),
    /// Give git a token of the GitHub App; git runs this as a credential helper
    #[command(hide = true)]
    GitCredential { operation: String },
    /// Carry this repository's reviews and judgments through a CI cache
    State(super::state::StateArgs),
    /// Print the manual page
    Man,
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Target")]
pub(super) struct TargetArgs {
    /// Compare HEAD with its merge base with REF; add --uncommitted for the uncommitted work too
    #[arg(long, value_name = "REF", group = "one_target")]
    pub(super) base: Option<String>,
    /// One commit
    #[arg(long, value_name = "REV", group = "one_target")]
    pub(super) commit: Option<String>,
    /// Compare B with A; A...B compares B with their merge base
    #[arg(long, value_name = "A..B", group = "one_target")]
    pub(super) range: Option<String>,
    /// The changes that are staged for the next commit
    #[arg(long, group = "one_target")]
    pub(super) staged: bool,
    /// Everything uncommitted, new files included
    #[arg(long, conflicts_with_all = ["commit", "range", "staged", "diff", "pr"])]
    pub(super) uncommitted: bool,
    /// A patch, or - for standard input; also works outside a repository
    #[arg(long, value_name = "FILE", group = "one_target")]
    pub(super) diff: Option<PathBuf>,
    /// A pull request on GitHub, GitLab or Gitea
    #[arg(long, value_name = "URL|N", group = "one_target")]
    pub(super) pr: Option<String>,
}

#[derive(Args)]
pub(super) struct ReviewArgs {
    #[command(flatten)]
    pub(super) target: TargetArgs,

    /// Review only the changed files that match; repeatable. The review then never counts for the gate
    #[arg(long = "path", value_name = "GLOB", conflicts_with_all = ["gate", "post", "pr"], help_heading = "Review")]
    pub(super) paths: Vec<String>,
    /// What the change is meant to do [default: its commit messages]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Review")]
    pub(super) intent: Option<String>,
    /// The kind of review: pr, security, perf, style, quick, intent or lean
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECIPE, help_heading = "Review")]
    pub(super) recipe: String,
    /// Score against this rubric
    #[arg(long, value_name = "FILE", help_heading = "Review")]
    pub(super) rubric: Option<PathBuf>,
    /// Replace the rubric that this branch already has
    #[arg(long, conflicts_with_all = ["rubric", "replay"], help_heading = "Review")]
    pub(super) new_rubric: bool,
    /// The model that wrote the change [default: from commit trailers]
    #[arg(long, value_name = "NAME", help_heading = "Review")]
    pub(super) author_model: Option<String>,
    /// Review a change that is over size.refuse_over
    #[arg(long, help_heading = "Review")]
    pub(super) allow_large: bool,

    /// Review with these engines [default: one for each model family found]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Engines")]
    pub(super) engines: Vec<String>,
    /// Run the checks and ask no engine
    #[arg(long, conflicts_with_all = ["record", "replay"], help_heading = "Engines")]
    pub(super) checks_only: bool,
    /// Ask the engines again, even where an answer is stored
    #[arg(long, help_heading = "Engines")]
    pub(super) no_cache: bool,
    /// Show what would be sent to whom, as text or json, and send nothing
    #[arg(long, conflicts_with_all = ["record", "outputs", "gate"], help_heading = "Engines")]
    pub(super) dry_run: bool,
    /// Save the engines' answers for --replay
    #[arg(long, value_name = "FILE", help_heading = "Engines")]
    pub(super) record: Option<PathBuf>,
    /// Take the answers from a recording of the same change, with no model and no cost
    #[arg(long, value_name = "FILE", conflicts_with = "record", help_heading = "Engines")]
    pub(super) replay: Option<PathBuf>,

    /// Prove findings by running the change's code and a model's test in a sandbox
    #[arg(long, conflicts_with = "replay", help_heading = "Evidence")]
    pub(super) prove: bool,
    /// Do not run code to prove findings, even if proof.enabled is set
    #[arg(long, conflicts_with = "prove", help_heading = "Evidence")]
    pub(super) no_prove: bool,
    /// An analyser's results in SARIF 2.1.0; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Evidence")]
    pub(super) sarif: Vec<PathBuf>,
    /// Test results in JUnit XML; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Evidence")]
    pub(super) junit: Vec<PathBuf>,
    /// The output of cargo's --message-format=json; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Evidence")]
    pub(super) cargo_json: Vec<PathBuf>,

    #[command(flatten)]
    pub(super) output: ReportOutput,
    /// Exit 0 only for APPROVE or a sign-off: 1 for REQUEST_CHANGES or BLOCK, 3 for NEEDS_HUMAN
    #[arg(long, help_heading = "Output")]
    pub(super) gate: bool,
    /// With --pr: leave a summary, inline comments and a commit status
    #[arg(long, conflicts_with = "dry_run", help_heading = "Output")]
    pub(super) post: bool,
}

#[derive(Args)]
pub(super) struct ReportOutput {
    /// How to print the report
    #[arg(long, default_value = "text", ignore_case = true, value_parser = report_format(), help_heading = "Output")]
    pub(super) format: Format,
    /// Also write the report to a file; repeatable
    #[arg(long = "output", value_name = "FORMAT=FILE", value_parser = format_and_file, help_heading = "Output")]
    pub(super) outputs: Vec<(Format, PathBuf)>,
}

#[derive(Args, Clone, Copy)]
pub(super) struct PlainOutput {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t = PlainFormat::Text, ignore_case = true)]
    pub(super) format: PlainFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum PlainFormat {
    Text,
    Json,
}

impl From<Format> for PlainOutput {
    fn from(format: Format) -> Self {
        Self { format: if format == Format::Json { PlainFormat::Json } else { PlainFormat::Text } }
    }
}

fn report_format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.as_str())).try_map(|name| name.parse::<Format>())
}

fn format_and_file(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, file) = text
        .split_once('=')
        .filter(|(_, file)| !file.is_empty())
        .ok_or("write it as FORMAT=FILE, such as json=report.json")?;
    Ok((format.parse()?, file.into()))
}
