//! What people decided with the first release still holds. `tests/fixtures/record.sh` says what each branch has.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hmac::{Hmac, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::forge::fake::{Fake, Kind, Note};
use crate::support::daemon::{Daemon, TOKEN, configure, eventually};
use crate::support::{Models, Ran, World, column, review};

const REFUNDS: &str = "Refunds are added to the balance";
const TAX: &str = "Tax is subtracted from the price";
const CENTS: &str = "Cents are cut off and not rounded";
const COUNTRY: &str = "An unknown country crashes the checkout";
const SECRET: &str = "the-webhook-secret";
const FORGE_VARIABLES: [(&str, &str); 3] =
    [("WORK_TOKEN", "token-of-bot"), ("WORK_SECRET", SECRET), ("TRIBUNAL_TOKEN", TOKEN)];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1-whole").join(name)
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

/// What is left of the old release.
#[derive(Clone, Copy, Debug)]
enum Kept {
    Store,
    StateFile,
    Nothing,
}

struct Upgraded {
    world: World,
    models: Models,
    kept: Kept,
}

impl Upgraded {
    fn on(branch: &str, kept: Kept) -> Self {
        let world = World::of_fixture(&fixture(""));
        world.git(&["checkout", "-q", branch]);
        let models = Models::seat(&world, &["a", "b"]);
        match kept {
            Kept::Store => world.unpack_store(&fixture("")),
            Kept::StateFile => {
                let ran = world.run(&["state", "import", fixture("state.jsonl").to_str().unwrap()]);
                assert_eq!(ran.code, Some(0), "{ran:#?}");
            }
            Kept::Nothing => {}
        }
        Self { world, models, kept }
    }

    fn with_store_then_with_state_file(branch: &str) -> impl Iterator<Item = Self> {
        [Kept::Store, Kept::StateFile].into_iter().map(move |kept| Self::on(branch, kept))
    }

    /// The command's JSON, if it exits with this code.
    #[track_caller]
    fn expect(&self, code: i32, args: &[&str]) -> Value {
        let mut command = self.world.command(&[args, &["--format", "json"]].concat());
        let ran: Ran = command.envs(FORGE_VARIABLES).output().unwrap().into();
        assert_eq!(ran.code, Some(code), "{:?}, {args:?}: {ran:#?}", self.kept);
        ran.json()
    }

    /// Both engines raise the fixture's true defects again, and these as well.
    fn raise_again(&self, more: &[Value]) {
        let mut defects = read_json("defects.json").as_array().unwrap().clone();
        defects.retain(|defect| defect.get("refutation").is_none());
        defects.extend_from_slice(more);
        self.models.on("a b", "review", move |asked| {
            let is_asked = |defect: &&Value| asked.files().contains(&defect["path"].as_str().unwrap());
            review(asked, &defects.iter().filter(is_asked).cloned().collect::<Vec<_>>(), 4)
        });
    }

    /// A forge whose pull request is the branch `proposed`, with the comments of that time.
    fn forge(&self) -> Fake {
        let Self { world, .. } = self;
        let bare = world.path("forge/shop/api.git");
        world.git(&["init", "-q", "--bare", "-b", "main", bare.to_str().unwrap()]);
        world.git(&["push", "-q", bare.to_str().unwrap(), "main", "proposed", "proposed:refs/pull/7/head"]);
        // Git reaches the forge's repositories on disk.
        let rule = format!("[url \"file://{}/\"]\ninsteadOf = https://example.com/\n", world.path("forge").display());
        world.file("home/.gitconfig", rule);
        let forge = Fake::start(Kind::GitHub, bare);
        let place = format!("kind: github, url: 'https://example.com', api_url: '{}/api/v3'", forge.url());
        configure(
            world,
            &format!("forges:\n  work: {{{place}, token_env: WORK_TOKEN, webhook_secret_env: WORK_SECRET}}"),
        );

        let mut state = forge.state();
        state.head = world.git(&["rev-parse", "proposed"]).trim().to_owned();
        for comment in read_json("comments.json").as_array().unwrap() {
            let note = Note {
                id: state.tick(),
                author: comment["user"]["login"].as_str().unwrap().to_owned(),
                body: comment["body"].as_str().unwrap().to_owned(),
                position: Some(comment["position_sent"].clone()).filter(|position| !position.is_null()),
                reply_to: comment["in_reply_to_id"].as_u64(),
                ..Note::default()
            };
            assert_eq!(comment["id"], note.id);
            state.notes.push(note);
        }
        drop(state);
        forge
    }
}

