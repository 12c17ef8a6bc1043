//! Engine calls: their raw answers, their cost, and engines that are out of quota.

use jiff::Timestamp;
use redb::{ReadableTable, TableDefinition};

use super::{Store, decode, encode, table};
use crate::model::{Call, Result};

/// By run, in the order in which they finished.
const CALLS: TableDefinition<(&str, u64), &[u8]> = TableDefinition::new("calls");
/// Usable answers, by the digest of their request.
const ANSWERS: TableDefinition<&str, &[u8]> = TableDefinition::new("answers");
/// US dollars, by day in UTC.
const SPEND: TableDefinition<&str, &[u8]> = TableDefinition::new("spend");
/// Seconds since the epoch, by engine.
const PAUSES: TableDefinition<&str, &[u8]> = TableDefinition::new("pauses");

fn today() -> String {
    Timestamp::now().strftime("%Y-%m-%d").to_string()
}

impl Store {
    pub(crate) fn record_call(&self, run: &str, call: &Call, cache_key: Option<&str>) -> Result<()> {
        self.write(|writer| {
            let bytes = encode(call)?;
            let mut calls = writer.open_table(CALLS)?;
            let last = calls.range((run, 0)..=(run, u64::MAX))?.next_back().transpose()?.map(|(key, _)| key.value().1);
            calls.insert((run, last.map_or(0, |last| last + 1)), bytes.as_slice())?;
            if let Some(key) = cache_key {
                writer.open_table(ANSWERS)?.insert(key, bytes.as_slice())?;
            }
            if let Some(usd) = call.usage.usd.filter(|_| !call.cached) {
                let (mut spend, day) = (writer.open_table(SPEND)?, today());
                let so_far: f64 = spend.get(day.as_str())?.map_or(Ok(0.0), |usd| decode(usd.value()))?;
                spend.insert(day.as_str(), encode(&(so_far + usd))?.as_slice())?;
            }
            Ok(())
        })
    }

    pub(crate) fn calls(&self, run: &str) -> Result<Vec<Call>> {
        self.read(|reader| {
            let Some(calls) = table(reader, CALLS)? else { return Ok(Vec::new()) };
            calls.range((run, 0)..=(run, u64::MAX))?.map(|entry| decode(entry?.1.value())).collect()
        })
    }

    pub(crate) fn answer(&self, cache_key: &str) -> Result<Option<Call>> {
        self.get(ANSWERS, cache_key)
    }

    pub(crate) fn spent_today(&self) -> Result<f64> {
        Ok(self.get(SPEND, &today())?.unwrap_or(0.0))
    }

    /// `None` once the pause is over.
    pub(crate) fn paused_until(&self, engine: &str) -> Result<Option<Timestamp>> {
        let until = self.get(PAUSES, engine)?.and_then(|second| Timestamp::from_second(second).ok());
        Ok(until.filter(|until| *until > Timestamp::now()))
    }

    pub(crate) fn pause(&self, engine: &str, until: Timestamp) -> Result<()> {
        self.write(|writer| {
            Ok(writer.open_table(PAUSES)?.insert(engine, encode(&until.as_second())?.as_slice()).map(drop)?)
        })
    }
}
