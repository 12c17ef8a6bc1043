//! Finds, in a repository's log, the commits that later ones name as the cause of a fault.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::mentions::{Blame, Reference, mentions};
use crate::git::Logged;
use crate::model::Sorting;

/// How forges and merge tools put a pull request's number in the commit that lands it.
static LANDS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\A(?:Merge pull request|Auto merge of|Rollup merge of|Merge PR|Merged PR|Merge) #?([0-9]+)\b",
        r"\AMerge pull request '.*' \(#([0-9]+)\) from",
        r"\A.*\((?:pull request )?[#!]([0-9]+)\)\s*$",
        r"^See merge request \S*!([0-9]+)\s*$",
        r"^PR(?:-URL)?:? (?:#|\S+/pull/)([0-9]+)\s*$",
    ];
    Regex::new(&format!("(?m){}", forms.join("|"))).expect("the pattern is valid")
});

pub(super) struct Suspect<'a> {
    pub(super) cause: &'a Logged,
    /// The surest first, and then the earliest.
    pub(super) accusers: Vec<Accuser<'a>>,
}

pub(super) struct Accuser<'a> {
    pub(super) fix: &'a Logged,
    pub(super) evidence: String,
    blame: Blame,
}

/// Where each commit is in the log, by what a message may call it.
struct Index<'a> {
    log: &'a [Logged],
    ids: BTreeMap<&'a str, usize>,
    pull_requests: HashMap<u64, Vec<usize>>,
    /// The names that this repository goes by.
    projects: &'a [String],
}

/// `log` has the newest first, and so has the result, except that commits which were only reverted come last.
pub(super) fn suspects<'a>(log: &'a [Logged], projects: &'a [String]) -> Vec<Suspect<'a>> {
    let index = Index::new(log, projects);
    let mut accused: BTreeMap<usize, Vec<Accuser>> = BTreeMap::new();
    for (fix_at, fix) in log.iter().enumerate().rev() {
        for mention in mentions(&fix.message) {
            let Some(cause_at) = index.find(&mention.reference).filter(|cause_at| *cause_at > fix_at) else { continue };
            let accusers = accused.entry(cause_at).or_default();
            // A fix that was picked onto several branches is one fix.
            if accusers.iter().all(|it| it.fix.subject() != fix.subject()) {
                accusers.push(Accuser { fix, evidence: mention.evidence, blame: mention.blame });
            }
        }
    }
    let mut suspects: Vec<Suspect> =
        accused.into_iter().map(|(at, accusers)| Suspect { cause: &log[at], accusers }).collect();
    // Undoing a revert brings a change back, and says nothing against the revert.
    suspects.retain(|suspect| !suspect.cause.message.contains("This reverts commit"));
    for Suspect { accusers, .. } in &mut suspects {
        // A merge repeats the words and the diff of the fix that it brings in.
        if accusers.iter().any(|it| !it.fix.is_merge) {
            accusers.retain(|it| !it.fix.is_merge);
        }
        accusers.order_by_key(|it| it.blame);
    }
    suspects.order_by_key(|suspect| suspect.accusers.first().map(|it| it.blame));
    suspects
}

impl<'a> Index<'a> {
    fn new(log: &'a [Logged], projects: &'a [String]) -> Self {
        let mut pull_requests: HashMap<u64, Vec<usize>> = HashMap::new();
        for (at, commit) in log.iter().enumerate() {
            let digits = LANDS.captures(&commit.message).and_then(|found| found.iter().skip(1).flatten().next());
            if let Some(number) = digits.and_then(|digits| digits.as_str().parse().ok()) {
                pull_requests.entry(number).or_default().push(at);
            }
        }
        let ids = log.iter().enumerate().map(|(at, commit)| (commit.id.as_str(), at)).collect();
        Self { log, ids, pull_requests, projects }
    }

