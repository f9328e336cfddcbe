//! Reads Rust's items.

use super::attributes;
use super::impls::{derived_impl, relate_impls};
use super::macros::{gives_up, macro_call};
use super::types::{Types, short_name, squeeze};
use super::uses::{collect_imports, uses};
use crate::contract::lang::is_placeholder;
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Kind, Module, Status, Target, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::syntax::Syntax;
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
pub(super) struct Reader<'s> {
    pub syntax: &'s Syntax<'s>,
    contract: bool,
    owner: Owner,
    types: Types,
}

pub fn read(syntax: &Syntax, contract: bool) -> Module {
    let reader = Reader { syntax, contract, owner: Owner::Module, types: Types::default() };
    let items = syntax.items();
    let inner: Vec<_> =
        items.iter().copied().filter(|item| item.kind() == "inner_attribute_item").collect();
    let mut module = Module::of(reader.items(items));
    if attributes::is_test_only(&inner) {
        module.root.status = Status::TestOnly;
    }
    collect_imports(&module.root, &mut module.imports);
    module
}

impl Reader<'_> {
    fn under(&self, owner: Owner) -> Self {
        Self { owner, ..self.clone() }
    }

    pub(super) fn items(&self, nodes: Vec<Node>) -> Vec<Decl> {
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
                    decl.members.iter_mut().for_each(|member| member.conditional = true);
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
            "type_item" | "associated_type" => {
                Decl { ty: self.types.spell_field(node, "type"), ..line(Kind::Alias, node, None) }
            }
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
                node.field("argument").inspect(|tree| uses(*tree, "", &visibility(node), decls));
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
        decl.visibility =
            if inherits || decl.kind == Kind::Impl { Visibility::Public } else { visibility(node) };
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
        for modifier in
            node.child("function_modifiers").map(|list| list.children()).unwrap_or_default()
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
        let types = Types { in_constant: !is_field, ..self.types.clone() };
        let mut decl = Decl::headed(Kind::Value, node, node.field("value"));
        decl.head.push(if is_field { ',' } else { ';' });
        (decl.ty, decl.value) = (types.spell_field(node, "type"), types.spell_field(node, "value"));
        decl.markers.extend(node.has("static").then_some("static"));
        decl.markers.extend(node.has("mutable_specifier").then_some("mut"));
        decl
    }

    /// A struct or a variant, with named, numbered or no fields.
    fn record(&self, kind: Kind, node: Node) -> Decl {
        let owner = if kind == Kind::Variant { Owner::Enum } else { Owner::Impl };
        let body = node.field("body");
        if kind == Kind::Struct && body.is_some_and(|body| body.kind() == "field_declaration_list")
        {
            return self.container(kind, node, owner);
        }
        let mut decl = Decl::headed(kind, node, None);
        decl.head.push(if kind == Kind::Variant { ',' } else { ';' });
        decl.value = self.types.spell_field(node, "value");
        let Some(body) = body else { return decl };
        decl.open = body.is_open();
        if body.kind() == "field_declaration_list" {
            decl.members = self.under(owner).items(body.named());
            return decl;
        }
        let mut modifier = None;
        for part in body.named().into_iter().filter(|part| part.kind() != "attribute_item") {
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
            types: Types { this: this.map(|this| self.types.term(this)), in_constant: false },
            ..self.clone()
        };
        let mut decl = reader.container(
            Kind::Impl,
            node,
            if implemented.is_some() { Owner::TraitImpl } else { Owner::Impl },
        );
        reader.types.generics(node, &mut decl);
        decl.name =
            implemented.into_iter().chain(this).map(short_name).collect::<Vec<_>>().join(" for ");
        decl.ty = implemented.map(|implemented| reader.types.spell(implemented));
        decl.markers.extend(node.has("!").then_some("negative"));
        if implemented.is_some()
            && decl.members.iter().any(|member| member.status == Status::Placeholder)
        {
            decl.flag(Status::Placeholder);
        }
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
}

fn line(kind: Kind, node: Node, body: Option<Node>) -> Decl {
    let mut decl = Decl::headed(kind, node, body);
    decl.head = format!("{};", decl.head.trim_end_matches(','));
    decl
}

/// A module whose members are in a file: at `path`, or where its name says.
pub(super) fn file_module(name: &str, path: &str, node: Node) -> Decl {
    let target = Target { module: path.to_owned(), name: String::new() };
    Decl { target: Some(target), implied: true, ..Decl::new(Kind::Module, name, node) }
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
