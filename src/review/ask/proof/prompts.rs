//! What a proof's author and its examiner are shown.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::bench::Bench;
use crate::change::classify::folder;
use crate::config::EngineSpec;
use crate::engine::ClaimRef;
use crate::model::{Claim, Proof, Side, Sorting, Tree};
use crate::review::ask::examiner_call;
use crate::review::prepare::briefing::Briefing;
use crate::review::prepare::context::{self, Snippet};
use crate::review::prepare::prompt::{Listing, render_template};
use crate::review::prepare::window;

const PROVE: &str = include_str!("../../../../rubrics/prompts/prove.j2");
const CHECK: &str = include_str!("../../../../rubrics/prompts/check-proof.j2");
/// Each question is about one claim.
const ID: &str = "c1";
/// A script must import what the file imports.
const OPENING_LINES: u32 = 40;
const MAX_DIFF_CHARS: usize = 24_000;
const MAX_LAYOUT_CHARS: usize = 3000;

pub(super) fn reference(claim: &Claim) -> ClaimRef {
    ClaimRef { id: ID.to_owned(), path: claim.path.clone(), line: claim.line, title: claim.title.clone() }
}

/// `attempts` are the author's earlier proofs of this claim, none of which ran.
pub(super) fn prove(
    briefing: &Briefing,
    author: &EngineSpec,
    claim: &Claim,
    head: &Bench,
    tools: &str,
    attempts: &[Proof],
) -> String {
    let (settings, limit) = (&head.lab.settings, Briefing::prompt_limit(author));
    let attempts: Vec<String> = attempts.iter().map(|it| window::cut(&it.listing(), limit / 6).into_owned()).collect();
    let values = json!({
        "seconds": settings.timeout.as_secs(),
        "tools": tools,
        "installed": head.installed_folders().join(", "),
        "build": settings.build,
        "notes": settings.notes,
        "layout": window::cut(&layout(&*head.tree, &claim.path), MAX_LAYOUT_CHARS.min(limit / 16)),
        "attempts": attempts,
    });
    with_code(PROVE, briefing, author, claim, values)
}

/// The proof is never cut, since what is left out could be what makes it false.
pub(super) fn check(briefing: &Briefing, examiner: &EngineSpec, claim: &Claim, proof: &Proof) -> String {
    let intent = window::intent(briefing.scope, Briefing::prompt_limit(examiner));
    with_code(CHECK, briefing, examiner, claim, json!({"intent": intent, "proof": proof.listing()}))
}

/// The claim, with the news that a script did not show it.
pub(super) fn with_failed_proof(claim: &Claim, proof: &Proof) -> Claim {
    let rationale = format!(
        "{}\nA script was written to show this and was run, and it found the behaviour right. Either the claim is false, or the script misses its trigger. Uphold the claim only if you can say what the script missed.\n{}",
        claim.rationale,
        proof.listing()
    );
    Claim { rationale, ..claim.clone() }
}

fn with_code(
    template: &'static str,
    briefing: &Briefing,
    engine: &EngineSpec,
    claim: &Claim,
    mut values: Value,
) -> String {
    let (code, room) = (&briefing.scope.code, MAX_DIFF_CHARS.min(Briefing::prompt_limit(engine) / 6));
    let mut files = briefing.scope.readable();
    files.order_by_key(|file| (file.path != claim.path, file.role));
    let mut listing = Listing::default();
    for file in files {
        let Some(left) = room.checked_sub(listing.diff.len()).filter(|left| *left > room / 8) else { break };
        let about: &[&Claim] = if file.path == claim.path { &[claim] } else { &[] };
        listing.add_file(file, &window::excerpt(file.real_hunks().cloned().collect(), about, left));
    }
    values["can_read"] = json!(briefing.can_read(engine));
    values["claim"] = json!(examiner_call::state(ID, claim));
    values["diff"] = json!(listing.diff.trim_end());

    let snippet = |(first, last), why: &str| Snippet { path: claim.path.clone(), first, last, why: why.to_owned() };
    let around = context::surroundings(&code.document(&claim.path, Side::New), claim.line, 20);
    let own = [snippet(around, "around the claim"), snippet((1, OPENING_LINES), "its start")];
    let snippets = own.into_iter().chain(briefing.context.related(&claim.path).iter().cloned());
    let room = briefing.room_for_context(engine, render_template(template, values.clone()).len());
    values["context"] = json!(listing.context(code, snippets, room).trim_end());
    render_template(template, values)
}

/// What lies at the root, and then what lies beside `path`.
fn layout(tree: &dyn Tree, path: &str) -> String {
    let paths = tree.paths().unwrap_or_default();
    let at_root: BTreeSet<&str> = paths.iter().filter_map(|it| it.split_inclusive('/').next()).collect();
    let beside = paths.iter().map(String::as_str).filter(|it| it.contains('/') && folder(it) == folder(path));
    at_root.into_iter().chain(beside).collect::<Vec<_>>().join(" ")
}
