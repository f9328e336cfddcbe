//! A syntax node with the few ways of looking at it that the readers need.

use std::num::NonZeroU16;

use tree_sitter::{Language, Tree};

use super::completion::LIST_ELLIPSIS;

/// Readers recurse over nodes, and stop at this depth so that the stack cannot overflow.
const MAX_DEPTH: u16 = 120;

/// A grammar's names. Tree-sitter's own look-ups measure or search C strings at every call.
pub(super) struct GrammarNames {
    kinds: Vec<String>,
    fields: foldhash::HashMap<String, NonZeroU16>,
}

impl GrammarNames {
    pub fn of(grammar: &Language) -> Self {
        let kind = |id| grammar.node_kind_for_id(id as u16).unwrap_or_default().to_owned();
        let field = |id| Some((grammar.field_name_for_id(id)?.to_owned(), NonZeroU16::new(id)?));
        Self {
            kinds: (0..grammar.node_kind_count()).map(kind).collect(),
            fields: (1..=grammar.field_count() as u16).filter_map(field).collect(),
        }
    }
}

/// A syntax node that knows its text and its depth. Comments are invisible.
#[derive(Clone, Copy)]
pub struct SyntaxNode<'a> {
    pub(super) raw: tree_sitter::Node<'a>,
    source: &'a str,
    names: &'a GrammarNames,
    depth: u16,
}

impl<'a> SyntaxNode<'a> {
    pub(super) fn root(tree: &'a Tree, source: &'a str, names: &'a GrammarNames) -> Self {
        Self { raw: tree.root_node(), source, names, depth: 0 }
    }

    fn wrap_child(&self, raw: tree_sitter::Node<'a>) -> Self {
        Self { raw, depth: self.depth.saturating_add(1), ..*self }
    }

    /// This node, from a separate parse of text inside `outer`, with the depth of `outer` added
    /// so that nested parses also stop at the depth limit.
    pub fn nested_in(self, outer: SyntaxNode) -> Self {
        Self { depth: outer.depth + self.depth + 8, ..self }
    }

    pub(super) fn top_level_nodes(self) -> Vec<Self> {
        if self.is_error() { vec![self] } else { self.named_children() }
    }

