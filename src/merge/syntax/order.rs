//! In which order elements may stand, and in which to put what both sides add at one spot.

use std::ops::Range;

use tree_sitter::Node;

use super::language::{Language, Role, Shape};
use super::list::{Element, List, last_child};

/// Lower ranks come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Docstring,
    Header,
    Import,
    Plain,
    /// A parameter with a default, an argument with a name, or a section.
    Optional,
    Star,
    Last,
}

impl Element<'_> {
    pub fn rank(&self, shape: Shape) -> Rank {
        let language = self.source.language;
        let children = self
            .node
            .filter(|_| shape == Shape::Parameters)
            .map_or_else(Vec::new, |it| it.children(&mut it.walk()).collect());
        // `*args: int` is a parameter with a type, of which `*args` is a child.
        let inner = children
            .iter()
            .map(|it| language.role(*it))
            .find(|it| matches!(it, Role::Star | Role::Rest));
        let is_catch_all = !matches!(shape, Shape::Arguments | Shape::Sequence)
            && language.rules.catch_alls.iter().any(|it| self.text().starts_with(it.as_bytes()));
        match inner.unwrap_or(self.role) {
            Role::Header => Rank::Header,
            Role::Import => Rank::Import,
            Role::Optional | Role::Section => Rank::Optional,
            Role::Star if shape == Shape::Parameters => Rank::Star,
            Role::RepeatedSection => Rank::Star,
            Role::Rest | Role::Tail => Rank::Last,
            _ if is_catch_all => Rank::Last,
            _ if self.is_docstring() => Rank::Docstring,
            _ if children.iter().any(|it| it.kind() == "=") => Rank::Optional,
            _ if shape == Shape::Arguments && self.is_keyed(shape) => Rank::Optional,
            _ => Rank::Plain,
        }
    }

    /// Whether control never reaches the statement after it.
    pub fn exits(&self) -> bool {
        // An attribute may leave it out of the build.
        self.attributes().next().is_none()
            && self.node.is_some_and(|it| exits(self.source.language, it, super::MOST_DEPTH))
    }

    /// Whether it is a `case` from which control goes on into the next.
    pub fn falls_through(&self) -> bool {
        self.shape() == Some(Shape::Case) && !self.exits()
    }
}

fn exits(language: &Language, node: Node<'_>, depth: usize) -> bool {
    let does = |node: Node<'_>| depth > 0 && exits(language, node, depth - 1);
    let field_does = |field| node.child_by_field_name(field).is_some_and(does);
    let is_clause = |node: &Node<'_>| language.role(*node) == Role::Clause;
    match language.role(node) {
        Role::Exit => true,
        Role::If => {
            let others =
                Vec::from_iter(node.children_by_field_name("alternative", &mut node.walk()));
            others.last().is_some_and(|it| !is_clause(it))
                && field_does("consequence")
                && others.into_iter().all(does)
        }
        Role::Try => {
            field_does("body") && node.children(&mut node.walk()).filter(is_clause).all(does)
        }
        Role::Wrapper | Role::Clause | Role::Transparent => last_child(node).is_some_and(does),
        _ => {
            language.kind(node).shape.is_some_and(Shape::is_body)
                && last_child(node).is_some_and(does)
        }
    }
}

/// Two runs of elements as one, each as its side and position. Each run keeps its order, and
/// `first` goes first as far as the ranks allow.
pub(super) fn weave(
    sides: [&List<'_>; 2],
    mut runs: [Range<usize>; 2],
    first: usize,
) -> Vec<(usize, usize)> {
    let mut woven = Vec::new();
    while runs.iter().all(|run| !run.is_empty()) {
        // A comment goes with what follows it.
        let rank = |side: &usize| {
            let mut rest = sides[*side].elements[runs[*side].clone()].iter().take(4);
            rest.find(|it| it.role != Role::Comment)
                .map_or(Rank::Last, |it| it.rank(sides[0].shape))
        };
        let side = std::cmp::min_by_key(first, 1 - first, rank);
        woven.extend(runs[side].next().map(|at| (side, at)));
    }
    woven.extend([0, 1].into_iter().flat_map(|side| runs[side].clone().map(move |at| (side, at))));
    woven
}
