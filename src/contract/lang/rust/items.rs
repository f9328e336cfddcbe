//! Reads Rust's items.

use std::collections::{HashMap, HashSet};

use super::attributes;
use super::types::{Types, short_name, squeeze};
use crate::contract::lang::{is_placeholder, says_unfinished};
use crate::contract::lexis::words;
use crate::contract::model::{
    Decl, GLOB, Kind, Layout, Module, Status, Target, Visibility, read_list,
};
use crate::contract::syntax::{Node, Syntax};
use crate::contract::term::{Spelled, Speller, Term};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Module,
    Trait,
    Impl,
    TraitImpl,
    Enum,
    Foreign,
}

#[derive(Clone)]
struct Reader<'s> {
    syntax: &'s Syntax<'s>,
    contract: bool,
    owner: Owner,
    types: Types,
}

pub fn read(syntax: &Syntax, contract: bool) -> Module {
    let reader = Reader {
        syntax,
        contract,
        owner: Owner::Module,
        types: Types::default(),
    };
    let items = syntax.items();
    let inner: Vec<_> = items
        .iter()
        .copied()
        .filter(|item| item.kind() == "inner_attribute_item")
        .collect();
    let mut module = Module::of(reader.items(items));
    if attributes::is_test_only(&inner) {
        module.root.status = Status::TestOnly;
    }
    collect_imports(&module.root, &mut module.imports);
    module
}

fn collect_imports(scope: &Decl, imports: &mut HashMap<String, String>) {
    for decl in scope
        .members
        .iter()
        .filter(|decl| decl.kind == Kind::Reexport && decl.status == Status::Sound)
    {
        if let Some(Target { module, name }) = decl
            .target
            .as_ref()
            .filter(|target| !target.module.is_empty())
        {
            imports
                .entry(decl.name.clone())
                .or_insert_with(|| format!("{}.{name}", module.replace("::", ".")));
        }
    }
    for inner in scope
        .members
        .iter()
        .filter(|decl| decl.kind == Kind::Module)
    {
        collect_imports(inner, imports);
    }
}

