//! Scheduled re-reviews and snoozed findings.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Period, Severity, Time, Verdict, named_enum, text};

pub(crate) const MAX_TARGETS: usize = 1000;

named_enum! {
    /// What a schedule reviews.
    Over {
        /// The default branch's last commits, one by one.
        Commits = "commits",
        /// Branches that are not merged into the default branch.
        Branches = "branches",
        /// The latest run of each piece of work.
        Runs = "runs",
        /// Those of them that were refused or short of engines.
        Incomplete = "incomplete",
        /// AI-written changes that are due a second look.
        FollowUps = "follow-ups",
        /// Shadow validation of the configured modules, on the default branch.
        Shadow = "shadow",
        /// The default branch's files as they stand, in parts.
        Audit = "audit",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Schedule {
    /// Five fields, six with seconds first, or a name such as `@daily`.
    pub(crate) cron: String,
    /// The IANA name of the time zone in which `cron` is read.
    #[serde(default = "utc")]
    pub(crate) time_zone: String,
    /// What to review.
    pub(crate) over: Over,
    /// A registered repository. By default, all of them.
    pub(crate) repo: Option<String>,
    /// The files, folders or globs of an audit. By default, the whole repository.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) paths: Vec<String>,
    /// The most targets to take, newest first, up to 1,000. Commits, branches, modules and parts are counted for each
    /// repository.
    #[serde(default = "twenty")]
    pub(crate) last: usize,
    /// Leaves out what is older than this, such as `7d`.
    pub(crate) since: Option<Period>,
    /// Takes only earlier runs that had this verdict.
    pub(crate) verdict: Option<Verdict>,
    /// The engines to seat. By default, the usual panel.
    #[serde(default)]
    pub(crate) engines: Vec<String>,
    /// By default `pr`, or the recipe of the earlier run.
    pub(crate) recipe: Option<String>,
    /// Asks afresh. Otherwise engines are asked only where code, engines or policy changed.
    #[serde(default)]
    pub(crate) fresh: bool,
    /// The caps of one batch.
    #[serde(default)]
    pub(crate) budget: Allowance,
}

fn utc() -> String {
    "UTC".to_owned()
}

fn twenty() -> usize {
    20
}

/// What a batch may use, or has used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Allowance {
    /// The most dollars that it may spend.
    pub(crate) usd: f64,
    /// The most calls that it may make.
    pub(crate) calls: usize,
}

impl Allowance {
    pub(crate) const NONE: Self = Self { usd: 0.0, calls: 0 };

    pub(crate) fn is_usable(self) -> bool {
        self.usd.is_finite() && self.usd > 0.0 && self.calls > 0
    }

    pub(crate) fn has_reached(self, budget: Self) -> bool {
        self.calls >= budget.calls || self.usd >= budget.usd
    }

    pub(crate) fn total(parts: impl Iterator<Item = Self>) -> Self {
        let Self { usd, calls } = parts.fold(Self::NONE, |a, b| Self { usd: a.usd + b.usd, calls: a.calls + b.calls });
        // Rounded, so that it reads back from JSON as the same number.
        Self { usd: (usd * 1e6).round() / 1e6, calls }
    }
}

impl Default for Allowance {
    fn default() -> Self {
        Self { usd: 20.0, calls: 500 }
    }
}

/// A key, and what is wrong with its value.
pub(crate) type KeyFault = (&'static str, String);

impl Schedule {
    pub(crate) fn new(cron: &str, over: Over) -> Self {
        Self {
            cron: cron.to_owned(),
            time_zone: utc(),
            over,
            repo: None,
            paths: Vec::new(),
            last: twenty(),
            since: None,
            verdict: None,
            engines: Vec::new(),
            recipe: None,
            fresh: false,
            budget: Allowance::default(),
        }
    }

    /// A digest of the schedule, which changes with every edit.
    pub(crate) fn version(&self) -> String {
        text::digest([serde_json::to_vec(self).unwrap_or_default()])
    }

    /// When the schedule next fires after `time`. If a change of clocks skips that time, it fires when the gap ends. If
    /// the change repeats that time, it fires only once.
    pub(crate) fn next_after(&self, time: Time) -> Result<Time, KeyFault> {
        let zone = TimeZone::get(&self.time_zone)
            .map_err(|_| ("time_zone", format!("`{}` is not a time zone such as Europe/Paris", self.time_zone)))?;
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron: Cron = parser
            .parse(&self.cron)
            .map_err(|cause| ("cron", format!("`{}` is not a pattern such as \"0 3 * * *\": {cause}", self.cron)))?;
        let whole_second = jiff::Timestamp::from_second(time.0.as_second()).unwrap_or(time.0);
        let next = cron.find_next_occurrence(&whole_second.to_zoned_datetime(zone), false);
        next.map(|next| Time(next.timestamp())).map_err(|_| ("cron", format!("`{}` never comes", self.cron)))
    }

    pub(crate) fn check(&self) -> Result<(), KeyFault> {
        self.next_after(Time::now())?;
        if !(1..=MAX_TARGETS).contains(&self.last) {
            return Err(("last", format!("must be from 1 to {MAX_TARGETS}")));
        }
        if !self.budget.is_usable() {
            return Err(("budget", "`usd` and `calls` must be above zero".to_owned()));
        }
        if self.over == Over::Shadow {
            let unused = [("since", self.since.is_some()), ("recipe", self.recipe.is_some())];
            if let Some((key, _)) = unused.into_iter().find(|(_, is_set)| *is_set) {
                return Err((key, "cannot go with `shadow`".to_owned()));
            }
            if self.engines.len() > 2 {
                return Err(("engines", "with `shadow`, name the developer and then the reviewer".to_owned()));
            }
        }
        if self.over == Over::Audit && self.since.is_some() {
            return Err(("since", "cannot go with `audit`".to_owned()));
        }
        if self.over != Over::Audit && !self.paths.is_empty() {
            return Err(("paths", format!("name the files of an audit, so they cannot go with `{}`", self.over)));
        }
        if self.verdict.is_some() && !matches!(self.over, Over::Runs | Over::Incomplete) {
            return Err(("verdict", format!("filters earlier runs, so it cannot go with `{}`", self.over)));
        }
        Ok(())
    }
}

/// Keeps a finding out of batches' news for a while. It changes no verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Snooze {
    pub(crate) repository: String,
    pub(crate) finding: String,
    pub(crate) title: String,
    pub(crate) until: Time,
    pub(crate) by: String,
    pub(crate) reason: Option<String>,
    /// The latest run that had the finding when it was snoozed.
    pub(crate) run: Option<String>,
    /// What that run reviewed.
    pub(crate) change: Option<String>,
    pub(crate) severity: Option<Severity>,
}

impl Snooze {
    pub(crate) fn key(repository: &str, finding: &str) -> String {
        format!("{finding} {repository}")
    }
}