    fn find(&self, reference: &Reference) -> Option<usize> {
        match reference {
            Reference::Commit { start, subject } => {
                let from_start = self.ids.range(start.as_str()..);
                let by_id = from_start.take_while(|(id, _)| id.starts_with(start.as_str())).map(|(_, at)| *at);
                let by_subject = || {
                    let subject = subject.as_deref()?;
                    only((0..self.log.len()).filter(|at| self.log[*at].subject() == subject))
                };
                only(by_id).or_else(by_subject)
            }
            Reference::PullRequest { project: Some(project), .. } if !self.projects.contains(project) => None,
            Reference::PullRequest { number, .. } => {
                let landed = self.pull_requests.get(number)?;
                let earliest = *landed.last()?;
                // Copies on other branches share a subject. Of several different commits, none is the whole change.
                let are_copies = landed.iter().all(|at| self.log[*at].subject() == self.log[earliest].subject());
                only(landed.iter().copied().filter(|at| self.log[*at].is_merge)).or(are_copies.then_some(earliest))
            }
        }
    }
}

fn only(mut places: impl Iterator<Item = usize>) -> Option<usize> {
    places.next().filter(|_| places.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each cause's subject with those of its fixes. The messages come oldest first, and the nth has the id `cnnnnnnn`.
    fn found(messages: &[&str]) -> Vec<String> {
        let logged = |(n, message): (usize, &&str)| Logged {
            id: format!("c{}", n.to_string().repeat(7)),
            is_merge: message.starts_with("Merge"),
            message: (*message).to_owned(),
        };
        let log: Vec<Logged> = messages.iter().enumerate().map(logged).rev().collect();
        let line = |suspect: Suspect| {
            let fixes: Vec<&str> = suspect.accusers.iter().map(|it| it.fix.subject()).collect();
            format!("{} < {}", suspect.cause.subject(), fixes.join(", "))
        };
        suspects(&log, &["api".to_owned()]).into_iter().map(line).collect()
    }

    #[test]
    fn a_pull_request_is_found_however_it_was_landed() {
        for landed in [
            "Add mean (#12)",
            "Merge pull request #12 from dev/mean\n\nAdd mean",
            "Merge pull request 'Add mean' (#12) from mean into main",
            "Merge branch 'mean' into 'main'\n\nSee merge request shop/api!12",
            "Add mean\n\nPR-URL: https://example.com/shop/api/pull/12",
            "Merged PR 12: Add mean",
        ] {
            assert_eq!(found(&[landed, "Guard\n\nA regression from #12."]).len(), 1, "{landed}");
        }
    }

    #[test]
    fn an_issue_another_project_a_later_commit_or_an_unclear_number_is_no_cause() {
        for messages in [
            &["Add mean\n\nCloses #12", "Fix the regression in #12"][..],
            &["Add mean (#12)", "Fix a regression from other/library#12"],
            &["Fix a regression from #12", "Add mean (#12)"],
            &["Add mean (#12)", "Add median (#12)", "Fix a regression from #12"],
        ] {
            assert_eq!(found(messages).len(), 0, "{messages:?}");
        }
    }

    #[test]
    fn a_rebased_commit_is_found_by_its_quoted_subject() {
        assert_eq!(found(&["Add mean", "Guard\n\nFixes: 1234567 (\"Add mean\")"]), ["Add mean < Guard"]);
    }

    #[test]
    fn stated_faults_come_first_and_each_cause_once() {
        let messages = [
            "Add mean",
            "Add median",
            "Add mode",
            "Guard\n\nFixes: c0000000",
            "Round\n\nFixes: c0000000",
            "Sort\n\nFixes: c1111111",
            "Revert mode\n\nThis reverts commit c2222222.",
            "Bring mode back\n\nThis reverts commit c6666666.",
            "Merge branch 'sort'\n\nFixes: c1111111",
        ];
        assert_eq!(found(&messages), ["Add median < Sort", "Add mean < Guard, Round", "Add mode < Revert mode"]);
    }
}