    pub fn kind(&self) -> &'a str {
        self.names.kinds.get(usize::from(self.raw.kind_id())).map_or("ERROR", String::as_str)
    }

    pub fn start(&self) -> usize {
        self.raw.start_byte()
    }

    pub fn end(&self) -> usize {
        self.raw.end_byte()
    }

    pub fn line(&self) -> usize {
        self.raw.start_position().row + 1
    }

    pub fn last_line(&self) -> usize {
        self.raw.end_position().row + 1
    }

    pub fn text(&self) -> &'a str {
        self.text_between(self.start(), self.raw.end_byte())
    }

    fn text_between(&self, start: usize, end: usize) -> &'a str {
        self.source.get(start..end).unwrap_or_default()
    }

    /// The text from this node's start to the end of `last`.
    pub fn text_through(&self, last: SyntaxNode) -> &'a str {
        self.text_between(self.start(), last.raw.end_byte())
    }

    /// The text before the child `part`, or all of it, without a final separator.
    pub fn text_before(&self, part: Option<SyntaxNode>) -> &'a str {
        let precedes = |child: &Self| part.is_none_or(|part| child.start() < part.start());
        let kept = self.each_child().take_while(precedes);
        let last = kept.filter(|child| !matches!(child.kind(), ";" | "=")).last();
        last.map_or(self.text(), |last| self.text_through(last))
    }

    pub fn is_error(&self) -> bool {
        self.raw.is_error()
    }

    pub fn is_too_deep(&self) -> bool {
        self.depth > MAX_DEPTH
    }

    /// Whether this list, in a contract, ends in `...`.
    pub fn ends_in_ellipsis(&self) -> bool {
        let inside = self.text().trim_end_matches(['}', ')']);
        inside.trim_end().ends_with(LIST_ELLIPSIS)
    }

    fn each_child(self) -> impl Iterator<Item = Self> {
        let mut cursor = (self.raw.child_count() > 0).then(|| self.raw.walk());
        let mut is_first = true;
        let all = std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            let has_moved = match std::mem::take(&mut is_first) {
                true => cursor.goto_first_child(),
                false => cursor.goto_next_sibling(),
            };
            has_moved.then(|| cursor.node())
        });
        all.filter(|raw| !raw.is_extra() || raw.is_error()).map(move |raw| self.wrap_child(raw))
    }

    pub fn children(&self) -> Vec<Self> {
        let mut children = Vec::with_capacity(self.raw.child_count() as usize);
        children.extend(self.each_child());
        children
    }

    /// The children other than keywords and punctuation.
    pub fn named_children(&self) -> Vec<Self> {
        self.each_child().filter(|child| child.raw.is_named()).collect()
    }

    /// The named children, each with the name of its field or `""`.
    pub fn named_fields(&self) -> Vec<(&'a str, Self)> {
        let (mut cursor, mut fields) = (self.raw.walk(), Vec::new());
        let mut has_more = cursor.goto_first_child();
        while has_more {
            let raw = cursor.node();
            if raw.is_named() && !raw.is_extra() {
                fields.push((cursor.field_name().unwrap_or_default(), self.wrap_child(raw)));
            }
            has_more = cursor.goto_next_sibling();
        }
        fields
    }

    pub fn first_named_child(&self) -> Option<Self> {
        self.each_child().find(|child| child.raw.is_named())
    }

    pub fn children_of_kind(&self, kind: &str) -> Vec<Self> {
        self.each_child().filter(|child| child.kind() == kind).collect()
    }

    pub fn child_of_kind(&self, kind: &str) -> Option<Self> {
        self.each_child().find(|child| child.kind() == kind)
    }

    pub fn has_child(&self, kind: &str) -> bool {
        self.child_of_kind(kind).is_some()
    }

    /// The named children of the child of this kind.
    pub fn named_children_of(&self, kind: &str) -> Vec<Self> {
        self.child_of_kind(kind).map(|child| child.named_children()).unwrap_or_default()
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        self.raw
            .child_by_field_id(self.names.fields.get(name)?.get())
            .map(|raw| self.wrap_child(raw))
    }

    pub fn fields(&self, name: &str) -> Vec<Self> {
        let mut cursor = self.raw.walk();
        let named = self
            .raw
            .children_by_field_name(name, &mut cursor)
            .filter(|raw| raw.is_named() && !raw.is_extra());
        named.map(|raw| self.wrap_child(raw)).collect()
    }

    pub fn field_text(&self, name: &str) -> &'a str {
        self.field(name).map_or("", |field| field.text())
    }

    /// The named children of a field.
    pub fn field_children(&self, name: &str) -> Vec<Self> {
        self.field(name).map(|field| field.named_children()).unwrap_or_default()
    }

    /// The operands of a chain such as `a | b | c`, which the grammar nests as deep as it is long.
    pub fn operands(&self, is_link: impl Fn(&SyntaxNode) -> bool) -> Vec<Self> {
        let (mut operands, mut pending) = (Vec::new(), vec![*self]);
        while let Some(node) = pending.pop() {
            if is_link(&node) {
                pending.extend(node.named_children().into_iter().rev());
            } else {
                operands.push(self.wrap_child(node.raw));
            }
        }
        operands
    }

    /// Visits this node and those below it, without recursion. `enter` says whether to go down.
    pub fn visit(&self, mut enter: impl FnMut(SyntaxNode<'a>) -> bool) {
        let mut cursor = self.raw.walk();
        loop {
            if enter(self.wrap_child(cursor.node())) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }

    pub fn contains(&self, other: SyntaxNode) -> bool {
        self.raw.byte_range().contains(&other.start())
    }

    /// The line of the first syntax error outside `body`. What is inside may be only syntax
    /// newer than the grammar, but a body that is never closed counts.
    pub fn error_line_outside(&self, body: Option<SyntaxNode>) -> Option<usize> {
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
