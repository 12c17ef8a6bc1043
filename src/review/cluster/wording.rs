//! How alike two findings read.

use std::collections::{BTreeMap, HashSet};

use crate::model::{Claim, text};

/// Words that every review uses, and so tell no defect from another.
const FILLER: &str = "a an the and or but if then else when while of to in on at by for from with without into as is are was be been \
    being it its this that these those there which who will would can could may might should must not no do does did has have had \
    than so such any all also only instead because due via use used using uses code line function method variable value call \
    called cause causes causing lead leads result results potential potentially possible possibly issue bug problem defect change \
    changed new add added missing incorrect incorrectly wrong error e g";

/// Different words for one thing, by their stems. The first stands for the rest.
const SYNONYMS: &[&[&str]] = &[
    &["divid", "division", "divisor", "denominator"],
    &["null", "none", "nil", "undefin", "nullabl", "npe"],
    &[
        "injection",
        "inject",
        "interpolat",
        "concatenat",
        "parameteriz",
        "parameteris",
        "unescap",
        "unsanitiz",
        "unsanitis",
        "sqli",
    ],
    &["secret", "credential", "hardcod", "password"],
    &["stub", "todo", "unimplement", "placeholder", "fixm", "implement"],
    &["bound", "index", "overrun", "boundary"],
    &["race", "concurrent", "concurrently", "atomic", "unsynchroniz", "unsynchronis", "toctou"],
    &["leak", "unclos", "clos", "releas"],
    &["validat", "validation", "unvalidat", "uncheck", "unguard", "guard", "check"],
    &["authoriz", "authorization", "authorisation", "unauthoriz", "unauthoris", "permission", "ownership"],
    &["swallow", "suppress", "ignor", "silently", "discard"],
    &["crash", "panic", "rais", "throw", "exception"],
];

/// Findings on one line all speak of its names, whatever their defect.
const QUOTED_WORD_WEIGHT: f64 = 0.4;

#[derive(Debug, Default)]
struct Bag(BTreeMap<String, f64>);

impl Bag {
    fn of(texts: &[(&str, f64)], quoted: &HashSet<String>) -> Self {
        let mut weights: BTreeMap<String, f64> = BTreeMap::new();
        for (text, weight) in texts {
            for term in terms(text) {
                let discount = if quoted.contains(&term) { QUOTED_WORD_WEIGHT } else { 1.0 };
                *weights.entry(term).or_default() += weight * discount * discount;
            }
        }
        // The root keeps one repeated word from outweighing the rest.
        let length = weights.values().sum::<f64>().sqrt();
        Self(weights.into_iter().map(|(term, weight)| (term, weight.sqrt() / length)).collect())
    }

    fn cosine(&self, other: &Self) -> f64 {
        self.0.iter().filter_map(|(term, weight)| Some(weight * other.0.get(term)?)).sum()
    }
}

#[derive(Debug)]
pub(in crate::review) struct Wording {
    title: Bag,
    whole: Bag,
    plain_title: String,
}

impl Wording {
    pub(in crate::review) fn of(claim: &Claim) -> Self {
        Self::new(&claim.title, &claim.rationale, &claim.quote)
    }

    pub(in crate::review) fn new(title: &str, rationale: &str, quote: &str) -> Self {
        let quoted = terms(quote).collect();
        Self {
            title: Bag::of(&[(title, 1.0)], &quoted),
            whole: Bag::of(&[(title, 3.0), (rationale, 1.0)], &quoted),
            plain_title: title.to_lowercase(),
        }
    }

    /// From 0 to 1. Like rationales under unlike titles count for little, since they are often
    /// boilerplate.
    pub(in crate::review) fn likeness(&self, other: &Self) -> f64 {
        let titles = if self.plain_title == other.plain_title { 1.0 } else { self.title.cosine(&other.title) };
        self.whole.cosine(&other.whole).min(titles + 0.2).max(titles * 0.6)
    }
}

fn terms(text: &str) -> impl Iterator<Item = String> {
    static IS_FILLER: std::sync::LazyLock<HashSet<&str>> =
        std::sync::LazyLock::new(|| FILLER.split_whitespace().collect());
    text::words(&text.replace("ard-cod", "ardcod")).into_iter().filter(|word| !IS_FILLER.contains(word.as_str())).map(
        |word| {
            let stem = stem(&word);
            let names_it = |group: &&&[&str]| group.contains(&stem) || group.contains(&word.as_str());
            SYNONYMS.iter().find(names_it).map_or(stem, |group| group[0]).to_owned()
        },
    )
}

fn stem(word: &str) -> &str {
    let shorter = ["ing", "ed", "es", "e", "s"].iter().find_map(|ending| word.strip_suffix(ending));
    shorter.filter(|stem| stem.len() >= 4 && !word.ends_with("ss")).unwrap_or(word)
}
