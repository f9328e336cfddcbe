//! The names that a function declares for itself, and what each is known to stand for.

use std::collections::HashMap;
use std::ops::Range;

use super::UseSyntax;
use super::syntax::callee;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::words;
use crate::contract::model::{GLOB, Kind, Origin};
use crate::contract::node::SyntaxNode;

#[derive(Clone, Default)]
pub enum Binding<'a> {
    #[default]
    Unknown,
    Type(SyntaxNode<'a>),
    Value(SyntaxNode<'a>),
    /// What the value of this expression holds, as an `Option` or a list does.
    Content(SyntaxNode<'a>),
    Import(Origin),
}

#[derive(Clone)]
struct Local<'a> {
    node: SyntaxNode<'a>,
    binding: Binding<'a>,
    /// The bytes in which the name stands for it.
    reach: Range<usize>,
    /// It hides each earlier one of its name, rather than giving that a new value.
    shadows: bool,
}

pub struct Locals<'a> {
    syntax: &'static UseSyntax,
    by_name: HashMap<&'a str, Vec<Local<'a>>>,
}

impl<'a> Locals<'a> {
    /// What the module declares is left to the resolver, though a variable's value may say more.
    pub fn of_file(file: &DeclRef, root: SyntaxNode<'a>) -> Self {
        let mut locals = Self::read(file, root, false);
        let is_dynamic = file.language().rules().is_structural;
        locals.by_name.retain(|name, all| {
            let is_rebound = all.iter().any(|local| {
                let is_tried = local.node.kind().starts_with("import")
                    && matches!(local.binding, Binding::Unknown);
                is_tried || file.members_named(name).all(|it| it.decl().line != local.node.line())
            });
            let is_variable = file.members_named(name).all(|it| it.decl().kind == Kind::Value);
            if !is_variable {
                all.iter_mut().for_each(|it| it.binding = Binding::Unknown);
            }
            *name != GLOB && (is_variable || (is_dynamic && is_rebound))
        });
        locals
    }

    pub fn of_function(file: &DeclRef, function: SyntaxNode<'a>) -> Self {
        Self::read(file, function, true)
    }

    /// What the name `used` stands for; `None` if it is not one of these. A variable never starts
    /// a path such as `a::b`.
    pub fn find(&self, used: SyntaxNode<'a>, starts_path: bool) -> Option<Binding<'a>> {
        let is_in_reach = |it: &&Local| {
            let is_variable = it.node.kind() == "identifier";
            // In `store = store.new()` the second is not the first.
            let is_own_value = matches!(it.binding, Binding::Value(value) | Binding::Content(value) | Binding::Type(value) if value.contains(used));
            it.reach.contains(&used.start()) && !is_own_value && !(starts_path && is_variable)
        };
        let visible = |name| self.by_name.get(name).into_iter().flatten().filter(is_in_reach);
        let Some(last) = visible(used.text()).max_by_key(|it| it.node.start()) else {
            return visible(GLOB).next().map(|_| Binding::Unknown);
        };
        let source = |it: &Local<'a>| match it.binding {
            Binding::Type(node) | Binding::Content(node) => Some(node.text()),
            Binding::Value(node) => Some(callee(self.syntax.inner(node)).unwrap_or(node).text()),
            Binding::Import(_) => Some(it.node.text()),
            Binding::Unknown => None,
        };
        let is_agreed = last.shadows || visible(used.text()).all(|it| source(it) == source(last));
        Some(if is_agreed { last.binding.clone() } else { Binding::Unknown })
    }

