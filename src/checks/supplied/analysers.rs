use std::collections::BTreeMap;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::Supplied;
use crate::config::Analyser;

pub(crate) async fn run_analysers(_: &BTreeMap<String, Analyser>, _: &Path, _: &mut Supplied, _: &CancellationToken) {}
