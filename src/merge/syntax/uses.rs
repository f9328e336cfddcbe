//! Names that one side did away with, and that the other side's new code uses.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use super::language::Shape;
use super::list::{Element, List};
use super::names::{mentions, words};
use super::sides::Sides;
use super::{Objection, Outcome};
use crate::report::ConflictKind;

impl Sides<'_, '_> {
    pub fn check_uses(&self, merged: &[u8]) -> Outcome<()> {
        let left = LazyCell::new(|| {
            [self.lists[1].text(), self.lists[2].text(), merged]
                .map(|it| HashSet::<_>::from_iter(words(it)))
        });
        for (at, element) in self.lists[0].elements.iter().enumerate() {
            for side in (0..2).filter(|side| self.has_changed(*side, at)) {
                let names = match element.shape() {
                    Some(Shape::Parameters) => List::of(element)
                        .code()
                        .flat_map(|it| it.names(Shape::Parameters))
                        .collect(),
                    _ if self.shape.is_body() => element.names(self.shape),
                    _ => continue,
                };
                let still = self.kept(side, at).map_or(&[][..], Element::text);
                let names = names
                    .iter()
                    .filter(|it| !it.text.contains(&b'.'))
                    .flat_map(|it| words(it.text));
                for name in names.filter(|name| mentions(still, name).next().is_none()) {
                    if !left[side].contains(name)
                        && left[2].contains(name)
                        && let [(bound, uses), (was_bound, were)] =
                            [2 - side, 0].map(|it| uses_of(&self.lists[it], name))
                        && uses.len() > were.len()
                        && bound.len() <= was_bound.len()
                    {
                        let mut objection =
                            Objection::at(ConflictKind::Removed, 0, self.lists[0].span.clone())
                                .about(name);
                        objection.spots = uses
                            .into_iter()
                            .map(|it| (2 - side, it))
                            .chain([(0, element.core.clone())])
                            .collect();
                        return Err(vec![objection]);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Where a list declares `name`, and where it uses it other than as a member of something.
fn uses_of(list: &List<'_>, name: &[u8]) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let (source, mut declared, mut used) = (list.source, Vec::new(), Vec::new());
    for at in mentions(list.text(), name).map(|at| list.span.start + at) {
        let node = source.root().descendant_for_byte_range(at, at + name.len());
        let is_code = |it: &Node<'_>| matches!(it.kind(), "identifier" | "type_identifier");
        let Some(node) = node.filter(is_code).filter(|_| !source.text[..at].ends_with(b".")) else {
            continue;
        };
        let declares = |parent: Node<'_>| {
            (source.language.kind(parent).naming.is_some() || parent.kind().starts_with("for_"))
                && ["name", "left", "pattern"]
                    .iter()
                    .any(|it| parent.child_by_field_name(it) == Some(node))
        };
        if node.parent().is_some_and(declares) { &mut declared } else { &mut used }
            .push(node.byte_range());
    }
    (declared, used)
}
