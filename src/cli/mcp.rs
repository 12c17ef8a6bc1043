//! `tribunal mcp`. Standard output belongs to the protocol.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Place, ask, output, review};
use crate::mcp::{self, Tools};
use crate::model::{Error, Result};
use crate::store::Store;

pub(super) fn run(place: Place) -> Result<()> {
    place.refuse_server("`mcp`")?;
    if ask::has_terminal() {
        output::note("Waiting for an MCP client. A coding agent starts this; Ctrl-C ends it.");
    }
    let tools = Tools::new(place.dir.clone(), Store::open(&place.home.data)?, Arc::new(move || place.config()));
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|cause| Error::failure(format!("threads cannot be started: {cause}")))?;
    let served = runtime.block_on(async {
        let stop = CancellationToken::new();
        review::cancel_on_signal(stop.clone())?;
        mcp::serve(tools, stop).await
    });
    // A read of standard input cannot be cancelled, and must not be waited for.
    runtime.shutdown_background();
    served
}