fn open_titles(gate: &Value) -> Vec<&str> {
    let mut titles = column(&gate["open_findings"], "title");
    titles.sort_unstable();
    titles
}

/// The id that the old release gave to an open finding.
fn id_of(title: &str) -> String {
    let open = read_json("printed.json")["findings"].clone();
    let finding = open.as_array().unwrap().iter().find(|finding| finding["title"] == title).unwrap();
    finding["id"].as_str().unwrap().to_owned()
}

/// The report of the recorded review, as the old release printed it.
fn recorded_report() -> Value {
    let printed = read_json("printed.json");
    printed.as_object().unwrap().values().find(|it| it["findings"][0]["title"] == REFUNDS).unwrap().clone()
}

fn another_defect(path: &str, line: u32, quote: &str) -> Value {
    json!({
        "path": path, "line": line, "severity": "high", "category": "security", "quote": quote,
        "title": "Anyone can call this without logging in", "rationale": "Nothing checks the caller's session.",
    })
}

#[test]
fn an_open_finding_fails_the_gate_until_a_person_dismisses_it() {
    for old in Upgraded::with_store_then_with_state_file("unfixed") {
        let id = id_of(REFUNDS);
        assert_eq!(column(&old.expect(1, &["gate"])["open_findings"], "id"), [&id]);
        assert!(column(&old.expect(0, &["findings"]), "id").contains(&id.as_str()));
        old.expect(0, &["explain", &id]);

        old.expect(0, &["judge", "finding", &id, "--wrong"]);
        old.expect(0, &["gate"]);
        assert!(!column(&old.expect(0, &["findings"]), "id").contains(&id.as_str()));
        assert!(old.models.take_calls().is_empty());
    }
}

#[test]
fn an_open_finding_outlasts_silent_engines_and_keeps_its_id_when_it_is_raised_again() {
    for old in Upgraded::with_store_then_with_state_file("unfixed") {
        let id = id_of(REFUNDS);
        old.expect(1, &["review", "--no-cache", "--gate"]);
        assert_eq!(column(&old.expect(1, &["gate"])["open_findings"], "id"), [&id]);

        old.raise_again(&[]);
        let report = old.expect(1, &["review", "--no-cache", "--gate"]);
        assert_eq!(report["findings"][0]["id"], id);
        assert_eq!(column(&old.expect(1, &["gate"])["open_findings"], "id"), [&id]);
        old.expect(0, &["judge", "finding", &id, "--wrong"]);
        old.expect(0, &["gate"]);
    }
}

#[test]
fn a_dismissal_covers_its_finding_and_no_other() {
    for old in Upgraded::with_store_then_with_state_file("dismissed") {
        old.expect(0, &["gate"]);
        old.raise_again(&[]);
        let report = old.expect(0, &["review", "--no-cache", "--gate"]);
        assert_eq!(column(&report["rejected"], "title"), ["An empty cart raises IndexError"]);
        old.expect(0, &["gate"]);

        old.raise_again(&[another_defect("src/cart.py", 1, "def first_entry(cart):")]);
        old.expect(1, &["review", "--no-cache", "--gate"]);
        assert_eq!(open_titles(&old.expect(1, &["gate"])), ["Anyone can call this without logging in"]);
    }
}

#[test]
fn a_signoff_covers_its_finding_and_no_other() {
    for old in Upgraded::with_store_then_with_state_file("topic") {
        let reason = || old.expect(0, &["gate"])["signoff"]["reason"].clone();
        assert_eq!(reason(), "The list is never empty");
        old.raise_again(&[]);
        let report = old.expect(0, &["review", "--no-cache", "--gate"]);
        assert_eq!(column(&report["findings"], "title"), ["Division by zero for an empty list"]);
        assert_eq!(reason(), "The list is never empty");

        old.raise_again(&[another_defect("src/stats.py", 5, "def mean(values):")]);
        old.expect(1, &["review", "--no-cache", "--gate"]);
        old.expect(1, &["gate"]);
    }
}

