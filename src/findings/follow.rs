//! Decides what an earlier finding has to do with a change, from the code and not from a branch's name.

use std::collections::{BTreeSet, HashSet};

use super::changes::{AddedLine, ChangesSince};
use super::locate::{self, Place};
use super::work::{WorkLine, bumps, work_lines};
use crate::change::code::{Code, squeeze};
use crate::change::syntax::tokens::Comments;
use crate::model::{Cure, EventKind, LineKind, Side, Tier, Tracked, text};

const MAX_WORK_LINES: usize = 4000;
const MAX_QUOTE_CHARS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Its code is part of this change, so it stands unless somebody shows why not.
    Here,
    /// Its code is here, and so is the evidence that closed it.
    Settled,
    /// This is a later version of its own line of work, and its code is gone or rewritten.
    Gone,
    Unrelated,
}

#[derive(Clone, Debug)]
pub(crate) struct Followed {
    /// Moved to where its code is now, if that is here.
    pub(crate) tracked: Tracked,
    pub(crate) presence: Presence,
    pub(crate) since: ChangesSince,
}

impl Followed {
    pub(crate) fn unchanged(tracked: Tracked, presence: Presence) -> Self {
        Self { tracked, presence, since: ChangesSince::default() }
    }
}

/// One change, as earlier findings are compared with it.
pub(crate) struct Follower<'a> {
    code: &'a Code,
    /// `None` where the name proves nothing, as for a patch that names a branch.
    lineage: Option<&'a str>,
    changed: Vec<WorkLine<'a>>,
    lines: BTreeSet<u32>,
    bumps: BTreeSet<u32>,
}

impl<'a> Follower<'a> {
    pub(crate) fn new(code: &'a Code, lineage: Option<&'a str>) -> Self {
        let changed = work_lines(&code.change);
        Self {
            code,
            lineage,
            lines: changed.iter().map(|line| line.hash).collect(),
            changed,
            bumps: bumps(&code.change),
        }
    }

    /// The lines have the form in which `Work::lines` keeps them.
    pub(crate) fn work_lines(&self) -> Vec<u32> {
        self.lines.iter().copied().take(MAX_WORK_LINES).collect()
    }

