//! Results that other tools produced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::config::Analyser;
use crate::model::Result;

#[derive(Clone, Debug, Default)]
pub(crate) struct Supplied {}

impl Supplied {
    pub(crate) fn load(_sarif: &[PathBuf], _junit: &[PathBuf], _cargo_json: &[PathBuf]) -> Result<Self> {
        Ok(Self::default())
    }
}

pub(crate) async fn run_analysers(_: &BTreeMap<String, Analyser>, _: &Path, _: &mut Supplied, _: &CancellationToken) {}