#[test]
fn a_state_file_is_imported_whole() {
    let old = Upgraded::on("topic", Kept::Nothing);
    let tally = old.expect(0, &["state", "import", fixture("state.jsonl").to_str().unwrap()]);
    assert_eq!(["runs", "judgments", "signoffs"].map(|kind| tally[kind].as_u64()), [5, 11, 1].map(Some));
    let printed = read_json("printed.json");
    assert_eq!(column(&old.expect(0, &["findings"]), "id"), column(&printed["findings"], "id"));
    assert_eq!(column(&old.expect(0, &["list"]), "run"), column(&printed["list --all"], "run"));
}

#[test]
fn a_recording_replays_to_the_same_findings_and_rulings() {
    let old = Upgraded::on("unfixed", Kept::Nothing);
    let then = recorded_report();
    let now = old.expect(0, &["review", "--replay", fixture("recording.json").to_str().unwrap()]);
    let outline = |report: &Value, list: &str| -> Vec<Value> {
        let fields = ["title", "path", "line", "severity", "tier", "sources", "upheld_by"];
        let of = |finding: &Value| json!(fields.map(|field| finding.get(field).unwrap()));
        report[list].as_array().unwrap().iter().map(of).collect()
    };
    assert_eq!(outline(&now, "findings"), outline(&then, "findings"));
    assert_eq!(outline(&now, "rejected"), outline(&then, "rejected"));
    assert!(column(&now["rejected"], "reason")[0].contains("The default covers a missing key."), "{now:#}");
    assert_eq!(now["verdict"], then["verdict"]);
    assert!(old.models.take_calls().is_empty());
}

#[test]
fn a_pair_session_goes_on_where_it_stopped() {
    let old = Upgraded::on("unfixed", Kept::Store);
    let mut command = old.world.command(&["pair", "--run", recorded_report()["run"].as_str().unwrap()]);
    command.stdin(Stdio::inherit()).env("NO_COLOR", "1");
    let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    for text in ["Finding 1 of 1", REFUNDS, "Subtract the refund", "What now?"] {
        terminal.exp_string(text).unwrap();
    }
    terminal.send_line("quit").unwrap();
    for text in ["deferred", REFUNDS, "resolved", "The last item is left out of the page"] {
        terminal.exp_string(text).unwrap();
    }
}

#[test]
fn markers_keep_a_pull_requests_findings_and_its_dismissal_on_a_new_runner() {
    follow_the_markers(Kept::Nothing);
}

#[test]
fn markers_keep_a_pull_requests_findings_and_its_dismissal_beside_the_old_store() {
    follow_the_markers(Kept::Store);
}

fn follow_the_markers(kept: Kept) {
    let post = ["review", "--pr", "7", "--post", "--gate", "--no-cache"];
    let old = Upgraded::on("proposed", kept);
    let forge = old.forge();
    let threads_about = |title| forge.threads().iter().filter(|thread| thread.body.contains(title)).count();
    // The engines are silent, so on a new runner only the markers know of these findings.
    old.expect(1, &post);
    assert_eq!(open_titles(&old.expect(1, &["gate", "--pr", "7"])), [COUNTRY, TAX]);

    old.raise_again(&[]);
    assert_eq!(column(&old.expect(1, &post)["rejected"], "title"), [CENTS]);
    assert_eq!([TAX, CENTS].map(threads_about), [1, 1]);
    assert_eq!(forge.summary().id, 3, "the old summary is edited, and no other is posted");

    forge.say("lead", "/tribunal wrong", Some(forge.threads()[0].id));
    forge.say("lead", &format!("/tribunal wrong {}", id_of(COUNTRY)), None);
    old.expect(0, &post);
    assert_eq!(forge.status(), "success");
}

#[test]
fn the_daemon_still_follows_its_pull_request() {
    let old = Upgraded::on("proposed", Kept::Store);
    let forge = old.forge();
    let daemon = Daemon::start_with(&old.world, &FORGE_VARIABLES);
    let deliver = |id: &str| {
        let event = json!({"action": "opened", "repository": {"full_name": "shop/api"}, "pull_request": {"number": 7}});
        let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(event.to_string());
        let signature = format!("sha256={:x}", mac.finalize().into_bytes());
        let sender = daemon.anonymous().with("X-Hub-Signature-256", &signature).with("X-GitHub-Delivery", id);
        sender.send("POST /webhooks/work", &event)
    };
    assert_eq!(deliver("opened").expect(200)["ignored"], "it is a repeat");
    deliver("later").expect(202);
    eventually("the status is set", || (forge.status() == "failure").then_some(()));
    assert_eq!(forge.summary().id, 3);
}
