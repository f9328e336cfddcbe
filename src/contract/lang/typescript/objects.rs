//! Methods of object literals, and the members that can meet a bare `name(params): Type`.

use std::collections::{HashMap, HashSet};

use super::functions::{as_function, function, method_of};
use super::types::key;
use crate::contract::model::{Decl, Kind, Status, Visibility};
use crate::contract::node::Node;
use crate::contract::place::Place;

/// The name of the member of a file under which the methods of its literals are gathered.
const LITERALS: &str = "{}";

/// Those that an export hands out are public. The others can still implement a typed property.
pub fn read(items: &[Node], declared: &[Decl]) -> Decl {
    let exported: HashSet<_> = declared
        .iter()
        .filter(|decl| decl.visibility != Visibility::Unstated)
        .flat_map(|decl| {
            [Some(decl.name.as_str()), decl.target.as_ref().map(|target| target.name.as_str())]
        })
        .flatten()
        .collect();
    let mut found = Found::default();
    for item in items {
        let names = item.named().into_iter().chain([*item]).map(|part| part.field_text("name"));
        let is_exported = item.kind() == "export_statement"
            || item.text().starts_with("module.exports")
            || names.into_iter().any(|name| !name.is_empty() && exported.contains(name));
        found.walk(*item, is_exported);
    }
    let imported: HashSet<_> = declared
        .iter()
        .filter(|decl| decl.kind == Kind::Reexport)
        .map(|decl| decl.name.as_str())
        .collect();
    let top_level: HashSet<_> = declared.iter().map(|decl| decl.name.as_str()).collect();
    for (mut method, referent, is_returned) in found.references {
        // Handing a module's own function out of a hook is no export of that function.
        if is_returned && top_level.contains(referent) {
            method.visibility = Visibility::Unstated;
        }
        match found.functions.get(referent) {
            Some(target) => {
                method = Decl {
                    name: method.name,
                    visibility: method.visibility,
                    head: method.head,
                    ..function(referent, *target)
                }
            }
            None if imported.contains(referent) => method.visibility = Visibility::Unstated,
            None => continue,
        }
        found.methods.push(method);
    }
    Decl { name: LITERALS.to_owned(), implied: true, members: found.methods, ..Decl::default() }
}

#[derive(Default)]
struct Found<'a> {
    methods: Vec<Decl>,
    /// Properties whose value is a name, which may be that of a function, and whether a function
    /// returns them.
    references: Vec<(Decl, &'a str, bool)>,
    functions: HashMap<&'a str, Node<'a>>,
}

impl<'a> Found<'a> {
    fn walk(&mut self, item: Node<'a>, is_exported: bool) {
        let mut enclosing = Vec::<Node>::new();
        item.visit(|node| {
            match node.kind() {
                "function_declaration" => _ = self.functions.insert(node.field_text("name"), node),
                "variable_declarator" => self.functions.extend(
                    node.field("value")
                        .and_then(as_function)
                        .map(|value| (node.field_text("name"), value)),
                ),
                kind @ ("statement_block" | "return_statement" | "object") => {
                    while enclosing.pop_if(|outer| !outer.contains(node)).is_some() {}
                    if kind == "object" {
                        let escapes =
                            enclosing.last().is_none_or(|outer| outer.kind() == "return_statement");
                        node.named().into_iter().for_each(|property| {
                            self.property(property, is_exported && escapes, !enclosing.is_empty())
                        });
                    } else {
                        enclosing.push(node);
                    }
                }
                _ => {}
            }
            true
        });
    }

    fn property(&mut self, node: Node<'a>, public: bool, is_returned: bool) {
        let value = node.field("value").unwrap_or(node);
        let name = || key(node.field("key").or(node.field("name")).unwrap_or(node));
        let visibility = Visibility::public_if(public);
        let opaque =
            || Decl { head: node.text().to_owned(), ..Decl::new(Kind::Function, &name(), node) };
        match (value.kind(), method_of(node)) {
            (_, Some(method)) => self.methods.push(Decl { visibility, ..method }),
            ("identifier" | "shorthand_property_identifier", _) => {
                self.references.push((Decl { visibility, ..opaque() }, value.text(), is_returned))
            }
            // `debounce(() => …)` and the like.
            ("call_expression", _)
                if value
                    .list("arguments")
                    .into_iter()
                    .any(|argument| as_function(argument).is_some()) =>
            {
                self.methods.push(Decl::new(Kind::Function, &name(), node));
            }
            _ => {}
        }
    }
}

/// A method, or a function-typed property together with the state of its best implementation.
pub fn members_for_bare(files: &[Place], name: &str) -> Vec<Place> {
    let (mut typed, mut methods) = (Vec::new(), Vec::new());
    for owner in files.iter().flat_map(Place::members) {
        let list = match owner.decl().kind {
            Kind::Interface | Kind::Alias => &mut typed,
            Kind::Class => &mut methods,
            _ if owner.decl().name == LITERALS => &mut methods,
            _ => continue,
        };
        list.extend(owner.named(name).filter(|member| member.decl().kind == Kind::Function));
    }
    let is_abstract =
        |method: &Place| method.decl().promises.iter().any(|promise| promise.text == "abstract");
    let statuses = methods.iter().filter(|method| !is_abstract(method)).map(Place::status);
    let backing =
        statuses.min_by_key(|status| *status != Status::Sound).unwrap_or(Status::Bodiless);
    // Where a type describes a method that has no types of its own, the type has the last word.
    let has_types = |method: &Place| method.decl().ty.as_ref().is_some_and(|ty| !ty.incidental);
    methods.retain(|method| {
        *method.visibility() != Visibility::Unstated && (typed.is_empty() || has_types(method))
    });
    typed.into_iter().map(|property| property.backed_by(backing)).chain(methods).collect()
}