    /// Leaves out what the functions and types within `top` declare.
    fn read(file: &DeclRef, top: SyntaxNode<'a>, is_function: bool) -> Self {
        let syntax = file.language().rules().use_syntax;
        let mut locals = Self { syntax, by_name: HashMap::new() };
        let mut pending = vec![(top, None, top.start()..top.end(), false)];
        while let Some((node, outer_type, mut reach, is_tried)) = pending.pop() {
            let kind = node.kind();
            let is = |lists: &[&[&str]]| lists.iter().any(|it| it.contains(&kind));
            if is(&[syntax.imports]) {
                let imports = file.language().local_imports(node);
                let mut add = |name, binding| {
                    let local = Local { node, binding, reach: reach.clone(), shadows: false };
                    locals.by_name.entry(name).or_default().push(local);
                };
                if imports.is_empty() && is_function {
                    words(node.text())
                        .next_back()
                        .into_iter()
                        .for_each(|it| add(it, Binding::Unknown));
                }
                for import in imports {
                    let name = words(node.text()).find(|word| *word == import.name);
                    let origin = import.origin.filter(|_| !is_tried);
                    add(name.unwrap_or(GLOB), origin.map(Binding::Import).unwrap_or_default());
                }
                continue;
            } else if kind == "function_type" {
                continue;
            } else if is(&[syntax.blocks]) {
                // What Rust's `if let` binds is not there in the `else`.
                let last = node.field("consequence").filter(|_| kind == "if_expression");
                reach = node.start()..last.unwrap_or(node).end();
            }
            let is_top = node.start() == top.start() && kind == top.kind();
            let is_nested = !is_top && is(&[syntax.functions, syntax.closures, syntax.containers]);
            let declares = !is(&[syntax.members, syntax.calls, syntax.keywords, syntax.wrappers]);
            let is_binder = is(&[syntax.assignments, syntax.loops, syntax.binders]);
            let is_tried = is_tried || syntax.expects_failure(node);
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
                    let last = children.last().filter(|_| node.has_child("=")).map(|it| it.1);
                    let binding = match (ty, node.field("value").or(node.field("right")).or(last)) {
                        (Some(ty), _) => Binding::Type(ty),
                        (_, Some(value)) if is(&[syntax.assignments]) => Binding::Value(value),
                        (_, Some(value)) if is(&[syntax.loops]) => Binding::Content(value),
                        _ => Binding::Unknown,
                    };
                    let shadows = !syntax.blocks.is_empty() && is(&[syntax.assignments]);
                    let reach = if shadows { node.end() } else { reach.start }..reach.end;
                    locals.bind(Local { node: child, binding, reach, shadows });
                }
                if !is_nested {
                    let ty = ty.filter(|_| child.kind() == "variable_declarator");
                    pending.push((child, ty, reach.clone(), is_tried));
                }
            }
        }
        locals
    }

    /// Declares each name in a pattern. Only one that is the whole of it, in Go its first, or all
    /// that is in `Some` or `Ok`, keeps the binding.
    fn bind(&mut self, pattern: Local<'a>) {
        let mut pending = vec![pattern];
        while let Some(local) = pending.pop() {
            let (node, kind) = (local.node, local.node.kind());
            let mut children = node.named_fields();
            if matches!(kind, "property_identifier" | "field_identifier")
                || self.syntax.members.contains(&kind)
            {
                continue;
            } else if children.is_empty() {
                // A parameter is met twice: in its list, and then with its type.
                let known = self.by_name.entry(node.text()).or_default();
                match known.iter_mut().rev().take(8).find(|it| it.node.start() == node.start()) {
                    Some(_) if matches!(local.binding, Binding::Unknown) => {}
                    Some(same) => *same = local,
                    None => known.push(local),
                }
                continue;
            }
            let mut binding = match (kind, &local.binding) {
                ("expression_list" | "ref_pattern" | "mut_pattern", binding) => binding.clone(),
                (_, Binding::Value(value)) if matches!(node.field_text("type"), "Some" | "Ok") => {
                    Binding::Content(*value)
                }
                _ => Binding::Unknown,
            };
            children.retain(|(field, it)| match *field {
                "value" => kind == "pair_pattern",
                field => !matches!(field, "type" | "right") && it.kind() != "mutable_specifier",
            });
            for (_, node) in children {
                pending.push(Local {
                    node,
                    binding: std::mem::take(&mut binding),
                    ..local.clone()
                });
            }
        }
    }
}
