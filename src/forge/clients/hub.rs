//! The part of GitHub's API that Gitea has too.

use std::collections::BTreeMap;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Approval, Comment, Reaction, STATUS_NAME, User};
use crate::forge::http::{Http, Reply, unless_denied};
use crate::forge::status::Light;
use crate::forge::{Address, Pull, PullState, Status};
use crate::model::{Sorting, Time};

const NOT_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) struct Hub {
    pub(super) http: Http,
    /// The repository's path in the API.
    pub(super) repo: String,
    pub(super) number: u64,
}

#[derive(Clone, Deserialize)]
pub(super) struct Account {
    #[serde(default)]
    id: i64,
    pub(super) login: String,
}

pub(super) fn user(account: Option<Account>) -> User {
    account.map(|it| User { id: it.id, name: it.login }).unwrap_or_default()
}

#[derive(Deserialize)]
pub(super) struct Remark {
    pub(super) id: u64,
    user: Option<Account>,
    body: Option<String>,
    created_at: Time,
    updated_at: Option<Time>,
    reactions: Option<Tally>,
    pub(super) in_reply_to_id: Option<u64>,
    pub(super) path: Option<String>,
    pub(super) position: Option<u64>,
    pub(super) original_position: Option<u64>,
}

#[derive(Deserialize)]
struct Tally {
    total_count: u64,
}

