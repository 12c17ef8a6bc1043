//! A forge on wiremock that keeps state, and has one pull request: number 7 of `shop/api`.
//!
//! `dev` wrote it. `dev`, `lead` and `bot` can push, and `guest` cannot. NAME's token is `token-of-NAME`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use futures::executor::block_on;
use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::app::App;
use super::pipelines::Pipelines;
use super::{github, gitlab};
use crate::support::program;

pub(crate) const PEOPLE: [&str; 4] = ["guest", "dev", "lead", "bot"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    GitHub,
    GitLab,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Note {
    /// Also the second at which it was written.
    pub(crate) id: u64,
    pub(crate) author: String,
    pub(crate) body: String,
    /// What an inline comment was posted with.
    pub(crate) position: Option<Value>,
    pub(crate) reply_to: Option<u64>,
    pub(crate) is_resolved: bool,
    pub(crate) is_edited: bool,
    /// Who, whether it is a thumb up, and when.
    pub(crate) thumbs: Vec<(&'static str, bool, u64)>,
}

/// Answers in the forge's place, for requests whose method and path end so.
pub(crate) struct Fault {
    line: (&'static str, &'static str),
    times: usize,
    answer: ResponseTemplate,
    /// The forge does the work first.
    is_late: bool,
}

pub(crate) struct Seen {
    pub(crate) line: String,
    pub(crate) user: Option<String>,
    pub(crate) at: Instant,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) head: String,
    /// Each head, and when it was pushed.
    pub(crate) pushes: Vec<(String, u64)>,
    pub(crate) is_merged: bool,
    pub(crate) is_draft: bool,
    pub(crate) is_from_own_branch: bool,
    /// Whether the token of Actions has `contents: write`.
    pub(crate) may_write_contents: bool,
    pub(crate) app: Option<App>,
    pub(crate) pipelines: Pipelines,
    pub(crate) notes: Vec<Note>,
    /// Who, GitHub's name for the decision, the head and when.
    pub(crate) reviews: Vec<(&'static str, &'static str, String, u64)>,
    /// Reviews that only comment. Each is a note with no position.
    pub(crate) review_summaries: Vec<Note>,
    /// The commit and what was sent.
    pub(crate) statuses: Vec<(String, Value)>,
    pub(crate) seen: Vec<Seen>,
    /// The unchanged lines that it shows around a change.
    pub(crate) context: u32,
    pub(crate) faults: Vec<Fault>,
    pub(super) bare: PathBuf,
    clock: u64,
}

/// A request, as the routes see it.
pub(super) struct Call<'a> {
    pub(super) user: &'a str,
    pub(super) body: Value,
    request: &'a Request,
}

pub(crate) struct Fake {
    server: MockServer,
    state: Arc<Mutex<State>>,
}

impl Fake {
    pub(crate) fn start(kind: Kind, bare: PathBuf) -> Self {
        let state = Arc::new(Mutex::new(State { context: 3, bare, ..State::default() }));
        let fake = Self { server: block_on(MockServer::builder().start()), state: state.clone() };
        let respond = move |request: &Request| state.lock().unwrap().respond(kind, request);
        block_on(Mock::given(any()).respond_with(respond).mount(&fake.server));
        fake
    }

    pub(crate) fn url(&self) -> String {
        self.server.uri()
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn fail(&self, line: (&'static str, &'static str), times: usize, answer: ResponseTemplate) {
        self.state().faults.push(Fault { line, times, answer, is_late: false });
    }

    pub(crate) fn fail_after_the_work(&self, line: (&'static str, &'static str)) {
        self.state().faults.push(Fault { line, times: 1, answer: ResponseTemplate::new(502), is_late: true });
    }

    /// The comments that start inline threads.
    pub(crate) fn threads(&self) -> Vec<Note> {
        self.state().notes.iter().filter(|note| note.position.is_some()).cloned().collect()
    }

    /// The only comment of Tribunal's that is not inline.
    #[track_caller]
    pub(crate) fn summary(&self) -> Note {
        let is_own = |note: &&Note| !PEOPLE[..3].contains(&note.author.as_str()) && note.position.is_none();
        let own: Vec<Note> = self.state().notes.iter().filter(is_own).cloned().collect();
        assert_eq!(own.len(), 1, "{own:#?}");
        own[0].clone()
    }

    /// The state of the head's latest status.
    pub(crate) fn status(&self) -> String {
        let state = self.state();
        let latest = state.statuses.iter().rfind(|(commit, _)| *commit == state.head);
        latest.map_or("none", |(_, status)| status["state"].as_str().unwrap()).to_owned()
    }

    pub(crate) fn say(&self, author: &str, body: &str, reply_to: Option<u64>) -> u64 {
        self.state().add(Note { author: author.to_owned(), body: body.to_owned(), reply_to, ..Note::default() })
    }

    pub(crate) fn thumb(&self, note: u64, by: &'static str, is_up: bool) {
        let mut state = self.state();
        let now = state.tick();
        state.note(&note.to_string()).thumbs.push((by, is_up, now));
    }

    pub(crate) fn review(&self, by: &'static str, decision: &'static str) {
        let mut state = self.state();
        let review = (by, decision, state.head.clone(), state.tick());
        state.reviews.push(review);
    }

    /// How many requests had this method, and a path that ends so.
    pub(crate) fn count(&self, (method, end): (&str, &str)) -> usize {
        self.state().seen.iter().filter(|seen| seen.line.starts_with(method) && seen.line.ends_with(end)).count()
    }
}

impl State {
    pub(crate) fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub(super) fn add(&mut self, note: Note) -> u64 {
        let id = self.tick();
        self.notes.push(Note { id, ..note });
        id
    }

