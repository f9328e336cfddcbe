//! TypeScript's types and values.

use crate::contract::lexis::{Lexis, is_word};
use crate::contract::node::Node;
use crate::contract::term::{Spelled, Speller, Term};

pub struct Types;

impl Speller for Types {
    fn special(&self, node: Node) -> Option<Term> {
        let chain = |operator| {
            Term::set(operator, self.terms(node.operands(|link| link.kind() == node.kind())))
        };
        if let Some(name) = imported_name(node) {
            return Some(name);
        }
        Some(match node.kind() {
            "parenthesized_type" | "parenthesized_expression" | "type_annotation" => {
                self.term(node.first()?)
            }
            "type_identifier" | "nested_type_identifier" | "predefined_type" | "identifier" => {
                Term::name(node.text())
            }
            "string" => Term::string(unquote(node.text())),
            "number" => Term::number(node.text()),
            "union_type" => chain("|"),
            "intersection_type" => chain("&"),
            "array_type" => Term::apply(Term::name("Array"), [self.term(node.first()?)]),
            "readonly_type" => self.readonly(node.first()?)?,
            "generic_type" => {
                Term::apply(self.term(node.field("name")?), self.terms(node.list("type_arguments")))
            }
            "object_type" | "object" => Term::set("{}", self.terms(node.named())),
            "pair" => Term::List(vec![
                Term::Token(key(node.field("key")?)),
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
                Term::apply(
                    Term::Token(key(node.field("name")?)),
                    self.terms(modifiers).into_iter().chain(ty),
                )
            }
            "index_signature" => Term::List(
                self.terms(node.children().into_iter().filter(|part| part.kind() != "identifier")),
            ),
            "function_type" => self.function(node),
            "arrow_function" => {
                let params = node.field("parameter").into_iter().chain(node.list("parameters"));
                Term::apply(self.term(node.field("body")?), self.terms(params))
            }
            _ => return None,
        })
    }
}

impl Types {
    /// `readonly T[]`, where the grammar takes a whole union `T[] | U` as the operand.
    fn readonly(&self, operand: Node) -> Option<Term> {
        let operands = operand.operands(|link| link.kind() == "union_type");
        let (first, rest) = operands.split_first()?;
        let first = match first.kind() {
            "array_type" => Term::apply(Term::name("ReadonlyArray"), [self.term(first.first()?)]),
            _ => Term::apply(Term::token("readonly"), [self.term(*first)]),
        };
        Some(Term::set("|", self.terms(rest.to_vec()).into_iter().chain([first])))
    }

    /// The names of a function type's parameters are no part of the type.
    fn function(&self, node: Node) -> Term {
        let param = |param: Node| {
            let shape =
                if param.field_text("pattern").starts_with("...") { "..." } else { param.kind() };
            Term::apply(Term::token(shape), param.field("type").map(|ty| self.term(ty)))
        };
        let params = Term::List(node.list("parameters").into_iter().map(param).collect());
        let rest = node.list("type_parameters").into_iter().chain(annotated(node, "return_type"));
        Term::apply(params, self.terms(rest))
    }
}

/// `import('a').B` as the path that `import { B } from 'a'` gives to `B`.
fn imported_name(node: Node) -> Option<Term> {
    if !matches!(node.kind(), "member_expression" | "nested_type_identifier")
        || !node.text().starts_with("import(")
    {
        return None;
    }
    let text = Lexis::Slashes.one_line(node.text());
    let (module, name) = text.strip_prefix("import(")?.split_once(')')?;
    let is_path = name.chars().all(|next| is_word(next) || next == '.' || next.is_whitespace());
    is_path.then(|| Term::name(&format!("{}{name}", module_path(unquote(module)))))
}

/// The dotted path that the names from a module are under.
pub fn module_path(module: &str) -> String {
    if module == "react" { "React".to_owned() } else { module.replace('/', ".") }
}

/// The type in a field, without the colon before it or parentheses around it.
pub fn annotated<'a>(node: Node<'a>, field: &str) -> Option<Node<'a>> {
    let is_wrapper =
        |node: &Node| node.kind().ends_with("_annotation") || node.kind() == "parenthesized_type";
    std::iter::successors(node.field(field), |node| node.first().filter(|_| is_wrapper(node)))
        .last()
}

pub fn unquote(text: &str) -> &str {
    if text.starts_with(['"', '\'']) { text.get(1..text.len() - 1).unwrap_or(text) } else { text }
}

/// The name of a property, however it is quoted.
pub fn key(name: Node) -> String {
    match name.kind() {
        "computed_property_name" => name.text().replace(char::is_whitespace, "").replace('"', "'"),
        _ => unquote(name.text()).to_owned(),
    }
}

/// The type of a literal, a `new` or a cast.
pub fn inferred(value: Node) -> Option<Spelled> {
    Some(match value.kind() {
        "number" => Spelled::inferred("number"),
        "string" | "template_string" => Spelled::inferred("string"),
        "true" | "false" => Spelled::inferred("boolean"),
        "new_expression" if !value.has("type_arguments") => {
            Spelled::inferred(value.field_text("constructor"))
        }
        "as_expression" => Types.spell(*value.named().get(1)?).incidental(true),
        _ => return None,
    })
}
