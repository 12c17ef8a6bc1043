//! The change: how it is read from git or a patch, and what can be said of it without a model.

pub(crate) mod authorship;
mod cache;
pub(crate) mod classify;
mod compare;
mod export;
mod git;
pub(crate) mod guidelines;
mod hooks;
pub(crate) mod hunks;
mod index;
mod layout;
mod listing;
mod objects;
mod patch;
mod repository;
pub(crate) mod risk;
pub(crate) mod roles;
pub(crate) mod size;
pub(crate) mod snapshot;
pub(crate) mod syntax;
mod target;
mod tree;

pub(crate) use export::Export;
pub(crate) use git::{start_error as git_start_error, unattended_git};
pub(crate) use hooks::Pushed;
pub(crate) use patch::MAX_PATCH_BYTES;
pub(crate) use repository::{NO_REPOSITORY, Repository, normalise_remote};
pub(crate) use target::{Resolved, Target, checked_out_tree, resolve};
