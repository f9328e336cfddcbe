//! Rust's `use` declarations.

use std::collections::HashMap;

use super::types::without_formatting;
use crate::contract::model::{Decl, DeclStatus, GLOB, Kind, Origin, Visibility};
use crate::contract::node::SyntaxNode;

/// Flattens a `use` tree into one re-export for each name.
pub(super) fn flatten_use_tree(
    tree: SyntaxNode,
    prefix: &str,
    visibility: &Visibility,
    decls: &mut Vec<Decl>,
) {
    let extend = |path: Option<SyntaxNode>| {
        let parts = [prefix.to_owned(), without_formatting(path.map_or("", |path| path.text()))];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("::")
    };
    let (path, alias) = match tree.kind() {
        _ if tree.is_too_deep() => return,
        "use_list" => {
            return tree
                .named_children()
                .into_iter()
                .for_each(|branch| flatten_use_tree(branch, prefix, visibility, decls));
        }
        "scoped_use_list" => {
            let prefix = extend(tree.field("path"));
            return tree
                .field_children("list")
                .into_iter()
                .for_each(|branch| flatten_use_tree(branch, &prefix, visibility, decls));
        }
        "use_as_clause" => (extend(tree.field("path")), Some(tree.field_text("alias"))),
        _ => (extend(Some(tree)), None),
    };
    let path = path.trim_end_matches("::self");
    let (module, original) = path.trim_start_matches("::").rsplit_once("::").unwrap_or(("", path));
    let name = alias.unwrap_or(original);
    if name != "_" && (name != GLOB || !module.is_empty()) {
        let head = format!(
            "pub use {path}{};",
            alias.map(|alias| format!(" as {alias}")).unwrap_or_default()
        );
        decls.push(Decl {
            head,
            visibility: visibility.clone(),
            ..Decl::reexport(name, module, original, tree)
        });
    }
}

pub(super) fn collect_imports(scope: &Decl, imports: &mut HashMap<String, String>) {
    for decl in scope
        .members
        .iter()
        .filter(|decl| decl.kind == Kind::Reexport && decl.status == DeclStatus::Valid)
    {
        if let Some(Origin { module, name }) =
            decl.origin.as_ref().filter(|target| !target.module.is_empty())
        {
            imports
                .entry(decl.name.clone())
                .or_insert_with(|| format!("{}.{name}", module.replace("::", ".")));
        }
    }
    for inner in scope.members.iter().filter(|decl| decl.kind == Kind::Module) {
        collect_imports(inner, imports);
    }
}
