//! The grammars, for code that reads syntax and not declarations.

use super::lang;

/// The name of a source file's language, as its Cargo feature has it, and its grammar if this
/// build has that feature.
pub(crate) fn for_path(path: &str) -> Option<(&'static str, Option<tree_sitter::Language>)> {
    lang::for_path(path).map(|language| (language.feature(), language.grammar()))
}
