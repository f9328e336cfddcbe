//! What Rust's attributes say about the item that follows them.

use super::types::Types;
use crate::contract::model::{Decl, Kind, Status};
use crate::contract::node::Node;
use crate::contract::term::{Spelled, Speller, Term};

/// These say nothing about the interface.
const IGNORED: &[&str] = &["doc", "allow", "warn", "deny", "expect", "inline"];

fn name(attribute: Node<'_>) -> &str {
    attribute.first().map_or("", |path| path.text())
}

/// Whether the attributes leave the item out of every build but that of the tests.
pub fn is_test_only(attributes: &[Node]) -> bool {
    attributes.iter().filter_map(Node::first).any(|attribute| match name(attribute) {
        "cfg" => attribute.field("arguments").is_some_and(|list| evaluate(list) == [Some(false)]),
        name => name == "test" || name.ends_with("::test"),
    })
}

/// The value of each predicate in the list outside tests; `None` if it depends on the build.
fn evaluate(list: Node) -> Vec<Option<bool>> {
    let tokens = list.children();
    let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
    let predicates =
        inside.split(|token| token.text() == ",").filter(|predicate| !predicate.is_empty());
    let value = |predicate: &[Node]| match predicate {
        [word] if matches!(word.text(), "test" | "doctest" | "false") => Some(false),
        [operator, operands] if !operands.is_too_deep() => {
            let values = evaluate(*operands);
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
pub fn derives<'a>(attributes: &[Node<'a>]) -> Vec<&'a str> {
    let mut traits = Vec::new();
    for attribute in attributes.iter().filter_map(Node::first) {
        let Some(arguments) = attribute.field("arguments") else {
            continue;
        };
        let lists = match name(attribute) {
            "derive" => vec![arguments],
            "cfg_attr" if evaluate(arguments).first() != Some(&Some(false)) => arguments
                .children()
                .windows(2)
                .filter(|pair| pair[0].text() == "derive")
                .map(|pair| pair[1])
                .collect(),
            _ => continue,
        };
        for tokens in lists.iter().map(Node::children) {
            let last_segments = tokens
                .windows(2)
                .filter(|pair| pair[0].kind() == "identifier" && pair[1].text() != "::");
            traits.extend(last_segments.map(|pair| pair[0].text()));
        }
    }
    traits
}

pub fn derive(name: &str) -> Spelled {
    Spelled::new(
        &format!("#[derive({name})]"),
        Term::apply(Term::token("derive"), [Term::token(name)]),
    )
}

pub fn apply(attributes: &[Node], decl: &mut Decl, contract: bool) {
    if is_test_only(attributes) {
        decl.status = Status::TestOnly;
    }
    let derived = derives(attributes);
    if !derived.is_empty() {
        decl.preamble.push(format!("#[derive({})]", derived.join(", ")));
        decl.promises.extend(derived.into_iter().map(derive));
    }
    for (item, attribute) in attributes.iter().filter_map(|item| Some((item, item.first()?))) {
        let name = name(attribute);
        if name == "path"
            && decl.kind == Kind::Module
            && let Some(target) = &mut decl.target
        {
            attribute.field_text("value").trim_matches('"').clone_into(&mut target.module);
        }
        if name == "derive" || IGNORED.contains(&name) {
            continue;
        }
        let matters = matches!(name, "cfg" | "repr" | "macro_export");
        if matters || name == "non_exhaustive" {
            decl.preamble.push(item.text().to_owned());
        }
        decl.conditional |= name == "cfg";
        let promise = Spelled::new(item.text(), Types::default().term(attribute));
        decl.promises.push(promise.incidental(!contract && !matters));
    }
}

/// The files that `#[cfg_attr(…, path = "…")]` may give a module.
pub fn conditional_paths<'a>(attributes: &[Node<'a>]) -> Vec<&'a str> {
    let conditional = attributes
        .iter()
        .filter_map(Node::first)
        .filter(|attribute| name(*attribute) == "cfg_attr");
    let lists = conditional.filter_map(|attribute| Some(attribute.field("arguments")?.children()));
    lists
        .filter_map(|tokens| {
            Some(tokens.windows(3).find(|run| run[0].text() == "path")?[2].text().trim_matches('"'))
        })
        .collect()
}
