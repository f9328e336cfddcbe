//! Reads C#'s types and their members.

use super::types::{Types, generics, params};
use crate::contract::lang::is_placeholder;
use crate::contract::lang::nominal::{offer, visibility};
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Kind, Status, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::term::{Spelled, Speller};

#[derive(Clone, Copy)]
pub struct Reader {
    pub contract: bool,
    in_interface: bool,
}

fn modifiers(node: Node<'_>) -> Vec<&str> {
    node.all("modifier").iter().map(Node::text).collect()
}

fn gives_up(body: Node) -> bool {
    let throws = |last: Node| {
        last.kind().starts_with("throw")
            && words(last.text()).any(|word| word == "NotImplementedException")
    };
    is_placeholder(&body.named(), throws)
}

impl Reader {
    pub fn new(contract: bool) -> Self {
        Self { contract, in_interface: false }
    }

    /// The head runs from after the attributes up to `end`.
    fn headed(self, kind: Kind, node: Node, end: Option<Node>) -> Decl {
        let mut decl = Decl::headed(kind, node, end);
        let precedes = |part: &Node| end.is_none_or(|end| part.start() < end.start());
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
            first.through(*last).clone_into(&mut decl.head);
            decl.line = first.line();
        }
        let modifiers = modifiers(node);
        // An explicit implementation is reached only through the interface that it names.
        let implemented = node.child("explicit_interface_specifier");
        let is_open_to_all = (self.in_interface && implemented.is_none()) || kind == Kind::Variant;
        decl.visibility = visibility(&modifiers, Visibility::public_if(is_open_to_all));
        for word in modifiers {
            match word {
                "public" | "protected" | "private" | "internal" | "file" | "async" | "new"
                | "unsafe" => {}
                "partial" => decl.partial = kind != Kind::Function,
                "static" | "const" if matches!(kind, Kind::Function | Kind::Value) => {
                    decl.markers.push(if word == "const" { "const" } else { "static" });
                    decl.auxiliary = true;
                }
                "static" | "virtual" => decl.promise(word),
                _ => offer(&mut decl, word, word, self.contract),
            }
        }
        for attribute in node.all("attribute_list").iter().flat_map(|list| list.all("attribute")) {
            let name = words(attribute.field_text("name")).next_back().unwrap_or_default();
            offer(
                &mut decl,
                &format!("[{}]", attribute.text()),
                name.trim_end_matches("Attribute"),
                self.contract,
            );
        }
        if let Some(interface) = implemented {
            decl.name.insert_str(0, &interface.text().replace(char::is_whitespace, ""));
        }
        generics(node, &mut decl);
        decl.params = node.field("parameters").or(node.child("parameter_list")).map(params);
        decl.ty = Types.spell_field(node, "returns").or_else(|| Types.spell_field(node, "type"));
        decl
    }

    pub fn named_type(self, node: Node) -> Option<Decl> {
        let kind = match node.kind() {
            "class_declaration" => Kind::Class,
            "struct_declaration" | "record_declaration" => Kind::Struct,
            "interface_declaration" => Kind::Interface,
            "enum_declaration" => Kind::Enum,
            "delegate_declaration" => Kind::Function,
            _ => return None,
        };
        let body = node.field("body");
        let mut decl = self.headed(kind, node, body);
        decl.markers
            .extend(["record", "struct", "delegate"].into_iter().filter(|word| node.has(word)));
        let bases =
            node.within("base_list").into_iter().filter(|base| base.kind() != "argument_list");
        decl.bases = bases
            .map(|base| {
                Types
                    .spell(base.field("type").filter(|_| base.has("argument_list")).unwrap_or(base))
            })
            .collect();
        match body {
            Some(body) => decl.enclose(
                body,
                Self { in_interface: kind == Kind::Interface, ..self }.members(body),
            ),
            None => decl.head.push(';'),
        }
        Some(decl)
    }

    fn members(self, body: Node) -> Vec<Decl> {
        read_list(body.named(), self.contract, |node, decls| {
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
                    let decl = self.headed(Kind::Variant, node, None);
                    let value = Types.spell_field(node, "value");
                    let head = value.as_ref().map_or(format!("{},", decl.name), |value| {
                        format!("{} = {},", decl.name, value.text)
                    });
                    decls.push(Decl { head, value, ..decl });
                }
                "extension_declaration" => decls.extend(
                    node.child("extension_body").into_iter().flat_map(|body| self.members(body)),
                ),
                "destructor_declaration" => {}
                _ => return self.named_type(node).map(|decl| decls.push(decl)).is_some(),
            }
            true
        })
    }

    fn method(self, node: Node) -> Decl {
        let body = node.field("body");
        let mut decl = self.headed(Kind::Function, node, body);
        decl.head.push(';');
        if node.has("operator") {
            let symbol = ["implicit", "explicit"]
                .into_iter()
                .find(|word| node.has(word))
                .unwrap_or(node.field_text("operator"));
            decl.name = format!("operator {symbol}");
        }
        let needs_body = !self.in_interface
            && !modifiers(node)
                .iter()
                .any(|word| matches!(*word, "abstract" | "extern" | "partial"));
        match body {
            _ if self.contract => {}
            None if needs_body => decl.flag(Status::Bodiless),
            Some(body) if gives_up(body) => decl.flag(Status::Placeholder),
            _ => {}
        }
        decl
    }

    fn property(self, node: Node) -> Decl {
        let (list, value) = (node.field("accessors"), node.field("value"));
        let is_indexer = node.kind() == "indexer_declaration";
        let mut decl = self.headed(
            if is_indexer { Kind::Function } else { Kind::Value },
            node,
            list.or(value),
        );
        if is_indexer {
            decl.name.push_str("this[]");
        }
        let accessors = list.map(|list| list.all("accessor_declaration")).unwrap_or_default();
        let mut bodies = accessors
            .iter()
            .filter_map(|accessor| accessor.field("body"))
            .chain(value.filter(|_| list.is_none()));
        if !self.contract && bodies.next().is_some_and(gives_up) {
            decl.flag(Status::Placeholder);
        }
        if node.has("event") {
            decl.markers.push("event");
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
        words.iter().for_each(|word| decl.promise(word));
        decl.head = format!(
            "{} {{ {}}}",
            decl.head,
            words.iter().map(|word| format!("{word}; ")).collect::<Vec<_>>().concat()
        );
        decl
    }

    fn fields(self, node: Node, decls: &mut Vec<Decl>) {
        let Some(variables) = node.child("variable_declaration") else {
            return;
        };
        let mut shared = self.headed(Kind::Value, node, Some(variables));
        shared.markers.extend(node.has("event").then_some("event"));
        shared.ty = Types.spell_field(variables, "type");
        let lead: String = modifiers(node)
            .into_iter()
            .chain(node.has("event").then_some("event"))
            .flat_map(|word| [word, " "])
            .collect();
        for declarator in variables.all("variable_declarator") {
            let name = declarator.field_text("name");
            let value: Option<Spelled> = declarator
                .named()
                .pop()
                .filter(|_| declarator.has("="))
                .map(|value| Types.spell(value));
            decls.push(Decl {
                name: name.to_owned(),
                head: format!("{lead}{} {name};", variables.field_text("type")),
                value,
                ..shared.clone()
            });
        }
    }
}
