//! Reads Rust's items.

use super::impls::{derived_impl, link_impls_to_types};
use super::macros::{is_placeholder_macro, macro_call, macro_rules};
use super::rules::{FOREIGN_ABI, TUPLE, UNIT, UNSAFE};
use super::types::{RustTerms, impl_lookup_name, without_formatting};
use super::uses::{collect_imports, flatten_use_tree};
use super::{attributes, marks};
use crate::contract::lang::is_placeholder_body;
use crate::contract::lexical::words;
use crate::contract::model::{
    Decl, DeclStatus, Kind, Module, Origin, Visibility, mark, read_decl_list,
};
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;
use crate::contract::term::{Term, TermReader, WrittenTerm};

/// What the items being read are inside.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ItemContext {
    Module,
    Trait,
    Impl,
    TraitImpl,
    Enum,
    Foreign,
}

#[derive(Clone)]
pub(super) struct RustReader<'s> {
    pub syntax: &'s SyntaxTree<'s>,
    is_contract: bool,
    context: ItemContext,
    types: RustTerms,
}

pub fn read(syntax: &SyntaxTree, is_contract: bool) -> Module {
    let reader = RustReader {
        syntax,
        is_contract,
        context: ItemContext::Module,
        types: RustTerms::default(),
    };
    let items = syntax.top_level_nodes();
    let inner: Vec<_> =
        items.iter().copied().filter(|item| item.kind() == "inner_attribute_item").collect();
    let mut module = Module::with_members(reader.items(items));
    if attributes::is_test_only(&inner) {
        module.root.status = DeclStatus::TestOnly;
    }
    let conditions = inner.iter().map(SyntaxNode::text).filter(|it| it.starts_with("#![cfg("));
    module.build_constraint = conditions.map(without_formatting).collect();
    collect_imports(&module.root, &mut module.imports);
    module
}

