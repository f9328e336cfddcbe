//! A node as a list of elements, each with the comments, attributes and comma that belong to it.

use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::language::{Role, Shape};
use super::source::Source;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Its text is, in order: space, notes, core, separator, and a comment that ends the line.
#[derive(Clone)]
pub(super) struct Element<'t> {
    pub source: &'t Source,
    /// `None` for comments, and for what is several nodes.
    pub node: Option<Node<'t>>,
    pub role: Role,
    /// The comments and attributes before the core. Those of an indented block are in its core.
    pub notes: Vec<Node<'t>>,
    pub space_start: usize,
    pub start: usize,
    pub core: Range<usize>,
    /// Where its `,` or `;` is.
    pub separator: Option<usize>,
    pub end: usize,
}

impl<'t> Element<'t> {
    /// What a version has in place of an element that it lacks.
    pub fn absent(source: &'t Source) -> Self {
        Self::new(source, None, Role::Other, 0, 0..0)
    }

    pub fn root(source: &'t Source) -> Self {
        Self::new(source, Some(source.root()), Role::Other, 0, 0..source.text.len())
    }

    pub fn of(source: &'t Source, node: Node<'t>) -> Self {
        Self::new(
            source,
            Some(node),
            source.language.role(node),
            node.start_byte(),
            node.byte_range(),
        )
    }

    fn new(
        source: &'t Source,
        node: Option<Node<'t>>,
        role: Role,
        space_start: usize,
        core: Range<usize>,
    ) -> Self {
        let (start, end) = (core.start, core.end);
        Self {
            source,
            node,
            role,
            notes: Vec::new(),
            space_start,
            start,
            core,
            separator: None,
            end,
        }
    }

    pub fn space(&self) -> &'t [u8] {
        &self.source.text[self.space_start..self.start]
    }

    pub fn notes_text(&self) -> &'t [u8] {
        &self.source.text[self.start..self.core.start]
    }

    pub fn text(&self) -> &'t [u8] {
        &self.source.text[self.core.clone()]
    }

    /// What stands between the core and its separator.
    pub fn padding(&self) -> &'t [u8] {
        &self.source.text[self.core.end..self.separator.unwrap_or(self.core.end)]
    }

    /// The notes, the core and the padding.
    pub fn whole(&self) -> &'t [u8] {
        &self.source.text[self.start..self.separator.unwrap_or(self.core.end)]
    }

    pub fn remark(&self) -> &'t [u8] {
        &self.source.text[self.separator.map_or(self.core.end, |at| at + 1)..self.end]
    }

    pub fn attributes(&self) -> impl Iterator<Item = &'t [u8]> {
        let attributes = self.notes.iter().filter(|it| !it.is_extra());
        attributes.map(|node| self.source.text_of(*node))
    }

    pub fn kind(&self) -> Option<u16> {
        self.node.map(|node| node.kind_id())
    }

    pub fn shape(&self) -> Option<Shape> {
        self.source.language.kind(self.node?).shape
    }

    /// `None` unless it begins a line.
    pub fn indentation(&self) -> Option<&'t [u8]> {
        let before = &self.source.text[..self.core.start];
        let (rest, indentation) =
            before.split_at(before.trim_end_with(|c| c == ' ' || c == '\t').len());
        (rest.is_empty() || rest == BYTE_ORDER_MARK || rest.ends_with(b"\n")).then_some(indentation)
    }

    /// Whether it is a statement that is nothing but a string.
    pub fn is_docstring(&self) -> bool {
        let only = self.node.filter(|it| self.role == Role::Wrapper && it.child_count() == 1);
        only.and_then(|it| it.child(0))
            .is_some_and(|it| self.source.language.role(it) == Role::Text)
    }

    /// Whether it is a declaration or a compound statement, whose parts can change apart.
    pub fn is_compound(&self) -> bool {
        let holds_body = |node: Node<'t>| {
            let is_body = |shape: Shape| shape.is_body() || shape == Shape::Parameters;
            let shape = |child| self.source.language.kind(child).shape;
            node.child_by_field_name("body").is_some()
                || node.named_children(&mut node.walk()).filter_map(shape).any(is_body)
        };
        let mut last_children = std::iter::successors(self.node, |it| last_child(*it)).take(8);
        self.shape() == Some(Shape::Parts) || last_children.any(holds_body)
    }
}

