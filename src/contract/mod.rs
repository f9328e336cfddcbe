//! Checks that code has the declarations a plan promises.
//!
//! A contract and the code it describes are read into one language-neutral model and compared
//! there. Nothing here touches git or the disk: files come from a [`Source`].

// A `DeclRef` hashes by its place, which the index that a declaration caches does not affect.
#![allow(clippy::mutable_key_type)]

mod changes;
mod checker;
mod compare;
mod completion;
mod decl_ref;
mod edits;
mod frozen;
pub(crate) mod grammar;
mod lang;
mod lexical;
mod matcher;
mod model;
mod node;
mod outline;
mod parse;
mod paths;
mod resolve;
mod signatures;
mod source_tree;
mod suggest;
mod syntax_tree;
mod term;
#[cfg(test)]
mod tests;
mod uses;
mod weakened;

use std::io;

pub use checker::Checker;
pub use frozen::Frozen;
pub use parse::{Contract, ContractError};
pub use signatures::signatures;
pub use uses::{OutdatedUse, Side};
pub use weakened::{WeakenedTest, Weakening, holds_tests, weakened_tests};

/// Read access to one tree. Paths are relative to the root, with `/`.
pub trait Source: Sync {
    /// Identity of a regular file's content (the blob id); `None` if there is no such file.
    fn id(&self, path: &str) -> io::Result<Option<String>>;
    /// Content of a regular file; `None` if there is no such file.
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>>;
    /// Names of the files directly in `dir` (`""` is the root); empty if there is no such
    /// directory.
    fn list(&self, dir: &str) -> io::Result<Vec<String>>;
    /// Names of the directories directly in `dir`. Without them, a declaration that no import leads
    /// to is found only in its own directory and in the changed files, and workspace packages may
    /// not be found.
    fn dirs(&self, _dir: &str) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }
}

/// One way in which code falls short of a contract or of its frozen form.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Violation {
    /// The file to look at, or the contract's key if no one file is at fault.
    pub path: String,
    /// The line in that file, from 1.
    pub line: Option<usize>,
    /// The declaration's name, after those of its owners: `Store.add`.
    pub symbol: Option<String>,
    /// What is wrong. It names the symbol, so it can be shown alone.
    pub message: String,
    /// The declaration as the contract or the base has it.
    pub expected: Option<String>,
    /// The declaration as the code has it.
    pub found: Option<String>,
    /// Whether the contract is a plain text match. If so, the message says that too.
    pub text_match: bool,
}

impl Violation {
    fn new(path: &str, message: String) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            symbol: None,
            message,
            expected: None,
            found: None,
            text_match: false,
        }
    }
}

/// Whether the path's extension is one of a known language, even if that language's Cargo feature
/// is off.
pub fn is_source(path: &str) -> bool {
    lang::for_path(path).is_some()
}
