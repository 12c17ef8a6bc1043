//! A world whose branch `topic` is a pull request on a fake forge.

use std::process::Command;

use serde_json::json;

use super::fake::{Fake, Kind};
use crate::support::{Models, Ran, World, finding};

pub(crate) const BOTH: [Kind; 2] = [Kind::GitHub, Kind::GitLab];
pub(crate) const GUARDED: &str = "def total(values):\n    return sum(values)\n\n\ndef mean(values):\n    \
    return total(values) / max(len(values), 1)\n";

pub(crate) struct Rig {
    pub(crate) kind: Kind,
    pub(crate) world: World,
    pub(crate) models: Models,
    pub(crate) forge: Fake,
}

impl Rig {
    pub(crate) fn new(kind: Kind, world: World) -> Self {
        let bare = world.path("forge/shop/api.git");
        world.git(&["init", "-q", "--bare", "-b", "main", bare.to_str().unwrap()]);
        let (models, forge) = (Models::seat(&world, &["a", "b"]), Fake::start(kind, bare));
        // Git reaches the forge's repositories on disk.
        let rule = format!("[url \"file://{}/\"]\ninsteadOf = {}/\n", world.path("forge").display(), forge.url());
        world.file("home/.gitconfig", rule);
        let rig = Self { kind, world, models, forge };
        rig.world.git(&["remote", "add", "origin", &rig.source()]);
        rig.push();
        rig
    }

    /// Both engines report the division by zero.
    pub(crate) fn with_defect(kind: Kind) -> Self {
        let rig = Self::new(kind, World::with_change());
        rig.models.find("a b", &[finding(json!({}))]);
        rig
    }

    /// The engines find nothing, but the policy calls for a person.
    pub(crate) fn needing_a_person(kind: Kind) -> Self {
        Self::new(kind, World::with_base(&[(".tribunal.yaml", "gate: {human_paths: [src]}\n")]))
    }

    pub(crate) fn source(&self) -> String {
        format!("{}/shop/api.git", self.forge.url())
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/shop/api/{}/7", self.forge.url(), self.pick("pull", "-/merge_requests"))
    }

    pub(crate) fn pick<T>(&self, github: T, gitlab: T) -> T {
        if self.kind == Kind::GitHub { github } else { gitlab }
    }

    /// As from a fork: the project gets `main`, and `topic` only under the pull request's ref.
    pub(crate) fn push(&self) -> String {
        let to = format!("topic:refs/{}/7/head", self.pick("pull", "merge-requests"));
        self.world.git(&["push", "-q", "--force", &self.source(), "main", &to]);
        let (head, mut state) = (self.world.git(&["rev-parse", "topic"]).trim().to_owned(), self.forge.state());
        let push = (head.clone(), state.tick());
        state.pushes.push(push);
        state.head.clone_from(&head);
        head
    }

    pub(crate) fn push_fix(&self) -> String {
        self.world.write("src/stats.py", GUARDED).commit("Guard the mean");
        self.models.find("a b", &[]);
        self.push()
    }

    /// With only the variables that this forge's CI sets.
    pub(crate) fn command(&self, user: &str, args: &[&str]) -> Command {
        let (mut command, url) = (self.world.command(args), self.forge.url());
        command.env(self.pick("GITHUB_API_URL", "CI_API_V4_URL"), format!("{url}/api/{}", self.pick("v3", "v4")));
        command.env(self.pick("GITHUB_REPOSITORY", "CI_PROJECT_PATH"), "shop/api");
        command.env(self.pick("GITHUB_TOKEN", "GITLAB_TOKEN"), format!("token-of-{user}"));
        command
    }

    pub(crate) fn run_as(&self, user: &str, args: &[&str]) -> Ran {
        self.command(user, args).output().unwrap().into()
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.run_as("bot", args)
    }

    /// Reviews and posts, and expects this exit code of the gate.
    #[track_caller]
    pub(crate) fn post(&self, code: i32) -> Ran {
        let ran = self.run(&["review", "--pr", "7", "--engines", "a,b", "--post", "--gate", "--format", "json"]);
        assert_eq!(ran.code, Some(code), "{:?}: {ran:#?}", self.kind);
        ran
    }

    /// As `post`, with an empty store.
    #[track_caller]
    pub(crate) fn post_from_a_new_runner(&self, code: i32) -> Ran {
        let _ = std::fs::remove_file(self.world.path("tribunal/store.redb"));
        self.post(code)
    }

    #[track_caller]
    pub(crate) fn gate(&self, code: i32) -> Ran {
        let ran = self.run(&["gate", "--pr", "7", "--format", "json"]);
        assert_eq!(ran.code, Some(code), "{:?}: {ran:#?}", self.kind);
        ran
    }

    pub(crate) fn is_red(&self) -> bool {
        self.forge.status() == self.pick("failure", "failed")
    }
}

/// A comment without its marker.
pub(crate) fn shown(body: &str) -> &str {
    body.split_once('\n').unwrap().1.trim_start()
}
