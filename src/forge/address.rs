//! Which pull request, of which project, on which forge.

use url::Url;

use super::{Host, Local};
use crate::config::{Config, ForgeKind};
use crate::git::normalise_remote;
use crate::model::{Error, Result, Sorting, text};

const LINEAGE: &str = "pull request ";

#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) host: Host,
    /// `owner/name`, in lower case.
    pub(super) project: String,
    pub(super) number: u64,
}

/// What stands between the project and the number in a URL.
fn infix(kind: ForgeKind) -> &'static str {
    match kind {
        ForgeKind::GitHub => "/pull/",
        ForgeKind::GitLab => "/-/merge_requests/",
        ForgeKind::Gitea => "/pulls/",
    }
}

fn without_scheme(url: &str) -> String {
    url.split_once("://").map_or(url, |(_, rest)| rest).to_lowercase()
}

impl Address {
    pub(crate) fn new(host: Host, project: &str, number: u64) -> Result<Self> {
        let is_name = |name: &str| {
            name.chars().any(|c| c != '.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
        };
        match project.contains('/') && project.split('/').all(is_name) {
            true => Ok(Self { host, project: project.to_lowercase(), number }),
            false => Err(Error::input(format!("`{}` is not a project such as owner/name", text::shorten(project, 80)))),
        }
    }

    /// `written` is a URL or a number.
    pub(crate) fn find(written: &str, config: &Config, local: Option<&Local>) -> Result<Self> {
        Self::among(Host::known(config)?, written, local)
    }

    pub(super) fn among(hosts: Vec<Host>, written: &str, local: Option<&Local>) -> Result<Self> {
        let written = written.trim();
        match written.trim_start_matches(['#', '!']).parse() {
            Ok(number) => Self::of_number(number, hosts, local),
            Err(_) => Self::of_url(written, hosts),
        }
    }

    fn of_url(written: &str, hosts: Vec<Host>) -> Result<Self> {
        let unreadable = || {
            Error::input("--pr takes a number, or the URL of a pull request")
                .hint("such as 12, or https://github.com/owner/name/pull/12")
        };
        let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(unreadable)?;
        let origin = url.origin().ascii_serialization();
        let whole = without_scheme(&format!("{origin}{}", url.path()));
        // GitLab's shape comes first, since its groups may have any name.
        let kinds = [ForgeKind::GitLab, ForgeKind::GitHub, ForgeKind::Gitea];
        let mut candidates = hosts.into_iter().chain(kinds.map(|kind| Host::anonymous(kind, origin.clone())));
        let read = |host: Host| {
            let path = whole.strip_prefix(&without_scheme(&host.web))?.strip_prefix('/')?;
            let (project, rest) = path.rsplit_once(infix(host.kind))?;
            Some(Self::new(host, project, rest.split('/').next()?.parse().ok()?))
        };
        candidates.find_map(read).ok_or_else(unreadable)?
    }

    fn of_number(number: u64, hosts: Vec<Host>, local: Option<&Local>) -> Result<Self> {
        let in_ci = hosts.iter().find_map(|host| Some((host, host.ci_project.clone()?)));
        let mut remotes: Vec<&(String, String)> = local.iter().flat_map(|local| &local.remotes).collect();
        // In a clone of a fork, the pull requests are upstream's.
        remotes.order_by_key(|(name, _)| (name != "upstream", name != "origin"));
        let of_remote = |(_, url): &&(String, String)| hosts.iter().find_map(|it| Some((it, project_at(it, url)?)));
        let (host, project) = in_ci.or_else(|| remotes.iter().find_map(of_remote)).ok_or_else(|| {
            Error::input(format!("no remote here is on a known forge, so pull request {number} cannot be found"))
                .hint("give its whole URL, or list the host under `forges` in your configuration")
        })?;
        Self::new(host.clone(), &project, number)
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/{}{}{}", self.host.web, self.project, infix(self.host.kind), self.number)
    }

    pub(crate) fn description(&self) -> String {
        match self.host.kind {
            ForgeKind::GitLab => format!("merge request !{}", self.number),
            _ => format!("pull request #{}", self.number),
        }
    }

    pub(crate) fn lineage(&self) -> String {
        format!("{LINEAGE}{}", self.url())
    }

    /// The URL of the pull request whose lineage this is.
    pub(crate) fn url_in(lineage: &str) -> Option<&str> {
        lineage.strip_prefix(LINEAGE)?.split(", ").next()
    }

    /// Whether a git remote is this project.
    pub(crate) fn is_at(&self, remote: &str) -> bool {
        project_at(&self.host, remote).is_some_and(|project| project == self.project)
    }

    pub(super) fn clone_url(&self) -> String {
        format!("{}/{}.git", self.host.web, self.project)
    }

    pub(super) fn head_ref(&self) -> String {
        let folder = if self.host.kind == ForgeKind::GitLab { "merge-requests" } else { "pull" };
        format!("refs/{folder}/{}/head", self.number)
    }
}

/// A forge that is served under a path has it in HTTP remotes, but not in SSH ones.
fn project_at(host: &Host, remote: &str) -> Option<String> {
    let (name, web) = (normalise_remote(remote)?, Url::parse(&host.web).ok()?);
    let path = name.strip_prefix(web.host_str()?)?;
    let below = path.strip_prefix(&web.path().to_lowercase()).and_then(|rest| rest.strip_prefix('/'));
    below.or(path.strip_prefix('/')).map(str::to_owned)
}
