//! TypeScript's classes, interfaces, enums, aliases and variables.

use super::functions::{
    as_function, fold_overloads, function, generics, infer_props, leading_keywords, method_of,
    without_wrappers,
};
use super::types::{TypeScriptTerms, inferred_type, property_name, type_in_field};
use crate::contract::lang::FileRole;
use crate::contract::model::{Decl, DeclStatus, Kind, Visibility, mark, read_decl_list};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader, WrittenTerm};

#[derive(Clone, Copy)]
pub struct TypeScriptReader {
    pub role: FileRole,
    /// Under `declare`.
    pub ambient: bool,
}

impl TypeScriptReader {
    pub fn is_contract(self) -> bool {
        self.role == FileRole::Contract
    }

    /// Folds overloads, and allows a missing body where none is expected.
    pub fn resolve_missing_bodies(self, decls: Vec<Decl>) -> Vec<Decl> {
        let mut decls = fold_overloads(decls);
        for decl in &mut decls {
            let forgiven = match decl.status {
                DeclStatus::MissingBody => {
                    self.role == FileRole::Stub
                        || (self.is_contract()
                            && !self.ambient
                            && !decl.head.starts_with("declare "))
                }
                DeclStatus::Placeholder => self.is_contract(),
                _ => false,
            };
            if forgiven {
                decl.status = DeclStatus::Valid;
            }
        }
        decls
    }

    pub fn class(self, name: &str, node: SyntaxNode) -> Decl {
        let body = node.field("body");
        let mut decl = Decl { name: name.to_owned(), ..Decl::from_node(Kind::Class, node, body) };
        let keyword = if node.has_child("abstract") { "abstract class" } else { "class" };
        let heritage = node
            .child_of_kind("class_heritage")
            .map(|heritage| format!(" {}", heritage.text()))
            .unwrap_or_default();
        decl.head = format!(
            "{keyword} {}{}{heritage}",
            if name == "default" { "" } else { name },
            node.field_text("type_parameters")
        );
        if node.has_child("abstract") {
            decl.add_qualifier("abstract");
        }
        decl.marks.push(mark::VALUE);
        generics(node, &mut decl);
        for clause in node.named_children_of("class_heritage") {
            match clause.field("value") {
                Some(base) => {
                    let mut written = TypeScriptTerms.written(base);
                    if let Some(arguments) = clause.field("type_arguments") {
                        decl.bases.push(written.clone().non_binding(true));
                        written.term = Term::with_arguments(
                            written.term,
                            TypeScriptTerms.terms(arguments.named_children()),
                        );
                        base.text_through(arguments).clone_into(&mut written.text);
                    }
                    decl.bases.push(written);
                }
                None => decl.bases.extend(
                    clause.named_children().into_iter().map(|base| TypeScriptTerms.written(base)),
                ),
            }
        }
        if let Some(body) = body {
            decl.set_braced_members(body, self.members(body, true));
        }
        decl
    }

    pub fn interface(self, node: SyntaxNode) -> Decl {
        let body = node.field("body");
        let mut decl = Decl { partial: true, ..Decl::from_node(Kind::Interface, node, body) };
        generics(node, &mut decl);
        decl.bases = node
            .named_children_of("extends_type_clause")
            .into_iter()
            .map(|base| TypeScriptTerms.written(base))
            .collect();
        if let Some(body) = body {
            decl.set_braced_members(body, self.members(body, false));
            decl.value = decl.bases.is_empty().then(|| written_out(body));
        }
        decl
    }

    /// An alias of an object type is read as the interface that it amounts to.
    pub fn alias(self, node: SyntaxNode) -> Decl {
        let value = type_in_field(node, "value");
        let is_object = |ty: &SyntaxNode| {
            ty.kind() == "object_type"
                && !ty.named_children().iter().any(|member| member.has_child("mapped_type_clause"))
        };
        let mut decl = Decl::from_node(
            if value.is_some_and(|ty| is_object(&ty)) { Kind::Interface } else { Kind::Alias },
            node,
            value.filter(is_object),
        );
        generics(node, &mut decl);
        match value {
            Some(body) if is_object(&body) => {
                decl.head.push_str(" =");
                decl.value = Some(written_out(body));
                decl.set_braced_members(body, self.members(body, false));
            }
            Some(ty) => {
                decl.head.push(';');
                decl.ty = Some(TypeScriptTerms.written(ty));
                // A signature without an owner can be met by a part of an intersection.
                let parts = ty
                    .operands(|link| link.kind() == "intersection_type")
                    .into_iter()
                    .filter(is_object);
                decl.members = parts
                    .flat_map(|part| self.members(part, false))
                    .chain((ty.kind() == "function_type").then(|| function(Decl::CALL, ty)))
                    .map(|member| Decl { implied: true, ..member })
                    .collect();
            }
            None => {}
        }
        decl
    }

