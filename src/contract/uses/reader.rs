//! Finds the names and calls in a file, each as the steps that lead to it from a declared name.

use std::collections::HashMap;

use super::UseSyntax;
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::is_word_char;
use crate::contract::model::{Kind, Origin};
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;

/// A longer chain of members, calls and local variables is not followed.
const MAX_STEPS: usize = 24;
/// A name in one of these fields is being declared, or is a label.
const LABELS: [&str; 8] = ["name", "key", "field", "property", "label", "alias", "left", "pattern"];

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Name(String),
    /// A name that is imported within a function.
    Import(Origin),
    /// The type that the enclosing method belongs to.
    OwnType,
    /// A value of the type so far.
    Instance,
    Unwrap,
    Call(Arguments),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    pub positional: usize,
    pub keywords: Vec<String>,
    /// Some argument stands for any number of them.
    pub is_open: bool,
}

pub struct Use {
    pub steps: Vec<Step>,
    /// The module, type or `impl` that it is in.
    pub scope: DeclRef,
    pub lines: std::ops::RangeInclusive<usize>,
}

/// The nodes that declare each local name, each with what gives it its type or value, if anything.
type Locals<'a> = HashMap<&'a str, Vec<(SyntaxNode<'a>, Option<Binding<'a>>)>>;

#[derive(Clone)]
enum Binding<'a> {
    Type(SyntaxNode<'a>),
    Value(SyntaxNode<'a>),
    Import(Origin),
}

struct Reader<'a, 'w> {
    syntax: &'static UseSyntax,
    file: &'w DeclRef,
    /// Whether a use of this name on these lines is worth reading.
    is_wanted: &'w dyn Fn(&str, std::ops::RangeInclusive<usize>) -> bool,
    /// Those of the file, then of each function around the current node.
    locals: Vec<Locals<'a>>,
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
    is_wanted: &dyn Fn(&str, std::ops::RangeInclusive<usize>) -> bool,
) -> Vec<Use> {
    let (language, syntax) = (file.language(), file.language().use_syntax());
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
        let mut reader = Reader { syntax, file, is_wanted, locals: Vec::new(), uses };
        let mut globals = reader.locals_of(tree.root());
        // What the module declares is for the resolver, though a variable's value may say more.
        globals.retain(|name, _| file.members_named(name).all(|it| it.decl().kind == Kind::Value));
        reader.locals.push(globals);
        reader.visit(tree.root(), &Place { scope: file.clone(), depth: 0 });
        uses = reader.uses;
    }
    uses
}