impl Reader<'_> {
    fn under(&self, owner: Owner) -> Self {
        Self {
            owner,
            ..self.clone()
        }
    }

    fn items(&self, nodes: Vec<Node>) -> Vec<Decl> {
        let mut pending = Vec::new();
        let mut decls = read_list(nodes, self.contract, |node, decls| {
            if node.kind() == "attribute_item" {
                pending.push(node);
                return true;
            }
            let (attributes, first) = (std::mem::take(&mut pending), decls.len());
            let known = self.item(node, &attributes, decls);
            for decl in &mut decls[first..] {
                attributes::apply(&attributes, decl, self.contract);
                if decl.conditional && decl.kind == Kind::Impl {
                    decl.members
                        .iter_mut()
                        .for_each(|member| member.conditional = true);
                }
            }
            if !self.contract && decls.len() > first {
                let name = decls[first].name.clone();
                decls.extend(
                    attributes::derives(&attributes)
                        .into_iter()
                        .map(|derived| derived_impl(derived, &name, node)),
                );
            }
            known
        });
        if self.owner == Owner::Module && !self.contract {
            relate_impls(&mut decls);
        }
        decls
    }

    fn item(&self, node: Node, attributes: &[Node], decls: &mut Vec<Decl>) -> bool {
        let body = node.field("body");
        let mut decl = match node.kind() {
            "function_item" | "function_signature_item" => self.function(node),
            "struct_item" | "union_item" => self.record(Kind::Struct, node),
            "enum_variant" => self.record(Kind::Variant, node),
            "enum_item" => self.container(Kind::Enum, node, Owner::Enum),
            "trait_item" => self.container(Kind::Interface, node, Owner::Trait),
            "impl_item" => self.implementation(node),
            "mod_item" if body.is_none() => {
                decls.extend(
                    attributes::conditional_paths(attributes)
                        .into_iter()
                        .map(|path| file_module(node.field_text("name"), path, node)),
                );
                Decl {
                    head: node.text().to_owned(),
                    implied: false,
                    ..file_module(node.field_text("name"), "", node)
                }
            }
            "mod_item" if attributes::is_test_only(attributes) => {
                Decl::headed(Kind::Module, node, body)
            }
            "mod_item" => self.container(Kind::Module, node, Owner::Module),
            "const_item" | "static_item" | "field_declaration" => self.value(node),
            "type_item" | "associated_type" => Decl {
                ty: self.types.spell_field(node, "type"),
                ..line(Kind::Alias, node, None)
            },
            "macro_definition" => {
                let name = node.field_text("name");
                let exported = attributes
                    .iter()
                    .any(|attribute| attribute.text().starts_with("#[macro_export"));
                let visibility = Visibility::public_if(exported);
                decls.push(Decl {
                    head: format!("macro_rules! {name} {{}}"),
                    visibility,
                    ..Decl::new(Kind::Value, &format!("{name}!"), node)
                });
                return true;
            }
            "use_declaration" => {
                node.field("argument")
                    .inspect(|tree| uses(*tree, "", &visibility(node), decls));
                return node.error_outside(None).is_none();
            }
            "foreign_mod_item" => {
                decls.extend(self.under(Owner::Foreign).items(node.list("body")));
                return true;
            }
            "macro_invocation" | "expression_statement" => {
                if let Some(call) = macro_call(node).filter(|_| !self.contract) {
                    self.expand(call, decls);
                }
                return false;
            }
            kind => {
                return matches!(
                    kind,
                    "inner_attribute_item" | "empty_statement" | "extern_crate_declaration"
                );
            }
        };
        if decl.kind != Kind::Impl {
            self.types.generics(node, &mut decl);
        }
        let inherits = matches!(self.owner, Owner::Trait | Owner::TraitImpl | Owner::Enum);
        decl.visibility = if inherits || decl.kind == Kind::Impl {
            Visibility::Public
        } else {
            visibility(node)
        };
        // The trait fixes these signatures; only its associated types are the implementer's.
        decl.implied |=
            self.owner == Owner::TraitImpl && decl.kind != Kind::Alias && !self.contract;
        if node.has("unsafe") {
            decl.markers.push("unsafe");
        }
        decls.push(decl);
        true
    }

    fn function(&self, node: Node) -> Decl {
        let body = node.field("body");
        let mut decl = line(Kind::Function, node, body);
        self.types.signature(node, &mut decl);
        for modifier in node
            .child("function_modifiers")
            .map(|list| list.children())
            .unwrap_or_default()
        {
            match modifier.kind() {
                "async" => decl.markers.push("async"),
                "unsafe" => decl.markers.push("unsafe"),
                "const" => decl.promise("const"),
                "extern_modifier" => {
                    decl.promise(modifier.first().map_or("\"C\"", |abi| abi.text()))
                }
                _ => {}
            }
        }
        decl.bare = self.contract
            && self.owner == Owner::Module
            && words(&decl.head).any(|word| matches!(word, "self" | "Self"));
        match body {
            _ if self.contract || matches!(self.owner, Owner::Trait | Owner::Foreign) => {}
            None => decl.flag(Status::Bodiless),
            Some(body) if is_placeholder(&body.named(), gives_up) => decl.flag(Status::Placeholder),
            Some(_) => {}
        }
        decl
    }

    fn value(&self, node: Node) -> Decl {
        let is_field = node.kind() == "field_declaration";
        let types = Types {
            in_constant: !is_field,
            ..self.types.clone()
        };
        let mut decl = Decl::headed(Kind::Value, node, node.field("value"));
        decl.head.push(if is_field { ',' } else { ';' });
        (decl.ty, decl.value) = (
            types.spell_field(node, "type"),
            types.spell_field(node, "value"),
        );
        decl.markers.extend(node.has("static").then_some("static"));
        decl.markers
            .extend(node.has("mutable_specifier").then_some("mut"));
        decl
    }

    /// A struct or a variant, with named, numbered or no fields.
    fn record(&self, kind: Kind, node: Node) -> Decl {
        let owner = if kind == Kind::Variant {
            Owner::Enum
        } else {
            Owner::Impl
        };
        let body = node.field("body");
        if kind == Kind::Struct && body.is_some_and(|body| body.kind() == "field_declaration_list")
        {
            return self.container(kind, node, owner);
        }
        let mut decl = Decl::headed(kind, node, None);
        decl.head
            .push(if kind == Kind::Variant { ',' } else { ';' });
        decl.value = self.types.spell_field(node, "value");
        let Some(body) = body else { return decl };
        decl.open = body.is_open();
        if body.kind() == "field_declaration_list" {
            decl.members = self.under(owner).items(body.named());
            return decl;
        }
        let mut modifier = None;
        for part in body
            .named()
            .into_iter()
            .filter(|part| part.kind() != "attribute_item")
        {
            if part.kind() == "visibility_modifier" {
                modifier = Some(part);
                continue;
            }
            let modifier = modifier.take();
            decl.members.push(Decl {
                head: modifier.unwrap_or(part).through(part).to_owned(),
                visibility: if kind == Kind::Variant {
                    Visibility::Public
                } else {
                    stated_visibility(modifier)
                },
                ty: Some(self.types.spell(part)),
                ..Decl::new(Kind::Value, &decl.members.len().to_string(), part)
            });
        }
        decl
    }

    fn container(&self, kind: Kind, node: Node, owner: Owner) -> Decl {
        let body = node.field("body");
        let mut decl = Decl::headed(kind, node, body);
        if let Some(body) = body {
            decl.enclose(body, self.under(owner).items(body.named()));
        }
        decl
    }

    fn implementation(&self, node: Node) -> Decl {
        let (this, implemented) = (node.field("type"), node.field("trait"));
        let reader = Self {
            types: Types {
                this: this.map(|this| self.types.term(this)),
                in_constant: false,
            },
            ..self.clone()
        };
        let mut decl = reader.container(
            Kind::Impl,
            node,
            if implemented.is_some() {
                Owner::TraitImpl
            } else {
                Owner::Impl
            },
        );
        reader.types.generics(node, &mut decl);
        decl.name = implemented
            .into_iter()
            .chain(this)
            .map(short_name)
            .collect::<Vec<_>>()
            .join(" for ");
        decl.ty = implemented.map(|implemented| reader.types.spell(implemented));
        decl.markers.extend(node.has("!").then_some("negative"));
        // `impl Stack` in a contract stands for `impl<T> Stack<T>` as well.
        let is_free = |this: Node| self.contract && this.kind() == "type_identifier";
        decl.receiver = this.map(|this| {
            if is_free(this) {
                Spelled::new(this.text(), Term::Any)
            } else {
                self.types.spell(this)
            }
        });
        decl
    }

    /// Reads what can be known of a macro call without running the macro.
    fn expand(&self, call: Node, decls: &mut Vec<Decl>) {
        let name = words(call.field_text("macro"))
            .next_back()
            .unwrap_or_default();
        let Some(tokens) = call.child("token_tree") else {
            return;
        };
        if name == "include" {
            decls.extend(
                tokens
                    .child("string_literal")
                    .map(|path| file_module("include!", path.text().trim_matches('"'), call)),
            );
        } else if name.starts_with("cfg_") {
            let mut blocks = vec![tokens];
            if matches!(name, "cfg_if" | "cfg_select") {
                let parts = tokens.children();
                let branches = parts.windows(2).filter(|pair| {
                    pair[1].kind() == "token_tree" && pair[1].text().starts_with('{')
                });
                blocks = branches
                    .filter(|pair| squeeze(pair[0].text()) != "[cfg(test)]")
                    .map(|pair| pair[1])
                    .collect();
            }
            for syntax in blocks
                .into_iter()
                .filter_map(|block| self.syntax.inside(block))
            {
                let items = self.items(
                    syntax
                        .items()
                        .into_iter()
                        .map(|item| item.below(call))
                        .collect(),
                );
                decls.extend(items.into_iter().map(|decl| Decl {
                    conditional: true,
                    ..decl
                }));
            }
        } else if tokens.text().contains("mod ") {
            tokens.visit(|tree| {
                let declared = tree
                    .children()
                    .windows(3)
                    .filter(|run| run[0].text() == "mod" && run[2].text() == ";")
                    .map(|run| run[1])
                    .collect::<Vec<_>>();
                decls.extend(
                    declared
                        .into_iter()
                        .map(|name| file_module(name.text(), "", name)),
                );
                true
            });
        }
    }
}

