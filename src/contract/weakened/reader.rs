//! Reads a file's tests, whether each one runs, and the words that it is made of.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::Weakening;
use super::frameworks::Framework;
use crate::contract::lang::Language;
use crate::contract::lexical::{is_word_char, words};
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;

pub type Words = BTreeSet<String>;

#[derive(Default)]
pub struct TestFile {
    pub tests: Vec<Test>,
    /// The line of the first `.only`.
    pub only: Option<usize>,
    /// For a file with syntax errors, in which tests may have been overlooked: the words outside
    /// comments and outside the tests that were found, with a space around each.
    pub unread: Option<String>,
}

pub struct Test {
    /// The names of the suites and tests around it, outermost first.
    pub suites: Vec<String>,
    pub name: String,
    pub line: usize,
    /// Why it does not run.
    pub off: Option<Weakening>,
    /// It may be no test at all, so it can take a test's place but is never missed.
    pub is_custom: bool,
    /// The words of its body, in order.
    pub body: String,
    /// The words of its body and attributes, without those of its subtests.
    pub words: Vec<String>,
    /// `words`, with those of the loops around it and of the helpers and tables that it names.
    pub reach: Words,
}

/// A test, suite, helper or table. The file is the first block, and parents precede children.
#[derive(Default)]
struct Block {
    parent: usize,
    children: Vec<usize>,
    name: String,
    line: usize,
    span: Range<usize>,
    body_start: usize,
    header: String,
    is_test: bool,
    is_custom: bool,
    holds_tests: bool,
    skipped: bool,
    only: bool,
    /// It may have swallowed other tests.
    is_unclosed: bool,
}

struct Reader<'a> {
    framework: &'static Framework,
    /// Each token's offset, its text, and whether it is a string.
    tokens: Vec<(usize, &'a str, bool)>,
    blocks: Vec<Block>,
}

pub fn read(language: &dyn Language, framework: &'static Framework, text: &str) -> TestFile {
    let mut file = TestFile::default();
    for text in language.preprocess(text) {
        let syntax = SyntaxTree::parse(language, &text);
        let mut reader = Reader { framework, tokens: Vec::new(), blocks: Vec::new() };
        if let Some(syntax) = &syntax {
            reader.read_file(syntax, &text);
            reader.add_tests_to(&mut file);
        }
        if !syntax.as_ref().is_some_and(SyntaxTree::is_clean) {
            let mut shown = language.rules().lexical_style.mask(&text).into_bytes();
            for test in reader.blocks.iter().filter(|block| block.is_test && !block.is_unclosed) {
                shown[test.span.clone()].fill(b' ');
            }
            let hide = |(at, letter): (usize, char)| if shown[at] == b' ' { ' ' } else { letter };
            let code: String = text.char_indices().map(hide).collect();
            file.unread.get_or_insert_default().push_str(&spaced(words(&code)));
        }
    }
    file
}

pub fn spaced<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.fold(" ".to_owned(), |text, word| text + word + " ")
}

fn is_string(node: SyntaxNode) -> bool {
    node.raw.is_named() && node.kind().contains("string")
}

/// A call's name and the body of its callback. `None` if it cannot be a test or a suite.
fn parts_of_call(call: SyntaxNode<'_>) -> Option<(&str, Option<SyntaxNode<'_>>)> {
    let arguments = call.field_children("arguments");
    let first = *arguments.first()?;
    let body = arguments.iter().rev().find_map(|argument| argument.field("body"));
    let name = if first.field("body").is_some() { "" } else { first.text() };
    (body.is_some() || is_string(first)).then_some((name.trim_matches(['"', '\'', '`']), body))
}

