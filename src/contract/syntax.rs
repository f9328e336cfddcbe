//! Parsing with tree-sitter: bounded in time and depth, and with errors kept local.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Range, Tree};

use super::lang::Language;
use super::sketch::MORE;

/// Readers recurse over nodes, and stop at this depth so that the stack cannot overflow.
const MAX_DEPTH: u16 = 120;
/// Error recovery can be quadratic. A file that takes longer than this is reported as unreadable.
const PATIENCE: Duration = Duration::from_secs(30);

/// A parsed file.
pub struct Syntax<'a> {
    text: &'a str,
    grammar: tree_sitter::Language,
    deadline: Instant,
    tree: Tree,
    /// Top-level declarations that were parsed again alone, and replace that part of `tree`.
    pieces: Vec<(Range, Tree)>,
}

impl<'a> Syntax<'a> {
    /// `None` if parsing takes too long.
    pub fn parse(language: &dyn Language, text: &'a str) -> Option<Self> {
        let (grammar, deadline) = (language.grammar(), Instant::now() + PATIENCE);
        let mut tree = parse(&grammar, text, None, deadline)?;
        let simpler = if tree.root_node().has_error() {
            language.simplify(text)
        } else {
            None
        };
        if let Some(simpler) = &simpler {
            tree = parse(&grammar, simpler, None, deadline)?;
        }
        let parsed = simpler.as_deref().unwrap_or(text);
        let mut syntax = Self {
            text,
            grammar,
            deadline,
            tree,
            pieces: Vec::new(),
        };
        for range in syntax.damaged(language.openers()) {
            syntax.pieces.push((
                range,
                parse(&syntax.grammar, parsed, Some(range), deadline)?,
            ));
        }
        Some(syntax)
    }

    /// Parses what is between the brackets that open and close `node`, as if it were a file.
    pub fn inside(&self, node: Node) -> Option<Self> {
        let children = node.children();
        let range = between(children.first()?.raw.range(), children.last()?.raw.range());
        let tree = parse(&self.grammar, self.text, Some(range), self.deadline)?;
        Some(Self {
            grammar: self.grammar.clone(),
            tree,
            pieces: Vec::new(),
            ..*self
        })
    }

