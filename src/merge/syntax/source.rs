//! A parsed file. Versions of one file differ little, so each is parsed from the one before.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use tree_sitter::{InputEdit, Node, Point, Tree};

use super::language::Language;
use crate::contract::grammar;
use crate::merge::diff::{self, Edit};

/// Error recovery can be quadratic.
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);
/// How much text the trees that are kept may have.
const MOST_KEPT: usize = 4 << 20;

pub(super) struct Source {
    pub language: &'static Language,
    pub text: Vec<u8>,
    tree: Tree,
    arrays_of_tables: OnceCell<HashSet<Vec<u8>>>,
}

impl Source {
    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text_of(&self, node: Node<'_>) -> &[u8] {
        &self.text[node.byte_range()]
    }

    /// Each element of an array of tables has tables of its own below it.
    pub fn is_below_array(&self, table: &[u8]) -> bool {
        let arrays = self.arrays_of_tables.get_or_init(|| {
            let headers = self.text.split_str("[[").skip(1);
            headers.filter_map(|it| Some(it.split_once_str("]]")?.0.into())).collect()
        });
        table.find_iter(".").any(|dot| arrays.contains(&table[..dot]))
    }

    /// The lines that `bytes` are on, from 0.
    pub fn lines(&self, bytes: &Range<usize>) -> Range<usize> {
        let count = |range: Range<usize>| self.text[range].find_iter("\n").count();
        let start = count(0..bytes.start);
        start..start + count(bytes.clone()) + 1
    }
}

/// The lines that differ between two texts.
pub(super) struct Difference {
    lines: Vec<Edit>,
    /// Where each line of each text starts, and where the last ends.
    starts: [Vec<usize>; 2],
}

impl Difference {
    pub fn of(old: &[u8], new: &[u8]) -> Self {
        let lines = [old, new].map(|text| Vec::from_iter(text.lines_with_terminator()));
        let starts = lines.each_ref().map(|lines| diff::offsets(lines));
        Self { lines: diff::edits(&lines[0], &lines[1]), starts }
    }

    /// The bytes that differ, in the old text (0) or the new (1).
    pub fn bytes(&self, version: usize) -> Vec<Range<usize>> {
        let starts = &self.starts[version];
        let lines = self.lines.iter().map(|edit| &edit[version]);
        lines.map(|lines| starts[lines.start]..starts[lines.end]).collect()
    }

    fn apply(&self, tree: &mut Tree, [old, new]: [&[u8]; 2]) {
        let point = |text: &[u8], starts: &[usize], line: usize| match text[..starts[line]].last() {
            Some(b'\n') | None => Point::new(line, 0),
            _ => Point::new(line - 1, starts[line] - starts[line - 1]),
        };
        let [before, after] = &self.starts;
        for [removed, added] in &self.lines {
            let mut old_end_position = point(old, before, removed.end);
            old_end_position.row = old_end_position.row + added.start - removed.start;
            tree.edit(&InputEdit {
                start_byte: after[added.start],
                old_end_byte: after[added.start] + before[removed.end] - before[removed.start],
                new_end_byte: after[added.end],
                start_position: point(new, after, added.start),
                old_end_position,
                new_end_position: point(new, after, added.end),
            });
        }
    }
}

/// The files that were parsed last, oldest first.
#[derive(Default)]
pub(crate) struct Sources(Vec<Rc<Source>>);

impl Sources {
    /// `None` if it takes too long. `like` is an earlier version, with how `text` differs from it.
    pub(super) fn parse(
        &mut self,
        language: &'static Language,
        text: &[u8],
        like: Option<(&[u8], Option<&Difference>)>,
    ) -> Option<Rc<Source>> {
        if let Some(known) = self.recall(language, text) {
            return Some(known);
        }
        let earlier = like.and_then(|(old, known)| Some((self.recall(language, old)?, known)));
        let edited = earlier.filter(|(old, _)| !old.root().has_error()).and_then(|(old, known)| {
            let (mut tree, texts) = (old.tree.clone(), [&old.text[..], text]);
            match known {
                Some(difference) => difference.apply(&mut tree, texts),
                None => Difference::of(&old.text, text).apply(&mut tree, texts),
            }
            run_parser(language, text, Some(&tree))
        });
        // How errors are recovered from depends on the tree that was begun with.
        let clean = edited.filter(|tree| !tree.root_node().has_error());
        let tree = clean.or_else(|| run_parser(language, text, None))?;
        while self.0.iter().map(|it| it.text.len().max(4096)).sum::<usize>() > MOST_KEPT {
            self.0.remove(0);
        }
        self.0.push(Rc::new(Source {
            language,
            text: text.to_vec(),
            tree,
            arrays_of_tables: OnceCell::new(),
        }));
        self.0.last().cloned()
    }

    fn recall(&mut self, language: &Language, text: &[u8]) -> Option<Rc<Source>> {
        let is_it = |it: &Rc<Source>| std::ptr::eq(it.language, language) && it.text == text;
        let at = self.0.iter().position(is_it)?;
        self.0[at..].rotate_left(1);
        self.0.last().cloned()
    }
}

fn run_parser(language: &Language, text: &[u8], old: Option<&Tree>) -> Option<Tree> {
    grammar::parse(&language.grammar, text, None, old, Instant::now() + PARSE_TIMEOUT)
}
