//! Python's annotations, values and parameters.

use std::collections::HashMap;

use super::Python;
use crate::contract::model::{Decl, Generic, Param};
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;
use crate::contract::term::{Term, TermReader, WrittenTerm};

const STANDARD_MODULES: [&str; 4] =
    ["typing.", "typing_extensions.", "collections.abc.", "builtins."];
const SYNONYMS: [(&str, &str); 12] = [
    ("List", "list"),
    ("Dict", "dict"),
    ("Set", "set"),
    ("FrozenSet", "frozenset"),
    ("Tuple", "tuple"),
    ("Type", "type"),
    ("Text", "str"),
    ("Deque", "collections.deque"),
    ("DefaultDict", "collections.defaultdict"),
    ("Pattern", "re.Pattern"),
    ("Match", "re.Match"),
    ("ContextManager", "contextlib.AbstractContextManager"),
];

#[derive(Clone, Copy)]
pub struct PythonTerms<'a> {
    pub imports: &'a HashMap<String, String>,
    /// In an annotation a string is a quoted type; in a value it is a string.
    pub in_annotation: bool,
}

impl TermReader for PythonTerms<'_> {
    fn special_term(&self, node: SyntaxNode) -> Option<Term> {
        let is_union = |node: &SyntaxNode| {
            node.kind() == "union_type" || (node.kind() == "binary_operator" && node.has_child("|"))
        };
        Some(match node.kind() {
            "type" | "parenthesized_expression" => self.term(node.first_named_child()?),
            "identifier" | "attribute" | "member_type"
                if !node.text().contains(['(', '[', '"', '\'']) =>
            {
                self.name(node.text())
            }
            "call" if self.in_annotation => self.for_values().term(node),
            "integer" | "float" => Term::number(node.text()),
            "string" | "concatenated_string" if self.in_annotation => {
                self.quoted_annotation(node)?
            }
            "string" | "concatenated_string" => Term::string(&string_content(node)),
            "tuple" | "expression_list" => {
                Term::with_arguments(Term::token("()"), self.terms(node.named_children()))
            }
            "generic_type" => {
                self.subscript(node.first_named_child()?, node.named_children_of("type_parameter"))
            }
            "subscript" => self.subscript(node.field("value")?, node.fields("subscript")),
            _ if is_union(&node) => {
                let is_link = |node: &SyntaxNode| node.kind() == "type" || is_union(node);
                Term::set("|", self.terms(node.operands(is_link)))
            }
            _ => return None,
        })
    }
}

/// An expression or a target without the parentheses that a formatter puts round it.
pub fn without_parentheses(node: SyntaxNode) -> SyntaxNode {
    let is_wrapper = |node: &SyntaxNode| {
        matches!(node.kind(), "parenthesized_expression" | "tuple_pattern") && !node.has_child(",")
    };
    std::iter::successors(Some(node), |node| node.first_named_child().filter(|_| is_wrapper(node)))
        .last()
        .unwrap_or(node)
}

/// The text between a string's quotes. A bytes literal gets a prefix, so that it never equals a
/// `str`. A raw string's backslashes are doubled, so that it can be unescaped like any other.
pub fn string_content(string: SyntaxNode) -> String {
    let has_prefix = |part: &SyntaxNode, letters: [char; 2]| {
        part.first_named_child().is_some_and(|start| start.text().contains(letters))
    };
    let parts = if string.kind() == "string" { vec![string] } else { string.named_children() };
    let mut content = String::from(if parts.iter().any(|part| has_prefix(part, ['b', 'B'])) {
        "b\0"
    } else {
        ""
    });
    for part in &parts {
        let backslash = if has_prefix(part, ['r', 'R']) { "\\\\" } else { "\\" };
        let pieces = part
            .named_children()
            .into_iter()
            .filter(|piece| !matches!(piece.kind(), "string_start" | "string_end"));
        content.extend(pieces.map(|piece| match piece.kind() {
            "interpolation" => piece.text().replace(' ', ""),
            _ => piece.text().replace('\\', backslash),
        }));
    }
    content
}