impl<'a> Reader<'a> {
    fn read_file(&mut self, syntax: &'a SyntaxTree, text: &str) {
        syntax.root().visit(|node| {
            let is_comment = node.kind().contains("comment");
            let is_token = is_string(node) || node.raw.child_count() == 0;
            if is_token && !is_comment {
                self.tokens.push((node.start(), node.text(), is_string(node)));
            }
            !is_token && !is_comment
        });
        let mut tags = text.lines().filter_map(|line| {
            line.strip_prefix("//go:build ").or_else(|| line.strip_prefix("// +build "))
        });
        let is_ignored = self.framework.feature == "go"
            && tags.any(|tags| words(tags).any(|tag| tag == "ignore") && !tags.contains("!ignore"));
        let skipped = is_ignored || self.has_skip(syntax.root(), false);
        self.blocks.push(Block { span: 0..text.len(), skipped, ..Block::default() });
        self.read_children(syntax, syntax.root(), 0);
    }

    fn read_children(&mut self, syntax: &SyntaxTree, node: SyntaxNode, parent: usize) {
        if node.is_too_deep() || is_string(node) {
            return;
        }
        let mut attributes = None;
        for child in node.named_children() {
            if matches!(child.kind(), "attribute_item" | "decorator") {
                attributes.get_or_insert(child.start());
                continue;
            }
            let start = attributes.take().unwrap_or(child.start());
            // Rust macros such as `proptest!` hold ordinary tests.
            if child.kind() == "macro_invocation"
                && child.text().contains("#[test]")
                && !self.blocks[parent].is_test
                && let Some(inner) =
                    child.child_of_kind("token_tree").and_then(|tree| syntax.parse_inside(tree))
            {
                self.read_children(&inner, inner.root().nested_in(child), parent);
                continue;
            }
            let block = self.add_block(child, start, parent).unwrap_or(parent);
            self.read_children(syntax, child, block);
        }
    }

    fn add_block(&mut self, node: SyntaxNode, start: usize, parent: usize) -> Option<usize> {
        let framework = self.framework;
        if !framework.blocks.contains(&node.kind()) {
            return None;
        }
        let (name, body) = match node.kind() {
            "call_expression" => parts_of_call(node)?,
            "macro_invocation" => (words(node.child_of_kind("token_tree")?.text()).next()?, None),
            "assignment" => (node.field_text("left"), None),
            _ => (node.field_text("name"), node.field("body")),
        };
        let span = start..node.raw.end_byte();
        let header = self.code(start..body.map_or(span.end, |body| body.start()));
        let outer = &self.blocks[parent];
        let headers = format!("{}\n{header}", outer.header);
        let is_test = !name.is_empty() && framework.test.matches(&headers);
        let skipped = framework.skipped.matches(&header)
            || body.is_some_and(|body| self.has_skip(body, is_test));
        if outer.is_test {
            let name = node.field_children("arguments").first().copied().filter(|_| is_test)?;
            // A subtest with a computed name is the loop over its parent's table, and part of it.
            if !is_string(name) {
                self.blocks[parent].skipped |= skipped;
                return None;
            }
        }
        let block = Block {
            parent,
            name: name.to_owned(),
            line: node.field("name").unwrap_or(node).line(),
            body_start: body.map_or(start, |body| body.start()),
            span,
            is_test,
            is_custom: !is_test && framework.custom_test.matches(&headers),
            skipped,
            only: framework.only.matches(&header),
            is_unclosed: node.error_line_outside(body).is_some(),
            header,
            ..Block::default()
        };
        let index = self.blocks.len();
        self.blocks[parent].skipped |= block.skipped && framework.setup.matches(&block.header);
        self.blocks[parent].children.push(index);
        self.blocks.push(block);
        Some(index)
    }

    /// Whether a statement directly in `body` skips it. In a test, so does an early `return`.
    fn has_skip(&self, body: SyntaxNode, is_test: bool) -> bool {
        let statements = body.child_of_kind("statement_list").unwrap_or(body).named_children();
        statements.iter().enumerate().any(|(index, statement)| {
            let code = self.code(statement.start()..statement.raw.end_byte());
            let returns = matches!(code.trim_end_matches(';'), "return" | "return Ok(())");
            self.framework.skips.matches(&code)
                || (is_test && returns && index + 1 < statements.len())
        })
    }

