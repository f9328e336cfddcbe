//! TypeScript's types and values.

use crate::contract::lexical::{LexicalStyle, is_word_char};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader, WrittenTerm};

pub struct TypeScriptTerms;

impl TermReader for TypeScriptTerms {
    fn special_term(&self, node: SyntaxNode) -> Option<Term> {
        let chain = |operator| {
            Term::set(operator, self.terms(node.operands(|link| link.kind() == node.kind())))
        };
        if let Some(name) = imported_name(node) {
            return Some(name);
        }
        Some(match node.kind() {
            "parenthesized_type" | "parenthesized_expression" | "type_annotation" => {
                self.term(node.first_named_child()?)
            }
            "type_identifier" | "nested_type_identifier" | "predefined_type" | "identifier" => {
                Term::name(node.text())
            }
            "string" => Term::string(unquote(node.text())),
            "number" => Term::number(node.text()),
            "union_type" => chain("|"),
            "intersection_type" => chain("&"),
            "array_type" => {
                Term::with_arguments(Term::name("Array"), [self.term(node.first_named_child()?)])
            }
            "readonly_type" => self.readonly(node.first_named_child()?)?,
            "generic_type" => Term::with_arguments(
                self.term(node.field("name")?),
                self.terms(node.field_children("type_arguments")),
            ),
            "object_type" | "interface_body" | "object" => {
                Term::set("{}", self.terms(node.named_children()))
            }
            "pair" => Term::List(vec![
                Term::Token(property_name(node.field("key")?)),
                self.term(node.field("value")?),
            ]),
            "property_signature" | "method_signature" => {
                let modifiers = node
                    .children()
                    .into_iter()
                    .filter(|part| matches!(part.kind(), "?" | "readonly" | "get" | "set"));
                let ty = if node.kind() == "method_signature" {
                    Some(self.function(node))
                } else {
                    node.field("type").map(|ty| self.term(ty))
                };
                Term::with_arguments(
                    Term::Token(property_name(node.field("name")?)),
                    self.terms(modifiers).into_iter().chain(ty),
                )
            }
            "index_signature" => Term::List(
                self.terms(node.children().into_iter().filter(|part| part.kind() != "identifier")),
            )
            .numbering(
                node.child_of_kind("mapped_type_clause").map(|it| it.field_text("name")).as_slice(),
            ),
            "conditional_type" => {
                let mut inferred = Vec::new();
                node.field("right")?.visit(|part| {
                    let name = (part.kind() == "infer_type").then(|| part.first_named_child());
                    inferred.extend(name.flatten().map(|it| it.text()));
                    true
                });
                self.structural_term(node).numbering(&inferred)
            }
            "function_type" => self.function(node),
            "arrow_function" => {
                let params =
                    node.field("parameter").into_iter().chain(node.field_children("parameters"));
                Term::with_arguments(self.term(node.field("body")?), self.terms(params))
            }
            _ => return None,
        })
    }
}

impl TypeScriptTerms {
    /// `readonly T[]`, where the grammar takes a whole union `T[] | U` as the operand.
    fn readonly(&self, operand: SyntaxNode) -> Option<Term> {
        let operands = operand.operands(|link| link.kind() == "union_type");
        let (first, rest) = operands.split_first()?;
        let first = match first.kind() {
            "array_type" => Term::with_arguments(
                Term::name("ReadonlyArray"),
                [self.term(first.first_named_child()?)],
            ),
            _ => Term::with_arguments(Term::token("readonly"), [self.term(*first)]),
        };
        Some(Term::set("|", self.terms(rest.to_vec()).into_iter().chain([first])))
    }

    /// The names of a function type's parameters are no part of the type.
    fn function(&self, node: SyntaxNode) -> Term {
        let param = |param: SyntaxNode| {
            let shape =
                if param.field_text("pattern").starts_with("...") { "..." } else { param.kind() };
            Term::with_arguments(Term::token(shape), param.field("type").map(|ty| self.term(ty)))
        };
        let params = Term::List(node.field_children("parameters").into_iter().map(param).collect());
        let generics = node.field_children("type_parameters");
        let names = Vec::from_iter(generics.iter().map(|it| it.field_text("name")));
        let rest = generics.into_iter().chain(type_in_field(node, "return_type"));
        Term::with_arguments(params, self.terms(rest)).numbering(&names)
    }
}

/// `import('a').B` as the path that `import { B } from 'a'` gives to `B`.
fn imported_name(node: SyntaxNode) -> Option<Term> {
    if !matches!(node.kind(), "member_expression" | "nested_type_identifier")
        || !node.text().starts_with("import(")
    {
        return None;
    }
    let text = LexicalStyle::CLike.one_line(node.text());
    let (module, name) = text.strip_prefix("import(")?.split_once(')')?;
    let is_path =
        name.chars().all(|next| is_word_char(next) || next == '.' || next.is_whitespace());
    is_path.then(|| Term::name(&format!("{}{name}", dotted_module_path(unquote(module)))))
}

/// The dotted path that the names from a module are under.
pub fn dotted_module_path(module: &str) -> String {
    if module == "react" { "React".to_owned() } else { module.replace('/', ".") }
}

/// The type in a field, without the colon before it or parentheses around it.
pub fn type_in_field<'a>(node: SyntaxNode<'a>, field: &str) -> Option<SyntaxNode<'a>> {
    let is_wrapper = |node: &SyntaxNode| {
        node.kind().ends_with("_annotation") || node.kind() == "parenthesized_type"
    };
    std::iter::successors(node.field(field), |node| {
        node.first_named_child().filter(|_| is_wrapper(node))
    })
    .last()
}

pub fn unquote(text: &str) -> &str {
    if text.starts_with(['"', '\'']) { text.get(1..text.len() - 1).unwrap_or(text) } else { text }
}

/// The name of a property, however it is quoted.
pub fn property_name(name: SyntaxNode) -> String {
    match name.kind() {
        "computed_property_name" => name.text().replace(char::is_whitespace, "").replace('"', "'"),
        _ => unquote(name.text()).to_owned(),
    }
}

/// The type of a literal, a `new` or a cast.
pub fn inferred_type(value: SyntaxNode) -> Option<WrittenTerm> {
    Some(match value.kind() {
        "number" => WrittenTerm::inferred("number"),
        "string" | "template_string" => WrittenTerm::inferred("string"),
        "true" | "false" => WrittenTerm::inferred("boolean"),
        "unary_expression" if value.text().starts_with('-') => {
            inferred_type(value.field("argument")?)?
        }
        "array" => WrittenTerm::inferred("Array"),
        "object" => WrittenTerm::inferred("object"),
        "regex" => WrittenTerm::inferred("RegExp"),
        "new_expression" if !value.has_child("type_arguments") => {
            WrittenTerm::inferred(value.field_text("constructor"))
        }
        "as_expression" => {
            TypeScriptTerms.written(*value.named_children().get(1)?).non_binding(true)
        }
        _ => return None,
    })
}