    pub fn root(&self) -> Node<'_> {
        self.node(&self.tree)
    }

    fn node<'t>(&'t self, tree: &'t Tree) -> Node<'t> {
        Node {
            raw: tree.root_node(),
            source: self.text,
            depth: 0,
        }
    }

    /// The top-level nodes, in order.
    pub fn items(&self) -> Vec<Node<'_>> {
        let replaced = |node: &Node| {
            let next = self
                .pieces
                .partition_point(|(range, _)| range.end_byte <= node.start());
            self.pieces
                .get(next)
                .is_some_and(|(range, _)| range.start_byte <= node.start())
        };
        let mut items = self.root().top_level();
        items.retain(|node| !replaced(node));
        items.extend(
            self.pieces
                .iter()
                .flat_map(|(_, tree)| self.node(tree).top_level()),
        );
        items.sort_by_key(Node::start);
        items
    }

    /// Cuts each top-level node that has an error where a line starts with one of `openers`:
    /// recovery from one missing bracket can otherwise swallow the rest of the file.
    fn damaged(&self, openers: &[&str]) -> Vec<Range> {
        let mut ranges = Vec::new();
        if !self.tree.root_node().has_error() {
            return ranges;
        }
        for item in self
            .root()
            .top_level()
            .into_iter()
            .filter(|item| item.raw.has_error())
        {
            let (mut rest, before) = (item.raw.range(), ranges.len());
            let mut decorated = false;
            item.visit(|node| {
                let at = node.raw.range();
                if node.raw.child_count() == 0
                    && at.start_point.column == 0
                    && openers.contains(&node.text())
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

fn between(open: Range, close: Range) -> Range {
    Range {
        start_byte: open.end_byte,
        start_point: open.end_point,
        end_byte: close.start_byte.max(open.end_byte),
        end_point: close.start_point,
    }
}

fn parse(
    grammar: &tree_sitter::Language,
    text: &str,
    range: Option<Range>,
    deadline: Instant,
) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(grammar)
        .expect("the grammars are built for this tree-sitter");
    parser.set_included_ranges(range.as_slice()).ok()?;
    let mut on_time = |_: &ParseState| {
        if Instant::now() < deadline {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut on_time);
    parser.parse_with_options(
        &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// A syntax node that knows its text and its depth. Comments are invisible.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    raw: tree_sitter::Node<'a>,
    source: &'a str,
    depth: u16,
}

impl<'a> Node<'a> {
    fn down(&self, raw: tree_sitter::Node<'a>) -> Self {
        Self {
            raw,
            source: self.source,
            depth: self.depth.saturating_add(1),
        }
    }

    /// This node, from another parse, counted as lying below `outer`.
    pub fn below(self, outer: Node) -> Self {
        Self {
            depth: outer.depth + self.depth + 8,
            ..self
        }
    }

    fn top_level(self) -> Vec<Self> {
        if self.is_error() {
            vec![self]
        } else {
            self.named()
        }
    }

    pub fn kind(&self) -> &'a str {
        self.raw.kind()
    }

    pub fn start(&self) -> usize {
        self.raw.start_byte()
    }

    pub fn line(&self) -> usize {
        self.raw.start_position().row + 1
    }

    pub fn text(&self) -> &'a str {
        self.slice(self.start(), self.raw.end_byte())
    }

    fn slice(&self, start: usize, end: usize) -> &'a str {
        self.source.get(start..end).unwrap_or_default()
    }

    /// The text from this node's start to the end of `last`.
    pub fn through(&self, last: Node) -> &'a str {
        self.slice(self.start(), last.raw.end_byte())
    }

    /// The text before the child `part`, or all of it, without a final separator.
    pub fn before(&self, part: Option<Node>) -> &'a str {
        let mut kept = self.children();
        kept.retain(|child| part.is_none_or(|part| child.start() < part.start()));
        let last = kept
            .iter()
            .rfind(|child| !matches!(child.kind(), ";" | "="));
        last.map_or(self.text(), |last| self.through(*last))
    }

    pub fn is_error(&self) -> bool {
        self.raw.is_error()
    }

    pub fn is_too_deep(&self) -> bool {
        self.depth > MAX_DEPTH
    }

    /// Whether this list, in a contract, ends in `...`.
    pub fn is_open(&self) -> bool {
        let inside = self.text().trim_end_matches(['}', ')']);
        inside.trim_end().ends_with(MORE)
    }

    pub fn children(&self) -> Vec<Self> {
        if self.raw.child_count() == 0 {
            return Vec::new();
        }
        let mut cursor = self.raw.walk();
        let visible = self
            .raw
            .children(&mut cursor)
            .filter(|raw| !raw.is_extra() || raw.is_error());
        visible.map(|raw| self.down(raw)).collect()
    }

    /// The children other than keywords and punctuation.
    pub fn named(&self) -> Vec<Self> {
        let mut children = self.children();
        children.retain(|child| child.raw.is_named());
        children
    }

    pub fn first(&self) -> Option<Self> {
        self.named().first().copied()
    }

    pub fn all(&self, kind: &str) -> Vec<Self> {
        let mut children = self.children();
        children.retain(|child| child.kind() == kind);
        children
    }

    pub fn child(&self, kind: &str) -> Option<Self> {
        self.children()
            .into_iter()
            .find(|child| child.kind() == kind)
    }

    pub fn has(&self, kind: &str) -> bool {
        self.child(kind).is_some()
    }

    /// The named children of the child of this kind.
    pub fn within(&self, kind: &str) -> Vec<Self> {
        self.child(kind)
            .map(|child| child.named())
            .unwrap_or_default()
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        self.raw.child_by_field_name(name).map(|raw| self.down(raw))
    }

    pub fn fields(&self, name: &str) -> Vec<Self> {
        let mut cursor = self.raw.walk();
        let named = self
            .raw
            .children_by_field_name(name, &mut cursor)
            .filter(|raw| raw.is_named() && !raw.is_extra());
        named.map(|raw| self.down(raw)).collect()
    }

    pub fn field_text(&self, name: &str) -> &'a str {
        self.field(name).map_or("", |field| field.text())
    }

    /// The named children of a field.
    pub fn list(&self, name: &str) -> Vec<Self> {
        self.field(name)
            .map(|field| field.named())
            .unwrap_or_default()
    }

    /// The operands of a chain such as `a | b | c`, which the grammar nests as deep as it is long.
    pub fn operands(&self, is_link: impl Fn(&Node) -> bool) -> Vec<Self> {
        let (mut operands, mut pending) = (Vec::new(), vec![*self]);
        while let Some(node) = pending.pop() {
            if is_link(&node) {
                pending.extend(node.named().into_iter().rev());
            } else {
                operands.push(self.down(node.raw));
            }
        }
        operands
    }

    /// Visits this node and those below it, without recursion. `enter` says whether to go down.
    pub fn visit(&self, mut enter: impl FnMut(Node<'a>) -> bool) {
        let mut cursor = self.raw.walk();
        loop {
            if enter(self.down(cursor.node())) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }

    pub fn contains(&self, other: Node) -> bool {
        self.raw.byte_range().contains(&other.start())
    }

    /// The line of the first syntax error outside `body`. What is inside may be only syntax
    /// newer than the grammar, but a body that is never closed counts.
    pub fn error_outside(&self, body: Option<Node>) -> Option<usize> {
        let mut line = None;
        if !self.raw.has_error() {
            return line;
        }
        self.visit(|node| {
            if body.is_some_and(|body| body.raw == node.raw) {
                let unclosed = node.children().pop().filter(|last| last.raw.is_missing());
                line = line.or(unclosed.map(|last| last.line()));
                return false;
            }
            if node.is_error() || node.raw.is_missing() {
                line = line.or(Some(node.line()));
            }
            line.is_none() && node.raw.has_error()
        });
        line
    }
}
