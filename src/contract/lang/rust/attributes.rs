//! What Rust's attributes say about the item that follows them.

use super::rules::UNSAFE;
use super::types::RustTerms;
use crate::contract::lexical::{first_word, words};
use crate::contract::model::{Decl, DeclStatus, Kind};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, TermReader, WrittenTerm};

/// These say nothing about the interface.
const IGNORED: &[&str] = &["doc", "allow", "warn", "deny", "expect", "inline"];
/// Frozen code must keep these.
const BINDING: &[&str] = &[
    "cfg",
    "repr",
    "macro_export",
    "no_mangle",
    "export_name",
    "proc_macro",
    "proc_macro_attribute",
];

fn attribute_name(attribute: SyntaxNode<'_>) -> &str {
    attribute.first_named_child().map_or("", |path| path.text())
}

/// Whether the attributes leave the item out of every build but that of the tests.
pub fn is_test_only(attributes: &[SyntaxNode]) -> bool {
    attributes.iter().filter_map(SyntaxNode::first_named_child).any(
        |attribute| match attribute_name(attribute) {
            "cfg" => {
                attribute.field("arguments").is_some_and(|list| evaluate_cfg(list) == [Some(false)])
            }
            name => name == "test" || name.ends_with("::test"),
        },
    )
}

/// The value of each predicate in the list outside tests; `None` if it depends on the build.
fn evaluate_cfg(list: SyntaxNode) -> Vec<Option<bool>> {
    let tokens = list.children();
    let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
    let predicates =
        inside.split(|token| token.text() == ",").filter(|predicate| !predicate.is_empty());
    let value = |predicate: &[SyntaxNode]| match predicate {
        [word] if matches!(word.text(), "test" | "doctest" | "false") => Some(false),
        [operator, operands] if !operands.is_too_deep() => {
            let values = evaluate_cfg(*operands);
            let decisive = match operator.text() {
                "not" => return values.first().copied().flatten().map(|value| !value),
                operator => operator == "any",
            };
            if values.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                (!values.contains(&None)).then_some(!decisive)
            }
        }
        _ => None,
    };
    predicates.map(value).collect()
}

/// The traits that the attributes derive, also under `cfg_attr`, each by its last segment.
pub fn derived_traits<'a>(attributes: &[SyntaxNode<'a>]) -> Vec<&'a str> {
    let mut traits = Vec::new();
    for attribute in attributes.iter().filter_map(SyntaxNode::first_named_child) {
        let Some(arguments) = attribute.field("arguments") else {
            continue;
        };
        let lists = match attribute_name(attribute) {
            "derive" => vec![arguments],
            "cfg_attr" if evaluate_cfg(arguments).first() != Some(&Some(false)) => arguments
                .children()
                .windows(2)
                .filter(|pair| pair[0].text() == "derive")
                .map(|pair| pair[1])
                .collect(),
            _ => continue,
        };
        for tokens in lists.iter().map(SyntaxNode::children) {
            let last_segments = tokens
                .windows(2)
                .filter(|pair| pair[0].kind() == "identifier" && pair[1].text() != "::");
            traits.extend(last_segments.map(|pair| pair[0].text()));
        }
    }
    traits
}

pub fn derive_qualifier(name: &str) -> WrittenTerm {
    WrittenTerm::new(
        &format!("#[derive({name})]"),
        Term::with_arguments(Term::token("derive"), [Term::token(name)]),
    )
}

pub fn apply(attributes: &[SyntaxNode], decl: &mut Decl, is_contract: bool) {
    if is_test_only(attributes) {
        decl.status = DeclStatus::TestOnly;
    }
    let derived = derived_traits(attributes);
    if !derived.is_empty() {
        decl.attribute_lines.push(format!("#[derive({})]", derived.join(", ")));
        decl.qualifiers.extend(derived.into_iter().map(derive_qualifier));
    }
    for (item, attribute) in
        attributes.iter().filter_map(|item| Some((item, item.first_named_child()?)))
    {
        let name = attribute_name(attribute);
        if name == "path"
            && decl.kind == Kind::Module
            && let Some(target) = &mut decl.origin
        {
            attribute.field_text("value").trim_matches('"').clone_into(&mut target.module);
        }
        if name == "derive" || IGNORED.contains(&name) {
            continue;
        }
        let matters =
            BINDING.contains(&name) || words(attribute.text()).eq(["unsafe", "no_mangle"]);
        if matters || name == "non_exhaustive" {
            decl.attribute_lines.push(item.text().to_owned());
        }
        decl.conditional |= name == "cfg";
        let says = |word: &str| {
            let after_predicate = attribute.text().split_once(',').map_or("", |(_, rest)| rest);
            name == word || (name == "cfg_attr" && words(after_predicate).any(|it| it == word))
        };
        decl.mark_if(says("non_exhaustive"), "non_exhaustive");
        decl.mark_if(says("target_feature") && !decl.has_mark("unsafe"), UNSAFE);
        // Each part of these is a promise by itself, in whatever order they come.
        let arguments = attribute.field_text("arguments").replace(char::is_whitespace, "");
        let parts: Vec<_> = match name {
            "repr" => arguments
                .get(1..arguments.len().max(1) - 1)
                .unwrap_or_default()
                .split_terminator(',')
                .collect(),
            "proc_macro_derive" => words(&arguments).filter(|word| *word != "attributes").collect(),
            _ if matters && attribute.text().contains("no_mangle") => vec![""],
            _ => {
                let qualifier = WrittenTerm::new(item.text(), RustTerms::default().term(attribute));
                decl.qualifiers.push(qualifier.non_binding(!is_contract && !matters));
                continue;
            }
        };
        for part in parts {
            decl.marks.extend(["packed", "align"].into_iter().find(|it| *it == first_word(part)));
            decl.add_qualifier(&if part.is_empty() {
                "#[no_mangle]".to_owned()
            } else {
                format!("#[{name}({part})]")
            });
        }
    }
}

/// The files that `#[cfg_attr(…, path = "…")]` may give a module.
pub fn conditional_paths<'a>(attributes: &[SyntaxNode<'a>]) -> Vec<&'a str> {
    let conditional = attributes
        .iter()
        .filter_map(SyntaxNode::first_named_child)
        .filter(|attribute| attribute_name(*attribute) == "cfg_attr");
    let lists = conditional.filter_map(|attribute| Some(attribute.field("arguments")?.children()));
    lists
        .filter_map(|tokens| {
            Some(tokens.windows(3).find(|run| run[0].text() == "path")?[2].text().trim_matches('"'))
        })
        .collect()
}
