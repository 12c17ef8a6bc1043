//! A repository's branches, and which of them a person would take for its trunk.

use super::repository::Repository;
use crate::model::Result;

pub(crate) const USUAL_TRUNKS: &[&str] = &["main", "master", "trunk", "develop", "development"];
/// In a fork, `origin` is the author's own copy.
const USUAL_REMOTES: &[&str] = &["upstream", "origin"];

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Branch {
    /// `None` for a local branch.
    pub(crate) remote: Option<String>,
    pub(crate) name: String,
    pub(crate) tip: String,
    reference: String,
    /// The ref that a local branch tracks, or that a remote's `HEAD` points at. Empty for neither.
    follows: String,
}

impl Branch {
    fn parse(line: &str) -> Option<Self> {
        let [reference, tip, follows, _] = line.split('\0').collect::<Vec<_>>()[..] else { return None };
        let (remote, name) = match reference.strip_prefix("refs/heads/") {
            Some(name) => (None, name),
            None => reference.strip_prefix("refs/remotes/")?.split_once('/').map(|it| (Some(it.0.to_owned()), it.1))?,
        };
        Some(Self { remote, name: name.into(), tip: tip.into(), reference: reference.into(), follows: follows.into() })
    }

    /// The name as a person would type it, such as `main` or `origin/main`.
    pub(crate) fn label(&self) -> String {
        self.remote.as_ref().map_or_else(|| self.name.clone(), |remote| format!("{remote}/{}", self.name))
    }

    pub(crate) fn has_trunk_name(&self) -> bool {
        USUAL_TRUNKS.contains(&self.name.as_str())
    }
}

pub(crate) struct Branches {
    /// `None` on a detached head.
    pub(crate) current: Option<String>,
    detached_at: Option<String>,
    all: Vec<Branch>,
}

impl Branches {
    pub(crate) fn get(&self, remote: Option<&str>, name: &str) -> Option<&Branch> {
        self.all.iter().find(|branch| branch.remote.as_deref() == remote && branch.name == name)
    }

    /// What a local branch tracks, or what a remote's `HEAD` points at.
    pub(crate) fn followed_by(&self, branch: &Branch) -> Option<&Branch> {
        self.all.iter().find(|other| other.reference == branch.follows)
    }

    /// What the current branch tracks.
    pub(crate) fn upstream(&self) -> Option<&Branch> {
        self.followed_by(self.get(None, self.current.as_deref()?)?)
    }

    /// The branch of this name on the remote that counts most.
    pub(crate) fn published(&self, name: &str) -> Option<&Branch> {
        self.remotes().into_iter().find_map(|remote| self.get(Some(remote), name))
    }

    /// Whether it is the current branch or a copy of it, such as `origin/fix` or `origin/ann/fix` for `fix`.
    pub(crate) fn is_current(&self, branch: &Branch) -> bool {
        let Some(current) = &self.current else { return false };
        branch.name == *current || (branch.remote.is_some() && branch.name.ends_with(&format!("/{current}")))
    }

    /// Every branch but the current one and its copies.
    pub(crate) fn others(&self) -> impl Iterator<Item = &Branch> {
        self.all.iter().filter(|branch| branch.name != "HEAD" && !self.is_current(branch))
    }

    /// The branches that may be the default one, the likeliest first.
    pub(crate) fn trunks(&self) -> Vec<&Branch> {
        let usual = |remote| USUAL_TRUNKS.iter().filter_map(move |name| self.get(remote, name));
        let is_checked_out =
            |branch: &Branch| self.is_current(branch) || self.detached_at.as_ref() == Some(&branch.tip);
        let mut likely = Vec::new();
        let mut unlikely = Vec::new();
        for remote in self.remotes() {
            match self.get(Some(remote), "HEAD").and_then(|head| self.followed_by(head)) {
                // The remote may be somebody's working copy, whose `HEAD` is only what they have checked out.
                Some(announced) if is_checked_out(announced) && !announced.has_trunk_name() => {
                    unlikely.push(announced);
                }
                announced => likely.extend(announced),
            }
            likely.extend(usual(Some(remote)));
        }
        likely.into_iter().chain(usual(None)).chain(unlikely).collect()
    }

    /// The usual remotes, or else whichever there are.
    fn remotes(&self) -> Vec<&str> {
        let mut present: Vec<&str> = self.all.iter().filter_map(|branch| branch.remote.as_deref()).collect();
        present.dedup();
        let usual: Vec<&str> = USUAL_REMOTES.iter().copied().filter(|remote| present.contains(remote)).collect();
        if usual.is_empty() { present } else { usual }
    }
}

impl Repository {
    pub(crate) fn branches(&self) -> Result<Branches> {
        let format = "--format=%(refname)%00%(objectname)%00%(upstream)%(symref)%00%(if)%(HEAD)%(then)current%(end)";
        let listing = self.git.text(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let head = match listing.lines().find(|line| line.ends_with("\0current")) {
            Some(line) => line.split('\0').next().map(str::to_owned),
            // A branch with no commit yet is not listed.
            None => self.git.attempt(&["symbolic-ref", "--quiet", "HEAD"], None)?,
        };
        Ok(Branches {
            detached_at: if head.is_none() { self.find("HEAD")?.map(|commit| commit.id) } else { None },
            current: head.and_then(|head| head.strip_prefix("refs/heads/").map(str::to_owned)),
            all: listing.lines().filter_map(Branch::parse).collect(),
        })
    }

    /// Whether this clone has pushed to a remote's branch, as far as its log of that ref goes back.
    pub(crate) fn has_pushed_to(&self, branch: &Branch) -> Result<bool> {
        let log = self.git.attempt(&["log", "--walk-reflogs", "--format=%gs", &branch.reference, "--"], None)?;
        Ok(log.is_some_and(|log| log.lines().any(|entry| entry == "update by push")))
    }
}
