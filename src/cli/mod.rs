//! The command-line front end.

mod args;
mod ask;
mod audit;
mod calibrate;
mod credential;
mod daemon;
mod doctor;
mod exit;
mod explain;
mod fix;
mod forge;
mod gate;
mod help;
mod history;
mod hook;
mod init;
mod judge;
mod man;
mod mcp;
mod measure;
mod measure_history;
mod output;
mod own_files;
mod pair;
mod pair_dialogue;
mod post_commit;
mod progress;
mod question;
#[cfg(test)]
mod reference;
mod review;
mod runtime;
mod shadow;
mod state;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::args::{Cli, Command};
use self::exit::Exit;
use self::own_files::NamedFiles;
use self::runtime::block_on;
use crate::change::OwnFiles;
use crate::config::{Config, Home};
use crate::git::{NO_REPOSITORY, Repository};
use crate::learn::Knowledge;
use crate::model::{Error, LogEntry, Result};
use crate::store::Store;

/// Runs the `tribunal` command with this process's arguments.
pub fn main() -> ExitCode {
    if let Some(exit) = crate::sys::confine::run_helper_if_asked() {
        return exit;
    }
    let cli = Cli::from_arg_matches(&help::matches(Cli::command)).unwrap_or_else(|error| error.exit());
    let is_daemon = matches!(cli.command, Command::Daemon(daemon::DaemonCommand::Serve { .. }) | Command::Worker(_));
    if is_daemon {
        crate::sys::memory::restart_to_return_memory();
        crate::store::on_stall(|stall| tracing::warn!("{stall}"));
    } else {
        crate::store::on_stall(|stall| output::note(&stall.to_string()));
    }
    start_logging(is_daemon);
    let exit = dispatch(cli).unwrap_or_else(|error| {
        output::print_error(&error);
        error.kind.into()
    });
    ExitCode::from(exit as u8)
}

fn dispatch(cli: Cli) -> Result<Exit> {
    if let Some(dir) = &cli.dir {
        std::env::set_current_dir(dir).map_err(|cause| Error::input(format!("-C {}: {cause}", dir.display())))?;
    }
    let dir =
        std::env::current_dir().map_err(|cause| Error::input(format!("the current folder cannot be read: {cause}")))?;
    let home = Home::find()?;
    let named_files = NamedFiles::of(&cli);
    let own_files = named_files.own_files(&home.data);
    let place = Place { dir, home, own_files: own_files.clone(), named_config: cli.config, server: cli.server };
    run(place, cli.command).inspect(|_| named_files.remember(&own_files))
}

fn run(place: Place, command: Command) -> Result<Exit> {
    let Some(command) = daemon::remote::intercept(&place, command)? else { return Ok(Exit::Done) };
    match command {
        Command::Review(args) => return review::run(&place, &args),
        Command::Audit(args) => return audit::run(&place, &args),
        Command::Gate(args) => return gate::gate(&place, &args),
        Command::Signoff(args) => gate::signoff(&place, &args),
        Command::Show { run, answers, post, output } => history::show(&place, run.as_deref(), answers, post, &output),
        Command::List { all, limit, output } => history::list(&place, all, limit, output),
        Command::Findings(output) => history::findings(&place, output),
        Command::Explain { finding, run, output } => history::explain(&place, &finding, run.as_deref(), output),
        Command::Ask(args) => question::run(&place, &args),
        Command::Judge(args) => judge::judge(&place, args),
        Command::Pair(args) => return pair::run(&place, &args),
        Command::Fix(args) => return fix::run(&place, &args),
        Command::Trust(output) => judge::trust(&place, output),
        Command::Calibrate(args) => calibrate::run(&place, args),
        Command::Advise(args) => measure::advise(&place, &args),
        Command::Eval(args) => return measure::evaluate(&place, &args),
        Command::Shadow(args) => return shadow::run(&place, args),
        Command::Daemon(command) => return daemon::run(&place, command),
        Command::Worker(args) => worker::run(&place, args),
        Command::Doctor { live, output, nats } => doctor::run(&place, live, output, nats),
        Command::Mcp => mcp::run(place),
        Command::Init(args) => init::run(&place, &args),
        Command::Hook(args) => return hook::run(&place, &args),
        Command::GitCredential { operation } => credential::run(&place, &operation),
        Command::State(args) => state::run(&place, &args),
        Command::Man => man::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tribunal", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
    }
    .map(|()| Exit::Done)
}

/// Where a command runs.
struct Place {
    dir: PathBuf,
    home: Home,
    own_files: OwnFiles,
    named_config: Option<PathBuf>,
    server: Option<String>,
}

impl Place {
    fn config(&self) -> Result<Config> {
        Config::load(self.named_config.as_deref(), &self.home)
    }

    fn log(&self) -> Result<Vec<LogEntry>> {
        let local = || Store::open_existing(&self.home.data)?.map_or(Ok(Vec::new()), |it| it.log(&self.repository()?));
        daemon::remote::log(self)?.map_or_else(local, Ok)
    }

    fn knowledge(&self) -> Result<Knowledge> {
        if let Some(log) = daemon::remote::log(self)? {
            return Ok(Knowledge::new(log));
        }
        crate::review::feedback::knowledge(Store::open_existing(&self.home.data)?.as_ref(), &self.repository()?)
    }

    /// The name that goes on a judgment.
    fn user(&self) -> Result<String> {
        let in_git = Repository::discover(&self.dir)?.map(|repository| repository.user_name()).transpose()?.flatten();
        Ok(in_git.or(std::env::var("USER").ok()).unwrap_or_else(|| "unknown".to_owned()))
    }

    fn repository(&self) -> Result<String> {
        Repository::discover(&self.dir)?.map_or(Ok(NO_REPOSITORY.to_owned()), |repository| repository.identity())
    }
}

/// `TRIBUNAL_LOG` names a level. Only Tribunal's own records pass: dependencies log request bodies.
fn start_logging(is_daemon: bool) {
    let named = std::env::var("TRIBUNAL_LOG").ok().and_then(|level| level.parse().ok());
    if let Some(level) = named.or(is_daemon.then_some(tracing::Level::INFO)) {
        let to_stderr = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(std::io::stderr);
        tracing_subscriber::registry().with(to_stderr).with(Targets::new().with_target("tribunal", level)).init();
    }
}