    /// A finding that has none of these among its own tags is unrelated, and need not be read.
    pub(crate) fn tags(&self) -> HashSet<String> {
        let words = self.changed.iter().flat_map(|it| it.line.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let paths = self.code.change.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
        let names: HashSet<&str> = words.chain(paths.map(String::as_str)).chain(self.lineage).collect();
        names
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .chain(self.lines.iter().map(u32::to_string))
            .collect()
    }

    pub(crate) fn follow(&self, mut tracked: Tracked) -> Followed {
        let change = &self.code.change;
        let then = &tracked.work.lines;
        let shares_lines =
            !then.is_empty() && then.iter().filter(|it| self.lines.contains(it)).count() * 2 >= then.len();
        let is_same_name = self.lineage == Some(tracked.work.lineage.as_str());
        // A review of one commit or of the uncommitted work has the branch's name, and only part of its changes.
        let is_same_range = shares_lines || (is_same_name && tracked.base_tree == change.base_tree);
        let file = change
            .files
            .iter()
            .find(|file| file.old_path.iter().chain([&file.path]).any(|it| *it == tracked.finding.path));

        let is_here = if !locate::quotes_code(&tracked.finding) {
            let has_file = file.is_some() || self.code.has(&tracked.finding.path);
            if let Some(file) = file {
                tracked.finding.path.clone_from(&file.path);
            }
            has_file.then_some(is_same_range)
        } else {
            locate::locate(self.code, &tracked).map(|place| {
                let is_shown = [LineKind::Added, LineKind::Context].iter().any(|kind| place.has_line(self.code, *kind));
                let is_ours = is_same_range || (is_same_name && is_shown) || self.introduces(&tracked, &place);
                if is_ours {
                    self.relocate(&mut tracked, place);
                }
                is_ours
            })
        };
        // Removed code can be looked for only in the change that removed it.
        let shows_the_file = file.is_some() && tracked.finding.side == Side::New;
        let has_left = if is_same_name { is_same_range || shows_the_file } else { shares_lines && file.is_some() };
        match is_here {
            Some(true) if self.is_settled(&tracked) => Followed::unchanged(tracked, Presence::Settled),
            Some(true) => self.with_changes(tracked),
            None if has_left || self.removes(&tracked) => Followed::unchanged(tracked, Presence::Gone),
            Some(false) | None => Followed::unchanged(tracked, Presence::Unrelated),
        }
    }

    /// Whether this change itself brings in the very code that was faulted in other work.
    fn introduces(&self, tracked: &Tracked, place: &Place) -> bool {
        let finding = &tracked.finding;
        let copies = |side| locate::occurrences(self.code, &place.path, side, &finding.quote).len();
        place.may_be_in(tracked.particulars.function.as_deref())
            && match finding.side {
                Side::New => place.has_line(self.code, LineKind::Added) && copies(Side::New) > copies(Side::Old),
                Side::Old => copies(Side::New) < copies(Side::Old),
            }
    }

    /// Whether this change takes out code that was merged with the finding still open.
    fn removes(&self, Tracked { finding, particulars, .. }: &Tracked) -> bool {
        let is_removed =
            |place: &Place| place.function == particulars.function && place.has_line(self.code, LineKind::Removed);
        finding.side == Side::New
            && locate::occurrences(self.code, &finding.path, Side::Old, &finding.quote).iter().any(is_removed)
    }

    fn relocate(&self, tracked: &mut Tracked, place: Place) {
        let finding = &mut tracked.finding;
        let document = self.code.document(&place.path, finding.side);
        let quote = document.source.range(place.first, place.last).map(|(_, line)| line).collect::<Vec<_>>().join("\n");
        let span = finding.end_line.saturating_sub(finding.line);
        finding.line = place.last.min(place.first.saturating_add(tracked.site.as_ref().map_or(0, |site| site.offset)));
        finding.end_line = finding.line.saturating_add(span);
        if finding.tier != Tier::Check && !place.is_interrupted && !squeeze(&finding.quote).contains(&squeeze(&quote)) {
            finding.quote = text::shorten(&quote, MAX_QUOTE_CHARS).into_owned();
        }
        finding.path = place.path;
        tracked.particulars.function = place.function;
    }

    fn is_settled(&self, tracked: &Tracked) -> bool {
        match tracked.last_event() {
            EventKind::Withdrawn { .. } => true,
            EventKind::Cured(cure) => {
                cure.lines.iter().all(|line| self.lines.contains(line))
                    && !cure.undone.iter().any(|line| self.lines.contains(line))
                    && cure.surroundings.is_none_or(|hash| hash == locate::surroundings(self.code, &tracked.finding))
                    && self.has_bumps_of(cure)
            }
            // Code that was gone has come back, as after a revert.
            EventKind::Raised | EventKind::Carried | EventKind::Rewritten => false,
        }
    }

    fn has_bumps_of(&self, cure: &Cure) -> bool {
        let Some(then) = &cure.bumps else { return true };
        // Where no code had changed, the cure may have been to take a bump back.
        let is_by_bumps_alone = cure.lines.is_empty() && cure.undone.is_empty();
        if is_by_bumps_alone { self.bumps == *then } else { self.bumps.is_superset(then) }
    }

    fn with_changes(&self, tracked: Tracked) -> Followed {
        let then = &tracked.work.lines;
        let finding = &tracked.finding;
        let mut since =
            ChangesSince { surroundings: locate::surroundings(self.code, finding), ..ChangesSince::default() };
        since.bumps.clone_from(&self.bumps);
        since.undone = then.iter().copied().filter(|line| !self.lines.contains(line)).collect();
        let own = squeeze(&finding.quote);
        for WorkLine { path, line, last_copy, .. } in
            self.changed.iter().filter(|it| then.binary_search(&it.last_copy).is_err())
        {
            if line.kind == LineKind::Removed {
                since.removed.push(*last_copy);
                continue;
            }
            let document = self.code.document(path, Side::New);
            // A line inside a block comment is no cure, whatever it says. Nor is a mere copy of the faulty line.
            let is_code =
                document.tokens(Comments::Skipped).binary_search_by_key(&line.new, |token| token.line).is_ok();
            if is_code && !own.contains(&squeeze(&line.text)) {
                let function = document.function_at(line.new).map(|function| function.name.clone());
                since.added.push(AddedLine {
                    path: (*path).to_owned(),
                    number: line.new,
                    text: line.text.clone(),
                    function,
                    hash: *last_copy,
                });
            }
        }
        let is_reshaped = tracked.site.as_ref().is_some_and(|site| site.surroundings != since.surroundings);
        since.is_rearranged = is_reshaped && since.added.is_empty();
        Followed { tracked, presence: Presence::Here, since }
    }
}
