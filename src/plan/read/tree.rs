//! One tree for TOML and JSON, in which every key and value knows where it was written.

use std::collections::HashSet;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::plan::error::Problem;

pub(super) struct Node {
    pub offset: usize,
    pub value: NodeValue,
}

pub(super) enum NodeValue {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Node>),
    /// Keys and values, in the order written.
    Table(Vec<(Node, Node)>),
}

impl Node {
    pub fn from_toml(text: &str) -> Result<Self, Problem> {
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            syntax_error("TOML", error.message(), text, offset)
        })?;
        toml_node(Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    pub fn from_json(text: &str) -> Result<Self, Problem> {
        // Comments and trailing commas have only one possible meaning; a missing comma does not.
        let options =
            jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &options);
        let parsed = parsed.map_err(|error| {
            syntax_error("JSON", &error.kind().to_string(), text, error.range().start)
        })?;
        json_node(parsed.value.ok_or_else(|| Problem::new("the plan is empty"))?)
    }

    fn string(offset: usize, text: impl Into<String>) -> Self {
        let value = NodeValue::String(text.into());
        Self { offset, value }
    }
}

/// The parser's complaint, with the likely cause where the parser would not name it.
fn syntax_error(format: &str, message: &str, text: &str, offset: usize) -> Problem {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let line = [before.rsplit('\n').next(), after.lines().next()];
    let line = String::from_iter(line.into_iter().flatten());
    let hint = if line.starts_with("```") {
        Some("remove the Markdown code fence around the plan")
    } else if format == "TOML" && text.trim_start().starts_with('{') {
        Some("a plan in JSON needs a file name that ends in `.json`")
    } else if format == "JSON" && text.contains("[[slice]]") {
        Some("a plan in TOML must be in a file such as `slices.toml`")
    } else if message.contains("escape") || message.contains("unicode") {
        Some("in double quotes, write `\\\\` for a backslash; in a path, use `/`")
    } else if line.contains(['“', '”', '‘', '’', '\u{a0}']) {
        Some("this line has curly quotes or a no-break space; type plain ones")
    } else {
        None
    };
    Problem {
        offset: Some(offset),
        message: format!("not valid {format}: {message}"),
        hint: hint.map(str::to_owned),
    }
}

fn number(parsed: Option<f64>, offset: usize) -> Result<NodeValue, Problem> {
    let problem = || Problem::new("this number cannot be read").at(offset);
    parsed.map(NodeValue::Number).ok_or_else(problem)
}

fn toml_node(node: Spanned<DeValue>) -> Result<Node, Problem> {
    let offset = node.span().start;
    let value = match node.into_inner() {
        DeValue::Boolean(value) => NodeValue::Bool(value),
        DeValue::String(text) => NodeValue::String(text.into_owned()),
        DeValue::Datetime(date) => NodeValue::String(date.to_string()),
        DeValue::Float(float) => number(float.as_str().parse().ok(), offset)?,
        DeValue::Integer(integer) => {
            let integer = i64::from_str_radix(integer.as_str(), integer.radix());
            number(integer.ok().map(|integer| integer as f64), offset)?
        }
        DeValue::Array(items) => {
            NodeValue::List(items.into_iter().map(toml_node).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => {
            let mut entries = Vec::new();
            for (key, value) in table {
                let key = Node::string(key.span().start, key.into_inner());
                entries.push((key, toml_node(value)?));
            }
            entries.sort_by_key(|(key, _)| key.offset);
            NodeValue::Table(entries)
        }
    };
    Ok(Node { offset, value })
}

fn json_node(node: ast::Value) -> Result<Node, Problem> {
    let offset = node.start();
    let value = match node {
        ast::Value::NullKeyword(_) => NodeValue::Null,
        ast::Value::BooleanLit(literal) => NodeValue::Bool(literal.value),
        ast::Value::StringLit(literal) => NodeValue::String(literal.value.into_owned()),
        ast::Value::NumberLit(literal) => number(literal.value.parse().ok(), offset)?,
        ast::Value::Array(array) => {
            let items = array.elements.into_iter().map(json_node);
            NodeValue::List(items.collect::<Result<_, _>>()?)
        }
        ast::Value::Object(object) => {
            let mut seen = HashSet::new();
            let mut entries = Vec::new();
            for property in object.properties {
                let (at, key) = (property.name.start(), property.name.into_string());
                if !seen.insert(key.clone()) {
                    let problem = Problem::new(format!("duplicate key `{key}`"));
                    return Err(problem.hint("join the two values into one").at(at));
                }
                entries.push((Node::string(at, key), json_node(property.value)?));
            }
            NodeValue::Table(entries)
        }
    };
    Ok(Node { offset, value })
}
