//! What an element declares, and which declaration a place is in.

use std::iter::successors;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::language::{Role, Shape};
use super::list::Element;
use super::source::Source;

#[derive(Clone, Default)]
pub(super) struct Name<'t> {
    pub text: &'t [u8],
    /// The same for two names that cannot stand side by side.
    pub key: Vec<u8>,
    pub is_weak: bool,
    pub is_variable: bool,
    pub joins: bool,
}

pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_word(*byte)).filter(|word| !word.is_empty())
}

/// Where `word` stands in `text`, other than as part of a longer one.
pub(super) fn mentions(text: &[u8], word: &[u8]) -> impl Iterator<Item = usize> {
    let is_apart = |byte: Option<&u8>| !byte.copied().is_some_and(is_in_word);
    text.find_iter(word)
        .filter(move |at| is_apart(text[..*at].last()) && is_apart(text.get(at + word.len())))
}

pub(super) fn without_space(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace())
}

fn unquoted(text: &[u8]) -> &[u8] {
    text.trim_with(|c| c == '"' || c == '\'')
}

impl<'t> Element<'t> {
    /// The names that it declares as an element of a list of this shape, each once.
    pub fn names(&self, shape: Shape) -> Vec<Name<'t>> {
        let (source, rules) = (self.source, &self.source.language.rules);
        let Some(node) = self.node else { return Vec::new() };
        let is_named = match shape {
            Shape::Keys | Shape::Parameters => self.role != Role::Tail,
            Shape::Tuple => node.kind() == "identifier",
            Shape::Notes => false,
            Shape::Parts if self.role != Role::Clause => false,
            _ => source.language.kind(node).naming.is_some(),
        };
        let has_any =
            |text: &[u8], marks: &[String]| marks.iter().any(|mark| text.contains_str(mark));
        if !is_named || self.attributes().any(|it| has_any(it, &rules.repeats)) {
            return Vec::new();
        }
        let variants = self.attributes().filter(|it| has_any(it, &rules.variants));
        let key = variants.flat_map(without_space).collect();
        let mut open =
            vec![(node, Name { key, is_weak: shape == Shape::Tuple, ..Name::default() })];
        let mut names = Vec::new();
        let has_variants = has_any(self.text(), &rules.variants);
        while let Some((node, mut name)) = open.pop() {
            // An arm, a field's value and a member of an `impl` have their attributes inside.
            if has_variants && Some(node) != self.node {
                let before = successors(node.prev_named_sibling(), Node::prev_named_sibling);
                let notes = before.take_while(|it| {
                    matches!(source.language.role(*it), Role::Attribute | Role::Comment)
                });
                let texts = notes.map(|it| source.text_of(it));
                name.key.extend(
                    texts.filter(|it| has_any(it, &rules.variants)).flat_map(without_space),
                );
            }
            if let Some(naming) = &source.language.kind(node).naming {
                name.key.extend(naming.space.bytes());
                let with =
                    naming.with.split_whitespace().flat_map(|path| source.follow(node, path));
                with.for_each(|it| {
                    name.key.extend(without_space(source.text_of(it)).chain([b',']))
                });
                name.is_weak |= naming.weak;
                name.is_variable |= naming.variable;
                name.joins |= naming.joins;
                open.extend(
                    source
                        .first_of(node, &naming.name)
                        .into_iter()
                        .rev()
                        .map(|it| (it, name.clone())),
                );
                continue;
            }
            name.text = unquoted(source.text_of(node));
            let before = &source.text[self.core.start..node.start_byte().max(self.core.start)];
            // `x = f(x)` gives a name that was there another value.
            let is_void = name.is_variable && mentions(self.text(), name.text).nth(1).is_some()
                || self.role == Role::Section && source.is_below_array(name.text)
                || rules.unnamed.iter().any(|it| it.as_bytes() == name.text)
                || names.is_empty()
                    && has_any(before.lines().next_back().unwrap_or_default(), &rules.repeats);
            name.key.extend([0].iter().chain(name.text));
            names.extend((!is_void).then_some(name));
        }
        let mut seen = std::collections::HashSet::new();
        if names.len() > 1 {
            names.retain(|name| seen.insert(name.key.clone()));
        }
        names
    }
}

impl Source {
    fn first_of<'t>(&self, node: Node<'t>, paths: &str) -> Vec<Node<'t>> {
        let mut found = paths.split_whitespace().map(|path| self.follow(node, path));
        found.find(|nodes| !nodes.is_empty()).unwrap_or_default()
    }

    fn follow<'t>(&self, node: Node<'t>, path: &str) -> Vec<Node<'t>> {
        let step = |node: Node<'t>, step: &str| {
            let cursor = &mut node.walk();
            let mut found =
                Vec::from_iter(node.children_by_field_name(step, cursor).filter(Node::is_named));
            let fits = |child: &Node<'t>| match step {
                "*" if !child.is_named() || child.is_extra() => false,
                "*" => child.child_count() == 0 || self.language.kind(*child).naming.is_some(),
                kind => child.kind() == kind,
            };
            if found.is_empty() {
                found.extend(node.children(cursor).filter(fits));
            }
            found
        };
        path.split('/').fold(vec![node], |nodes, name| {
            nodes.into_iter().flat_map(|it| step(it, name)).collect()
        })
    }

    /// The names of the declarations that hold `bytes`, outermost first.
    pub fn declarations_at(&self, bytes: &Range<usize>) -> Vec<String> {
        let root = self.root();
        let inner = root.descendant_for_byte_range(bytes.start, bytes.end).unwrap_or(root);
        let further_in = |node: &Node<'_>| inner.id() != node.id();
        let outer = successors(Some(root), |node| {
            Some(*node).filter(further_in)?.child_with_descendant(inner)
        });
        let mut names = Vec::new();
        for node in outer.take(super::MOST_DEPTH) {
            let kind = self.language.kind(node);
            let Some(naming) = &kind.naming else { continue };
            let paths = if naming.shown.is_empty() { &naming.name } else { &naming.shown };
            let is_wanted = kind.role != Role::Import && (!naming.variable || names.is_empty());
            if let [name] = self.first_of(node, paths)[..]
                && is_wanted
                && !paths.contains('*')
                && self.language.kind(name).naming.is_none()
            {
                names.push(unquoted(self.text_of(name)).to_str_lossy().into_owned());
            }
        }
        names
    }
}
