//! Rust's types, generics and parameters.

use crate::contract::lexis::first_word;
use crate::contract::model::{Decl, Generic, Param};
use crate::contract::node::Node;
use crate::contract::term::{Spelled, Speller, Term};

#[derive(Default, Clone)]
pub struct Types {
    /// What `Self` stands for.
    pub this: Option<Term>,
    /// In the type of a constant, `'static` goes without saying.
    pub in_constant: bool,
}

impl Speller for Types {
    fn special(&self, node: Node) -> Option<Term> {
        let text = node.text();
        Some(match node.kind() {
            _ if text == "_" => Term::Any,
            _ if text == "Self" => self.this(),
            "type_identifier" | "identifier" | "primitive_type" => Term::name(text),
            "scoped_type_identifier" | "scoped_identifier"
                if !text.contains('<') && first_word(text) != "Self" =>
            {
                Term::name(text)
            }
            "integer_literal" | "float_literal" => Term::number(text),
            "string_literal" | "raw_string_literal" => Term::token(text),
            "generic_type" => {
                let (mut bindings, mut arguments): (Vec<_>, Vec<_>) = node
                    .list("type_arguments")
                    .into_iter()
                    .partition(|argument| argument.kind() == "type_binding");
                bindings.sort_by_key(|binding| binding.field_text("name"));
                arguments.retain(|argument| !self.is_elided(argument));
                let (head, arguments) = (
                    self.term(node.field("type")?),
                    self.terms(arguments.into_iter().chain(bindings)),
                );
                if arguments.is_empty() { head } else { Term::apply(head, arguments) }
            }
            "reference_type" => Term::List(
                self.terms(node.children().into_iter().filter(|part| !self.is_elided(part))),
            ),
            "tuple_type" if !node.has(",") => self.term(node.first()?),
            "bounded_type" | "dynamic_type" | "abstract_type" | "trait_bounds" => {
                let parts =
                    node.children().into_iter().filter(|part| !matches!(part.kind(), "+" | ":"));
                Term::set("+", self.terms(parts))
            }
            "parameter" => self.term(node.field("type")?),
            _ => return None,
        })
    }
}

impl Types {
    fn this(&self) -> Term {
        Term::Either([Term::token("Self")].into_iter().chain(self.this.clone()).collect())
    }

    fn is_elided(&self, node: &Node) -> bool {
        node.text() == "'_" || (self.in_constant && node.text() == "'static")
    }

    /// Bounds are pooled, so that it does not matter which are in a `where` clause.
    pub fn generics(&self, node: Node, decl: &mut Decl) {
        let bounds = |subject: &str, node: Node| -> Vec<Spelled> {
            node.list("bounds").into_iter().map(|bound| self.bound(subject, bound)).collect()
        };
        decl.bounds.extend(bounds("Self", node));
        for parameter in node
            .list("type_parameters")
            .into_iter()
            .filter(|parameter| parameter.kind() != "attribute_item")
        {
            let name = parameter.field_text("name");
            let default = self
                .spell_field(parameter, "default_type")
                .or_else(|| self.spell_field(parameter, "value"));
            decl.generics.push(Generic { name: name.to_owned(), default });
            decl.bounds.extend(bounds(name, parameter));
            decl.bounds.extend(parameter.field("type").map(|ty| self.bound(name, ty)));
        }
        for predicate in node.within("where_clause") {
            decl.bounds.extend(bounds(&squeeze(predicate.field_text("left")), predicate));
        }
    }

    pub fn signature(&self, node: Node, decl: &mut Decl) {
        let mut params = Vec::new();
        for parameter in node.list("parameters") {
            let pattern = parameter.field("pattern");
            match parameter.kind() {
                "attribute_item" => {}
                "variadic_parameter" => decl.markers.push("variadic"),
                "self_parameter" => {
                    decl.receiver = Some(Spelled::new(parameter.text(), self.receiver(parameter)))
                }
                "parameter" if pattern.is_some_and(|pattern| pattern.kind() == "self") => {
                    decl.receiver = parameter
                        .field("type")
                        .map(|ty| Spelled::new(parameter.text(), self.term(ty)));
                }
                _ => params.push(Param {
                    name: pattern
                        .filter(|pattern| matches!(pattern.kind(), "identifier" | "_"))
                        .map(|name| name.text().to_owned()),
                    ty: Some(self.spell(parameter.field("type").unwrap_or(parameter))),
                    text: parameter.text().to_owned(),
                    ..Param::default()
                }),
            }
        }
        if node.field("parameters").is_some_and(|list| list.is_open()) {
            decl.markers.push("variadic");
        }
        decl.params = Some(params);
        let unit = || Spelled::new("()", Term::List(vec![Term::token("("), Term::token(")")]));
        decl.ty = Some(self.spell_field(node, "return_type").unwrap_or_else(unit));
    }

    /// The type that `self`, `&self` or `&mut self` is short for.
    fn receiver(&self, node: Node) -> Term {
        if !node.has("&") {
            return self.this();
        }
        let prefix = node
            .children()
            .into_iter()
            .filter(|part| part.kind() != "self" && !self.is_elided(part));
        Term::List(self.terms(prefix).into_iter().chain([self.this()]).collect())
    }
}

/// The text without what a formatter may add.
pub fn squeeze(text: &str) -> String {
    text.replace(char::is_whitespace, "").replace(",>", ">").replace(",)", ")")
}

/// The name by which an `impl` of or for this type is looked up.
pub fn short_name(mut ty: Node) -> String {
    if ty.kind() == "generic_type" {
        ty = ty.field("type").unwrap_or(ty);
    }
    if ty.kind() == "scoped_type_identifier" {
        ty = ty.field("name").unwrap_or(ty);
    }
    squeeze(ty.text())
}
