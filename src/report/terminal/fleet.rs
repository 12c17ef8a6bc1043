//! The workers, and the jobs that wait for one.

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::model::{EngineIdentity, FleetView, text};

pub(crate) fn fleet(fleet: &FleetView, width: usize) -> String {
    let mut page = Page::new(width);
    add(&mut page, fleet);
    page.finish()
}

pub(super) fn add(page: &mut Page, fleet: &FleetView) {
    page.heading(&format!("Workers at {}", fleet.server));
    if fleet.workers.is_empty() {
        page.item((YELLOW, "!"), &format!("There is none. Start one with `tribunal worker --nats {}`.", fleet.server));
    }
    for worker in &fleet.workers {
        let about =
            format!("  {} of {} running · {}", worker.running, text::count(worker.concurrency, "call"), worker.version);
        page.line(&[(GREEN, "✓ "), (BOLD, &worker.name), (DIM, &about)]);
        for models in worker.engines.chunk_by(|a, b| a.name == b.name) {
            let [EngineIdentity { name, kind, family, .. }, ..] = models else { continue };
            let models: Vec<&str> = models.iter().map(|it| it.model.as_deref().unwrap_or("default model")).collect();
            page.line(&[
                (PLAIN, &format!("    {name}")),
                (DIM, &format!("  {kind} · {family} · {}", models.join(", "))),
            ]);
        }
    }
    for shortage in &fleet.waiting {
        page.item((YELLOW, "!"), &format!("{} {}", text::count(shortage.jobs.len(), "job"), shortage.message));
    }
    fleet.problems.iter().for_each(|problem| page.item((RED, "✗"), problem));
}
