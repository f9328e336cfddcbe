//! Finds the names and calls in a file, each as the steps that lead to it from a declared name.

use std::ops::RangeInclusive;

use super::locals::{Binding, Locals};
use super::steps::{Arguments, Step, Use};
use super::syntax::callee;
use super::{UseSyntax, is_javascript};
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{is_word_char, words};
use crate::contract::model::Kind;
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;

/// A longer chain of members, calls and local variables is not followed.
const MAX_STEPS: usize = 100;
/// Rust's methods after which an `Option` or a list holds what it held before.
const ADAPTERS: [&str; 7] = ["as_ref", "as_mut", "take", "ok", "iter", "iter_mut", "into_iter"];
/// A name in one of these fields is being declared, or is a label.
const LABELS: [&str; 8] = ["name", "key", "field", "property", "label", "alias", "left", "pattern"];

struct Reader<'a, 'w> {
    syntax: &'static UseSyntax,
    file: &'w DeclRef,
    /// Whether a use of this name on these lines is worth reading.
    is_wanted: &'w dyn Fn(&str, RangeInclusive<usize>) -> bool,
    /// Those of the file, then of each function around the current node.
    locals: Vec<Locals<'a>>,
    /// The names of which a condition around the current node knows more than their declarations.
    probed: Vec<&'a str>,
    uses: Vec<Use>,
}

#[derive(Clone)]
struct Place {
    scope: DeclRef,
    /// How many functions and local types lie between the scope and here, closures aside.
    depth: usize,
}

pub fn read(
    file: &DeclRef,
    text: &str,
    is_wanted: &dyn Fn(&str, RangeInclusive<usize>) -> bool,
) -> Vec<Use> {
    let (language, syntax) = (file.language(), file.language().rules().use_syntax);
    let mut edits = Edits::default();
    for (at, _) in text.match_indices("!(").filter(|_| !syntax.plain_macros.is_empty()) {
        let name = &text[text[..at].trim_end_matches(is_word_char).len()..at];
        if syntax.plain_macros.iter().any(|start| name.starts_with(start)) {
            edits.replace(at..at + 1, "_");
        }
    }
    let text = edits.apply(text);
    let mut uses = Vec::new();
    for text in language.preprocess(&text) {
        let Some(tree) = SyntaxTree::parse(language, &text) else { continue };
        let locals = vec![Locals::of_file(file, tree.root())];
        let mut reader = Reader { syntax, file, is_wanted, locals, probed: Vec::new(), uses };
        reader.visit(tree.root(), &Place { scope: file.clone(), depth: 0 });
        uses = reader.uses;
    }
    uses
}