fn line(kind: Kind, node: Node, body: Option<Node>) -> Decl {
    let mut decl = Decl::headed(kind, node, body);
    decl.head = format!("{};", decl.head.trim_end_matches(','));
    decl
}

/// A module whose members are in a file: at `path`, or where its name says.
fn file_module(name: &str, path: &str, node: Node) -> Decl {
    let target = Target {
        module: path.to_owned(),
        name: String::new(),
    };
    Decl {
        target: Some(target),
        implied: true,
        ..Decl::new(Kind::Module, name, node)
    }
}

fn visibility(node: Node) -> Visibility {
    stated_visibility(node.child("visibility_modifier"))
}

fn stated_visibility(modifier: Option<Node>) -> Visibility {
    match modifier.map(|modifier| modifier.text()) {
        None => Visibility::Unstated,
        Some("pub") => Visibility::Public,
        Some(limited) => Visibility::Limited(squeeze(limited).replace("(in", "(in ")),
    }
}

fn macro_call(statement: Node) -> Option<Node> {
    if statement.kind() == "expression_statement" {
        statement.child("macro_invocation")
    } else {
        Some(statement).filter(|node| node.kind() == "macro_invocation")
    }
}

fn gives_up(statement: Node) -> bool {
    macro_call(statement).is_some_and(|call| match words(call.field_text("macro")).next_back() {
        Some("todo" | "unimplemented") => true,
        Some("panic") => says_unfinished(call.text()),
        _ => false,
    })
}