    pub(crate) fn note(&mut self, id: &str) -> &mut Note {
        self.notes.iter_mut().find(|note| note.id.to_string() == id).unwrap()
    }

    pub(super) fn git(&self, args: &[&str]) -> String {
        let output =
            Command::new(program("git")).env_clear().arg("--git-dir").arg(&self.bare).args(args).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// The new side of each of git's hunks for a file.
    pub(super) fn hunks(&self, paths: [&str; 2], context: u32) -> Vec<RangeInclusive<u64>> {
        let (unified, range) = (format!("-U{context}"), format!("main...{}", self.head));
        let diff = self.git(&["diff", "-M", &unified, &range, "--", paths[0], paths[1]]);
        let range = |header: &str| {
            let side = header.strip_prefix("@@ ")?.split(' ').nth(1)?.strip_prefix('+')?;
            let (first, count) = side.split_once(',').unwrap_or((side, "1"));
            let first: u64 = first.parse().ok()?;
            Some(first..=(first + count.parse::<u64>().ok()?).checked_sub(1)?)
        };
        diff.lines().filter_map(range).collect()
    }

    fn respond(&mut self, kind: Kind, request: &Request) -> ResponseTemplate {
        let (method, path) = (request.method.as_str(), request.url.path());
        let token = request.headers.get("authorization").map(|value| value.to_str().unwrap());
        let user = token.map(|token| token.trim_start_matches("Bearer token-of-"));
        self.seen.push(Seen { line: format!("{method} {path}"), user: user.map(str::to_owned), at: Instant::now() });
        let fault = self.faults.iter_mut().find(|it| it.times > 0 && it.line.0 == method && path.ends_with(it.line.1));
        let fault = fault.map(|fault| {
            fault.times -= 1;
            (fault.answer.clone(), fault.is_late)
        });
        if let Some((answer, false)) = fault {
            return answer;
        }
        let mut call = Call { user: user.unwrap_or_default(), body: request.body_json().unwrap_or_default(), request };
        let segments: Vec<&str> = path.split('/').skip(1).collect();
        if let Some(answer) = self.app.as_mut().and_then(|app| app.intercept(&segments, &mut call)) {
            return answer;
        }
        let answer = match kind {
            Kind::GitHub => github::respond(self, method, &segments, &call),
            Kind::GitLab => gitlab::respond(self, method, &segments, &call),
        };
        fault.map_or(answer, |(answer, _)| answer)
    }
}

impl Call<'_> {
    pub(super) fn text(&self, field: &str) -> String {
        self.body[field].as_str().unwrap().to_owned()
    }

    pub(super) fn query(&self, name: &str) -> Option<String> {
        self.request.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// `next` makes the header that announces another page.
    pub(super) fn page(&self, items: Vec<Value>, next: fn(usize) -> (&'static str, String)) -> ResponseTemplate {
        let number = |name: &str| self.query(name)?.parse::<usize>().ok();
        let (page, size) = (number("page").unwrap_or(1), number("per_page").unwrap_or(20).min(100));
        let answer = ok(items.iter().skip((page - 1) * size).take(size).cloned().collect());
        let (name, value) = next(page + 1);
        if items.len() > page * size { answer.insert_header(name, value.as_str()) } else { answer }
    }
}

pub(super) fn ok(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

pub(crate) fn refuse(status: u16, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({"message": message}))
}

pub(super) fn time(second: u64) -> String {
    jiff::Timestamp::from_second(1_700_000_000 + second as i64).unwrap().to_string()
}
