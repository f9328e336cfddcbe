//! C#'s types, generics and parameters.

use crate::contract::model::{Decl, Generic, Param};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader};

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

pub struct CSharpTerms;

impl TermReader for CSharpTerms {
    fn special_term(&self, node: SyntaxNode) -> Option<Term> {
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
            "generic_name" => Term::with_arguments(
                Term::name(node.first_named_child()?.text()),
                self.terms(node.named_children_of("type_argument_list")),
            ),
            "qualified_name" if !node.field_text("qualifier").contains('<') => {
                let arguments = node.field("name")?.named_children_of("type_argument_list");
                Term::with_arguments(Term::name(text.split('<').next()?), self.terms(arguments))
            }
            "nullable_type" => {
                Term::with_arguments(Term::name("Nullable"), [self.term(node.field("type")?)])
            }
            "array_rank_specifier" | "string_literal" => Term::Token(
                text.replace(|letter: char| node.has_child("[") && letter.is_whitespace(), ""),
            ),
            "integer_literal" | "real_literal" => Term::number(text),
            _ => return None,
        })
    }
}

pub fn generics(node: SyntaxNode, decl: &mut Decl) {
    for parameter in node.named_children_of("type_parameter_list") {
        let name = parameter.field_text("name");
        decl.generics.push(Generic::named(name));
        for variance in ["in", "out"].into_iter().filter(|word| parameter.has_child(word)) {
            decl.add_qualifier(&format!("{variance} {name}"));
        }
    }
    for clause in node.children_of_kind("type_parameter_constraints_clause") {
        let subject = clause.first_named_child().map_or("", |name| name.text());
        decl.bounds.extend(
            clause
                .children_of_kind("type_parameter_constraint")
                .into_iter()
                .map(|bound| CSharpTerms.bound_on(subject, bound)),
        );
    }
}

pub fn params(list: SyntaxNode) -> Vec<Param> {
    let mut params: Vec<_> = list.children_of_kind("parameter").into_iter().map(param).collect();
    // The grammar gives a `params` array no node of its own.
    if let Some((keyword, name)) = list.child_of_kind("params").zip(list.field("name")) {
        let position = list
            .children_of_kind("parameter")
            .iter()
            .filter(|other| other.start() < keyword.start())
            .count();
        params.insert(
            position,
            Param {
                mode: "params".to_owned(),
                text: keyword.text_through(name).to_owned(),
                ..param(list)
            },
        );
    }
    params
}

fn param(node: SyntaxNode) -> Param {
    let parts: Vec<_> =
        node.children().into_iter().filter(|part| part.kind() != "attribute_list").collect();
    let modes: Vec<_> = parts
        .iter()
        .map(SyntaxNode::text)
        .filter(|word| matches!(*word, "this" | "ref" | "out" | "in" | "params" | "readonly"))
        .collect();
    let default = parts.last().filter(|_| node.has_child("="));
    Param {
        name: Some(node.field_text("name").trim_start_matches('@').to_owned()),
        mode: modes.join(" "),
        optional: default.is_some(),
        ty: CSharpTerms.written_field(node, "type"),
        default: default.map(|value| CSharpTerms.written(*value)),
        text: parts.first().unwrap_or(&node).text_through(node).to_owned(),
        ..Param::default()
    }
}
