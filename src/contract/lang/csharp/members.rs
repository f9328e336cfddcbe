//! Reads C#'s types and their members.

use super::rules::OBSOLETE_AS_ERROR;
use super::types::{CSharpTerms, generics, params};
use crate::contract::lang::class_based::{
    add_droppable_qualifier, add_primary_constructor, visibility,
};
use crate::contract::lang::is_placeholder_body;
use crate::contract::lexical::words;
use crate::contract::model::{Decl, DeclStatus, Kind, Visibility, mark, read_decl_list};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{TermReader, WrittenTerm};

#[derive(Clone, Copy)]
pub struct CSharpReader {
    pub is_contract: bool,
    in_interface: bool,
}

fn modifiers(node: SyntaxNode<'_>) -> Vec<&str> {
    node.children_of_kind("modifier").iter().map(SyntaxNode::text).collect()
}

fn only_throws_not_implemented(body: SyntaxNode) -> bool {
    let throws = |last: SyntaxNode| {
        last.kind().starts_with("throw")
            && words(last.text()).any(|word| word == "NotImplementedException")
    };
    is_placeholder_body(&body.named_children(), throws)
}

/// Records where and how often an attribute may be used, as qualifiers that frozen code must keep.
fn add_attribute_usage(decl: &mut Decl, usage: &str) {
    const TARGETS: &str = "Assembly Module Class Struct Enum Constructor Method Property Field Event \
        Interface Parameter Delegate ReturnValue GenericParameter";
    let says = |target| words(usage).any(|word| word == target);
    for target in words(TARGETS).filter(|target| says("All") || says(target)) {
        decl.add_qualifier(&format!("AttributeTargets.{target}"));
    }
    if usage.replace(char::is_whitespace, "").contains("AllowMultiple=true") {
        decl.add_qualifier("AllowMultiple = true");
    }
}

impl CSharpReader {
    pub fn new(is_contract: bool) -> Self {
        Self { is_contract, in_interface: false }
    }

    /// The head runs from after the attributes up to `end`.
    fn common_parts(self, kind: Kind, node: SyntaxNode, end: Option<SyntaxNode>) -> Decl {
        let mut decl = Decl::from_node(kind, node, end);
        let precedes = |part: &SyntaxNode| end.is_none_or(|end| part.start() < end.start());
        let parts: Vec<_> = node
            .children()
            .into_iter()
            .filter(|part| {
                precedes(part)
                    && !matches!(
                        part.kind(),
                        "attribute_list" | ";" | "=" | "constructor_initializer"
                    )
            })
            .collect();
        if let Some((first, last)) = parts.first().zip(parts.last()) {
            first.text_through(*last).clone_into(&mut decl.head);
            decl.line = first.line();
        }
        let modifiers = modifiers(node);
        // An explicit implementation is reached only through the interface that it names.
        let implemented = node.child_of_kind("explicit_interface_specifier");
        let is_open_to_all = (self.in_interface && implemented.is_none()) || kind == Kind::Variant;
        decl.visibility = visibility(&modifiers, Visibility::public_if(is_open_to_all));
        for word in modifiers {
            match word {
                "public" | "protected" | "private" | "internal" | "file" | "async" | "new"
                | "unsafe" => {}
                "partial" => decl.partial = kind != Kind::Function,
                "static" | "const" if matches!(kind, Kind::Function | Kind::Value) => {
                    decl.strict_modifiers.push(if word == "const" { "const" } else { "static" });
                    decl.outside_closed_list = true;
                }
                "static" | "virtual" => decl.add_qualifier(word),
                _ => add_droppable_qualifier(&mut decl, word, word, self.is_contract),
            }
        }
        for attribute in node
            .children_of_kind("attribute_list")
            .iter()
            .flat_map(|list| list.children_of_kind("attribute"))
        {
            let name = words(attribute.field_text("name")).next_back().unwrap_or_default();
            add_droppable_qualifier(
                &mut decl,
                &format!("[{}]", attribute.text()),
                name.trim_end_matches("Attribute"),
                self.is_contract,
            );
            let is_error = attribute.text().trim_end_matches([')', ' ']).ends_with("true");
            decl.mark_if(name.starts_with("Obsolete") && is_error, OBSOLETE_AS_ERROR);
            if name.starts_with("AttributeUsage") && !self.is_contract {
                add_attribute_usage(&mut decl, attribute.text());
            }
        }
        let has_body = node.field("body").is_some()
            || node.text().contains("=>")
            || node.text().contains("get {");
        let is_virtual = self.in_interface
            && !kind.is_type()
            && !decl.has_mark("static")
            && !decl.has_mark("const");
        let is_owed = is_virtual && !has_body;
        decl.mark_if(is_virtual, "virtual");
        decl.mark_if(!kind.is_type() && (is_owed || decl.has_mark("abstract")), mark::REQUIRED);
        decl.mark_if(kind == Kind::Enum, mark::NUMBERED);
        decl.mark_if(node.has_child("ref"), "ref");
        if let Some(interface) = implemented {
            decl.name.insert_str(0, &interface.text().replace(char::is_whitespace, ""));
        }
        generics(node, &mut decl);
        decl.params = node.field("parameters").or(node.child_of_kind("parameter_list")).map(params);
        decl.ty = CSharpTerms
            .written_field(node, "returns")
            .or_else(|| CSharpTerms.written_field(node, "type"));
        decl
    }

