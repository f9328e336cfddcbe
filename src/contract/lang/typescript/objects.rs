//! Methods of object literals, and the members that can meet an ownerless `name(params): Type`.

use std::collections::{HashMap, HashSet};

use super::functions::{as_function, function, method_of};
use super::types::property_name;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{Decl, DeclStatus, Kind, Visibility};
use crate::contract::node::SyntaxNode;

/// The name of the member of a file under which the methods of its literals are gathered.
const LITERAL_METHODS: &str = "{}";

/// One declaration that holds the methods of all the file's object literals. A method is public if
/// its literal is exported, or is returned by an exported function. The others can still implement
/// a function-typed property.
pub fn literal_methods(items: &[SyntaxNode], declared: &[Decl]) -> Decl {
    let exported: HashSet<_> = declared
        .iter()
        .filter(|decl| decl.visibility != Visibility::Unstated)
        .flat_map(|decl| {
            [Some(decl.name.as_str()), decl.origin.as_ref().map(|target| target.name.as_str())]
        })
        .flatten()
        .collect();
    let mut scan = LiteralScan::default();
    for item in items {
        let names =
            item.named_children().into_iter().chain([*item]).map(|part| part.field_text("name"));
        let is_exported = item.kind() == "export_statement"
            || item.text().starts_with("module.exports")
            || names.into_iter().any(|name| !name.is_empty() && exported.contains(name));
        scan.walk(*item, is_exported);
    }
    let imported: HashSet<_> = declared
        .iter()
        .filter(|decl| decl.kind == Kind::Reexport)
        .map(|decl| decl.name.as_str())
        .collect();
    let top_level: HashSet<_> = declared.iter().map(|decl| decl.name.as_str()).collect();
    for (mut method, referent, is_returned) in scan.references {
        // Returning a top-level function in a literal, as a React hook does, does not export it.
        if is_returned && top_level.contains(referent) {
            method.visibility = Visibility::Unstated;
        }
        match scan.functions.get(referent) {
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
        scan.methods.push(method);
    }
    Decl {
        name: LITERAL_METHODS.to_owned(),
        implied: true,
        members: scan.methods,
        ..Decl::default()
    }
}

#[derive(Default)]
struct LiteralScan<'a> {
    methods: Vec<Decl>,
    /// Properties whose value is a name, which may be that of a function, and whether a function
    /// returns them.
    references: Vec<(Decl, &'a str, bool)>,
    functions: HashMap<&'a str, SyntaxNode<'a>>,
}

impl<'a> LiteralScan<'a> {
    fn walk(&mut self, item: SyntaxNode<'a>, is_exported: bool) {
        let mut enclosing = Vec::<SyntaxNode>::new();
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
                        node.named_children().into_iter().for_each(|property| {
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

    fn property(&mut self, node: SyntaxNode<'a>, public: bool, is_returned: bool) {
        let value = node.field("value").unwrap_or(node);
        let name = || property_name(node.field("key").or(node.field("name")).unwrap_or(node));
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
                    .field_children("arguments")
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
pub fn members_for_ownerless(files: &[DeclRef], name: &str) -> Vec<DeclRef> {
    let (mut typed, mut methods) = (Vec::new(), Vec::new());
    for owner in files.iter().flat_map(DeclRef::members) {
        let list = match owner.decl().kind {
            Kind::Interface | Kind::Alias => &mut typed,
            Kind::Class => &mut methods,
            _ if owner.decl().name == LITERAL_METHODS => &mut methods,
            _ => continue,
        };
        list.extend(
            owner.members_named(name).filter(|member| member.decl().kind == Kind::Function),
        );
    }
    let is_abstract = |method: &DeclRef| {
        method.decl().qualifiers.iter().any(|qualifier| qualifier.text == "abstract")
    };
    let statuses = methods.iter().filter(|method| !is_abstract(method)).map(DeclRef::status);
    let status = statuses
        .min_by_key(|status| *status != DeclStatus::Valid)
        .unwrap_or(DeclStatus::MissingBody);
    // If a type declares the method, an implementation without a return type is not a candidate:
    // callers see the type's signature.
    let has_types = |method: &DeclRef| method.decl().ty.as_ref().is_some_and(|ty| !ty.non_binding);
    methods.retain(|method| {
        *method.visibility() != Visibility::Unstated && (typed.is_empty() || has_types(method))
    });
    typed.into_iter().map(|property| property.with_status(status)).chain(methods).collect()
}
