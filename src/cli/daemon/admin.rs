//! `tribunal repo` and `tribunal token`.

use std::path::Path;

use clap::Subcommand;
use serde_json::json;

use super::done;
use crate::cli::args::PlainOutput;
use crate::cli::output::note;
use crate::daemon::Client;
use crate::model::wire::{IssuedToken, NewRepo, NewToken};
use crate::model::{Grant, Permission, Repo, Result};
use crate::report::terminal::daemon as terminal;

#[derive(Subcommand)]
pub(in crate::cli) enum RepoCommand {
    /// Register a repository, and fetch it
    #[command(allow_missing_positional = true)]
    Add {
        /// What jobs and schedules call it [default: the last part of the source]
        name: Option<String>,
        /// A URL or a path
        source: String,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// List the registered repositories
    List(PlainOutput),
    /// Forget a repository and delete the daemon's copy; its runs stay
    Remove {
        /// The repository's name
        name: String,
        #[command(flatten)]
        output: PlainOutput,
    },
}

#[derive(Subcommand)]
pub(in crate::cli) enum TokenCommand {
    /// Issue a token, and print it this once
    Add {
        /// The person or program that records will name
        name: String,
        /// Any of read, submit, judge, signoff and admin
        #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "read,submit")]
        scopes: Vec<Permission>,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// List the issued tokens' names and scopes
    List(PlainOutput),
    /// Revoke a token, and end its sessions
    Remove {
        /// The token's name
        name: String,
        #[command(flatten)]
        output: PlainOutput,
    },
}

pub(super) async fn repo(client: &Client, command: RepoCommand) -> Result<()> {
    match command {
        RepoCommand::Add { name, source, output } => {
            let source = Path::new(&source).canonicalize().map_or(source, |path| path.display().to_string());
            let last_part =
                source.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).find(|it| !it.is_empty());
            let name = name.unwrap_or_else(|| last_part.unwrap_or_default().to_owned());
            let repo: Repo = client.post(&["repos"], &NewRepo { name, source }).await?;
            output.print(&repo, |repo, _| terminal::repos(std::slice::from_ref(repo)))
        }
        RepoCommand::List(output) => {
            output.print(&client.get::<Vec<Repo>>(&["repos"], &[]).await?, |it, _| terminal::repos(it))
        }
        RepoCommand::Remove { name, output } => {
            client.delete::<()>(&["repos", &name], &[]).await?;
            done(output, json!({"removed": name}), &format!("Removed {name}."))
        }
    }
}

pub(super) async fn token(client: &Client, command: TokenCommand) -> Result<()> {
    match command {
        TokenCommand::Add { name, scopes, output } => {
            let issued: IssuedToken = client.post(&["tokens"], &NewToken { name, scopes }).await?;
            note("Keep this token: it cannot be shown again.");
            done(output, &issued, &issued.token)
        }
        TokenCommand::List(output) => {
            output.print(&client.get::<Vec<Grant>>(&["tokens"], &[]).await?, |it, _| terminal::grants(it))
        }
        TokenCommand::Remove { name, output } => {
            client.delete::<()>(&["tokens", &name], &[]).await?;
            done(output, json!({"removed": name}), &format!("Revoked {name}."))
        }
    }
}