    fn tokens_in(&self, span: Range<usize>) -> &[(usize, &'a str, bool)] {
        let index = |offset| self.tokens.partition_point(|token| token.0 < offset);
        &self.tokens[index(span.start)..index(span.end.max(span.start))]
    }

    /// The text that the patterns of a [`Framework`] match.
    fn code(&self, span: Range<usize>) -> String {
        let mut code = String::new();
        for &(_, text, is_string) in self.tokens_in(span) {
            let text = if is_string { "\"\"" } else { text };
            if code.ends_with(is_word_char) && text.starts_with(is_word_char) {
                code.push(' ');
            }
            code.push_str(text);
        }
        code
    }

    fn words_in(&self, span: Range<usize>) -> impl Iterator<Item = &'a str> {
        self.tokens_in(span).iter().flat_map(|token| words(token.1))
    }

    /// The words of a block that are not in a block inside it.
    fn own_words(&self, block: &Block) -> Vec<&'a str> {
        let (mut own, mut from) = (Vec::new(), block.span.start);
        for child in block.children.iter().map(|&child| &self.blocks[child]) {
            own.extend(self.words_in(from..child.span.start));
            from = child.span.end;
        }
        own.extend(self.words_in(from..block.span.end));
        own
    }

    fn add_tests_to(&mut self, file: &mut TestFile) {
        for index in (1..self.blocks.len()).rev() {
            let Block { parent, is_test, holds_tests, .. } = self.blocks[index];
            self.blocks[parent].holds_tests |= is_test || holds_tests;
        }
        let blocks = &self.blocks;
        let lineage = |index: usize| {
            std::iter::successors(Some(index), |&at| (at > 0).then(|| blocks[at].parent))
        };
        let mut helpers = HashMap::<&str, Vec<&Block>>::new();
        for block in blocks.iter().filter(|block| !block.is_test && !block.holds_tests) {
            if blocks[block.parent].holds_tests {
                helpers.entry(&block.name).or_default().push(block);
            }
        }
        // With a brace missing, a suite can seem to hold the tests that come after it.
        let count = |brace| self.tokens.iter().filter(|token| token.1 == brace).count();
        let is_balanced = count("{") <= count("}");
        let focused = Vec::from_iter((0..blocks.len()).filter(|&index| blocks[index].only));
        file.only = focused.first().map(|&index| blocks[index].line);
        let known = BTreeSet::from_iter(file.tests.iter().map(|test| test.line));
        for (index, block) in blocks.iter().enumerate() {
            let is_test = block.is_test || (block.is_custom && !block.holds_tests);
            if !is_test || known.contains(&block.line) {
                continue;
            }
            let outer =
                Vec::from_iter(lineage(block.parent).filter(|&at| at > 0).map(|at| &blocks[at]));
            let is_skipped = block.skipped
                || blocks[0].skipped
                || (is_balanced && outer.iter().any(|outer| outer.skipped));
            let is_near = |&only: &usize| {
                lineage(index).any(|at| at == only) || lineage(only).any(|at| at == index)
            };
            let is_left_out = !focused.is_empty() && !focused.iter().any(is_near);
            // The name is compared apart, so that it cannot stand in for the body.
            let mut own = self.own_words(block);
            for word in words(&block.name) {
                if let Some(at) = own.iter().position(|other| *other == word) {
                    own.remove(at);
                }
            }
            let mut reach = BTreeSet::new();
            let mut pending = own.clone();
            pending.extend(outer.iter().flat_map(|outer| self.own_words(outer)));
            while let Some(word) = pending.pop() {
                if reach.insert(word) {
                    let named = helpers.get(word).into_iter().flatten();
                    pending.extend(named.flat_map(|helper| self.words_in(helper.span.clone())));
                }
            }
            let suites = outer.iter().rev().filter(|outer| !outer.name.is_empty());
            file.tests.push(Test {
                suites: suites.map(|outer| outer.name.clone()).collect(),
                name: block.name.clone(),
                line: block.line,
                off: (is_skipped.then_some(Weakening::Skipped))
                    .or(is_left_out.then_some(Weakening::Narrowed)),
                is_custom: block.is_custom,
                body: spaced(self.words_in(block.body_start..block.span.end)),
                words: own.into_iter().map(str::to_owned).collect(),
                reach: reach.into_iter().map(str::to_owned).collect(),
            });
        }
    }
}