    pub fn enumeration(self, node: SyntaxNode) -> Decl {
        let body = node.field("body");
        let mut decl = Decl { partial: true, ..Decl::from_node(Kind::Enum, node, body) };
        decl.marks.extend([mark::NUMBERED, mark::VALUE]);
        decl.mark_if(node.has_child("const"), "const");
        let Some(body) = body else { return decl };
        let variants =
            read_decl_list(body.named_children(), self.is_contract(), |variant, decls| {
                decls.push(Decl {
                    name: property_name(variant.field("name").unwrap_or(variant)),
                    head: format!("{},", variant.text()),
                    visibility: Visibility::Public,
                    value: TypeScriptTerms.written_field(variant, "value"),
                    ..Decl::from_node(Kind::Variant, variant, None)
                });
                true
            });
        decl.set_braced_members(body, variants);
        decl
    }

    fn members(self, body: SyntaxNode, in_class: bool) -> Vec<Decl> {
        let mut properties = Vec::new();
        let mut members = self.resolve_missing_bodies(read_decl_list(
            body.named_children(),
            self.is_contract(),
            |node, decls| {
                let first = decls.len();
                let known = self.member(node, in_class, decls);
                for decl in &mut decls[first..] {
                    apply_modifiers(node, decl);
                    let is_owed =
                        !in_class && !node.has_child("?") && node.kind() != "index_signature";
                    decl.mark_if(
                        !decl.implied && (is_owed || node.has_child("abstract")),
                        mark::REQUIRED,
                    );
                    decl.mark_if(node.has_child("override_modifier"), mark::OVERRIDE);
                }
                if node.field_text("name") == "constructor" {
                    properties.extend(self.parameter_properties(node));
                }
                known
            },
        ));
        members.extend(properties);
        members
    }

    /// The fields that `constructor(public id: Id)` declares.
    fn parameter_properties(self, constructor: SyntaxNode) -> Vec<Decl> {
        let mut decls = Vec::new();
        for param in constructor.field_children("parameters").into_iter().filter(|param| {
            param.has_child("accessibility_modifier") || param.has_child("readonly")
        }) {
            let first = decls.len();
            self.property(param, "pattern", None, &mut decls);
            decls[first..].iter_mut().for_each(|decl| apply_modifiers(param, decl));
        }
        decls
    }

    fn property(
        self,
        node: SyntaxNode,
        name_field: &str,
        value: Option<SyntaxNode>,
        decls: &mut Vec<Decl>,
    ) {
        let Some(name) = node.field(name_field) else {
            return;
        };
        let first = decls.len();
        self.variable(&property_name(name), node, value, decls);
        for decl in &mut decls[first..] {
            let is_method = decl.kind == Kind::Function && node.field("type").is_none();
            let lead = if is_method { leading_keywords(decl, "") } else { String::new() };
            let mark = if node.has_child("?") { "?" } else { "" };
            decl.head = format!("{}{lead}{}{mark}{}", modifier_text(node), name.text(), decl.head);
        }
    }

    fn member(self, node: SyntaxNode, in_class: bool, decls: &mut Vec<Decl>) -> bool {
        let name = node.field("name").map(property_name).unwrap_or_default();
        let mut decl = match node.kind() {
            "public_field_definition" | "property_signature" => {
                self.property(node, "name", node.field("value"), decls);
                return true;
            }
            "method_definition" | "method_signature" | "abstract_method_signature" => {
                function(&name, node)
            }
            "call_signature" => function(Decl::CALL, node),
            "construct_signature" => function("new()", node),
            "index_signature" => Decl {
                name: format!(
                    "[{}]",
                    node.field_text("index_type").replace(char::is_whitespace, "")
                ),
                ty: type_in_field(node, "type").map(|ty| TypeScriptTerms.written(ty)),
                ..Decl::from_node(Kind::Value, node, None)
            },
            kind => return matches!(kind, "decorator" | "class_static_block"),
        };
        let first =
            node.children().into_iter().find(|part| part.kind() != "decorator").unwrap_or(node);
        let last = node
            .children()
            .into_iter()
            .rfind(|part| !matches!(part.kind(), "statement_block" | ";"))
            .unwrap_or(node);
        decl.head = format!("{};", first.text_through(last));
        if let Some(accessor) = ["get", "set"].into_iter().find(|word| node.has_child(word)) {
            decl.kind = Kind::Accessor;
            decl.add_qualifier(accessor);
        }
        if in_class && node.kind() == "method_signature" && !node.has_child("?") {
            decl.downgrade_status(DeclStatus::MissingBody);
        }
        decls.push(decl);
        true
    }

