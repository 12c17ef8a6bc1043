//! GitLab.

mod pipelines;

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use self::pipelines::{OwnJob, Pipeline};
use super::{Approval, Comment, Draft, Forge, Reaction, Resolution, User};
use crate::forge::http::{Fault, Http, Reply, unless_denied};
use crate::forge::{Address, Pull, PullState, Status};
use crate::model::{Sorting, Time};

/// The lowest role that may push.
const DEVELOPER: u64 = 30;

pub(super) struct GitLab {
    http: Http,
    /// Paths in the API.
    project: String,
    request: String,
    own_job: Option<OwnJob>,
}

#[derive(Deserialize)]
struct Account {
    id: i64,
    username: String,
}

fn user(account: Option<Account>) -> User {
    account.map(|it| User { id: it.id, name: it.username }).unwrap_or_default()
}

#[derive(Deserialize)]
struct MergeRequest {
    title: String,
    description: Option<String>,
    author: Option<Account>,
    state: String,
    sha: Option<String>,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    /// Null until GitLab has worked out the diff.
    #[serde(default)]
    diff_refs: Value,
    head_pipeline: Option<Pipeline>,
    #[serde(default)]
    draft: bool,
    created_at: Option<Time>,
    merged_at: Option<Time>,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: Option<Account>,
    created_at: Time,
    #[serde(default)]
    system: bool,
}

impl GitLab {
    pub(super) fn new(address: &Address, http: Http) -> Self {
        let project = format!("projects/{}", address.project.replace('/', "%2F").replace('+', "%2B"));
        Self {
            http,
            request: format!("{project}/merge_requests/{}", address.number),
            project,
            own_job: OwnJob::of(address),
        }
    }

    fn path(&self, rest: &str) -> String {
        format!("{}/{rest}", self.request)
    }

    fn discussions(&self) -> Reply<Vec<Discussion>> {
        self.http.list(&self.path("discussions"))
    }

    /// When `head` became the head; `None` while GitLab has not caught up with the push.
    fn pushed_at(&self, head: &str) -> Reply<Option<Time>> {
        #[derive(Deserialize)]
        struct Version {
            id: u64,
            head_commit_sha: Option<String>,
            created_at: Time,
        }
        let mut versions = self.http.list::<Version>(&self.path("versions"))?;
        versions.order_by_key(|version| version.id);
        let of_head = versions.iter().rev().take_while(|it| it.head_commit_sha.as_deref() == Some(head));
        Ok(of_head.last().map(|version| version.created_at))
    }

    /// Older versions give the time only in a system note.
    fn approved_at(&self, by: &User) -> Reply<Option<Time>> {
        let notes = self.discussions()?.into_iter().flat_map(|discussion| discussion.notes);
        let approvals = notes.filter(|note| note.system && note.body == "approved this merge request");
        Ok(approvals.filter(|it| it.author.as_ref().is_some_and(|it| it.id == by.id)).map(|it| it.created_at).max())
    }
}

impl Forge for GitLab {
    fn http(&self) -> &Http {
        &self.http
    }

    fn pull(&self) -> Reply<Pull> {
        let it: MergeRequest = self.http.get(&self.request)?;
        let state = match it.state.as_str() {
            "merged" => PullState::Merged {
                base: it.diff_refs["base_sha"].as_str().unwrap_or_default().to_owned(),
                open_for: it.merged_at.zip(it.created_at).map(|(merged, opened)| merged.0.duration_since(opened.0)),
            },
            "closed" => PullState::Closed,
            _ => PullState::Open,
        };
        let (description, head) = (it.description.unwrap_or_default(), it.sha.unwrap_or_default());
        Ok(Pull {
            title: it.title,
            description,
            author: user(it.author).name,
            head,
            target: it.target_branch,
            state,
            is_draft: it.draft,
            is_from_own_branch: it.source_project_id.is_some() && it.source_project_id == it.target_project_id,
            merge_groups: Vec::new(),
        })
    }

    fn account(&self) -> Reply<User> {
        self.http.get("user").map(user)
    }

    /// The users behind project and group tokens are members too, but they are not people.
    fn can_write(&self, user: &User) -> Reply<bool> {
        let is_bot = match user.name.split('_').collect::<Vec<_>>()[..] {
            ["project" | "group", _, word, ..] => word.starts_with("bot"),
            _ => user.name.starts_with("service_account_"),
        };
        if is_bot {
            return Ok(false);
        }
        let member: Option<Value> = unless_denied(self.http.get(&format!("{}/members/all/{}", self.project, user.id)))?;
        Ok(member.and_then(|member| member["access_level"].as_u64()) >= Some(DEVELOPER))
    }

