//! Questions about a finding, answered with the daemon's engines and its copy of the repository. Calls block.

use std::time::Duration;

use tokio::runtime::Handle;

use super::Daemon;
use crate::model::{Consultation, Error, Result};
use crate::review::conversation::{self, Inquiry, Topic, Whereabouts};
use crate::sys::task;

/// A call would wait for ever for an engine that no worker has.
const DEADLINE: Duration = Duration::from_mins(15);

impl Daemon {
    /// `head` stands in if the copy lacks the version that was reviewed.
    pub(super) fn consult(&self, topic: Topic, inquiry: Inquiry, head: Option<String>) -> Result<Consultation> {
        let repo = self.repositories.all()?.into_iter().find(|repo| repo.repository == topic.repository);
        let mirror = repo.map(|repo| self.repositories.mirror(&repo)).filter(|mirror| mirror.is_ready());
        let whereabouts = mirror.map_or(Whereabouts::Unknown, |mirror| Whereabouts::Mirror(mirror.dir, head));
        let services = self.queue.services_for(&format!("question about {}", topic.finding.id));
        task::wait_for(&Handle::current(), async {
            let mut asking = conversation::ask(topic, inquiry, whereabouts, self.config.clone(), &services);
            if let Ok(answered) = tokio::time::timeout(DEADLINE, &mut asking).await {
                return answered;
            }
            services.cancel.cancel();
            asking.await.map_err(|_| Error::failure("no engine answered within 15 minutes"))
        })
    }
}
