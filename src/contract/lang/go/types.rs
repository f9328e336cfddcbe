//! Go's types, parameters and literals.

use std::collections::BTreeSet;

use super::declarations::GoReader;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::Param;
use crate::contract::node::SyntaxNode;
use crate::contract::resolve::applied;
use crate::contract::source_tree::SourceTree;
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
            ("generic_type", _) => Term::with_arguments(
                self.term(node.field("type")?),
                self.terms(node.field_children("type_arguments")),
            ),
            ("interface_type", _) if node.first_named_child().is_none() => Term::name("any"),
            ("interface_type", _) => Term::set("{}", self.terms(node.named_children())),
            ("type_elem" | "type_constraint", _) => {
                Term::set("|", self.terms(node.named_children()))
            }
            ("field_declaration_list", _) => Term::set(
                "{}",
                self.fields(node).into_iter().map(|field| {
                    let parts = field.ty.into_iter().chain(field.qualifiers);
                    Term::with_arguments(Term::Token(field.name), parts.map(|it| it.term))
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

impl GoReader {
    /// The type of a literal, or of what is plainly made from one.
    pub(super) fn literal_type(&self, value: SyntaxNode) -> Option<WrittenTerm> {
        let written = |ty: SyntaxNode| Some(self.written(ty).non_binding(true));
        let (function, first) =
            (value.field_text("function"), value.field_children("arguments").first().copied());
        Some(WrittenTerm::inferred(match value.kind() {
            "int_literal" | "iota" => "int",
            "float_literal" => "float64",
            "imaginary_literal" => "complex128",
            "rune_literal" => "int32",
            "interpreted_string_literal" | "raw_string_literal" => "string",
            "true" | "false" => "bool",
            "composite_literal" => return written(value.field("type")?),
            "binary_expression" if !value.is_too_deep() && !value.text().contains('(') => {
                let left = self.literal_type(value.field("left")?)?;
                return match value.field_text("operator") {
                    "<<" | ">>" => Some(left),
                    "+" | "-" | "*" | "/" | "|" => {
                        self.literal_type(value.field("right")?).filter(|it| it.term == left.term)
                    }
                    _ => None,
                };
            }
            "unary_expression" if !value.is_too_deep() => {
                let inner = self.literal_type(value.field("operand")?)?;
                let pointer = || {
                    WrittenTerm::new(
                        &format!("*{}", inner.text),
                        Term::List(vec![Term::token("*"), inner.term.clone()]),
                    )
                };
                return Some(if value.has_child("&") {
                    pointer().non_binding(true)
                } else {
                    inner
                });
            }
            "call_expression" if matches!(function, "errors.New" | "fmt.Errorf") => "error",
            "call_expression" if function == "make" => return written(first?),
            "call_expression"
                if ["int", "uint", "float"]
                    .contains(&function.trim_end_matches(char::is_numeric)) =>
            {
                function
            }
            _ => return None,
        }))
    }
}

/// Whether a type is a slice, a map or a function, or holds one by value.
pub(super) fn is_incomparable(tree: &SourceTree, ty: &DeclRef) -> bool {
    let held = |ty: &DeclRef| {
        let holders = ty.members().chain([ty.clone()]);
        let holders =
            holders.filter(|it| !it.decl().has_mark("pointer") && it.decl().params.is_none());
        Vec::from_iter(holders.filter_map(|it| tree.type_of(&it)))
    };
    let (mut pending, mut seen) = (held(ty), BTreeSet::new());
    while let Some(term) = pending.pop() {
        let is = |at: usize, text| term.parts().get(at) == Some(&Term::token(text));
        match term.parts() {
            _ if is(0, "map") || is(0, "") || is(1, "]") => return true,
            [.., element] if is(0, "[") => pending.push(element.clone()),
            [_, fields] if is(0, "struct") => {
                pending.extend(fields.parts().iter().filter_map(|it| it.parts().get(1)).cloned());
            }
            _ if seen.contains(&term) => {}
            _ => pending.extend(applied(&term).iter().flat_map(held)),
        }
        seen.insert(term);
    }
    false
}
