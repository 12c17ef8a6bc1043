//! The change under review.

pub(crate) mod syntax;