/// Flattens a `use` tree into one re-export for each name.
fn uses(tree: Node, prefix: &str, visibility: &Visibility, decls: &mut Vec<Decl>) {
    let extend = |path: Option<Node>| {
        let parts = [
            prefix.to_owned(),
            squeeze(path.map_or("", |path| path.text())),
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("::")
    };
    let (path, alias) = match tree.kind() {
        _ if tree.is_too_deep() => return,
        "use_list" => {
            return tree
                .named()
                .into_iter()
                .for_each(|branch| uses(branch, prefix, visibility, decls));
        }
        "scoped_use_list" => {
            let prefix = extend(tree.field("path"));
            return tree
                .list("list")
                .into_iter()
                .for_each(|branch| uses(branch, &prefix, visibility, decls));
        }
        "use_as_clause" => (extend(tree.field("path")), Some(tree.field_text("alias"))),
        _ => (extend(Some(tree)), None),
    };
    let path = path.trim_end_matches("::self");
    let (module, original) = path
        .trim_start_matches("::")
        .rsplit_once("::")
        .unwrap_or(("", path));
    let name = alias.unwrap_or(original);
    if name != "_" && (name != GLOB || !module.is_empty()) {
        let head = format!(
            "pub use {path}{};",
            alias
                .map(|alias| format!(" as {alias}"))
                .unwrap_or_default()
        );
        decls.push(Decl {
            head,
            visibility: visibility.clone(),
            ..Decl::reexport(name, module, original, tree)
        });
    }
}

fn derived_impl(derived: &str, owner: &str, node: Node) -> Decl {
    Decl {
        head: format!("#[derive({derived})]"),
        visibility: Visibility::Public,
        implied: true,
        ty: Some(Spelled::new(derived, Term::name(derived))),
        receiver: Some(Spelled::new(owner, Term::name(owner))),
        ..Decl::new(Kind::Impl, &format!("{derived} for {owner}"), node)
    }
}

/// Lets a written `impl` meet a listed derive, and unlists those that no outsider can use.
fn relate_impls(decls: &mut [Decl]) {
    let is_type = |decl: &Decl| {
        matches!(
            decl.kind,
            Kind::Struct | Kind::Enum | Kind::Interface | Kind::Alias
        )
    };
    let private: HashSet<_> = decls
        .iter()
        .filter(|decl| is_type(decl) && !decl.is_listed())
        .map(|decl| decl.name.clone())
        .collect();
    let mut implemented = HashMap::<String, Vec<Spelled>>::new();
    for decl in decls
        .iter_mut()
        .filter(|decl| decl.kind == Kind::Impl && decl.layout == Layout::Braces)
    {
        let is_empty = decl.ty.is_none() && !decl.members.iter().any(Decl::is_listed);
        let mentioned = decl
            .ty
            .iter()
            .chain(&decl.receiver)
            .flat_map(|part| words(&part.text));
        decl.implied = is_empty || mentioned.into_iter().any(|name| private.contains(name));
        if let Some((name, owner)) = decl
            .name
            .split_once(" for ")
            .filter(|_| decl.status == Status::Sound)
        {
            implemented
                .entry(owner.to_owned())
                .or_default()
                .push(attributes::derive(name).incidental(true));
        }
    }
    for decl in decls.iter_mut().filter(|decl| is_type(decl)) {
        decl.promises
            .extend(implemented.get(&decl.name).into_iter().flatten().cloned());
    }
}
