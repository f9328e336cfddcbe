//! The grammars, for code that reads syntax and not declarations.
#![allow(dead_code)]

use super::lang;

/// The name of a source file's language, as its Cargo feature has it, and its grammar. `None` if
/// this build reads no such language.
pub(crate) fn for_path(path: &str) -> Option<(&'static str, tree_sitter::Language)> {
    let language = lang::for_path(path)?;
    Some((language.feature(), language.grammar()?))
}