    pub fn type_declaration(self, node: SyntaxNode) -> Option<Decl> {
        let kind = match node.kind() {
            "class_declaration" => Kind::Class,
            "struct_declaration" | "record_declaration" => Kind::Struct,
            "interface_declaration" => Kind::Interface,
            "enum_declaration" => Kind::Enum,
            "delegate_declaration" => Kind::Function,
            _ => return None,
        };
        let body = node.field("body");
        let mut decl = self.common_parts(kind, node, body);
        decl.strict_modifiers.extend(
            ["record", "struct", "delegate"].into_iter().filter(|word| node.has_child(word)),
        );
        let bases = node
            .named_children_of("base_list")
            .into_iter()
            .filter(|base| base.kind() != "argument_list");
        decl.bases = bases
            .map(|base| {
                CSharpTerms.written(
                    base.field("type").filter(|_| base.has_child("argument_list")).unwrap_or(base),
                )
            })
            .collect();
        match body {
            Some(body) => decl.set_braced_members(
                body,
                Self { in_interface: kind == Kind::Interface, ..self }.members(body),
            ),
            None => decl.head.push(';'),
        }
        add_primary_constructor(&mut decl);
        // An attribute class that does not say where it may go may go anywhere.
        if decl.bases.iter().any(|base| words(&base.text).next_back() == Some("Attribute"))
            && !decl.has_mark("AttributeUsage")
            && !self.is_contract
        {
            add_attribute_usage(&mut decl, "AttributeTargets.All");
        }
        Some(decl)
    }

    fn members(self, body: SyntaxNode) -> Vec<Decl> {
        read_decl_list(body.named_children(), self.is_contract, |node, decls| {
            match node.kind() {
                "method_declaration"
                | "constructor_declaration"
                | "operator_declaration"
                | "conversion_operator_declaration" => decls.push(self.method(node)),
                "property_declaration" | "indexer_declaration" | "event_declaration" => {
                    decls.push(self.property(node))
                }
                "field_declaration" | "event_field_declaration" => self.fields(node, decls),
                "enum_member_declaration" => {
                    let decl = self.common_parts(Kind::Variant, node, None);
                    let value = CSharpTerms.written_field(node, "value");
                    let head = value.as_ref().map_or(format!("{},", decl.name), |value| {
                        format!("{} = {},", decl.name, value.text)
                    });
                    decls.push(Decl { head, value, ..decl });
                }
                "extension_declaration" => decls.extend(
                    node.child_of_kind("extension_body")
                        .into_iter()
                        .flat_map(|body| self.members(body)),
                ),
                "destructor_declaration" => {}
                _ => return self.type_declaration(node).map(|decl| decls.push(decl)).is_some(),
            }
            true
        })
    }

