//! A syntax node with the few ways of looking at it that the readers need.

use super::sketch::MORE;
use tree_sitter::Tree;

/// Readers recurse over nodes, and stop at this depth so that the stack cannot overflow.
const MAX_DEPTH: u16 = 120;

/// A syntax node that knows its text and its depth. Comments are invisible.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) raw: tree_sitter::Node<'a>,
    source: &'a str,
    depth: u16,
}

impl<'a> Node<'a> {
    pub(super) fn root(tree: &'a Tree, source: &'a str) -> Self {
        Self { raw: tree.root_node(), source, depth: 0 }
    }

    fn down(&self, raw: tree_sitter::Node<'a>) -> Self {
        Self { raw, source: self.source, depth: self.depth.saturating_add(1) }
    }

    /// This node, from another parse, counted as lying below `outer`.
    pub fn below(self, outer: Node) -> Self {
        Self { depth: outer.depth + self.depth + 8, ..self }
    }

    pub(super) fn top_level(self) -> Vec<Self> {
        if self.is_error() { vec![self] } else { self.named() }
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
        let last = kept.iter().rfind(|child| !matches!(child.kind(), ";" | "="));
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
        let visible =
            self.raw.children(&mut cursor).filter(|raw| !raw.is_extra() || raw.is_error());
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
        self.children().into_iter().find(|child| child.kind() == kind)
    }

    pub fn has(&self, kind: &str) -> bool {
        self.child(kind).is_some()
    }

    /// The named children of the child of this kind.
    pub fn within(&self, kind: &str) -> Vec<Self> {
        self.child(kind).map(|child| child.named()).unwrap_or_default()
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
        self.field(name).map(|field| field.named()).unwrap_or_default()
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