    fn comments(&self) -> Reply<Vec<Comment>> {
        let mut comments = Vec::new();
        for Discussion { id: thread, notes } in self.discussions()? {
            comments.extend(notes.into_iter().filter(|note| !note.system).map(|note| Comment {
                id: note.id,
                author: user(note.author),
                body: note.body,
                at: note.created_at.0,
                // A Maintainer can edit anyone's note, but `updated_at` does not tell an edit from other updates.
                is_edited: false,
                thread: Some(thread.clone()),
                may_have_reactions: true,
            }));
        }
        Ok(comments)
    }

    fn reactions(&self, comment: &Comment) -> Reply<Vec<Reaction>> {
        #[derive(Deserialize)]
        struct Award {
            name: String,
            user: Option<Account>,
            created_at: Time,
        }
        let awards = self.http.list::<Award>(&self.path(&format!("notes/{}/award_emoji", comment.id)))?;
        Ok(awards.into_iter().filter_map(|it| Reaction::thumb(&it.name, user(it.user), it.created_at.0)).collect())
    }

    /// An approval names no commit and may outlive a push, so only those given since the last push count.
    fn approvals(&self, head: &str) -> Reply<Vec<Approval>> {
        #[derive(Deserialize)]
        struct Approver {
            user: Option<Account>,
            approved_at: Option<Time>,
        }
        #[derive(Deserialize)]
        struct Approvers {
            approved_by: Vec<Approver>,
        }
        let approvers = unless_denied(self.http.get::<Approvers>(&self.path("approvals")))?;
        let Some(Approvers { approved_by }) = approvers.filter(|it| !it.approved_by.is_empty()) else {
            return Ok(Vec::new());
        };
        let Some(pushed_at) = self.pushed_at(head)? else { return Ok(Vec::new()) };
        let mut approvals = Vec::new();
        for approver in approved_by {
            let by = user(approver.user);
            let at = if approver.approved_at.is_some() { approver.approved_at } else { self.approved_at(&by)? };
            approvals.extend(at.filter(|at| *at > pushed_at).map(|at| Approval { by, at: at.0, is_official: false }));
        }
        Ok(approvals)
    }

    fn comment(&self, body: &str) -> Reply<()> {
        self.http.create(&self.path("notes"), &json!({"body": body}))
    }

    fn reply(&self, _head: &str, thread: &str, body: &str) -> Reply<()> {
        self.http.create(&self.path(&format!("discussions/{thread}/notes")), &json!({"body": body}))
    }

    /// GitLab wants both paths always, and both numbers for a line that did not change.
    fn annotate(&self, head: &str, drafts: &[Draft]) -> Reply<()> {
        let refs = self.http.get::<MergeRequest>(&self.request)?.diff_refs;
        drafts.iter().try_for_each(|Draft { anchor, body, .. }| {
            let mut position = json!({
                "position_type": "text", "base_sha": refs["base_sha"], "start_sha": refs["start_sha"], "head_sha": head,
                "old_path": anchor.old_path, "new_path": anchor.path,
            });
            for (key, line) in [("old_line", anchor.old_line), ("new_line", anchor.new_line)] {
                if let Some(line) = line {
                    position[key] = line.into();
                }
            }
            self.http.create(&self.path("discussions"), &json!({"body": body, "position": position}))
        })
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn edit(&self, comment: &Comment, body: &str) -> Reply<()> {
        self.http.set(Method::PUT, &self.path(&format!("notes/{}", comment.id)), &json!({"body": body}))
    }

    fn resolve(&self, comment: &Comment, is_resolved: bool) -> Reply<Resolution> {
        let path = self.path(&format!("discussions/{}", comment.thread.as_deref().unwrap_or_default()));
        match self.http.set(Method::PUT, &path, &json!({"resolved": is_resolved})) {
            // It already is.
            Err(Fault { status: Some(304), .. }) => Ok(Resolution::Done),
            result => Ok(match unless_denied(result)? {
                Some(()) => Resolution::Done,
                None => Resolution::Refused("GitLab allows that only to the role Developer or above"),
            }),
        }
    }

    fn set_status(&self, head: &str, status: &Status) -> Reply<()> {
        self.add_to_pipeline(head, status)
    }

    fn jobs_left_out(&self, head: &str) -> Reply<Vec<String>> {
        self.hidden_branch_jobs(head)
    }
}
