//! TypeScript's many ways to write a function, read as one.

use std::collections::HashMap;

use super::types::{Types, annotated, inferred, key};
use crate::contract::lang::{hands_back, is_placeholder, says_unfinished};
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Generic, Kind, Param, Status};
use crate::contract::node::Node;
use crate::contract::term::{Spelled, Speller, Term};

const FUNCTION_VALUES: &[&str] = &["arrow_function", "function_expression", "generator_function"];
const SCOPES: &[&str] = &[
    "arrow_function",
    "function_expression",
    "generator_function",
    "function_declaration",
    "method_definition",
];
/// Calls that return a component or hook with the parameters of their first argument.
const WRAPPERS: &[&str] = &["memo", "forwardRef", "observer", "useCallback", "cache"];

/// An expression without the parentheses, casts and known wrappers around it.
pub fn unwrap(value: Node) -> Node {
    let inner = |node: &Node<'_>| match node.kind() {
        "parenthesized_expression" | "satisfies_expression" | "as_expression" => Some(true),
        "call_expression" => words(node.field_text("function"))
            .next_back()
            .filter(|name| WRAPPERS.contains(name))
            .map(|_| false),
        _ => None,
    };
    let layers = std::iter::successors(Some(value), |node| {
        if inner(node)? { node.first() } else { node.field("arguments")?.first() }
    });
    layers.last().unwrap_or(value)
}

/// The function that an expression is.
pub fn as_function(value: Node) -> Option<Node> {
    Some(unwrap(value)).filter(|inner| FUNCTION_VALUES.contains(&inner.kind()))
}

/// The signature of anything with parameters. The head is what follows the name.
pub fn function(name: &str, node: Node) -> Decl {
    let body = node.field("body");
    let mut decl = Decl { name: name.to_owned(), ..Decl::headed(Kind::Function, node, body) };
    generics(node, &mut decl);
    let params: Vec<_> =
        node.field("parameter").into_iter().chain(node.list("parameters")).map(param).collect();
    let result = annotated(node, "return_type").or_else(|| annotated(node, "type"));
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
    decl.markers.extend(node.has("async").then_some("async"));
    decl.markers.extend(node.has("*").then_some("generator"));
    decl.ty = result.map(|ty| Types.spell(ty));
    if let Some(body) = body.filter(|body| body.kind() == "statement_block") {
        if result.is_none() && !node.has("*") && !hands_back(body, &["return_statement"], SCOPES) {
            let promised = || {
                Spelled::new(
                    "Promise<void>",
                    Term::apply(Term::name("Promise"), [Term::name("void")]),
                )
            };
            decl.ty = Some(if node.has("async") {
                promised().incidental(true)
            } else {
                Spelled::inferred("void")
            });
        }
        let owes_a_value = result.is_some_and(|ty| {
            !words(ty.text())
                .any(|word| matches!(word, "void" | "undefined" | "any" | "unknown" | "asserts"))
        }) && !node.has("*");
        let statements = body.named();
        if (statements.is_empty() && owes_a_value)
            || is_placeholder(&statements, |last| {
                last.kind() == "throw_statement" && says_unfinished(last.text())
            })
        {
            decl.flag(Status::Placeholder);
        }
    }
    decl
}

/// The property of an object literal, if it is a method or holds a function.
pub fn method_of(property: Node) -> Option<Decl> {
    let (name, node) = match property.kind() {
        "method_definition" => (property.field("name")?, property),
        "pair" => (property.field("key")?, as_function(property.field("value")?)?),
        _ => return None,
    };
    let decl = function(&key(name), node);
    Some(Decl { head: format!("{}{}{}", keywords(&decl, ""), decl.name, decl.head), ..decl })
}

/// The keywords that go before a function's name, with `function` among them if it is given.
pub fn keywords(decl: &Decl, function: &str) -> String {
    let word = |marker, word| {
        if decl.markers.contains(&marker) { word } else { "" }
    };
    format!("{}{function}{}", word("async", "async "), word("generator", "*"))
}

pub fn generics(node: Node, decl: &mut Decl) {
    for parameter in node.list("type_parameters") {
        let name = parameter.field_text("name");
        let default =
            parameter.field("value").and_then(|value| value.first()).map(|ty| Types.spell(ty));
        decl.generics.push(Generic { name: name.to_owned(), default });
        decl.bounds
            .extend(parameter.list("constraint").into_iter().map(|bound| Types.bound(name, bound)));
    }
}

fn param(node: Node) -> Param {
    let mut pattern = node.field("pattern").unwrap_or(node);
    let is_rest = pattern.kind() == "rest_pattern";
    if is_rest {
        pattern = pattern.first().unwrap_or(pattern);
    }
    let is_destructured = pattern.kind().ends_with("_pattern");
    let taken = |part: Node| key(part.field("key").or(part.field("left")).unwrap_or(part));
    let default = node.field("value");
    Param {
        name: (!is_destructured).then(|| pattern.text().to_owned()),
        keys: pattern
            .named()
            .into_iter()
            .filter(|part| !matches!(part.kind(), "object_pattern" | "array_pattern"))
            .map(taken)
            .collect(),
        mode: if is_rest { "variadic".to_owned() } else { String::new() },
        optional: node.kind() == "optional_parameter" || default.is_some(),
        ty: annotated(node, "type").map(|ty| Types.spell(ty)).or_else(|| inferred(default?)),
        default: default.map(|value| Types.spell(value)),
        text: node.text().to_owned(),
    }
}

/// Gives a component's first parameter the type in `FC<Props>` or `forwardRef<Element, Props>`.
pub fn infer_props(decl: &mut Decl, annotation: Option<Node>, value: Node) {
    let is_component = |ty: &Node| {
        matches!(words(ty.field_text("name")).next_back(), Some("FC" | "FunctionComponent"))
    };
    let declared =
        annotation.filter(is_component).and_then(|ty| ty.list("type_arguments").first().copied());
    let mut calls = std::iter::successors(Some(value), |call| call.field("arguments")?.first());
    let props =
        declared.or_else(|| calls.find_map(|call| call.list("type_arguments").last().copied()));
    if let Some(first) = decl.params.iter_mut().flatten().next().filter(|first| first.ty.is_none())
    {
        first.ty = props.map(|ty| Types.spell(ty).incidental(true));
    }
}

/// Callers see only the overloads of a function; its implementation stands behind them all.
pub fn fold_overloads(decls: Vec<Decl>) -> Vec<Decl> {
    let mut folded = Vec::<Decl>::with_capacity(decls.len());
    let mut waiting = HashMap::<_, Vec<usize>>::new();
    for decl in decls {
        if decl.kind == Kind::Function {
            let key = (decl.name.clone(), decl.markers.contains(&"static"));
            if decl.status == Status::Bodiless {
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
