//! Go's types, parameters and literals.

use super::declarations::GoReader;

use crate::contract::model::Param;
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader, WrittenTerm};

impl GoReader {
    pub(super) fn params(&self, list: SyntaxNode) -> Vec<Param> {
        let mut params = Vec::new();
        for group in list.named_children() {
            let dots = if group.has_child("...") { "..." } else { "" };
            let param = |name: Option<&str>| Param {
                name: name.map(str::to_owned),
                mode: if dots.is_empty() { String::new() } else { "variadic".to_owned() },
                ty: self.written_field(group, "type"),
                text: format!("{} {dots}{}", name.unwrap_or_default(), group.field_text("type")),
                ..Param::default()
            };
            match group.fields("name").as_slice() {
                [] => params.push(param(None)),
                names => params.extend(names.iter().map(|name| param(Some(name.text())))),
            }
        }
        params
    }

    /// The types in a list of parameters or results. Their names are no part of a type.
    pub(super) fn types_of(&self, list: Option<SyntaxNode>) -> Term {
        let typed = |param: Param| {
            Term::with_arguments(Term::Token(param.mode), param.ty.map(|ty| ty.term))
        };
        Term::List(match list {
            Some(list) if list.kind() == "parameter_list" => {
                self.params(list).into_iter().map(typed).collect()
            }
            single => single
                .map(|ty| typed(Param { ty: Some(self.written(ty)), ..Param::default() }))
                .into_iter()
                .collect(),
        })
    }
}

impl TermReader for GoReader {
    fn special_term(&self, node: SyntaxNode) -> Option<Term> {
        Some(match (node.kind(), node.text()) {
            ("type_identifier", "byte") => Term::name("uint8"),
            ("type_identifier", "rune") => Term::name("int32"),
            ("type_identifier" | "qualified_type" | "identifier", name) => Term::name(name),
            ("int_literal" | "float_literal", text) => Term::number(text),
            ("interpreted_string_literal", text) => {
                Term::string(text.get(1..text.len().checked_sub(1)?)?)
            }
            ("raw_string_literal", text) => {
                Term::string(&text.trim_matches('`').replace('\\', "\\\\"))
            }
            ("parenthesized_type" | "parenthesized_expression", _) => {
                self.term(node.first_named_child()?)
            }
            ("interface_type", _) if node.first_named_child().is_none() => Term::name("any"),
            ("interface_type", _) => Term::set("{}", self.terms(node.named_children())),
            ("type_elem" | "type_constraint", _) => {
                Term::set("|", self.terms(node.named_children()))
            }
            ("field_declaration_list", _) => Term::set(
                "{}",
                self.fields(node).into_iter().map(|field| {
                    Term::with_arguments(Term::Token(field.name), field.ty.map(|ty| ty.term))
                }),
            ),
            ("function_type" | "method_elem", _) => {
                let name = Term::token(node.field_text("name"));
                Term::with_arguments(
                    name,
                    [self.types_of(node.field("parameters")), self.types_of(node.field("result"))],
                )
            }
            _ => return None,
        })
    }
}

pub(super) fn literal_type(value: SyntaxNode) -> Option<WrittenTerm> {
    Some(WrittenTerm::inferred(match value.kind() {
        "int_literal" => "int",
        "float_literal" => "float64",
        "interpreted_string_literal" | "raw_string_literal" => "string",
        "true" | "false" => "bool",
        "call_expression"
            if matches!(value.field_text("function"), "errors.New" | "fmt.Errorf") =>
        {
            "error"
        }
        _ => return None,
    }))
}