/// The last child that is neither a token nor a comment.
pub(super) fn last_child(node: Node<'_>) -> Option<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).last()
}

pub(super) struct List<'t> {
    pub source: &'t Source,
    pub shape: Shape,
    pub span: Range<usize>,
    /// What it is a list of, such as `from os import`.
    pub label: &'t [u8],
    /// The label, the bracket, and a comment on their line.
    pub open: &'t [u8],
    pub opens_with_comment: bool,
    pub elements: Vec<Element<'t>>,
    /// The space before `close`.
    pub last_space: &'t [u8],
    pub close: &'t [u8],
}

impl<'t> List<'t> {
    pub fn of(element: &Element<'t>) -> Self {
        let (source, shape) = (element.source, element.shape().unwrap_or(Shape::Parts));
        let mut children =
            if shape == Shape::Indented { element.notes.clone() } else { Vec::new() };
        element.node.into_iter().for_each(|node| gather(source, node, &mut children));
        children.retain(|child| !child.is_extra() || child.start_byte() < element.core.end);
        let opens = element.node.and_then(|node| source.language.kind(node).opens.as_deref());
        Self::new(source, shape, element.core.clone(), &children, opens)
    }

    pub fn of_notes(element: &Element<'t>) -> Self {
        let span = element.start..element.core.start;
        let notes = if span.is_empty() { &[] } else { &element.notes[..] };
        Self::new(element.source, Shape::Notes, span, notes, None)
    }