impl<'a> Reader<'a, '_> {
    fn visit(&mut self, node: SyntaxNode<'a>, place: &Place) {
        let (syntax, kind) = (self.syntax, node.kind());
        if node.is_error() || node.is_too_deep() {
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
        let is_expression =
            [syntax.names, syntax.members, syntax.calls].iter().any(|it| it.contains(&kind));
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
            self.locals.push(self.locals_of(node));
        }
        let children = node.named_fields();
        let count =
            children.len() - usize::from(syntax.members.contains(&kind) && !children.is_empty());
        for (field, child) in children.into_iter().take(count) {
            let is_plain = syntax.names.contains(&child.kind());
            let is_label = LABELS.contains(&field) && !self.holds_a_use(node, field);
            if !(is_label && (is_plain || field == "key")) {
                self.visit(child, &place);
            }
        }
        self.locals.truncate(self.locals.len() - usize::from(has_locals));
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

    fn inner(&self, node: SyntaxNode<'a>) -> SyntaxNode<'a> {
        let inside = |node: &SyntaxNode<'a>| {
            let named = ["type", "name", "function", "operand", "value"]
                .iter()
                .find_map(|it| node.field(it));
            named
                .or_else(|| node.first_named_child())
                .filter(|_| self.syntax.wrappers.contains(&node.kind()))
        };
        std::iter::successors(Some(node), inside).last().unwrap_or(node)
    }

    fn callee(call: SyntaxNode<'a>) -> Option<SyntaxNode<'a>> {
        ["function", "constructor", "name", "type"].iter().find_map(|field| call.field(field))
    }

    fn last_name(&self, node: SyntaxNode<'a>) -> Option<&'a str> {
        let is_call = self.syntax.calls.contains(&node.kind());
        let node = self.inner(if is_call { Self::callee(node)? } else { node });
        let is_member = self.syntax.members.contains(&node.kind());
        Some(if is_member { self.inner(node.named_children().pop()?).text() } else { node.text() })
    }

    fn steps(&self, node: SyntaxNode<'a>, place: &Place, room: usize) -> Option<Vec<Step>> {
        let (node, syntax, room) = (self.inner(node), self.syntax, room.checked_sub(1)?);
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
            kind if syntax.names.contains(&kind) => self.steps_to_name(node, place, room),
            kind if syntax.unwraps.contains(&kind) => {
                then(self.steps(node.first_named_child()?, place, room)?, Step::Unwrap)
            }
            kind if syntax.members.contains(&kind) => {
                let parts = node.named_children();
                let [owner, .., last] = parts.as_slice() else { return None };
                // A path such as `a::b` never starts with a variable.
                let is_path = kind.starts_with("scoped")
                    && owner.named_children().is_empty()
                    && owner.text() != syntax.this[1];
                let is_imported = self
                    .locals
                    .iter()
                    .filter_map(|it| it.get(owner.text()))
                    .flatten()
                    .any(|it| matches!(it.1, Some(Binding::Import(_))));
                let steps = if is_path && !is_imported {
                    vec![name(*owner)]
                } else {
                    self.steps(*owner, place, room)?
                };
                then(steps, name(self.inner(*last)))
            }
            kind if syntax.calls.contains(&kind) => {
                let (callee, arguments) = (Self::callee(node)?, self.arguments(node)?);
                let mut steps = match node.field("object") {
                    Some(object) => then(self.steps(object, place, room)?, name(callee))?,
                    None => self.steps(callee, place, room)?,
                };
                let is_unwrap = |it: &mut Step| matches!(it, Step::Name(it) if it == "unwrap" || it == "expect");
                let unwraps = steps.len() > 1
                    && syntax.boxes.contains(&"Option")
                    && steps.pop_if(is_unwrap).is_some();
                then(steps, if unwraps { Step::Unwrap } else { Step::Call(arguments) })
            }
            _ => None,
        }
    }

    /// A local name is followed only if all that declares it agrees on what it is.
    fn steps_to_name(&self, node: SyntaxNode<'a>, place: &Place, room: usize) -> Option<Vec<Step>> {
        for locals in self.locals.iter().rev() {
            // In `store := store.New()` the second is not the first.
            let is_own_value = |it: &Option<Binding>| matches!(it, Some(Binding::Value(value) | Binding::Type(value)) if value.contains(node));
            let mut bindings = locals
                .get(node.text())
                .into_iter()
                .flatten()
                .filter(|(_, it)| !is_own_value(it))
                .map(|(_, it)| it);
            let Some(first) = bindings.next() else { continue };
            let text = |it: &Option<Binding<'a>>| match it {
                Some(Binding::Type(node)) => Some(node.text()),
                Some(Binding::Value(node)) => {
                    Some(Self::callee(self.inner(*node)).unwrap_or(*node).text())
                }
                _ => None,
            };
            if bindings.any(|other| text(other).is_none() || text(other) != text(first)) {
                return None;
            }
            return match first.as_ref()? {
                Binding::Import(origin) => Some(vec![Step::Import(origin.clone())]),
                Binding::Type(ty) => {
                    Some([self.steps(*ty, place, room)?, vec![Step::Instance]].concat())
                }
                // The variable's own line is where a fault in its value is reported.
                Binding::Value(value) => {
                    Some([self.steps(*value, place, room)?, vec![Step::Instance]].concat())
                }
            };
        }
        // Within a local or anonymous class, the name may be one that this inherits.
        (place.depth <= 1 || !self.syntax.has_implicit_this)
            .then(|| vec![Step::Name(node.text().to_owned())])
    }

    fn arguments(&self, call: SyntaxNode<'a>) -> Option<Arguments> {
        let mut arguments = Arguments::default();
        let Some(list) = call.field("arguments").or(call.field("body")) else {
            return Some(arguments);
        };
        if !list.text().starts_with(['(', '{']) || list.kind().ends_with("expression") {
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

    /// The names that a function, or the file, declares outside the functions within it.
    fn locals_of(&self, function: SyntaxNode<'a>) -> Locals<'a> {
        let (syntax, mut locals) = (self.syntax, Locals::new());
        let mut pending = vec![(function, None)];
        while let Some((node, outer_type)) = pending.pop() {
            let kind = node.kind();
            if syntax.imports.contains(&kind) {
                for import in self.file.language().local_imports(node) {
                    let name =
                        node.text().split(|it| !is_word_char(it)).find(|word| *word == import.name);
                    let binding = (node, import.origin.map(Binding::Import));
                    name.into_iter()
                        .for_each(|name| locals.entry(name).or_default().push(binding.clone()));
                }
                continue;
            }
            let is_top = node.start() == function.start() && kind == function.kind();
            let is_nested = !is_top
                && [syntax.functions, syntax.closures, syntax.containers]
                    .iter()
                    .any(|it| it.contains(&kind));
            let declares = ![syntax.members, syntax.calls, syntax.keywords, syntax.wrappers]
                .iter()
                .any(|it| it.contains(&kind));
            let is_binder = syntax.assignments.contains(&kind) || syntax.binders.contains(&kind);
            let ty = node.field("type").or(outer_type).filter(|it| {
                it.text() != "var" && !kind.contains("variadic") && !is_nested && !is_top
            });
            let children = node.named_fields();
            let has_target =
                children.iter().any(|(field, _)| matches!(*field, "name" | "pattern" | "left"));
            for (at, &(field, child)) in children.iter().enumerate() {
                let is_target = match field {
                    "name" => declares && !is_top,
                    "pattern" | "alias" | "parameter" | "parameters" => declares && !is_nested,
                    "left" => is_binder,
                    _ => is_binder && !has_target && at == 0,
                };
                if is_target {
                    let value = node
                        .field("value")
                        .or(node.field("right"))
                        .or(children.last().filter(|_| node.has_child("=")).map(|it| it.1));
                    let value = value.filter(|_| syntax.assignments.contains(&kind));
                    self.bind(
                        child,
                        ty.map(Binding::Type).or(value.map(Binding::Value)),
                        &mut locals,
                    );
                }
                if !is_nested {
                    pending.push((child, ty.filter(|_| child.kind() == "variable_declarator")));
                }
            }
        }
        locals
    }

    /// Declares each name in a pattern. Only one that is the whole pattern, or in Go its first, gets
    /// the `binding`.
    fn bind(&self, pattern: SyntaxNode<'a>, binding: Option<Binding<'a>>, locals: &mut Locals<'a>) {
        let mut pending = vec![(pattern, binding)];
        while let Some((node, mut binding)) = pending.pop() {
            let (kind, children) = (node.kind(), node.named_fields());
            if children.is_empty() {
                let known = locals.entry(node.text()).or_default();
                match known
                    .iter_mut()
                    .rev()
                    .take(8)
                    .find(|(other, _)| other.start() == node.start())
                {
                    Some(same) => same.1 = binding.or(same.1.take()),
                    None => known.push((node, binding)),
                }
            } else if !self.syntax.members.contains(&kind) {
                binding = binding.filter(|_| kind == "expression_list");
                let is_pattern = |field: &str| {
                    !matches!(field, "type" | "right" | "value")
                        || (field == "value" && kind == "pair_pattern")
                };
                pending.extend(
                    children
                        .into_iter()
                        .filter(|(field, _)| is_pattern(field))
                        .map(|(_, it)| (it, binding.take())),
                );
            }
        }
    }
}