impl PythonTerms<'_> {
    pub fn for_values(self) -> Self {
        Self { in_annotation: false, ..self }
    }

    /// The name within one of [`STANDARD_MODULES`]; `None` if the file imports it from elsewhere.
    pub fn standard_name(&self, written: &str) -> Option<String> {
        let (head, rest) = written.split_at(written.find('.').unwrap_or(written.len()));
        let origin = self.imports.get(head);
        let path = format!("{}{rest}", origin.map_or(head, String::as_str));
        let within = STANDARD_MODULES.iter().find_map(|module| path.strip_prefix(module));
        within.or((origin.is_none() && rest.is_empty()).then_some(head)).map(str::to_owned)
    }

    fn name(&self, written: &str) -> Term {
        let Some(name) = self.standard_name(written) else {
            return Term::name(written);
        };
        // A contract lacks the file's imports, so what is written stays one of the spellings.
        let synonym = SYNONYMS.iter().find(|(old, _)| *old == name).map(|(_, new)| *new);
        let mut spellings: Vec<_> =
            synonym.into_iter().chain([name.as_str(), written]).map(Term::name).collect();
        spellings.dedup();
        if spellings.len() == 1 { spellings.remove(0) } else { Term::Synonyms(spellings) }
    }

    fn subscript(&self, head: SyntaxNode, arguments: Vec<SyntaxNode>) -> Term {
        let literal = |value: SyntaxNode| match self.for_values().term(value) {
            none if value.text() == "None" => none,
            value => Term::with_arguments(Term::token("Literal"), [value]),
        };
        // A contract may use the code's alias for `typing` without importing it.
        let name = self.standard_name(head.text());
        match name.as_deref().or(head.text().rsplit_once('.').map(|(_, last)| last)) {
            Some("Optional") => {
                Term::set("|", self.terms(arguments).into_iter().chain([Term::token("None")]))
            }
            Some("Union") => Term::set("|", self.terms(arguments)),
            Some("Literal") => Term::set("|", arguments.into_iter().map(literal)),
            Some("Annotated") => {
                let (ty, metadata) = arguments.split_at(arguments.len().min(1));
                Term::with_arguments(
                    self.term(head),
                    [self.terms(ty.to_vec()), self.for_values().terms(metadata.to_vec())].concat(),
                )
            }
            _ => Term::with_arguments(self.term(head), self.terms(arguments)),
        }
    }

    fn quoted_annotation(&self, string: SyntaxNode) -> Option<Term> {
        let text = format!("({})", string_content(string));
        let syntax = SyntaxTree::parse(&Python, &text)?;
        let expression = syntax
            .top_level_nodes()
            .first()
            .filter(|statement| statement.error_line_outside(None).is_none())?
            .first_named_child()?;
        Some(self.term(expression.nested_in(string)))
    }

    /// A value; `...` matches any.
    pub fn value(&self, node: SyntaxNode) -> WrittenTerm {
        if node.text() == "..." { WrittenTerm::new("...", Term::Any) } else { self.written(node) }
    }

    pub fn generics(&self, parameters: Vec<SyntaxNode>, decl: &mut Decl) {
        for parameter in parameters {
            let parts = parameter.named_children_of("constrained_type");
            let name = parts.first().unwrap_or(&parameter).text();
            decl.generics.push(Generic::named(name));
            decl.bounds.extend(parts.get(1).map(|bound| self.bound_on(name, *bound)));
        }
    }

    pub fn params(&self, function: SyntaxNode) -> Vec<Param> {
        let mut params = Vec::<Param>::new();
        let mut mode = "";
        for node in function.field_children("parameters") {
            match node.kind() {
                "positional_separator" => {
                    params.iter_mut().for_each(|param| param.mode = "positional-only".to_owned())
                }
                "keyword_separator" => mode = "keyword-only",
                kind => {
                    let target = if kind.ends_with("parameter") {
                        node.first_named_child().unwrap_or(node)
                    } else {
                        node
                    };
                    let (name, default) =
                        (target.text().trim_start_matches(['*', ' ']), node.field("value"));
                    let own_mode = match target.kind() {
                        "list_splat_pattern" => "*",
                        "dictionary_splat_pattern" => "**",
                        _ => mode,
                    };
                    if own_mode == "*" {
                        mode = "keyword-only";
                    }
                    params.push(Param {
                        name: Some(name.to_owned()),
                        mode: own_mode.to_owned(),
                        optional: default.is_some(),
                        ty: self.written_field(node, "type"),
                        default: default.map(|default| self.for_values().value(default)),
                        text: node.text().to_owned(),
                        ..Param::default()
                    });
                }
            }
        }
        params
    }
}

/// The type of a literal, or of a call to what looks like a class.
pub fn inferred_type(value: SyntaxNode) -> Option<WrittenTerm> {
    Some(WrittenTerm::inferred(match value.kind() {
        "integer" => "int",
        "float" => "float",
        "true" | "false" => "bool",
        "string" if value.text().starts_with(['"', '\'']) => "str",
        "string" if value.text().starts_with('b') => "bytes",
        "unary_operator" if value.text().starts_with('-') => {
            return inferred_type(value.field("argument")?);
        }
        "list" => "list",
        "dictionary" => "dict",
        "set" => "set",
        "tuple" => "tuple",
        "call" => Some(value.field_text("function")).filter(|class| {
            class.trim_start_matches('_').starts_with(char::is_uppercase)
                && !class.contains(['.', '[', '('])
        })?,
        _ => return None,
    }))
}