    pub fn text(&self) -> &'t [u8] {
        &self.source.text[self.span.clone()]
    }

    /// Its elements without the comments.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = &Element<'t>> {
        self.elements.iter().filter(|it| it.role != Role::Comment)
    }

    pub fn is_function(&self) -> bool {
        self.shape == Shape::Parts && self.code().any(|it| it.shape() == Some(Shape::Parameters))
    }

    /// Whether the grammar gives some of its text no node, so that it would pass for space.
    pub fn has_hidden_text(&self) -> bool {
        let mut spaces = self.elements.iter().map(Element::space).chain([self.last_space]);
        spaces.any(|space| !space.trim().is_empty())
    }

    fn new(
        source: &'t Source,
        shape: Shape,
        span: Range<usize>,
        mut children: &[Node<'t>],
        opens: Option<&str>,
    ) -> Self {
        let text = &source.text;
        let is_token =
            |node: &Node<'_>, tokens: &[&str]| !node.is_named() && tokens.contains(&node.kind());
        let has_mark = span.start == 0 && text[span.clone()].starts_with(BYTE_ORDER_MARK);
        let (mut label, mut start, mut end) =
            (&text[..0], span.start + 3 * usize::from(has_mark), span.end);
        if let Some(at) = children.iter().position(|it| is_token(it, opens.as_slice())) {
            (start, children) = (children[at].end_byte(), &children[at + 1..]);
            label = &text[span.start..start];
        }
        if shape != Shape::Parts {
            if let [first, rest @ ..] = children
                && is_token(first, &["(", "[", "{"])
            {
                (start, children) = (first.end_byte(), rest);
            }
            if let [rest @ .., last] = children
                && is_token(last, &[")", "]", "}"])
            {
                (end, children) = (last.start_byte().clamp(start, end), rest);
            }
        }
        let (open, close) = (&text[span.start..start], &text[end..span.end]);
        let mut list = Self {
            source,
            shape,
            span,
            label,
            open,
            opens_with_comment: false,
            elements: Vec::with_capacity(children.len()),
            last_space: &[],
            close,
        };
        list.fill(children, end);
        list.last_space = &text[list.filled()..end];
        list
    }

    /// Where what has been read so far ends.
    fn filled(&self) -> usize {
        self.elements.last().map_or(self.span.start + self.open.len(), |last| last.end)
    }

    fn fill(&mut self, children: &[Node<'t>], end: usize) {
        let (source, text) = (self.source, &self.source.text);
        let mut notes: Vec<Node<'t>> = Vec::new();
        for &child in children {
            let (role, filled) = (source.language.role(child), self.filled());
            let core = extent(source, child, filled..end);
            let is_block = source.language.kind(child).shape == Some(Shape::Indented);
            let has_commas = self.shape.has_commas();
            // An element that has no comma yet goes on.
            let unended = self
                .elements
                .last()
                .is_some_and(|it| it.separator.is_none() && it.role != Role::Comment);
            let continues = unended && has_commas && role != Role::Tail;
            if let Some(last) = notes.last().filter(|_| !continues && !is_block) {
                let gap = &text[extent(source, *last, filled..end).end..core.start];
                let stands_apart = gap.find_iter("\n").count() > 1
                    || self.shape == Shape::Notes && role != Role::Comment;
                if stands_apart && notes.iter().all(Node::is_extra) {
                    self.push_comments(&mut notes, end);
                }
            }
            let filled = self.filled();
            let is_separator =
                matches!(&text[core.clone()], b"," | b";") && self.shape != Shape::Parts;
            if core.is_empty() && !is_block {
                continue;
            } else if role == Role::Comment && notes.is_empty() && self.ends_line(filled, &core) {
                match self.elements.last_mut() {
                    Some(last) => last.end = core.end,
                    None => {
                        (self.open, self.opens_with_comment) =
                            (&text[self.span.start..core.end], true)
                    }
                }
            } else if role == Role::Comment || role == Role::Attribute && self.shape != Shape::Notes
            {
                notes.push(child);
            } else if let Some(last) = self
                .elements
                .last_mut()
                .filter(|_| continues || unended && is_separator && notes.is_empty())
            {
                if is_separator && (!has_commas || text[core.start] == b',') {
                    last.separator = Some(core.start);
                } else {
                    (last.node, last.role, last.core.end) = (None, Role::Other, core.end);
                }
                last.end = core.end;
                notes.clear();
            } else {
                let core = if is_block { filled..core.end } else { core };
                let mut element = Element::new(source, Some(child), role, filled, core);
                element.start =
                    notes.first().filter(|_| !is_block).map_or(element.start, Node::start_byte);
                element.notes = std::mem::take(&mut notes);
                self.elements.push(element);
            }
        }
        self.push_comments(&mut notes, end);
    }

    /// Whether a comment is the end of a line that has code up to `filled`.
    fn ends_line(&self, filled: usize, comment: &Range<usize>) -> bool {
        let text = &self.source.text;
        let rest = text[comment.end..].trim_start_with(|c| c == ' ' || c == '\t' || c == '\r');
        (!self.elements.is_empty() || self.open.last().is_some_and(u8::is_ascii))
            && !text[filled..comment.start].contains(&b'\n')
            && rest.first().is_none_or(|next| *next == b'\n')
    }

    fn push_comments(&mut self, notes: &mut Vec<Node<'t>>, end: usize) {
        if let Some((first, last)) = notes.first().zip(notes.last()) {
            let role = if notes.iter().all(Node::is_extra) { Role::Comment } else { Role::Other };
            let filled = self.filled();
            let core = first.start_byte().max(filled)..extent(self.source, *last, filled..end).end;
            self.elements.push(Element::new(self.source, None, role, filled, core));
            notes.clear();
        }
    }
}

/// The children of `node`, with those of transparent ones in their place.
fn gather<'t>(source: &Source, node: Node<'t>, found: &mut Vec<Node<'t>>) {
    for child in node.children(&mut node.walk()) {
        if source.language.role(child) == Role::Transparent {
            gather(source, child, found);
        } else {
            found.push(child);
            found.extend(closing_comments(source, child));
        }
    }
}

/// The grammar gives a section the comments above the next one.
fn closing_comments<'t>(source: &Source, node: Node<'t>) -> Vec<Node<'t>> {
    if !matches!(source.language.role(node), Role::Section | Role::RepeatedSection) {
        return Vec::new();
    }
    let mut children = Vec::from_iter(node.children(&mut node.walk()));
    let last_code = children.iter().rfind(|it| !it.is_extra()).map(|it| it.end_position().row);
    children.retain(|it| it.is_extra() && Some(it.start_position().row) > last_code);
    children
}

/// The bytes of a node that are `within`, without the line ending that some grammars include.
fn extent(source: &Source, node: Node<'_>, within: Range<usize>) -> Range<usize> {
    let end = closing_comments(source, node).first().map_or(node.end_byte(), Node::start_byte);
    let start = node.start_byte().min(within.end).max(within.start);
    start..start + source.text[start..end.min(within.end).max(start)].trim_ascii_end().len()
}
