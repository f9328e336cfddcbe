//! TypeScript's classes, interfaces, enums, aliases and variables.

use super::functions::{
    as_function, fold_overloads, function, generics, infer_props, keywords, method_of, unwrap,
};
use super::types::{Types, annotated, inferred, key};
use crate::contract::lang::Flavour;
use crate::contract::model::{Decl, Kind, Status, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::term::{Speller, Term};

#[derive(Clone, Copy)]
pub struct Reader {
    pub flavour: Flavour,
    /// Under `declare`.
    pub ambient: bool,
}

impl Reader {
    pub fn is_contract(self) -> bool {
        self.flavour == Flavour::Contract
    }

    /// Folds overloads, and forgives a missing body where none is expected.
    pub fn settle(self, decls: Vec<Decl>) -> Vec<Decl> {
        let mut decls = fold_overloads(decls);
        for decl in &mut decls {
            let forgiven = match decl.status {
                Status::Bodiless => {
                    self.flavour == Flavour::Stub
                        || (self.is_contract()
                            && !self.ambient
                            && !decl.head.starts_with("declare "))
                }
                Status::Placeholder => self.is_contract(),
                _ => false,
            };
            if forgiven {
                decl.status = Status::Sound;
            }
        }
        decls
    }

    pub fn class(self, name: &str, node: Node) -> Decl {
        let body = node.field("body");
        let mut decl = Decl { name: name.to_owned(), ..Decl::headed(Kind::Class, node, body) };
        let keyword = if node.has("abstract") { "abstract class" } else { "class" };
        let heritage = node
            .child("class_heritage")
            .map(|heritage| format!(" {}", heritage.text()))
            .unwrap_or_default();
        decl.head = format!(
            "{keyword} {}{}{heritage}",
            if name == "default" { "" } else { name },
            node.field_text("type_parameters")
        );
        if node.has("abstract") {
            decl.promise("abstract");
        }
        generics(node, &mut decl);
        for clause in node.within("class_heritage") {
            match clause.field("value") {
                Some(base) => {
                    let mut spelled = Types.spell(base);
                    if let Some(arguments) = clause.field("type_arguments") {
                        decl.bases.push(spelled.clone().incidental(true));
                        spelled.term = Term::apply(spelled.term, Types.terms(arguments.named()));
                        base.through(arguments).clone_into(&mut spelled.text);
                    }
                    decl.bases.push(spelled);
                }
                None => decl.bases.extend(clause.named().into_iter().map(|base| Types.spell(base))),
            }
        }
        if let Some(body) = body {
            decl.enclose(body, self.members(body, true));
        }
        decl
    }

    pub fn interface(self, node: Node) -> Decl {
        let body = node.field("body");
        let mut decl = Decl { partial: true, ..Decl::headed(Kind::Interface, node, body) };
        generics(node, &mut decl);
        decl.bases =
            node.within("extends_type_clause").into_iter().map(|base| Types.spell(base)).collect();
        if let Some(body) = body {
            decl.enclose(body, self.members(body, false));
        }
        decl
    }

    /// An alias of an object type is read as the interface that it amounts to.
    pub fn alias(self, node: Node) -> Decl {
        let value = annotated(node, "value");
        let is_object = |ty: &Node| {
            ty.kind() == "object_type"
                && !ty.named().iter().any(|member| member.has("mapped_type_clause"))
        };
        let mut decl = Decl::headed(
            if value.is_some_and(|ty| is_object(&ty)) { Kind::Interface } else { Kind::Alias },
            node,
            value.filter(is_object),
        );
        generics(node, &mut decl);
        match value {
            Some(body) if is_object(&body) => {
                decl.head.push_str(" =");
                decl.enclose(body, self.members(body, false));
            }
            Some(ty) => {
                decl.head.push(';');
                decl.ty = Some(Types.spell(ty));
                // A bare signature can be met by a part of an intersection.
                let parts = ty
                    .operands(|link| link.kind() == "intersection_type")
                    .into_iter()
                    .filter(is_object);
                decl.members = parts
                    .flat_map(|part| self.members(part, false))
                    .map(|member| Decl { implied: true, ..member })
                    .collect();
            }
            None => {}
        }
        decl
    }

    pub fn enumeration(self, node: Node) -> Decl {
        let body = node.field("body");
        let mut decl = Decl { partial: true, ..Decl::headed(Kind::Enum, node, body) };
        let Some(body) = body else { return decl };
        let variants = read_list(body.named(), self.is_contract(), |variant, decls| {
            decls.push(Decl {
                name: key(variant.field("name").unwrap_or(variant)),
                head: format!("{},", variant.text()),
                visibility: Visibility::Public,
                value: Types.spell_field(variant, "value"),
                ..Decl::headed(Kind::Variant, variant, None)
            });
            true
        });
        decl.enclose(body, variants);
        decl
    }

    fn members(self, body: Node, in_class: bool) -> Vec<Decl> {
        let mut properties = Vec::new();
        let mut members =
            self.settle(read_list(body.named(), self.is_contract(), |node, decls| {
                let first = decls.len();
                let known = self.member(node, in_class, decls);
                for decl in &mut decls[first..] {
                    modify(node, decl);
                }
                if node.field_text("name") == "constructor" {
                    properties.extend(self.parameter_properties(node));
                }
                known
            }));
        members.extend(properties);
        members
    }

    /// The fields that `constructor(public id: Id)` declares.
    fn parameter_properties(self, constructor: Node) -> Vec<Decl> {
        let mut decls = Vec::new();
        for param in constructor
            .list("parameters")
            .into_iter()
            .filter(|param| param.has("accessibility_modifier") || param.has("readonly"))
        {
            let first = decls.len();
            self.property(param, "pattern", None, &mut decls);
            decls[first..].iter_mut().for_each(|decl| modify(param, decl));
        }
        decls
    }

    fn property(self, node: Node, name_field: &str, value: Option<Node>, decls: &mut Vec<Decl>) {
        let Some(name) = node.field(name_field) else {
            return;
        };
        let first = decls.len();
        self.variable(&key(name), node, value, decls);
        for decl in &mut decls[first..] {
            let is_method = decl.kind == Kind::Function && node.field("type").is_none();
            let lead = if is_method { keywords(decl, "") } else { String::new() };
            let mark = if node.has("?") { "?" } else { "" };
            decl.head = format!("{}{lead}{}{mark}{}", modifiers(node), name.text(), decl.head);
        }
    }

    fn member(self, node: Node, in_class: bool, decls: &mut Vec<Decl>) -> bool {
        let name = node.field("name").map(key).unwrap_or_default();
        let mut decl = match node.kind() {
            "public_field_definition" | "property_signature" => {
                self.property(node, "name", node.field("value"), decls);
                return true;
            }
            "method_definition" | "method_signature" | "abstract_method_signature" => {
                function(&name, node)
            }
            "call_signature" => function("()", node),
            "construct_signature" => function("new()", node),
            "index_signature" => Decl {
                name: format!(
                    "[{}]",
                    node.field_text("index_type").replace(char::is_whitespace, "")
                ),
                ty: annotated(node, "type").map(|ty| Types.spell(ty)),
                ..Decl::headed(Kind::Value, node, None)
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
        decl.head = format!("{};", first.through(last));
        if let Some(accessor) = ["get", "set"].into_iter().find(|word| node.has(word)) {
            decl.kind = Kind::Accessor;
            decl.promise(accessor);
        }
        if in_class && node.kind() == "method_signature" && !node.has("?") {
            decl.flag(Status::Bodiless);
        }
        decls.push(decl);
        true
    }

    /// A variable or property. Its head is what follows the name. One that holds a function is
    /// offered both as a value and as a function, and listed as whichever its text says more of.
    pub fn variable(self, name: &str, node: Node, value: Option<Node>, decls: &mut Vec<Decl>) {
        let annotation = annotated(node, "type");
        let mut plain = Decl { name: name.to_owned(), ..Decl::headed(Kind::Value, node, value) };
        plain.head = annotation.map_or(";".to_owned(), |ty| format!(": {};", ty.text()));
        plain.ty = annotation.map(|ty| Types.spell(ty)).or_else(|| inferred(value?));
        let implementation = value.and_then(|value| {
            let mut decl = function(name, as_function(value)?);
            infer_props(&mut decl, annotation, value);
            decl.head.push(';');
            Some(Decl { line: plain.line, ..decl })
        });
        if let Some(implementation) = &implementation {
            plain.flag(implementation.status);
        } else {
            plain.value = value
                .map(|value| Types.spell(if value.has("const") { unwrap(value) } else { value }));
        }
        // The methods of an exported object are as public as those of a class.
        if let Some(object) = value
            .map(unwrap)
            .filter(|value| value.kind() == "object" && !self.is_contract() && annotation.is_none())
        {
            plain.members = object
                .named()
                .into_iter()
                .filter_map(method_of)
                .map(|method| Decl { visibility: Visibility::Public, ..method })
                .collect();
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

fn modifiers(member: Node) -> String {
    let kept = member.children().into_iter().filter(|part| {
        matches!(part.kind(), "accessibility_modifier" | "static" | "abstract" | "readonly")
    });
    kept.map(|part| format!("{} ", part.text())).collect()
}

fn modify(member: Node, decl: &mut Decl) {
    decl.visibility = match member.child("accessibility_modifier").map(|modifier| modifier.text()) {
        _ if decl.name.starts_with('#') => Visibility::Limited("private".to_owned()),
        None | Some("public") => Visibility::Public,
        Some(limited) => Visibility::Limited(limited.to_owned()),
    };
    decl.markers.extend(member.has("static").then_some("static"));
    decl.markers.extend(member.has("?").then_some("optional"));
    for word in ["readonly", "abstract"].into_iter().filter(|word| member.has(word)) {
        decl.promise(word);
    }
}
