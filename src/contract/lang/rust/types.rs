//! Rust's types, generics and parameters.

use crate::contract::lexical::first_word;
use crate::contract::model::{Decl, Generic, Param};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader, WrittenTerm};

#[derive(Default, Clone)]
pub struct RustTerms {
    /// What `Self` stands for.
    pub self_type: Option<Term>,
    /// The lifetimes that may be left out here.
    pub elided: Vec<String>,
}

impl TermReader for RustTerms {
    fn special_term(&self, node: SyntaxNode) -> Option<Term> {
        let text = node.text();
        Some(match node.kind() {
            _ if text == "_" => Term::Any,
            _ if text == "Self" => self.self_term(),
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
                    .field_children("type_arguments")
                    .into_iter()
                    .partition(|argument| argument.kind() == "type_binding");
                bindings.sort_by_key(|binding| binding.field_text("name"));
                arguments.retain(|argument| !self.is_elided(argument));
                let (head, arguments) = (
                    self.term(node.field("type")?),
                    self.terms(arguments.into_iter().chain(bindings)),
                );
                if arguments.is_empty() { head } else { Term::with_arguments(head, arguments) }
            }
            "reference_type" => Term::List(
                self.terms(node.children().into_iter().filter(|part| !self.is_elided(part))),
            ),
            "tuple_type" if !node.has_child(",") => self.term(node.first_named_child()?),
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

impl RustTerms {
    fn self_term(&self) -> Term {
        Term::Synonyms([Term::token("Self")].into_iter().chain(self.self_type.clone()).collect())
    }

    fn is_elided(&self, node: &SyntaxNode) -> bool {
        node.text() == "'_" || self.elided.iter().any(|it| it == node.text())
    }

    /// For the signature of `function`, with those of its lifetimes that it could have left out.
    pub fn with_elided_lifetimes(&self, function: SyntaxNode) -> Self {
        let declared = function.field_children("type_parameters").into_iter().map(|it| it.text());
        let mut declared =
            Vec::from_iter(declared.filter(|it| it.starts_with('\'') && !it.contains(':')));
        if declared.is_empty() {
            return self.clone();
        }
        let [generics, inputs, output] = ["type_parameters", "parameters", "return_type"]
            .map(|it| lifetimes(function.field(it)));
        let limits = lifetimes(function.child_of_kind("where_clause"));
        let is_self =
            |it: &SyntaxNode| it.kind() == "self_parameter" || it.field_text("pattern") == "self";
        let mut receiver =
            lifetimes(function.field_children("parameters").into_iter().find(is_self));
        // Of `&'a S<'b>`, only the reference counts.
        receiver.truncate(1);
        // In the type of a callback, a lifetime that is left out is another one. A macro may be one.
        let is_bound_anew = |name: &str| {
            let mut found = false;
            let signature = ["parameters", "return_type"].map(|it| function.field(it));
            for part in signature.into_iter().flatten() {
                part.visit(|it| {
                    let is_scope = matches!(it.kind(), "function_type" | "token_tree");
                    found |= is_scope
                        && it.text().split('\'').skip(1).any(|it| first_word(it) == &name[1..]);
                    !is_scope
                });
            }
            found
        };
        let is_elidable = |name: &&str| {
            let count = |all: &[&str]| all.iter().filter(|it| *it == name).count();
            let source = if receiver.is_empty() { &inputs } else { &receiver };
            count(&inputs) == 1
                && !is_bound_anew(name)
                && count(&generics) + count(&limits) == 1
                && (count(&output) == 0 || source == &[*name])
        };
        declared.retain(is_elidable);
        Self { elided: declared.into_iter().map(str::to_owned).collect(), ..self.clone() }
    }

    /// Bounds are pooled, so that it does not matter which are in a `where` clause.
    pub fn generics(&self, node: SyntaxNode, decl: &mut Decl) {
        let bounds = |subject: &str, node: SyntaxNode| -> Vec<WrittenTerm> {
            node.field_children("bounds")
                .into_iter()
                .map(|bound| self.bound_on(subject, bound))
                .collect()
        };
        decl.bounds.extend(bounds("Self", node));
        for parameter in node
            .field_children("type_parameters")
            .into_iter()
            .filter(|parameter| parameter.kind() != "attribute_item" && !self.is_elided(parameter))
        {
            let name = parameter.field_text("name");
            let default = self
                .written_field(parameter, "default_type")
                .or_else(|| self.written_field(parameter, "value"));
            decl.generics.push(Generic { name: name.to_owned(), default });
            decl.bounds.extend(bounds(name, parameter));
            decl.bounds.extend(parameter.field("type").map(|ty| self.bound_on(name, ty)));
        }
        for predicate in node.named_children_of("where_clause") {
            decl.bounds
                .extend(bounds(&without_formatting(predicate.field_text("left")), predicate));
        }
    }

    pub fn signature(&self, node: SyntaxNode, decl: &mut Decl) {
        let mut params = Vec::new();
        for parameter in node.field_children("parameters") {
            let pattern = parameter.field("pattern");
            match parameter.kind() {
                "attribute_item" => {}
                "variadic_parameter" => decl.strict_modifiers.push("variadic"),
                "self_parameter" => {
                    decl.receiver =
                        Some(WrittenTerm::new(parameter.text(), self.receiver(parameter)))
                }
                "parameter" if pattern.is_some_and(|pattern| pattern.kind() == "self") => {
                    decl.receiver = parameter
                        .field("type")
                        .map(|ty| WrittenTerm::new(parameter.text(), self.term(ty)));
                }
                _ => params.push(Param {
                    name: pattern
                        .filter(|pattern| matches!(pattern.kind(), "identifier" | "_"))
                        .map(|name| name.text().to_owned()),
                    ty: Some(self.written(parameter.field("type").unwrap_or(parameter))),
                    text: parameter.text().to_owned(),
                    ..Param::default()
                }),
            }
        }
        if node.field("parameters").is_some_and(|list| list.ends_in_ellipsis()) {
            decl.strict_modifiers.push("variadic");
        }
        decl.params = Some(params);
        let unit = || WrittenTerm::new("()", Term::List(vec![Term::token("("), Term::token(")")]));
        decl.ty = Some(self.written_field(node, "return_type").unwrap_or_else(unit));
    }

    /// The type that `self`, `&self` or `&mut self` is short for.
    fn receiver(&self, node: SyntaxNode) -> Term {
        if !node.has_child("&") {
            return self.self_term();
        }
        let prefix = node
            .children()
            .into_iter()
            .filter(|part| part.kind() != "self" && !self.is_elided(part));
        Term::List(self.terms(prefix).into_iter().chain([self.self_term()]).collect())
    }
}

/// The lifetimes in `part`, with `'_` for each reference that states none.
fn lifetimes(part: Option<SyntaxNode<'_>>) -> Vec<&str> {
    let mut found = Vec::new();
    part.inspect(|part| {
        part.visit(|it| {
            let is_reference = matches!(it.kind(), "reference_type" | "self_parameter");
            found.extend((it.kind() == "lifetime").then(|| it.text()));
            found.extend(
                (is_reference && it.has_child("&") && !it.has_child("lifetime")).then_some("'_"),
            );
            true
        })
    });
    found
}

/// The text without what a formatter may add.
pub fn without_formatting(text: &str) -> String {
    text.replace(char::is_whitespace, "").replace(",>", ">").replace(",)", ")")
}

/// The name by which an `impl` of or for this type is looked up.
pub fn impl_lookup_name(mut ty: SyntaxNode) -> String {
    if ty.kind() == "generic_type" {
        ty = ty.field("type").unwrap_or(ty);
    }
    if ty.kind() == "scoped_type_identifier" {
        ty = ty.field("name").unwrap_or(ty);
    }
    without_formatting(ty.text())
}
