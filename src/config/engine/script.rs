//! The file that holds a scripted engine's answers.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::entry::Wait;
use crate::model::{
    Category, Criterion, Decision, Edit, FailureKind, FixRuling, Impact, IntentAlignment, Severity, SeverityLadder,
    Side,
};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Script {
    #[serde(rename = "shadow-developer")]
    pub(crate) shadow_developer: Steps<ShadowStep>,
    #[serde(rename = "shadow-reviewer")]
    pub(crate) shadow_reviewer: Steps<ShadowStep>,
    pub(crate) rubric: Steps<RubricStep>,
    pub(crate) review: Steps<ReviewStep>,
    pub(crate) verify: Steps<VerifyStep>,
    pub(crate) prove: Steps<ProveStep>,
    pub(crate) ask: Steps<AskStep>,
    pub(crate) fix: Steps<FixStep>,
    pub(crate) confirm: Steps<ConfirmStep>,
}

/// What a step of any role may do besides giving a structured answer.
pub(crate) struct Direction<'a> {
    pub(crate) delay: Option<Wait>,
    pub(crate) text: Option<&'a str>,
    pub(crate) fail: Option<FailureKind>,
    pub(crate) message: Option<&'a str>,
    pub(crate) retry_after: Option<Wait>,
}

pub(crate) trait Step {
    fn direction(&self) -> Direction<'_>;
    fn has_answer(&self) -> bool;
}

/// Declares the step type of one role. This is a macro because `serde(flatten)` would not report
/// unknown keys or the line of an error.
macro_rules! step {
    ($name:ident { $($field:ident: $kind:ty),+ $(,)? }) => {
        #[derive(Debug, PartialEq, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            delay: Option<Wait>,
            text: Option<String>,
            fail: Option<FailureKind>,
            message: Option<String>,
            retry_after: Option<Wait>,
            $(pub(crate) $field: Option<$kind>),+
        }

        impl Step for $name {
            fn direction(&self) -> Direction<'_> {
                let (text, message) = (self.text.as_deref(), self.message.as_deref());
                Direction { delay: self.delay, text, fail: self.fail, message, retry_after: self.retry_after }
            }

            fn has_answer(&self) -> bool {
                $(self.$field.is_some())||+
            }
        }
    };
}

step!(ShadowStep { modules: BTreeMap<String, serde_json::Value> });
step!(RubricStep { criteria: Vec<Criterion>, severity_ladder: SeverityLadder });
step!(ReviewStep {
    reviewed: Vec<String>,
    findings: Vec<ScriptedFinding>,
    score: f64,
    scores: BTreeMap<String, f64>,
    intent: ScriptedIntent,
});
step!(ProveStep { proofs: Vec<ScriptedProof> });
step!(AskStep { answer: String, rebuttal: bool });
step!(FixStep { summary: String, edits: Vec<Edit> });
step!(ConfirmStep { ruling: FixRuling, reason: String });
step!(VerifyStep { rulings: Vec<ScriptedRuling>, default: Decision });

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScriptedFinding {
    path: String,
    line: Option<u32>,
    end_line: Option<u32>,
    side: Option<Side>,
    severity: Severity,
    category: Option<Category>,
    title: String,
    rationale: Option<String>,
    quote: Option<String>,
    fix: Option<String>,
    impact: Option<Impact>,
    trigger: Option<String>,
    rule: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScriptedIntent {
    verdict: IntentAlignment,
    reason: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScriptedRuling {
    pub(crate) title: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) line: Option<u32>,
    pub(crate) ruling: Decision,
    pub(crate) reason: Option<String>,
    pub(crate) quote: Option<String>,
    pub(crate) impact: Option<Impact>,
    pub(crate) trigger: Option<String>,
    pub(crate) severity: Option<Severity>,
    pub(crate) style_only: Option<bool>,
    pub(crate) fix_misses: Option<bool>,
    pub(crate) rule_misses: Option<bool>,
    pub(crate) same_as: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScriptedProof {
    /// Words from the title of the claim that this proof is for. Without them, the proof is for any claim.
    pub(crate) title: Option<String>,
    #[serde(default)]
    pub(crate) files: Vec<crate::model::ProofFile>,
    pub(crate) command: String,
}

/// One step, or a list of them for successive calls.
#[derive(Debug, PartialEq)]
pub(crate) struct Steps<S>(Vec<S>);

impl<S> Steps<S> {
    /// The step for a call, counting calls from 0. Once the steps run out, the last one repeats.
    pub(crate) fn for_call(&self, call: usize) -> Option<&S> {
        self.0.get(call).or(self.0.last())
    }
}

impl<S> Default for Steps<S> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, S: Step + Deserialize<'de>> Deserialize<'de> for Steps<S> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(StepsVisitor(PhantomData))
    }
}

struct StepsVisitor<S>(PhantomData<S>);

impl<'de, S: Step + Deserialize<'de>> Visitor<'de> for StepsVisitor<S> {
    type Value = Steps<S>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step or a list of steps")
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Steps<S>, A::Error> {
        let step = S::deserialize(MapAccessDeserializer::new(keys))?;
        let direction = step.direction();
        let outcomes = [step.has_answer(), direction.text.is_some(), direction.fail.is_some()];
        if outcomes.into_iter().filter(|given| *given).count() > 1 {
            return Err(A::Error::custom("a step has an answer, `text` or `fail`, and never two of them"));
        }
        if direction.fail.is_none() && (direction.message.is_some() || direction.retry_after.is_some()) {
            return Err(A::Error::custom("`message` and `retry_after` go with `fail`"));
        }
        Ok(Steps(vec![step]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Steps<S>, A::Error> {
        let mut steps = Vec::new();
        while let Some(Steps(next)) = list.next_element()? {
            steps.extend(next);
        }
        Ok(Steps(steps))
    }
}
