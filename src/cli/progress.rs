//! Shows on standard error what each engine is doing: live in a terminal, as lines in a log.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::output;
use crate::model::{Event, Events, Role, text};
use crate::report::harmless;

/// The display is cleared when this is dropped.
pub(super) struct Progress(Arc<Display>);

struct Display {
    bars: MultiProgress,
    /// Each engine's line, and how many of its calls are under way.
    engines: Mutex<HashMap<String, (ProgressBar, usize)>>,
}

impl Progress {
    pub(super) fn new() -> Self {
        Self(Arc::new(Display { bars: MultiProgress::new(), engines: Mutex::default() }))
    }

    pub(super) fn events(&self) -> Events {
        let display = self.0.clone();
        Arc::new(move |event| display.show(&event))
    }

    /// A bar above the engines' lines, for work that takes this many steps.
    pub(super) fn steps(&self, total: usize) -> Steps {
        let style = ProgressStyle::with_template("{bar:24.cyan} {pos}/{len} {elapsed:.dim} {wide_msg}");
        let bar = self.0.bars.insert(0, ProgressBar::new(total as u64));
        bar.set_style(style.expect("the template is valid"));
        bar.enable_steady_tick(Duration::from_secs(1));
        Steps { bar, total }
    }

    /// Removes the engines' lines from the terminal. They come back with the next event.
    pub(super) fn clear(&self) {
        let mut engines = self.0.engines.lock().unwrap_or_else(PoisonError::into_inner);
        engines.drain().for_each(|(_, (bar, _))| bar.finish_and_clear());
    }
}

/// The bar is cleared when this is dropped.
pub(super) struct Steps {
    bar: ProgressBar,
    total: usize,
}

impl Steps {
    pub(super) fn start(&self, done: usize, what: &str) {
        if self.bar.is_hidden() {
            return output::note(&format!("{} of {}: {what}", done + 1, self.total));
        }
        self.bar.set_position(done as u64);
        self.bar.set_message(harmless(what));
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Display {
    fn show(&self, event: &Event) {
        tracing::debug!(?event);
        let (engine, started, message) = match event {
            Event::Stage(_) => return,
            Event::Proving(what) => return self.log(what),
            Event::Scoped(what) => return self.log(&format!("Reviewing {what}")),
            Event::Asked { engine, role } => (engine, 1, doing(*role).to_owned()),
            Event::Retrying { engine, role, cause, wait } => (
                engine,
                0,
                format!(
                    "{}: {}, trying again{}",
                    doing(*role),
                    cause.as_str().to_lowercase(),
                    if wait.as_secs() > 0 { format!(" in {} s", wait.as_secs()) } else { String::new() }
                ),
            ),
            Event::Answered { engine, role, cached } => {
                (engine, -1, format!("{}{}", done(*role), if *cached { " (stored answer)" } else { "" }))
            }
            Event::Failed { engine, message, .. } => {
                let message = text::one_line(message.strip_prefix(engine.as_str()).unwrap_or(message));
                (engine, -1, text::shorten(&message, 200).into_owned())
            }
        };
        if self.bars.is_hidden() {
            return self.log(&format!("{engine}: {message}"));
        }
        let mut engines = self.engines.lock().unwrap_or_else(PoisonError::into_inner);
        let (bar, running) = engines
            .entry(engine.clone())
            .or_insert_with(|| (self.bars.add(ProgressBar::new_spinner().with_prefix(engine.clone())), 0));
        if *running == 0 {
            bar.reset_elapsed();
        }
        *running = running.saturating_add_signed(started);
        let template = match (*running, event) {
            (0, Event::Failed { .. }) => "{spinner:.red} {prefix:10} {wide_msg}",
            (0, _) => "{spinner:.green} {prefix:10} {wide_msg}",
            _ => "{spinner:.cyan} {prefix:10} {msg} {elapsed:.dim}",
        };
        let ticks = match (*running, event) {
            (0, Event::Failed { .. }) => "✗✗",
            (0, _) => "✓✓",
            _ => "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ",
        };
        bar.set_style(ProgressStyle::with_template(template).expect("the template is valid").tick_chars(ticks));
        if started >= 0 || *running == 0 {
            bar.set_message(harmless(&message));
        }
        bar.enable_steady_tick(Duration::from_millis(100));
    }

    fn log(&self, line: &str) {
        self.bars.suspend(|| output::note(line));
    }
}

fn doing(role: Role) -> &'static str {
    match role {
        Role::ShadowDeveloper => "writing the shadow",
        Role::ShadowReviewer => "comparing the two versions",
        Role::Rubric => "writing the rubric",
        Role::Review => "reviewing",
        Role::Verify => "cross-examining",
        Role::Prove => "writing a proof",
        Role::Ask => "answering",
        Role::Fix => "writing a patch",
        Role::Confirm => "verifying the patch",
    }
}

fn done(role: Role) -> &'static str {
    match role {
        Role::ShadowDeveloper => "wrote the shadow",
        Role::ShadowReviewer => "compared the two versions",
        Role::Rubric => "wrote the rubric",
        Role::Review => "reviewed",
        Role::Verify => "cross-examined",
        Role::Prove => "wrote a proof",
        Role::Ask => "answered",
        Role::Fix => "wrote a patch",
        Role::Confirm => "verified the patch",
    }
}
