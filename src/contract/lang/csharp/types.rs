//! C#'s types, generics and parameters.

use crate::contract::model::{Decl, Generic, Param};
use crate::contract::node::Node;
use crate::contract::term::{Speller, Term};

const KEYWORD_TYPES: [(&str, &str); 15] = [
    ("bool", "Boolean"),
    ("byte", "Byte"),
    ("sbyte", "SByte"),
    ("char", "Char"),
    ("decimal", "Decimal"),
    ("double", "Double"),
    ("float", "Single"),
    ("int", "Int32"),
    ("uint", "UInt32"),
    ("long", "Int64"),
    ("ulong", "UInt64"),
    ("short", "Int16"),
    ("ushort", "UInt16"),
    ("object", "Object"),
    ("string", "String"),
];

pub struct Types;

impl Speller for Types {
    fn special(&self, node: Node) -> Option<Term> {
        let text = node.text();
        Some(match node.kind() {
            "predefined_type" => Term::name(
                KEYWORD_TYPES
                    .iter()
                    .find(|(keyword, _)| *keyword == text)
                    .map_or(text, |(_, name)| name),
            ),
            "identifier" | "qualified_name" | "alias_qualified_name" if !text.contains('<') => {
                Term::name(text)
            }
            "generic_name" => Term::apply(
                Term::name(node.first()?.text()),
                self.terms(node.within("type_argument_list")),
            ),
            "qualified_name" if !node.field_text("qualifier").contains('<') => {
                let arguments = node.field("name")?.within("type_argument_list");
                Term::apply(Term::name(text.split('<').next()?), self.terms(arguments))
            }
            "nullable_type" => {
                Term::apply(Term::name("Nullable"), [self.term(node.field("type")?)])
            }
            "array_rank_specifier" | "string_literal" => Term::Token(
                text.replace(|letter: char| node.has("[") && letter.is_whitespace(), ""),
            ),
            "integer_literal" | "real_literal" => Term::number(text),
            _ => return None,
        })
    }
}

pub fn generics(node: Node, decl: &mut Decl) {
    for parameter in node.within("type_parameter_list") {
        let name = parameter.field_text("name");
        decl.generics.push(Generic::named(name));
        for variance in ["in", "out"].into_iter().filter(|word| parameter.has(word)) {
            decl.promise(&format!("{variance} {name}"));
        }
    }
    for clause in node.all("type_parameter_constraints_clause") {
        let subject = clause.first().map_or("", |name| name.text());
        decl.bounds.extend(
            clause
                .all("type_parameter_constraint")
                .into_iter()
                .map(|bound| Types.bound(subject, bound)),
        );
    }
}

pub fn params(list: Node) -> Vec<Param> {
    let mut params: Vec<_> = list.all("parameter").into_iter().map(param).collect();
    // The grammar gives a `params` array no node of its own.
    if let Some((keyword, name)) = list.child("params").zip(list.field("name")) {
        let position =
            list.all("parameter").iter().filter(|other| other.start() < keyword.start()).count();
        params.insert(
            position,
            Param {
                mode: "params".to_owned(),
                text: keyword.through(name).to_owned(),
                ..param(list)
            },
        );
    }
    params
}

fn param(node: Node) -> Param {
    let parts: Vec<_> =
        node.children().into_iter().filter(|part| part.kind() != "attribute_list").collect();
    let modes: Vec<_> = parts
        .iter()
        .map(Node::text)
        .filter(|word| matches!(*word, "this" | "ref" | "out" | "in" | "params" | "readonly"))
        .collect();
    let default = parts.last().filter(|_| node.has("="));
    Param {
        name: Some(node.field_text("name").trim_start_matches('@').to_owned()),
        mode: modes.join(" "),
        optional: default.is_some(),
        ty: Types.spell_field(node, "type"),
        default: default.map(|value| Types.spell(*value)),
        text: parts.first().unwrap_or(&node).through(node).to_owned(),
        ..Param::default()
    }
}