    /// A variable or property. Its head is what follows the name. One that holds a function is
    /// read as a function. If it has a type annotation, it is also read as a value, and the form
    /// that the annotation does not describe is implied.
    pub fn variable(
        self,
        name: &str,
        node: SyntaxNode,
        value: Option<SyntaxNode>,
        decls: &mut Vec<Decl>,
    ) {
        // Callers of a function that is cast see only the type that it is cast to.
        let cast = value.filter(|it| it.kind() == "as_expression" && as_function(*it).is_some());
        let annotation =
            type_in_field(node, "type").or_else(|| cast?.named_children().get(1).copied());
        let mut plain = Decl { name: name.to_owned(), ..Decl::from_node(Kind::Value, node, value) };
        plain.head = annotation.map_or(";".to_owned(), |ty| format!(": {};", ty.text()));
        plain.ty =
            annotation.map(|ty| TypeScriptTerms.written(ty)).or_else(|| inferred_type(value?));
        let implementation = value.and_then(|value| {
            let mut decl = function(name, as_function(value)?);
            infer_props(&mut decl, annotation, value);
            decl.head.push(';');
            Some(Decl { line: plain.line, ..decl })
        });
        if let Some(implementation) = &implementation {
            plain.downgrade_status(implementation.status);
        } else {
            plain.value = value.map(|value| {
                TypeScriptTerms.written(if value.has_child("const") {
                    without_wrappers(value)
                } else {
                    value
                })
            });
        }
        // The members of an exported object are as public as those of a class.
        if let Some(object) = value
            .map(without_wrappers)
            .filter(|value| value.kind() == "object" && !self.is_contract() && annotation.is_none())
        {
            plain.members = properties(object);
        }
        match (annotation, implementation) {
            (Some(ty), _) if ty.kind() == "function_type" => {
                decls.push(Decl {
                    head: plain.head.clone(),
                    status: plain.status,
                    line: plain.line,
                    ..function(name, ty)
                });
                decls.push(Decl { implied: true, ..plain });
            }
            (Some(_), Some(implementation)) => {
                decls.extend([plain, Decl { implied: true, ..implementation }])
            }
            (None, Some(implementation)) => decls.push(implementation),
            (_, None) => decls.push(plain),
        }
    }
}

/// An object type as a term, for a signature that has it in place of the name.
fn written_out(body: SyntaxNode) -> WrittenTerm {
    WrittenTerm::new("", TypeScriptTerms.term(body)).non_binding(true)
}

pub fn properties(object: SyntaxNode) -> Vec<Decl> {
    let read = object
        .named_children()
        .into_iter()
        .filter_map(|it| method_of(it).or_else(|| plain_property(it)));
    read.map(|it| Decl { visibility: Visibility::Public, ..it }).collect()
}

fn plain_property(property: SyntaxNode) -> Option<Decl> {
    let name =
        property.field("key").or(Some(property).filter(|it| it.kind().starts_with("shorthand")))?;
    let ty = property.field("value").and_then(inferred_type);
    let object = property.field("value").filter(|it| it.kind() == "object" && !it.is_too_deep());
    Some(Decl {
        head: name.text().to_owned(),
        ty,
        members: object.map(properties).unwrap_or_default(),
        ..Decl::new(Kind::Value, &property_name(name), property)
    })
}

fn modifier_text(member: SyntaxNode) -> String {
    let kept = member.children().into_iter().filter(|part| {
        matches!(part.kind(), "accessibility_modifier" | "static" | "abstract" | "readonly")
    });
    kept.map(|part| format!("{} ", part.text())).collect()
}

fn apply_modifiers(member: SyntaxNode, decl: &mut Decl) {
    decl.visibility =
        match member.child_of_kind("accessibility_modifier").map(|modifier| modifier.text()) {
            _ if decl.name.starts_with('#') => Visibility::Limited("private".to_owned()),
            None | Some("public") => Visibility::Public,
            Some(limited) => Visibility::Limited(limited.to_owned()),
        };
    decl.strict_modifiers.extend(member.has_child("static").then_some("static"));
    decl.strict_modifiers.extend(member.has_child("?").then_some("optional"));
    for word in ["readonly", "abstract"].into_iter().filter(|word| member.has_child(word)) {
        decl.add_qualifier(word);
    }
}
