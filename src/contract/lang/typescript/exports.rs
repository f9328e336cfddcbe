//! Reads the statements of a module, and works out what it exports, by ES or CommonJS rules.

use std::collections::HashMap;

use super::common_js::{assigned_members, required_module};
use super::declarations::TypeScriptReader;
use super::functions::{as_function, function, leading_keywords, without_wrappers};
use super::objects;
use super::types::{dotted_module_path, property_name, unquote};
use crate::contract::completion::{OWNERLESS_MARK, VALUE_ELLIPSIS};
use crate::contract::lang::FileRole;
use crate::contract::lexical::is_word_char;
use crate::contract::model::{
    DEFAULT_EXPORT, Decl, DeclStatus, GLOB, Kind, Module, Visibility, mark, read_decl_list,
};
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;

pub fn read(syntax: &SyntaxTree, role: FileRole) -> Module {
    let items = syntax.top_level_nodes();
    // A declaration file that is no module declares globals.
    let is_global = role == FileRole::Stub
        && !items.iter().any(|item| matches!(item.kind(), "import_statement" | "export_statement"));
    let mut module = Module::with_members(read_scope(
        TypeScriptReader { role, ambient: false },
        items.clone(),
        is_global,
    ));
    for decl in &module.root.members {
        if let Some(target) = decl
            .origin
            .as_ref()
            .filter(|target| !target.module.is_empty() && decl.kind == Kind::Reexport)
        {
            let origin = dotted_module_path(&target.module);
            let path = if matches!(target.name.as_str(), "" | DEFAULT_EXPORT) {
                origin
            } else {
                format!("{origin}.{}", target.name)
            };
            module.imports.insert(decl.name.clone(), path);
        }
    }
    if role != FileRole::Contract {
        let literals = objects::literal_methods(&items, &module.root.members);
        module.root.members.push(literals);
    }
    module
}

fn read_scope(
    reader: TypeScriptReader,
    statements: Vec<SyntaxNode>,
    all_public: bool,
) -> Vec<Decl> {
    let mut scope = ScopeReader { reader, local_exports: Vec::new() };
    let assigned = Vec::from_iter(statements.iter().filter_map(|it| assigned_members(*it)));
    let decls = read_decl_list(statements, reader.is_contract(), |node, decls| {
        scope.statement(node, decls)
    });
    let mut decls = reader.resolve_missing_bodies(decls);
    let mut by_name = HashMap::<String, Vec<usize>>::new();
    for (at, decl) in decls.iter_mut().enumerate() {
        by_name.entry(decl.name.clone()).or_default().push(at);
        if all_public && decl.visibility == Visibility::Unstated && decl.kind != Kind::Reexport {
            decl.visibility = Visibility::Public;
        }
    }
    for (owner, members) in assigned {
        let is_owner = |at: &&usize| matches!(decls[**at].kind, Kind::Function | Kind::Value);
        if let Some(&at) = by_name.get(owner).into_iter().flatten().find(is_owner) {
            decls[at].members.extend(members);
        }
    }
    for mut link in scope.local_exports {
        let original = link.origin.as_ref().map_or("", |target| &target.name);
        let locals = by_name.get(original).map_or(&[][..], Vec::as_slice);
        if link.name == original && !locals.is_empty() {
            for &at in locals {
                decls[at].visibility = Visibility::Public;
                decls[at].marks.extend(&link.marks);
            }
            continue;
        }
        // `function f() {}; export default f` is the same as `export default function f() {}`.
        for &at in locals.iter().filter(|_| link.name == DEFAULT_EXPORT) {
            let decl = &mut decls[at];
            if decl.visibility != Visibility::Public
                && (decl.kind == Kind::Class || decl.head.contains("function "))
                && !decl.implied
            {
                (decl.visibility, link.implied) = (Visibility::DefaultExport, true);
            }
        }
        decls.push(link);
    }
    for decl in &mut decls {
        match decl.visibility {
            Visibility::Public if decl.kind == Kind::Reexport && decl.head.is_empty() => {
                decl.head = format!("export {{ {} }};", decl.name)
            }
            _ if decl.ownerless || matches!(decl.kind, Kind::Reexport | Kind::Unreadable) => {}
            Visibility::Public => decl.head.insert_str(0, "export "),
            Visibility::DefaultExport => decl.head.insert_str(0, "export default "),
            _ => {}
        }
    }
    decls
}

pub(super) struct ScopeReader {
    reader: TypeScriptReader,
    /// Exports of local names, which may be declared further down.
    local_exports: Vec<Decl>,
}

