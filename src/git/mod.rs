//! The only code that starts git or reads its files.
//!
//! Objects and indexes are read in process. Whatever depends on the user's configuration
//! (filters, ignore rules, merge drivers, ref storage, signing, hooks) is left to the program,
//! unless `verbatim` proves that no setting applies.

mod as_main;
mod bundle;
mod checkout;
mod command;
mod commits;
mod config;
mod content;
mod conversion;
mod flush;
mod hooks;
mod index;
mod index_lock;
mod links;
mod location;
mod merge;
mod objects;
mod oid;
mod private;
mod provenance;
mod record;
mod reflog;
mod refs;
mod repo;
mod settings;
mod squash;
mod submodule;
mod tree_source;
mod trees;
mod verbatim;
mod work_tree;
mod working;

pub(crate) use checkout::{Checkout, Head};
pub(crate) use commits::{Author, Commit, Draft, SYNC_TRAILER};
pub(crate) use index::Index;
pub(crate) use index_lock::IndexLock;
pub(crate) use links::Link;
pub(crate) use merge::{Stages, TreeMerge};
pub(crate) use oid::Oid;
pub(crate) use private::{PrivateGit, is_scratch};
pub(crate) use reflog::ReflogEntry;
pub(crate) use refs::RefUpdates;
pub(crate) use repo::Repo;
pub(crate) use settings::{Settings, hook_files};
pub(crate) use tree_source::TreeSource;
pub(crate) use trees::{Change, Entry};
