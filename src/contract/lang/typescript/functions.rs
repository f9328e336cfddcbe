//! TypeScript's many ways to write a function, read as one.

use std::collections::HashMap;

use super::types::{TypeScriptTerms, inferred_type, property_name, type_in_field};
use crate::contract::lang::{is_placeholder_body, returns_value, says_unfinished};
use crate::contract::lexical::words;
use crate::contract::model::{Decl, DeclStatus, Generic, Kind, Param};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader, WrittenTerm};

const FUNCTION_VALUES: &[&str] = &["arrow_function", "function_expression", "generator_function"];
const FUNCTION_NODES: &[&str] = &[
    "arrow_function",
    "function_expression",
    "generator_function",
    "function_declaration",
    "method_definition",
];
/// Calls that return a component or hook with the parameters of their first argument.
const WRAPPERS: &[&str] = &["memo", "forwardRef", "observer", "useCallback", "cache"];

/// An expression without the parentheses, casts and known wrappers around it.
pub fn without_wrappers(value: SyntaxNode) -> SyntaxNode {
    let inner = |node: &SyntaxNode<'_>| match node.kind() {
        "parenthesized_expression" | "satisfies_expression" | "as_expression" => Some(true),
        "call_expression" => words(node.field_text("function"))
            .next_back()
            .filter(|name| WRAPPERS.contains(name))
            .map(|_| false),
        _ => None,
    };
    let layers = std::iter::successors(Some(value), |node| {
        if inner(node)? {
            node.first_named_child()
        } else {
            node.field("arguments")?.first_named_child()
        }
    });
    layers.last().unwrap_or(value)
}

/// The function that an expression is.
pub fn as_function(value: SyntaxNode) -> Option<SyntaxNode> {
    Some(without_wrappers(value)).filter(|inner| FUNCTION_VALUES.contains(&inner.kind()))
}

/// The signature of anything with parameters. The head is what follows the name.
pub fn function(name: &str, node: SyntaxNode) -> Decl {
    let body = node.field("body");
    let mut decl = Decl { name: name.to_owned(), ..Decl::from_node(Kind::Function, node, body) };
    generics(node, &mut decl);
    let params: Vec<_> = node
        .field("parameter")
        .into_iter()
        .chain(node.field_children("parameters"))
        .map(param)
        .collect();
    let result = type_in_field(node, "return_type").or_else(|| type_in_field(node, "type"));
    let list = node.field("parameters").map_or_else(
        || format!("({})", node.field_text("parameter")),
        |list| list.text().to_owned(),
    );
    decl.head = format!(
        "{}{list}{}",
        node.field_text("type_parameters"),
        result.map(|ty| format!(": {}", ty.text())).unwrap_or_default()
    );
    decl.params = Some(params);
    decl.strict_modifiers.extend(node.has_child("async").then_some("async"));
    decl.strict_modifiers.extend(node.has_child("*").then_some("generator"));
    decl.ty = result.map(|ty| TypeScriptTerms.written(ty));
    if let Some(body) = body.filter(|body| body.kind() == "statement_block") {
        if result.is_none()
            && !node.has_child("*")
            && !returns_value(body, &["return_statement"], FUNCTION_NODES)
        {
            let promised = || {
                WrittenTerm::new(
                    "Promise<void>",
                    Term::with_arguments(Term::name("Promise"), [Term::name("void")]),
                )
            };
            decl.ty = Some(if node.has_child("async") {
                promised().non_binding(true)
            } else {
                WrittenTerm::inferred("void")
            });
        }
        let owes_a_value = result.is_some_and(|ty| {
            !words(ty.text())
                .any(|word| matches!(word, "void" | "undefined" | "any" | "unknown" | "asserts"))
        }) && !node.has_child("*");
        let statements = body.named_children();
        if (statements.is_empty() && owes_a_value)
            || is_placeholder_body(&statements, |last| {
                last.kind() == "throw_statement" && says_unfinished(last.text())
            })
        {
            decl.downgrade_status(DeclStatus::Placeholder);
        }
    }
    decl
}

