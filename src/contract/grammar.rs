//! The grammars, for code that reads syntax and not declarations.

use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{ParseOptions, ParseState, Parser, Range, Tree};

use super::lang;

/// The name of a source file's language, as its Cargo feature has it, and its grammar if this
/// build has that feature.
pub(crate) fn for_path(path: &str) -> Option<(&'static str, Option<tree_sitter::Language>)> {
    lang::for_path(path).map(|language| (language.rules().feature, language.grammar()))
}

/// Parses `text`, or only `range` of it, reusing an `old` tree. `None` once `deadline` has passed.
pub(crate) fn parse(
    grammar: &tree_sitter::Language,
    text: &[u8],
    range: Option<Range>,
    old: Option<&Tree>,
    deadline: Instant,
) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).expect("the grammars are built for this tree-sitter");
    parser.set_included_ranges(range.as_slice()).ok()?;
    let mut on_time = |_: &ParseState| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut on_time);
    parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), old, Some(options))
}