impl ScopeReader {
    fn statement(&mut self, node: SyntaxNode, decls: &mut Vec<Decl>) -> bool {
        let (reader, name) = (self.reader, node.field_text("name"));
        match node.kind() {
            "export_statement" => return self.export(node, decls),
            "import_statement" => read_imports(node, decls),
            "function_declaration" | "generator_function_declaration" | "function_signature" => {
                let mut decl = function(name.trim_start_matches(OWNERLESS_MARK), node);
                decl.ownerless = name.starts_with(OWNERLESS_MARK);
                decl.visibility = Visibility::public_if(decl.ownerless);
                decl.head = format!(
                    "{}{}{};",
                    leading_keywords(&decl, if decl.ownerless { "" } else { "function " }),
                    decl.name,
                    decl.head
                );
                if node.kind() == "function_signature" {
                    decl.downgrade_status(DeclStatus::MissingBody);
                    if reader.ambient && reader.role != FileRole::Stub {
                        decl.head.insert_str(0, "declare ");
                    }
                }
                decls.push(decl);
            }
            "class_declaration" | "abstract_class_declaration" => {
                decls.push(reader.class(name, node))
            }
            "interface_declaration" => decls.push(reader.interface(node)),
            "type_alias_declaration" => decls.push(reader.alias(node)),
            "enum_declaration" => decls.push(reader.enumeration(node)),
            "lexical_declaration" | "variable_declaration" => {
                node.children_of_kind("variable_declarator")
                    .into_iter()
                    .for_each(|declarator| self.declarator(declarator, decls));
                return node.named_children().iter().all(|part| !part.is_error())
                    && node
                        .children()
                        .last()
                        .is_some_and(|last| last.error_line_outside(None).is_none());
            }
            "internal_module" | "module" => {
                decls.push(self.namespace(unquote(name), node, node.field("body")))
            }
            "ambient_declaration" => {
                let mut inner = ScopeReader {
                    reader: TypeScriptReader { ambient: true, ..reader },
                    local_exports: Vec::new(),
                };
                return match node.first_named_child() {
                    Some(block) if block.kind() == "statement_block" => {
                        decls.push(inner.namespace("global", node, Some(block)));
                        true
                    }
                    declaration => {
                        declaration.is_some_and(|declaration| inner.statement(declaration, decls))
                    }
                };
            }
            "expression_statement" => {
                return node.first_named_child().is_some_and(|inner| match inner.kind() {
                    "internal_module" => self.statement(inner, decls),
                    "assignment_expression" => self.common_js_export(inner, decls),
                    _ => false,
                });
            }
            kind => return kind == "empty_statement",
        }
        true
    }

    fn namespace(&self, name: &str, node: SyntaxNode, body: Option<SyntaxNode>) -> Decl {
        let mut decl = Decl { name: name.to_owned(), ..Decl::from_node(Kind::Module, node, body) };
        if let Some(body) = body {
            let all_public = self.reader.ambient || self.reader.role == FileRole::Stub;
            decl.set_braced_members(
                body,
                read_scope(self.reader, body.named_children(), all_public),
            );
        }
        decl
    }

    fn declarator(&self, node: SyntaxNode, decls: &mut Vec<Decl>) {
        let Some(target) = node.field("name") else {
            return;
        };
        let value = node.field("value");
        let required = value.and_then(required_module);
        match (target.kind(), required) {
            ("identifier", Some(module)) => {
                decls.push(Decl::reexport(target.text(), module, "", node))
            }
            ("identifier", None) => self.binding(target.text(), node, value, decls),
            _ => {
                for part in target.named_children() {
                    let name = part
                        .field("value")
                        .or(part.field("left"))
                        .unwrap_or(part)
                        .text()
                        .trim_start_matches("...");
                    let original = part.field("key").map_or(name.to_owned(), property_name);
                    decls.extend(name.chars().all(is_word_char).then(|| match required {
                        Some(module) => Decl::reexport(name, module, &original, part),
                        None => Decl {
                            head: format!("const {name};"),
                            ..Decl::new(Kind::Value, name, part)
                        },
                    }));
                }
            }
        }
    }

    /// What `name` is, when `value` is bound to it.
    fn binding(
        &self,
        name: &str,
        node: SyntaxNode,
        value: Option<SyntaxNode>,
        decls: &mut Vec<Decl>,
    ) {
        if let Some(class) = value.filter(|value| value.kind() == "class") {
            return decls.push(self.reader.class(name, class));
        }
        let first = decls.len();
        self.reader.variable(name, node, value, decls);
        for decl in &mut decls[first..] {
            let is_function = decl.kind == Kind::Function && !decl.head.starts_with(':');
            decl.head = match name {
                DEFAULT_EXPORT if is_function => format!(
                    "{}{} {{}}",
                    leading_keywords(decl, "function "),
                    decl.head.trim_end_matches(';')
                ),
                DEFAULT_EXPORT => "...;".to_owned(),
                _ if is_function => {
                    format!("{}{name}{}", leading_keywords(decl, "function "), decl.head)
                }
                _ => format!("const {name}{}", decl.head),
            };
        }
        // `const Button = memo(Inner)` has the signature of `Inner`.
        if let Some(alias) = value
            .map(without_wrappers)
            .filter(|value| value.kind() == "identifier" && !self.reader.is_contract())
        {
            decls.push(Decl { implied: true, ..Decl::reexport(name, "", alias.text(), node) });
        }
    }

