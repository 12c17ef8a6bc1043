//! `tribunal mcp`. Standard output belongs to the protocol.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Place, ask, output, runtime};
use crate::mcp::{self, Tools};
use crate::model::Result;
use crate::store::Store;
use crate::sys::task;

pub(super) fn run(place: Place) -> Result<()> {
    place.refuse_server("`mcp`")?;
    if ask::has_terminal() {
        output::note("Waiting for an MCP client. A coding agent starts this; Ctrl-C ends it.");
    }
    let tools = Tools::new(
        place.dir.clone(),
        place.own_files.clone(),
        Store::open(&place.home.data)?,
        Arc::new(move || place.config()),
    );
    let runtime = runtime::start(&mut tokio::runtime::Builder::new_multi_thread())?;
    let served = task::wait_for(runtime.handle(), async {
        let stop = CancellationToken::new();
        runtime::cancel_on_signal(stop.clone())?;
        mcp::serve(tools, stop).await
    });
    // A read of standard input cannot be cancelled, and must not be waited for.
    runtime.shutdown_background();
    served
}