impl RustReader<'_> {
    fn with_context(&self, context: ItemContext) -> Self {
        Self { context, ..self.clone() }
    }

    pub(super) fn items(&self, nodes: Vec<SyntaxNode>) -> Vec<Decl> {
        let mut pending = Vec::new();
        let mut decls = read_decl_list(nodes, self.is_contract, |node, decls| {
            if node.kind() == "attribute_item" {
                pending.push(node);
                return true;
            }
            let (attributes, first) = (std::mem::take(&mut pending), decls.len());
            let known = self.item(node, &attributes, decls);
            for decl in &mut decls[first..] {
                attributes::apply(&attributes, decl, self.is_contract);
                marks::add(decl);
                if decl.conditional && decl.kind == Kind::Impl {
                    decl.members.iter_mut().for_each(|member| member.conditional = true);
                }
            }
            if !self.is_contract && decls.len() > first {
                let name = decls[first].name.clone();
                decls.extend(
                    attributes::derived_traits(&attributes)
                        .into_iter()
                        .map(|derived| derived_impl(derived, &name, node)),
                );
            }
            known
        });
        if self.context == ItemContext::Module && !self.is_contract {
            link_impls_to_types(&mut decls);
            // An exported macro is at the crate's root, wherever it is written.
            let modules = decls
                .iter_mut()
                .filter(|it| it.kind == Kind::Module && it.status == DeclStatus::Valid);
            let macros: Vec<_> = modules
                .flat_map(|it| it.members.extract_if(.., |it| it.has_mark(mark::GLOBAL)))
                .collect();
            decls.extend(macros);
        }
        decls
    }

    fn item(&self, node: SyntaxNode, attributes: &[SyntaxNode], decls: &mut Vec<Decl>) -> bool {
        let body = node.field("body");
        let mut decl = match node.kind() {
            "function_item" | "function_signature_item" => self.function(node),
            "struct_item" | "union_item" => self.struct_or_variant(Kind::Struct, node),
            "enum_variant" => self.struct_or_variant(Kind::Variant, node),
            "enum_item" => self.braced_item(Kind::Enum, node, ItemContext::Enum),
            "trait_item" => self.braced_item(Kind::Interface, node, ItemContext::Trait),
            "impl_item" => self.impl_block(node),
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
            "mod_item" => self.braced_item(Kind::Module, node, ItemContext::Module),
            "const_item" | "static_item" | "field_declaration" => self.constant_or_field(node),
            "type_item" | "associated_type" => Decl {
                ty: self.types.written_field(node, "type"),
                ..semicolon_item(Kind::Alias, node, None)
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
                    marks: Vec::from_iter(exported.then_some(mark::GLOBAL)),
                    qualifiers: if exported && !self.is_contract {
                        macro_rules(node)
                    } else {
                        Vec::new()
                    },
                    ..Decl::new(Kind::Value, &format!("{name}!"), node)
                });
                return true;
            }
            "use_declaration" => {
                node.field("argument")
                    .inspect(|tree| flatten_use_tree(*tree, "", &visibility(node), decls));
                return node.error_line_outside(None).is_none();
            }
            "extern_crate_declaration" => {
                let name = node.field_text("name");
                let link = Decl::reexport(
                    node.field("alias").map_or(name, |it| it.text()),
                    "",
                    name,
                    node,
                );
                decls.push(Decl {
                    head: node.text().to_owned(),
                    visibility: visibility(node),
                    ..link
                });
                return true;
            }
            "foreign_mod_item" => {
                decls.extend(
                    self.with_context(ItemContext::Foreign).items(node.field_children("body")),
                );
                return true;
            }
            "macro_invocation" | "expression_statement" => {
                if let Some(call) = macro_call(node).filter(|_| !self.is_contract) {
                    self.read_macro_call(call, decls);
                }
                return false;
            }
            kind => {
                return matches!(kind, "inner_attribute_item" | "empty_statement");
            }
        };
        if !matches!(decl.kind, Kind::Impl | Kind::Function) {
            self.types.generics(node, &mut decl);
        }
        let inherits =
            matches!(self.context, ItemContext::Trait | ItemContext::TraitImpl | ItemContext::Enum);
        decl.visibility =
            if inherits || decl.kind == Kind::Impl { Visibility::Public } else { visibility(node) };
        // The trait dictates these signatures, so only the associated types of an `impl` are
        // frozen.
        decl.implied |=
            self.context == ItemContext::TraitImpl && decl.kind != Kind::Alias && !self.is_contract;
        if node.has_child("unsafe") {
            decl.strict_modifiers.push("unsafe");
        }
        decl.strict_modifiers.extend((node.kind() == "union_item").then_some("union"));
        let has_default =
            ["body", "value", "default_type"].iter().any(|it| node.field(it).is_some())
                || node.kind() == "type_item";
        decl.mark_if(self.context == ItemContext::Trait && !has_default, mark::REQUIRED);
        let is_safe = words(&decl.head).any(|word| word == "safe");
        decl.mark_if(self.context == ItemContext::Foreign && !is_safe, UNSAFE);
        if decl.kind == Kind::Interface {
            let supertraits = decl.bounds.iter().filter_map(|bound| {
                Some(WrittenTerm::new(
                    bound.text.strip_prefix("Self: ")?,
                    bound.term.parts().last()?.clone(),
                ))
            });
            decl.inherits = supertraits.collect();
        }
        let as_async = self.as_async(node, &decl);
        decls.extend([decl].into_iter().chain(as_async));
        true
    }

    /// To its callers, a function that returns `impl Future` is an `async` one.
    fn as_async(&self, node: SyntaxNode, decl: &Decl) -> Option<Decl> {
        let future = node
            .field("return_type")
            .filter(|ty| ty.kind() == "abstract_type" && !self.is_contract)?
            .field("trait")?;
        let is_future = words(future.field_text("type")).next_back() == Some("Future");
        let output = future.field_children("type_arguments").pop().filter(|_| is_future)?;
        let strict_modifiers = [&decl.strict_modifiers[..], &["async"]].concat();
        let (ty, marks) = (self.types.written_field(output, "type"), Vec::new());
        Some(Decl { ty, strict_modifiers, marks, implied: true, ..decl.clone() })
    }

    fn function(&self, node: SyntaxNode) -> Decl {
        let body = node.field("body");
        let mut decl = semicolon_item(Kind::Function, node, body);
        let types = self.types.with_elided_lifetimes(node);
        types.generics(node, &mut decl);
        types.signature(node, &mut decl);
        for modifier in
            node.child_of_kind("function_modifiers").map(|list| list.children()).unwrap_or_default()
        {
            match modifier.kind() {
                "async" => decl.strict_modifiers.push("async"),
                "unsafe" => decl.strict_modifiers.push("unsafe"),
                "const" => decl.add_qualifier("const"),
                "extern_modifier" => {
                    decl.add_qualifier(
                        modifier.first_named_child().map_or("\"C\"", |abi| abi.text()),
                    );
                    decl.marks.push(FOREIGN_ABI);
                }
                _ => {}
            }
        }
        decl.ownerless = self.is_contract
            && self.context == ItemContext::Module
            && words(&decl.head).any(|word| matches!(word, "self" | "Self"));
        match body {
            _ if self.is_contract
                || matches!(self.context, ItemContext::Trait | ItemContext::Foreign) => {}
            None => decl.downgrade_status(DeclStatus::MissingBody),
            Some(body) if is_placeholder_body(&body.named_children(), is_placeholder_macro) => {
                decl.downgrade_status(DeclStatus::Placeholder)
            }
            Some(_) => {}
        }
        decl
    }

    fn constant_or_field(&self, node: SyntaxNode) -> Decl {
        let is_field = node.kind() == "field_declaration";
        let elided = Vec::from_iter((!is_field).then(|| "'static".to_owned()));
        let types = RustTerms { elided, ..self.types.clone() };
        let mut decl = Decl::from_node(Kind::Value, node, node.field("value"));
        decl.head.push(if is_field { ',' } else { ';' });
        (decl.ty, decl.value) =
            (types.written_field(node, "type"), types.written_field(node, "value"));
        decl.strict_modifiers.extend(node.has_child("static").then_some("static"));
        decl.strict_modifiers.extend(node.has_child("mutable_specifier").then_some("mut"));
        decl
    }

    /// A struct or a variant, with named, numbered or no fields.
    fn struct_or_variant(&self, kind: Kind, node: SyntaxNode) -> Decl {
        let context = if kind == Kind::Variant { ItemContext::Enum } else { ItemContext::Impl };
        let body = node.field("body");
        if kind == Kind::Struct && body.is_some_and(|body| body.kind() == "field_declaration_list")
        {
            return self.braced_item(kind, node, context);
        }
        let mut decl = Decl::from_node(kind, node, None);
        decl.head.push(if kind == Kind::Variant { ',' } else { ';' });
        decl.value = self.types.written_field(node, "value");
        decl.mark_if(body.is_none(), UNIT);
        decl.mark_if(body.is_some_and(|body| body.kind() != "field_declaration_list"), TUPLE);
        let Some(body) = body else { return decl };
        decl.allows_more_members = body.ends_in_ellipsis();
        if body.kind() == "field_declaration_list" {
            decl.members = self.with_context(context).items(body.named_children());
            return decl;
        }
        let mut modifier = None;
        for part in body.named_children().into_iter().filter(|part| part.kind() != "attribute_item")
        {
            if part.kind() == "visibility_modifier" {
                modifier = Some(part);
                continue;
            }
            let modifier = modifier.take();
            decl.members.push(Decl {
                head: modifier.unwrap_or(part).text_through(part).to_owned(),
                visibility: if kind == Kind::Variant {
                    Visibility::Public
                } else {
                    stated_visibility(modifier)
                },
                ty: Some(self.types.written(part)),
                ..Decl::new(Kind::Value, &decl.members.len().to_string(), part)
            });
        }
        decl
    }

    fn braced_item(&self, kind: Kind, node: SyntaxNode, context: ItemContext) -> Decl {
        let body = node.field("body");
        let mut decl = Decl::from_node(kind, node, body);
        if let Some(body) = body {
            decl.set_braced_members(body, self.with_context(context).items(body.named_children()));
        }
        decl
    }

    fn impl_block(&self, node: SyntaxNode) -> Decl {
        let (this, implemented) = (node.field("type"), node.field("trait"));
        let reader = Self {
            types: RustTerms {
                self_type: this.map(|this| self.types.term(this)),
                elided: Vec::new(),
            },
            ..self.clone()
        };
        let mut decl = reader.braced_item(
            Kind::Impl,
            node,
            if implemented.is_some() { ItemContext::TraitImpl } else { ItemContext::Impl },
        );
        reader.types.generics(node, &mut decl);
        decl.name = implemented
            .into_iter()
            .chain(this)
            .map(impl_lookup_name)
            .collect::<Vec<_>>()
            .join(" for ");
        decl.ty = implemented.map(|implemented| reader.types.written(implemented));
        if let Some((name, _)) =
            decl.name.split_once(" for ").filter(|_| !self.is_contract && !node.has_child("!"))
        {
            decl.qualifiers.push(attributes::derive_qualifier(name).non_binding(true));
        }
        decl.strict_modifiers.extend(node.has_child("!").then_some("negative"));
        if implemented.is_some()
            && decl.members.iter().any(|member| member.status == DeclStatus::Placeholder)
        {
            decl.downgrade_status(DeclStatus::Placeholder);
        }
        // `impl Stack` in a contract stands for `impl<T> Stack<T>` as well.
        let is_free = |this: SyntaxNode| self.is_contract && this.kind() == "type_identifier";
        decl.receiver = this.map(|this| {
            if is_free(this) {
                WrittenTerm::new(this.text(), Term::Any)
            } else {
                self.types.written(this)
            }
        });
        decl
    }
}

fn semicolon_item(kind: Kind, node: SyntaxNode, body: Option<SyntaxNode>) -> Decl {
    let mut decl = Decl::from_node(kind, node, body);
    decl.head = format!("{};", decl.head.trim_end_matches(','));
    decl
}

/// A module whose members are in a file: at `path`, or where its name says.
pub(super) fn file_module(name: &str, path: &str, node: SyntaxNode) -> Decl {
    let target = Origin { module: path.to_owned(), name: String::new() };
    Decl { origin: Some(target), implied: true, ..Decl::new(Kind::Module, name, node) }
}

fn visibility(node: SyntaxNode) -> Visibility {
    stated_visibility(node.first_named_child().filter(|it| it.kind() == "visibility_modifier"))
}

fn stated_visibility(modifier: Option<SyntaxNode>) -> Visibility {
    match modifier.map(|modifier| modifier.text()) {
        None => Visibility::Unstated,
        Some("pub") => Visibility::Public,
        Some(limited) => Visibility::Limited(without_formatting(limited).replace("(in", "(in ")),
    }
}