    fn export(&mut self, node: SyntaxNode, decls: &mut Vec<Decl>) -> bool {
        let source = node.field("source").map(|source| unquote(source.text()));
        if let Some(declaration) = node.field("declaration") {
            let first = decls.len();
            let known = self.statement(declaration, decls);
            let visibility = if node.has_child("default") {
                Visibility::DefaultExport
            } else {
                Visibility::Public
            };
            decls[first..].iter_mut().for_each(|decl| decl.visibility = visibility.clone());
            if let Some(decl) = decls.get(first).filter(|_| node.has_child("default")) {
                self.local_exports.push(Decl {
                    implied: true,
                    ..public_reexport(DEFAULT_EXPORT, "", &decl.name, node)
                });
            }
            decls.extend(node.children_of_kind("ERROR").into_iter().map(Decl::unreadable));
            return known;
        }
        if let Some(value) =
            node.field("value").or(node.first_named_child().filter(|_| node.has_child("=")))
        {
            self.export_expression(DEFAULT_EXPORT, node, value, decls);
        } else if let Some(namespace) = node.named_children_of("namespace_export").first() {
            decls.push(public_reexport(namespace.text(), source.unwrap_or_default(), "", node));
        } else if node.has_child("*") {
            decls.push(public_reexport(GLOB, source.unwrap_or_default(), GLOB, node));
        }
        for specifier in node.named_children_of("export_clause") {
            let original = unquote(specifier.field_text("name"));
            let name = specifier.field("alias").map_or(original, |alias| unquote(alias.text()));
            let list = if source.is_some() { &mut *decls } else { &mut self.local_exports };
            let mut link = public_reexport(name, source.unwrap_or_default(), original, specifier);
            link.mark_if(node.has_child("type") || specifier.has_child("type"), mark::TYPE_ONLY);
            list.push(link);
        }
        node.error_line_outside(node.field("value")).is_none()
    }

    /// Exports an expression under `name`.
    pub(super) fn export_expression(
        &mut self,
        name: &str,
        node: SyntaxNode,
        value: SyntaxNode,
        decls: &mut Vec<Decl>,
    ) {
        let inner = without_wrappers(value);
        if let Some(module) = required_module(value) {
            return decls.push(if name == DEFAULT_EXPORT {
                public_reexport(GLOB, module, GLOB, node)
            } else {
                public_reexport(name, module, "", node)
            });
        }
        if matches!(inner.kind(), "identifier" | "shorthand_property_identifier")
            && inner.text() != VALUE_ELLIPSIS
        {
            return self.local_exports.push(public_reexport(name, "", inner.text(), node));
        }
        let own_name = as_function(value)
            .or(Some(inner).filter(|inner| inner.kind() == "class"))
            .and_then(|inner| inner.field("name"));
        let (first, bound) = (
            decls.len(),
            own_name.filter(|_| name == DEFAULT_EXPORT).map_or(name, |own| own.text()),
        );
        self.binding(bound, node, Some(value), decls);
        for decl in &mut decls[first..] {
            decl.visibility =
                if name == DEFAULT_EXPORT { Visibility::DefaultExport } else { Visibility::Public };
        }
        if bound != name {
            self.local_exports
                .push(Decl { implied: true, ..public_reexport(name, "", bound, node) });
        }
    }
}

/// A public re-export.
pub(super) fn public_reexport(name: &str, module: &str, original: &str, node: SyntaxNode) -> Decl {
    let what = match original {
        GLOB => GLOB.to_owned(),
        "" => format!("* as {name}"),
        _ if original == name => format!("{{ {name} }}"),
        _ => format!("{{ {original} as {name} }}"),
    };
    let from = if module.is_empty() { String::new() } else { format!(" from '{module}'") };
    Decl {
        head: format!("export {what}{from};"),
        visibility: Visibility::Public,
        ..Decl::reexport(name, module, original, node)
    }
}

fn read_imports(statement: SyntaxNode, decls: &mut Vec<Decl>) {
    let module = unquote(statement.field_text("source"));
    for clause in statement.named_children_of("import_clause") {
        match clause.kind() {
            "identifier" => {
                decls.push(Decl::reexport(clause.text(), module, DEFAULT_EXPORT, clause))
            }
            "namespace_import" => decls.extend(
                clause
                    .first_named_child()
                    .map(|name| Decl::reexport(name.text(), module, "", clause)),
            ),
            _ => decls.extend(clause.named_children().into_iter().map(|specifier| {
                let original = unquote(specifier.field_text("name"));
                Decl::reexport(
                    specifier.field("alias").map_or(original, |alias| alias.text()),
                    module,
                    original,
                    specifier,
                )
            })),
        }
    }
}