impl<'a> Reader<'a, '_> {
    fn visit(&mut self, node: SyntaxNode<'a>, place: &Place) {
        let (syntax, kind) = (self.syntax, node.kind());
        if node.is_error() || node.is_too_deep() || syntax.expects_failure(node) {
            return;
        } else if syntax.imports.contains(&kind) {
            let imports = self.file.language().local_imports(node).into_iter();
            let origins = imports.filter_map(|it| it.origin).filter(|_| self.locals.len() > 1);
            for origin in Vec::from_iter(
                origins.filter(|it| (self.is_wanted)(&it.name, node.line()..=node.last_line())),
            ) {
                self.add(vec![Step::Import(origin)], node, place);
            }
            return;
        }
        // In JavaScript it is no fault to read a member that is not there.
        let members = if is_javascript(self.file.path()) { &[] } else { syntax.members };
        let is_expression =
            [syntax.names, members, syntax.calls].iter().any(|it| it.contains(&kind));
        if is_expression
            && self
                .last_name(node)
                .is_some_and(|name| (self.is_wanted)(name, node.line()..=node.last_line()))
            && let Some(steps) = self.steps(node, place, MAX_STEPS)
        {
            self.add(steps, node, place);
        }
        let (mut place, is_function) = (place.clone(), syntax.functions.contains(&kind));
        let has_locals = is_function || syntax.closures.contains(&kind);
        if syntax.containers.contains(&kind) {
            let is_it = |it: &DeclRef| {
                (node.line()..=node.last_line()).contains(&it.decl().line)
                    && it.decl().kind != Kind::Reexport
                    && !it.decl().implied
            };
            let by_name = place
                .scope
                .members_named(node.field_text("name"))
                .find(|it| is_it(it) && !it.decl().name.is_empty());
            let is_block =
                |it: &DeclRef| it.decl().kind == Kind::Impl && it.decl().line == node.line();
            match by_name
                .or_else(|| place.scope.members().find(is_block))
                .filter(|_| self.locals.len() == 1)
            {
                Some(scope) => place.scope = scope,
                None => place.depth += 2,
            }
        }
        place.depth += usize::from(is_function);
        if has_locals {
            self.locals.push(Locals::of_function(self.file, node));
        }
        let children = node.named_fields();
        let count =
            children.len() - usize::from(syntax.members.contains(&kind) && !children.is_empty());
        let probed = self.probed.len();
        for (field, child) in children.into_iter().take(count) {
            let is_plain = syntax.names.contains(&child.kind());
            let is_label = LABELS.contains(&field) && !self.holds_a_use(node, field);
            if !(is_label && (is_plain || field == "key")) {
                self.visit(child, &place);
            }
            if self.is_probe(node, field, child.text()) {
                self.probed.extend(words(child.text()));
            }
        }
        self.probed.truncate(probed);
        self.locals.truncate(self.locals.len() - usize::from(has_locals));
    }

    /// Whether `text`, a `field` of `node`, is a condition that asks what a name has or is.
    fn is_probe(&self, node: SyntaxNode, field: &str, text: &str) -> bool {
        let is_condition = field == "condition"
            || (field == "left" && matches!(node.field_text("operator"), "&&" | "and"));
        let only_reads =
            || is_javascript(self.file.path()) && !text.trim_start_matches('(').contains('(');
        is_condition && (only_reads() || words(text).any(|word| self.syntax.probes.contains(&word)))
    }

    fn holds_a_use(&self, node: SyntaxNode, field: &str) -> bool {
        let kind = node.kind();
        match field {
            "left" => kind.starts_with("binary"),
            _ => {
                self.syntax.wrappers.contains(&kind)
                    || self.syntax.members.contains(&kind)
                    || kind == "struct_expression"
            }
        }
    }

    fn add(&mut self, steps: Vec<Step>, node: SyntaxNode, place: &Place) {
        if node.error_line_outside(None).is_none() {
            self.uses.push(Use {
                steps,
                scope: place.scope.clone(),
                lines: node.line()..=node.last_line(),
            });
        }
    }

    fn last_name(&self, node: SyntaxNode<'a>) -> Option<&'a str> {
        let is_call = self.syntax.calls.contains(&node.kind());
        let node = self.syntax.inner(if is_call { callee(node)? } else { node });
        let is_member = self.syntax.members.contains(&node.kind());
        Some(if is_member {
            self.syntax.inner(node.named_children().pop()?).text()
        } else {
            node.text()
        })
    }

    fn steps(&self, node: SyntaxNode<'a>, place: &Place, room: usize) -> Option<Vec<Step>> {
        let (node, syntax, room) = (self.syntax.inner(node), self.syntax, room.checked_sub(1)?);
        let then = |mut steps: Vec<Step>, step| {
            steps.push(step);
            Some(steps)
        };
        let name = |node: SyntaxNode| Step::Name(node.text().to_owned());
        match node.kind() {
            _ if node.text() == syntax.this[0] => {
                (place.depth == 1).then(|| vec![Step::OwnType, Step::Instance])
            }
            _ if node.text() == syntax.this[1] => (place.depth <= 1).then(|| vec![Step::OwnType]),
            _ if node.text() == syntax.this[2] => {
                (place.depth == 1).then(|| vec![Step::OwnType, Step::Base, Step::Instance])
            }
            kind if syntax.names.contains(&kind) => self.steps_to_name(node, false, place, room),
            kind if syntax.casts.contains(&kind) => {
                let ty = node.field("type").or_else(|| node.named_children().into_iter().nth(1))?;
                then(self.steps(ty, place, room)?, Step::Instance)
            }
            kind if syntax.unwraps.contains(&kind) => {
                self.steps(node.first_named_child()?, place, room).map(unwrapped)
            }
            kind if syntax.members.contains(&kind) => {
                let parts = node.named_children();
                let [owner, .., last] = parts.as_slice() else { return None };
                let starts_path = kind.starts_with("scoped")
                    && owner.named_children().is_empty()
                    && owner.text() != syntax.this[1];
                let steps = if starts_path {
                    self.steps_to_name(*owner, true, place, room)?
                } else {
                    self.steps(*owner, place, room)?
                };
                then(steps, name(self.syntax.inner(*last)))
            }
            kind if syntax.calls.contains(&kind) => {
                let (callee, arguments) = (callee(node)?, self.arguments(node)?);
                let mut steps = match node.field("object") {
                    Some(object) => then(self.steps(object, place, room)?, name(callee))?,
                    None => self.steps(callee, place, room)?,
                };
                let is_unwrap = |it: &mut Step| matches!(it, Step::Name(it) if it == "unwrap" || it == "expect");
                let unwraps = steps.len() > 1
                    && syntax.boxes.contains(&"Option")
                    && steps.pop_if(is_unwrap).is_some();
                if unwraps { Some(unwrapped(steps)) } else { then(steps, Step::Call(arguments)) }
            }
            _ => None,
        }
    }

    fn steps_to_name(
        &self,
        node: SyntaxNode<'a>,
        starts_path: bool,
        place: &Place,
        room: usize,
    ) -> Option<Vec<Step>> {
        match self.locals.iter().rev().find_map(|it| it.find(node, starts_path)) {
            _ if self.probed.contains(&node.text()) => None,
            Some(Binding::Unknown) => None,
            Some(Binding::Import(origin)) => Some(vec![Step::Import(origin)]),
            // The variable's own line is where a fault in its value is reported.
            Some(Binding::Type(source) | Binding::Value(source)) => {
                Some([self.steps(source, place, room)?, vec![Step::Instance]].concat())
            }
            Some(Binding::Content(source)) => self.steps(source, place, room).map(unwrapped),
            // Within a local or anonymous class, the name may be one that this inherits.
            None if place.depth > 1 && self.syntax.has_implicit_this => None,
            None => Some(vec![Step::Name(node.text().to_owned())]),
        }
    }

    fn arguments(&self, call: SyntaxNode<'a>) -> Option<Arguments> {
        let mut arguments = Arguments::default();
        let Some(list) = call.field("arguments").or(call.field("body")) else {
            return Some(arguments);
        };
        if !list.text().starts_with(['(', '{'])
            || list.kind().ends_with("expression")
            || call.text_before(Some(list)).ends_with("?.")
        {
            return None;
        }
        let all = list.named_children();
        for argument in all.iter().filter(|it| it.kind() != "attribute_item") {
            let is_keyword = self.syntax.keywords.contains(&argument.kind())
                && (argument.kind() != "argument" || argument.field("name").is_some());
            match argument.first_named_child().filter(|_| is_keyword) {
                Some(name) => arguments.keywords.push(name.text().to_owned()),
                None if self.syntax.spreads.contains(&argument.kind()) => arguments.is_open = true,
                None => arguments.positional += 1,
            }
        }
        // In Go one call can give several values.
        let is_go = self.syntax.calls.contains(&"composite_literal");
        arguments.is_open |=
            is_go && matches!(all.as_slice(), [only] if only.kind() == "call_expression");
        Some(arguments)
    }
}

fn unwrapped(mut steps: Vec<Step>) -> Vec<Step> {
    while let [.., Step::Name(name), Step::Call(_)] = &steps[..]
        && steps.len() > 2
        && ADAPTERS.contains(&name.as_str())
    {
        steps.truncate(steps.len() - 2);
    }
    steps.push(Step::Unwrap);
    steps
}
