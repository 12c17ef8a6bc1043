//! `tribunal gate` and `tribunal signoff`.

use clap::Args;
use serde::Serialize;

use super::args::{PlainOutput, TargetArgs};
use super::exit::Exit;
use super::forge::{self, Session};
use super::{Place, daemon, output, review};
use crate::model::{GateAnswer, GateOutcome, Result, Verdict};
use crate::report::terminal;
use crate::review::gate::{self, Question};
use crate::store::Store;

#[derive(Args)]
pub(super) struct GateArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Say what the gate would have done, and exit 0
    #[arg(long, help_heading = "Output")]
    advisory: bool,
    #[command(flatten, next_help_heading = "Output")]
    output: PlainOutput,
}

#[derive(Args)]
pub(super) struct SignoffArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Why it may ship; kept on record with your name
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Sign-off")]
    reason: String,
    /// With --pr: sign off in a comment, where CI and the daemon will find it
    #[arg(long, help_heading = "Sign-off")]
    post: bool,
    #[command(flatten, next_help_heading = "Output")]
    output: PlainOutput,
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    answer: &'a GateAnswer,
    advisory: bool,
    /// The exit code that the command has without `--advisory`.
    exit_code: u8,
}

pub(super) fn gate(place: &Place, args: &GateArgs) -> Result<Exit> {
    let answer = match (&args.target.pr, place.remote()?) {
        (Some(pull_request), _) => {
            let (store, question) = Session::open(place, pull_request, false)?.question(place)?;
            gate::ask(Some(&store), &question)?
        }
        (None, Some(client)) => daemon::gate::ask(place, &client, &review::target(place, &args.target)?)?,
        (None, None) => {
            let question = Question::resolve(&place.dir, &review::target(place, &args.target)?, place.config()?)?;
            gate::ask(Store::open_existing(&place.home.data)?.as_ref(), &question)?
        }
    };
    let exit = Exit::from(answer.outcome);
    args.output.print(&Printed { answer: &answer, advisory: args.advisory, exit_code: exit as u8 }, |_, width| {
        let advice = format!("\nAdvisory: the gate would have exited {}.\n", exit as u8);
        terminal::gate(&answer, width) + if args.advisory { &advice } else { "" }
    })?;
    Ok(if args.advisory { Exit::Done } else { exit })
}

pub(super) fn signoff(place: &Place, args: &SignoffArgs) -> Result<()> {
    forge::check_post(args.post, &args.target)?;
    let record = |store: &Store, question: Question| -> Result<_> {
        output::note_warnings(&question.warnings);
        Ok((gate::sign_off(store, &question, &place.user()?, &args.reason)?, question.description))
    };
    let (signoff, change) = match (&args.target.pr, place.remote()?) {
        (Some(pull_request), _) if args.post => (
            Session::open(place, pull_request, true)?.post_signoff(&args.reason)?,
            format!("pull request {pull_request}"),
        ),
        (Some(pull_request), _) => {
            let (store, question) = Session::open(place, pull_request, false)?.question(place)?;
            record(&store, question)?
        }
        (None, Some(client)) => {
            daemon::gate::sign_off(place, &client, &review::target(place, &args.target)?, &args.reason)?
        }
        (None, None) => {
            let question = Question::resolve(&place.dir, &review::target(place, &args.target)?, place.config()?)?;
            record(&Store::open_existing(&place.home.data)?.ok_or_else(gate::nothing_to_sign_off)?, question)?
        }
    };
    args.output.print(&signoff, |signoff, width| terminal::signoff(signoff, &change, width))
}

/// The exit code of `--gate`. If the gate's outcome differs from the verdict just printed, its answer is printed too.
pub(super) fn exit_after_review(answer: &GateAnswer, verdict: Verdict) -> Exit {
    if answer.outcome != GateOutcome::from(verdict) {
        output::print_aside(&format!("\n{}", terminal::gate(answer, output::width())));
    }
    answer.outcome.into()
}
