//! What tokens cost: the user's own prices, and the list prices of well-known models.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::yaml;
use crate::model::Usage;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Prices {
    /// For the prompt.
    input: f64,
    /// For the answer.
    output: f64,
    /// For input that is read from the vendor's cache. Without it, `input` applies.
    cached_input: Option<f64>,
    /// For input that is written to that cache. Without it, `input` applies.
    cache_write: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct PriceList {
    as_of: String,
    models: BTreeMap<String, Prices>,
}

static LIST: LazyLock<PriceList> =
    LazyLock::new(|| yaml::parse("prices.yaml", include_str!("../../../engines/prices.yaml")).unwrap_or_default());

impl Prices {
    /// The list prices of a model. A prefix such as `openai/` or `us.anthropic.` is ignored, and `5.6` matches `5-6`.
    pub(super) fn listed(model: &str) -> Option<Self> {
        let after_prefixes = model.match_indices(['/', '.']).map(|(at, _)| &model[at + 1..]);
        let names: Vec<String> = after_prefixes.chain([model]).map(|name| name.replace('.', "-")).collect();
        LIST.models.iter().find(|(name, _)| names.contains(&name.replace('.', "-"))).map(|(_, prices)| *prices)
    }

    /// The day on which the list prices were read.
    pub(crate) fn list_date() -> &'static str {
        &LIST.as_of
    }

    pub(super) fn are_valid(self) -> bool {
        let all = [Some(self.input), Some(self.output), self.cached_input, self.cache_write];
        all.into_iter().flatten().all(|usd| usd.is_finite() && usd >= 0.0)
    }

    pub(super) fn cost(self, usage: Usage) -> f64 {
        let uncached = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let parts = [
            (uncached, self.input),
            (usage.cached_tokens, self.cached_input.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}