/// The property of an object literal, if it is a method or holds a function.
pub fn method_of(property: SyntaxNode) -> Option<Decl> {
    let (name, node) = match property.kind() {
        "method_definition" => (property.field("name")?, property),
        "pair" => (property.field("key")?, as_function(property.field("value")?)?),
        _ => return None,
    };
    let decl = function(&property_name(name), node);
    Some(Decl {
        head: format!("{}{}{}", leading_keywords(&decl, ""), decl.name, decl.head),
        ..decl
    })
}

/// The keywords that go before a function's name, with `function` among them if it is given.
pub fn leading_keywords(decl: &Decl, function: &str) -> String {
    let word = |modifier, word| {
        if decl.strict_modifiers.contains(&modifier) { word } else { "" }
    };
    format!("{}{function}{}", word("async", "async "), word("generator", "*"))
}

pub fn generics(node: SyntaxNode, decl: &mut Decl) {
    for parameter in node.field_children("type_parameters") {
        let name = parameter.field_text("name");
        let default = parameter
            .field("value")
            .and_then(|value| value.first_named_child())
            .map(|ty| TypeScriptTerms.written(ty));
        decl.generics.push(Generic { name: name.to_owned(), default });
        decl.bounds.extend(
            parameter
                .field_children("constraint")
                .into_iter()
                .map(|bound| TypeScriptTerms.bound_on(name, bound)),
        );
    }
}

fn param(node: SyntaxNode) -> Param {
    let mut pattern = node.field("pattern").unwrap_or(node);
    let is_rest = pattern.kind() == "rest_pattern";
    if is_rest {
        pattern = pattern.first_named_child().unwrap_or(pattern);
    }
    let is_destructured = pattern.kind().ends_with("_pattern");
    let taken =
        |part: SyntaxNode| property_name(part.field("key").or(part.field("left")).unwrap_or(part));
    let default = node.field("value");
    Param {
        name: (!is_destructured).then(|| pattern.text().to_owned()),
        destructured_keys: pattern
            .named_children()
            .into_iter()
            .filter(|part| !matches!(part.kind(), "object_pattern" | "array_pattern"))
            .map(taken)
            .collect(),
        mode: if is_rest { "variadic".to_owned() } else { String::new() },
        optional: node.kind() == "optional_parameter" || default.is_some(),
        ty: type_in_field(node, "type")
            .map(|ty| TypeScriptTerms.written(ty))
            .or_else(|| inferred_type(default?)),
        default: default.map(|value| TypeScriptTerms.written(value)),
        text: node.text().to_owned(),
    }
}

/// Gives a component's first parameter the type in `FC<Props>` or `forwardRef<Element, Props>`.
pub fn infer_props(decl: &mut Decl, annotation: Option<SyntaxNode>, value: SyntaxNode) {
    let is_component = |ty: &SyntaxNode| {
        matches!(words(ty.field_text("name")).next_back(), Some("FC" | "FunctionComponent"))
    };
    let declared = annotation
        .filter(is_component)
        .and_then(|ty| ty.field_children("type_arguments").first().copied());
    let mut calls =
        std::iter::successors(Some(value), |call| call.field("arguments")?.first_named_child());
    let props = declared
        .or_else(|| calls.find_map(|call| call.field_children("type_arguments").last().copied()));
    if let Some(first) = decl.params.iter_mut().flatten().next().filter(|first| first.ty.is_none())
    {
        first.ty = props.map(|ty| TypeScriptTerms.written(ty).non_binding(true));
    }
}

/// Callers see only the overloads of a function, so its implementation is dropped, and gives its
/// status to each overload.
pub fn fold_overloads(decls: Vec<Decl>) -> Vec<Decl> {
    let mut folded = Vec::<Decl>::with_capacity(decls.len());
    let mut waiting = HashMap::<_, Vec<usize>>::new();
    for decl in decls {
        if decl.kind == Kind::Function {
            let key = (decl.name.clone(), decl.strict_modifiers.contains(&"static"));
            if decl.status == DeclStatus::MissingBody {
                waiting.entry(key).or_default().push(folded.len());
            } else if let Some(overloads) = waiting.remove(&key) {
                overloads.into_iter().for_each(|at| folded[at].status = decl.status);
                continue;
            }
        }
        folded.push(decl);
    }
    folded
}
