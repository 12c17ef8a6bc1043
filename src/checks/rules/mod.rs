//! Syntax rules.

use crate::model::{Result, Tree};

#[derive(Default)]
pub(crate) struct Rules {}

impl Rules {
    pub(crate) fn load(_base: Option<&dyn Tree>) -> Result<Self> {
        Ok(Self::default())
    }
}
