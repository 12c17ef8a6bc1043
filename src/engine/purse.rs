//! A budget that several runs draw on at once.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::Allowance;

pub(crate) struct Purse {
    budget: Allowance,
    spent: Mutex<Allowance>,
}

impl Purse {
    pub(crate) fn new(budget: Allowance, spent: Allowance) -> Self {
        Self { budget, spent: Mutex::new(spent) }
    }

    pub(crate) fn left(&self) -> Allowance {
        let spent = self.spent();
        Allowance { usd: self.budget.usd - spent.usd, calls: self.budget.calls.saturating_sub(spent.calls) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spent().has_reached(self.budget)
    }

    /// Counts a call, unless nothing is left.
    pub(super) fn take_call(&self) -> bool {
        let mut spent = self.spent();
        let has_room = !spent.has_reached(self.budget);
        spent.calls += usize::from(has_room);
        has_room
    }

    pub(super) fn charge(&self, cost: Allowance) {
        let mut spent = self.spent();
        *spent = Allowance::total([*spent, cost].into_iter());
    }

    fn spent(&self) -> MutexGuard<'_, Allowance> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