    fn method(self, node: SyntaxNode) -> Decl {
        let body = node.field("body");
        let mut decl = self.common_parts(Kind::Function, node, body);
        decl.head.push(';');
        if node.has_child("operator") {
            let symbol = ["implicit", "explicit"]
                .into_iter()
                .find(|word| node.has_child(word))
                .unwrap_or(node.field_text("operator"));
            decl.name = format!("operator {symbol}");
        }
        let needs_body = !self.in_interface
            && !modifiers(node)
                .iter()
                .any(|word| matches!(*word, "abstract" | "extern" | "partial"));
        match body {
            _ if self.is_contract => {}
            None if needs_body => decl.downgrade_status(DeclStatus::MissingBody),
            Some(body) if only_throws_not_implemented(body) => {
                decl.downgrade_status(DeclStatus::Placeholder)
            }
            _ => {}
        }
        decl
    }

    fn property(self, node: SyntaxNode) -> Decl {
        let (list, value) = (node.field("accessors"), node.field("value"));
        let is_indexer = node.kind() == "indexer_declaration";
        let mut decl = self.common_parts(
            if is_indexer { Kind::Function } else { Kind::Value },
            node,
            list.or(value),
        );
        if is_indexer {
            decl.name.push_str("this[]");
        }
        let accessors =
            list.map(|list| list.children_of_kind("accessor_declaration")).unwrap_or_default();
        let mut bodies = accessors
            .iter()
            .filter_map(|accessor| accessor.field("body"))
            .chain(value.filter(|_| list.is_none()));
        if !self.is_contract && bodies.next().is_some_and(only_throws_not_implemented) {
            decl.downgrade_status(DeclStatus::Placeholder);
        }
        if node.has_child("event") {
            decl.strict_modifiers.push("event");
            decl.head.push(';');
            return decl;
        }
        let usable = accessors
            .into_iter()
            .filter(|accessor| visibility(&modifiers(*accessor), Visibility::Public).is_public());
        let words = usable.map(|accessor| {
            [modifiers(accessor), vec![accessor.field_text("name")]].concat().join(" ")
        });
        let words: Vec<_> = words.chain(list.is_none().then(|| "get".to_owned())).collect();
        words.iter().for_each(|word| decl.add_qualifier(word));
        decl.head = format!(
            "{} {{ {}}}",
            decl.head,
            words.iter().map(|word| format!("{word}; ")).collect::<Vec<_>>().concat()
        );
        decl
    }

    fn fields(self, node: SyntaxNode, decls: &mut Vec<Decl>) {
        let Some(variables) = node.child_of_kind("variable_declaration") else {
            return;
        };
        let mut shared = self.common_parts(Kind::Value, node, Some(variables));
        shared.strict_modifiers.extend(node.has_child("event").then_some("event"));
        shared.ty = CSharpTerms.written_field(variables, "type");
        let lead: String = modifiers(node)
            .into_iter()
            .chain(node.has_child("event").then_some("event"))
            .flat_map(|word| [word, " "])
            .collect();
        for declarator in variables.children_of_kind("variable_declarator") {
            let name = declarator.field_text("name");
            let value: Option<WrittenTerm> = declarator
                .named_children()
                .pop()
                .filter(|_| declarator.has_child("="))
                .map(|value| CSharpTerms.written(value));
            decls.push(Decl {
                name: name.to_owned(),
                head: format!("{lead}{} {name};", variables.field_text("type")),
                value,
                ..shared.clone()
            });
        }
    }
}
