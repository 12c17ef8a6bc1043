//! Turns the pipeline's events into progress notifications.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc;

use crate::model::{Event, Events};

/// After this long with no event, a notification is sent anyway. An engine may think for minutes, and some clients give
/// up on a call that stays silent.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// Runs `work`, and reports its events if the client asked for progress. All are sent before the result.
pub(super) async fn reporting<T, Work: Future<Output = T>>(
    context: &RequestContext<RoleServer>,
    work: impl FnOnce(Events) -> Work,
) -> T {
    let Some(token) = context.meta.get_progress_token() else { return work(Arc::new(drop)).await };
    let (sender, mut messages) = mpsc::unbounded_channel();
    let work = work(Arc::new(move |event| drop(sender.send(describe(&event)))));
    // This loop ends when `work` finishes, since that drops the channel's last sender.
    let report = async {
        for step in 1_u32.. {
            let next = tokio::time::timeout(LONGEST_SILENCE, messages.recv()).await;
            let Some(message) = next.unwrap_or_else(|_| Some("still working".to_owned())) else { break };
            let progress = ProgressNotificationParam::new(token.clone(), step.into()).with_message(message);
            if !matches!(context.ct.run_until_cancelled(context.peer.notify_progress(progress)).await, Some(Ok(()))) {
                break;
            }
        }
    };
    tokio::join!(work, report).0
}

pub(super) fn describe(event: &Event) -> String {
    match event {
        Event::Scoped(what) => format!("reviewing {what}"),
        Event::Proving(what) => what.clone(),
        Event::Stage(stage) => format!("stage {stage}"),
        Event::Asked { engine, role } => format!("{engine} was asked ({role})"),
        Event::Retrying { engine, role, .. } => format!("{engine} is being asked again ({role})"),
        Event::Answered { engine, role, .. } => format!("{engine} answered ({role})"),
        Event::Failed { message, .. } => message.clone(),
    }
}
