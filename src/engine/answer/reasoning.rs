//! The markers that models put around their reasoning.

use std::ops::Range;

use crate::model::Sorting;
use crate::model::pattern::Pattern;

/// What opens reasoning, and what closes it.
struct Pair {
    /// A text with none of these, in any letter case, has neither marker, and the patterns need not be compiled.
    cues: &'static [&'static str],
    open: Pattern,
    close: Pattern,
}

/// A tag in any letter case, which may have a vendor's prefix, as in `<seed:think>`.
macro_rules! tag {
    ($($name:literal),+) => {
        pair(
            &[$($name),+],
            concat!(r"(?i)<\|?(?:\w{1,20}[:_])??(?:", tag!(@any $($name)+), r#")(?: \w+="[^"<>]*")*\|?>"#),
            concat!(r"(?i)<\|?/(?:\w{1,20}[:_])?(?:", tag!(@any $($name)+), r")\|?>"),
        )
    };
    (@any $first:literal $($other:literal)*) => { concat!($first $(, "|", $other)*) };
}

static MARKERS: [Pair; 12] = [
    tag!("think", "thinking"),
    tag!("thought", "thoughts"),
    tag!("reasoning"),
    tag!("reflection"),
    tag!("analysis", "scratchpad", "monologue"),
    pair(&["think"], r"(?i)\[THINK(?:ING)?\]", r"(?i)\[/THINK(?:ING)?\]"),
    // These are the bytes of `◁think▷`.
    pair(&["think"], r"\xE2\x97\x81think\xE2\x96\xB7", r"\xE2\x97\x81/think\xE2\x96\xB7"),
    pair(&["<|"], r"<\|(?:START_THINKING|begin_of_thought)\|>", r"<\|(?:END_THINKING|end_of_thought)\|>"),
    pair(&["<|"], r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    // `<|end|>` also follows the last message, where it closes no reasoning.
    pair(
        &["<|", "assistantfinal"],
        r"<\|channel\|>analysis",
        r"<\|channel\|>final|assistantfinal|(<\|end\|>)\s*(?:<\|start\||[^<\s])",
    ),
    pair(&["channel"], r"<\|channel>thought", r"<channel\|>"),
    // `ollama run` closes with the second. Its "Thinking..." is no opener, since other programs print that too.
    pair(
        &[" my ", "thinking."],
        r"\A\s*Here(?: is|'s) my thought process:",
        r"Here(?: is|'s) my response:|\.\.\.done thinking\.",
    ),
];

const fn pair(cues: &'static [&'static str], open: &'static str, close: &'static str) -> Pair {
    Pair { cues, open: Pattern::new(open), close: Pattern::new(close) }
}

pub(super) struct Marker {
    pub(super) bytes: Range<usize>,
    pub(super) opens: bool,
    /// The same for a marker and the one that closes it.
    pair: usize,
}

/// The markers of one text, in order.
pub(super) struct Markers(Vec<Marker>);

impl Markers {
    pub(super) fn of(text: &str) -> Self {
        let mut all = Vec::new();
        let lower = text.to_ascii_lowercase();
        let possible = MARKERS.iter().enumerate().filter(|(_, pair)| pair.cues.iter().any(|cue| lower.contains(cue)));
        for (pair, Pair { open, close, .. }) in possible {
            all.extend(open.ranges(text).map(|bytes| Marker { bytes, opens: true, pair }));
            all.extend(close.ranges(text).map(|bytes| Marker { bytes, opens: false, pair }));
        }
        // A marker in a span of code is being spoken of.
        all.retain(|Marker { bytes, .. }| {
            let before = text.get(..bytes.start).unwrap_or_default();
            !(before.ends_with('`') && !before.ends_with("``") && text.as_bytes().get(bytes.end) == Some(&b'`'))
        });
        // Where two pairs read one marker, the later and more exact pair is right.
        all.order_by_key(|marker| (marker.bytes.start, std::cmp::Reverse(marker.pair)));
        all.dedup_by_key(|marker| marker.bytes.start);
        Self(all)
    }

    pub(super) fn after(&self, offset: usize) -> &[Marker] {
        &self.0[self.0.partition_point(|marker| marker.bytes.start < offset)..]
    }

    /// Where the reasoning that `opener` starts is over.
    pub(super) fn end_of(&self, opener: &Marker) -> Option<usize> {
        let mut later = self.after(opener.bytes.end).iter();
        later.find(|marker| !marker.opens && marker.pair == opener.pair).map(|closer| closer.bytes.end)
    }

    /// Whether reasoning is closed after `offset` that was not opened after it.
    pub(super) fn is_in_reasoning(&self, offset: usize) -> bool {
        self.after(offset).first().is_some_and(|marker| !marker.opens)
    }
}
