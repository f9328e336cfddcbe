//! Parsing with tree-sitter: bounded in time and depth, and with errors kept local.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use tree_sitter::{Range, Tree};

use super::grammar;
use super::lang::Language;
use super::node::{GrammarNames, SyntaxNode};
use super::source_tree::Memo;

/// Error recovery can be quadratic. A file that takes longer than this is reported as unreadable.
const PARSE_TIMEOUT: Duration = Duration::from_secs(30);

/// For each grammar, by the extensions of its files.
static NAMES: LazyLock<Memo<&[&str], Arc<GrammarNames>>> = LazyLock::new(Memo::default);

/// A parsed file.
pub struct SyntaxTree<'a> {
    text: &'a str,
    grammar: tree_sitter::Language,
    names: Arc<GrammarNames>,
    deadline: Instant,
    tree: Tree,
    /// Top-level declarations that were parsed again alone, and replace that part of `tree`.
    reparsed: Vec<(Range, Tree)>,
}

impl<'a> SyntaxTree<'a> {
    /// `None` if parsing takes too long, or this build lacks the grammar.
    pub fn parse(language: &dyn Language, text: &'a str) -> Option<Self> {
        let (grammar, deadline) = (language.grammar()?, Instant::now() + PARSE_TIMEOUT);
        let mut tree = grammar::parse(&grammar, text.as_bytes(), None, None, deadline)?;
        let simpler =
            if tree.root_node().has_error() { language.work_around_grammar(text) } else { None };
        if let Some(simpler) = &simpler {
            tree = grammar::parse(&grammar, simpler.as_bytes(), None, None, deadline)?;
        }
        let parsed = simpler.as_deref().unwrap_or(text);
        let names = NAMES.get_or(language.extensions(), || Arc::new(GrammarNames::of(&grammar)));
        let mut syntax = Self { text, grammar, names, deadline, tree, reparsed: Vec::new() };
        for range in syntax.ranges_to_reparse(language.rules().declaration_starters) {
            syntax.reparsed.push((
                range,
                grammar::parse(&syntax.grammar, parsed.as_bytes(), Some(range), None, deadline)?,
            ));
        }
        Some(syntax)
    }

    /// Parses what is between the brackets that open and close `node`, as if it were a file.
    pub fn parse_inside(&self, node: SyntaxNode) -> Option<Self> {
        let children = node.children();
        let range = range_between(children.first()?.raw.range(), children.last()?.raw.range());
        let tree =
            grammar::parse(&self.grammar, self.text.as_bytes(), Some(range), None, self.deadline)?;
        let (grammar, names) = (self.grammar.clone(), self.names.clone());
        Some(Self { grammar, names, tree, reparsed: Vec::new(), ..*self })
    }

    pub fn is_clean(&self) -> bool {
        !self.tree.root_node().has_error()
    }

    pub fn root(&self) -> SyntaxNode<'_> {
        self.root_of(&self.tree)
    }

    fn root_of<'t>(&'t self, tree: &'t Tree) -> SyntaxNode<'t> {
        SyntaxNode::root(tree, self.text, &self.names)
    }

    /// The top-level nodes, in order.
    pub fn top_level_nodes(&self) -> Vec<SyntaxNode<'_>> {
        let replaced = |node: &SyntaxNode| {
            let next = self.reparsed.partition_point(|(range, _)| range.end_byte <= node.start());
            self.reparsed.get(next).is_some_and(|(range, _)| range.start_byte <= node.start())
        };
        let mut items = self.root().top_level_nodes();
        items.retain(|node| !replaced(node));
        items.extend(
            self.reparsed.iter().flat_map(|(_, tree)| self.root_of(tree).top_level_nodes()),
        );
        items.sort_by_key(SyntaxNode::start);
        items
    }

    /// Cuts each top-level node that has an error where a line starts with one of `starters`:
    /// recovery from one missing bracket can otherwise swallow the rest of the file.
    fn ranges_to_reparse(&self, starters: &[&str]) -> Vec<Range> {
        let mut ranges = Vec::new();
        if self.is_clean() {
            return ranges;
        }
        for item in self.root().top_level_nodes().into_iter().filter(|item| item.raw.has_error()) {
            let (mut rest, before) = (item.raw.range(), ranges.len());
            let mut decorated = false;
            item.visit(|node| {
                let at = node.raw.range();
                if node.raw.child_count() == 0
                    && at.start_point.column == 0
                    && starters.contains(&node.text())
                {
                    if !decorated && at.start_byte > rest.start_byte {
                        ranges.push(Range {
                            end_byte: at.start_byte,
                            end_point: at.start_point,
                            ..rest
                        });
                        rest = Range {
                            start_byte: at.start_byte,
                            start_point: at.start_point,
                            ..rest
                        };
                    }
                    decorated = node.text() == "@";
                }
                node.kind() != "token_tree"
            });
            if ranges.len() > before {
                ranges.push(rest);
            }
        }
        ranges
    }
}

fn range_between(open: Range, close: Range) -> Range {
    Range {
        start_byte: open.end_byte,
        start_point: open.end_point,
        end_byte: close.start_byte.max(open.end_byte),
        end_point: close.start_point,
    }
}