impl Remark {
    pub(super) fn into_comment(self, thread: Option<String>) -> Comment {
        Comment {
            id: self.id,
            author: user(self.user),
            body: self.body.unwrap_or_default(),
            at: self.created_at.0,
            is_edited: self.updated_at.is_some_and(|at| at != self.created_at),
            thread,
            may_have_reactions: self.reactions.is_none_or(|tally| tally.total_count > 0),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Review {
    pub(super) id: u64,
    user: Option<Account>,
    pub(super) node_id: Option<String>,
    body: Option<String>,
    pub(super) state: String,
    commit_id: Option<String>,
    submitted_at: Option<Time>,
    #[serde(default)]
    dismissed: bool,
    #[serde(default)]
    official: bool,
    #[serde(default)]
    pub(super) comments_count: u64,
}

impl Review {
    /// Its summary, if the review stands and that may be a command. REST does not say whether it has been edited.
    pub(super) fn command(&self) -> Option<Comment> {
        let body = self.body.clone().filter(|body| body.trim_start().starts_with('/'))?;
        let at = self.submitted_at?.0;
        let author = user(self.user.clone());
        let comment =
            Comment { id: self.id, author, body, at, is_edited: true, thread: None, may_have_reactions: false };
        (self.state != "DISMISSED").then_some(comment)
    }
}

impl Hub {
    pub(super) fn new(address: &Address, http: Http) -> Self {
        Self { http, repo: format!("repos/{}", address.project), number: address.number }
    }

    pub(super) fn pull_path(&self, rest: &str) -> String {
        format!("{}/pulls/{}{rest}", self.repo, self.number)
    }

    pub(super) fn pull(&self) -> Reply<Pull> {
        #[derive(Deserialize)]
        struct End {
            #[serde(rename = "ref")]
            branch: String,
            sha: String,
            /// Null if a fork has been deleted.
            #[serde(default)]
            repo: Value,
        }
        #[derive(Deserialize)]
        struct Details {
            title: String,
            body: Option<String>,
            user: Option<Account>,
            state: String,
            #[serde(default)]
            draft: bool,
            head: End,
            base: End,
            merge_base: Option<String>,
            created_at: Option<Time>,
            merged_at: Option<Time>,
        }
        let it: Details = self.http.get(&self.pull_path(""))?;
        // Gitea lets anyone open a pull request with no fork, by pushing to a special ref.
        let is_from_own_branch = it.head.repo["id"].is_u64()
            && it.head.repo["id"] == it.base.repo["id"]
            && !it.head.branch.starts_with("refs/");
        let state = match it.merged_at {
            Some(Time(at)) => PullState::Merged {
                base: it.merge_base.unwrap_or(it.base.sha),
                open_for: it.created_at.map(|opened| at.duration_since(opened.0)),
            },
            None if it.state == "open" => PullState::Open,
            None => PullState::Closed,
        };
        let (description, author) = (it.body.unwrap_or_default(), user(it.user).name);
        Ok(Pull {
            title: it.title,
            description,
            author,
            head: it.head.sha,
            target: it.base.branch,
            state,
            is_draft: it.draft,
            is_from_own_branch,
            merge_groups: Vec::new(),
        })
    }

    pub(super) fn has_write_permission(&self, user: &User) -> Reply<bool> {
        let name = utf8_percent_encode(&user.name, NOT_IN_NAMES);
        let answer: Option<Value> =
            unless_denied(self.http.get(&format!("{}/collaborators/{name}/permission", self.repo)))?;
        Ok(answer.is_some_and(|answer| answer["permission"].as_str().is_some_and(allows_writing)))
    }

    /// Those that are not inline.
    pub(super) fn comments(&self) -> Reply<Vec<Comment>> {
        let remarks = self.http.list::<Remark>(&format!("{}/issues/{}/comments", self.repo, self.number))?;
        Ok(remarks.into_iter().map(|remark| remark.into_comment(None)).collect())
    }

    /// `path` is the comment's.
    pub(super) fn reactions(&self, path: &str) -> Reply<Vec<Reaction>> {
        #[derive(Deserialize)]
        struct Emoji {
            user: Option<Account>,
            content: String,
            created_at: Time,
        }
        let all = self.http.list::<Emoji>(&format!("{path}/reactions"))?;
        Ok(all.into_iter().filter_map(|it| Reaction::thumb(&it.content, user(it.user), it.created_at.0)).collect())
    }

    /// Oldest first.
    pub(super) fn reviews(&self) -> Reply<Vec<Review>> {
        let mut reviews = self.http.list::<Review>(&self.pull_path("/reviews"))?;
        reviews.order_by_key(|review| (review.submitted_at, review.id));
        Ok(reviews)
    }

    pub(super) fn approvals(&self, head: &str) -> Reply<Vec<Approval>> {
        const DECISIONS: [&str; 4] = ["APPROVED", "CHANGES_REQUESTED", "REQUEST_CHANGES", "DISMISSED"];
        let decisions = self.reviews()?.into_iter().filter(|review| DECISIONS.contains(&review.state.as_str()));
        let latest: BTreeMap<String, Review> = decisions.map(|it| (user(it.user.clone()).name, it)).collect();
        let stands = |it: &Review| it.state == "APPROVED" && !it.dismissed && it.commit_id.as_deref() == Some(head);
        let approval = |it: Review| Approval {
            by: user(it.user),
            at: it.submitted_at.map_or(Timestamp::UNIX_EPOCH, |at| at.0),
            is_official: it.official,
        };
        Ok(latest.into_values().filter(stands).map(approval).collect())
    }

    pub(super) fn comment(&self, body: &str) -> Reply<()> {
        self.http.create(&format!("{}/issues/{}/comments", self.repo, self.number), &json!({"body": body}))
    }

    /// One review, so that people are notified once.
    pub(super) fn review(&self, head: &str, comments: Vec<Value>) -> Reply<()> {
        let body = format!("Tribunal's findings on {head}.");
        let review = json!({"commit_id": head, "event": "COMMENT", "body": body, "comments": comments});
        self.http.create(&self.pull_path("/reviews"), &review)
    }

    pub(super) fn edit(&self, path: &str, body: &str) -> Reply<()> {
        self.http.set(Method::PATCH, path, &json!({"body": body}))
    }

    pub(super) fn set_status(&self, head: &str, status: &Status) -> Reply<()> {
        let state = match status.light {
            Light::Running | Light::Waiting => "pending",
            Light::Green => "success",
            Light::Red => "failure",
            Light::Broken => "error",
        };
        let body = json!({"state": state, "context": STATUS_NAME, "description": status.description});
        self.http.set(Method::POST, &format!("{}/statuses/{head}", self.repo), &body)
    }
}

pub(super) fn allows_writing(permission: &str) -> bool {
    matches!(permission, "write" | "maintain" | "admin" | "owner")
}
