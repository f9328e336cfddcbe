//! Reads the statements of a module, and works out what it exports, by ES or CommonJS rules.

use std::collections::HashMap;

use super::common_js::required_module;
use super::declarations::Reader;
use super::functions::{as_function, function, keywords, unwrap};
use super::objects;
use super::types::{key, module_path, unquote};
use crate::contract::lang::Flavour;
use crate::contract::lexis::is_word;
use crate::contract::model::{DEFAULT, Decl, GLOB, Kind, Module, Status, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::sketch::{ANY, BARE};
use crate::contract::syntax::Syntax;

pub fn read(syntax: &Syntax, flavour: Flavour) -> Module {
    let items = syntax.items();
    // A declaration file that is no module declares globals.
    let is_global = flavour == Flavour::Stub
        && !items.iter().any(|item| matches!(item.kind(), "import_statement" | "export_statement"));
    let mut module =
        Module::of(scope(Reader { flavour, ambient: false }, items.clone(), is_global));
    for decl in &module.root.members {
        if let Some(target) = decl
            .target
            .as_ref()
            .filter(|target| !target.module.is_empty() && decl.kind == Kind::Reexport)
        {
            let origin = module_path(&target.module);
            let path = if matches!(target.name.as_str(), "" | DEFAULT) {
                origin
            } else {
                format!("{origin}.{}", target.name)
            };
            module.imports.insert(decl.name.clone(), path);
        }
    }
    if flavour != Flavour::Contract {
        let literals = objects::read(&items, &module.root.members);
        module.root.members.push(literals);
    }
    module
}

fn scope(reader: Reader, statements: Vec<Node>, all_public: bool) -> Vec<Decl> {
    let mut scope = Scope { reader, later: Vec::new() };
    let decls =
        read_list(statements, reader.is_contract(), |node, decls| scope.statement(node, decls));
    let mut decls = reader.settle(decls);
    let mut by_name = HashMap::<String, Vec<usize>>::new();
    for (at, decl) in decls.iter_mut().enumerate() {
        by_name.entry(decl.name.clone()).or_default().push(at);
        if all_public && decl.visibility == Visibility::Unstated && decl.kind != Kind::Reexport {
            decl.visibility = Visibility::Public;
        }
    }
    for mut link in scope.later {
        let original = link.target.as_ref().map_or("", |target| &target.name);
        let locals = by_name.get(original).map_or(&[][..], Vec::as_slice);
        if link.name == original && !locals.is_empty() {
            locals.iter().for_each(|&at| decls[at].visibility = Visibility::Public);
            continue;
        }
        // `function f() {}; export default f` is the same as `export default function f() {}`.
        for &at in locals.iter().filter(|_| link.name == DEFAULT) {
            let decl = &mut decls[at];
            if decl.visibility != Visibility::Public
                && (decl.kind == Kind::Class || decl.head.contains("function "))
                && !decl.implied
            {
                (decl.visibility, link.implied) = (Visibility::Default, true);
            }
        }
        decls.push(link);
    }
    for decl in &mut decls {
        match decl.visibility {
            Visibility::Public if decl.kind == Kind::Reexport && decl.head.is_empty() => {
                decl.head = format!("export {{ {} }};", decl.name)
            }
            _ if decl.bare || matches!(decl.kind, Kind::Reexport | Kind::Unreadable) => {}
            Visibility::Public => decl.head.insert_str(0, "export "),
            Visibility::Default => decl.head.insert_str(0, "export default "),
            _ => {}
        }
    }
    decls
}

pub(super) struct Scope {
    reader: Reader,
    /// Exports of local names, which may be declared further down.
    later: Vec<Decl>,
}

impl Scope {
    fn statement(&mut self, node: Node, decls: &mut Vec<Decl>) -> bool {
        let (reader, name) = (self.reader, node.field_text("name"));
        match node.kind() {
            "export_statement" => return self.export(node, decls),
            "import_statement" => imports(node, decls),
            "function_declaration" | "generator_function_declaration" | "function_signature" => {
                let mut decl = function(name.trim_start_matches(BARE), node);
                decl.bare = name.starts_with(BARE);
                decl.visibility = Visibility::public_if(decl.bare);
                decl.head = format!(
                    "{}{}{};",
                    keywords(&decl, if decl.bare { "" } else { "function " }),
                    decl.name,
                    decl.head
                );
                if node.kind() == "function_signature" {
                    decl.flag(Status::Bodiless);
                    if reader.ambient && reader.flavour != Flavour::Stub {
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
                node.all("variable_declarator")
                    .into_iter()
                    .for_each(|declarator| self.declarator(declarator, decls));
                return node.named().iter().all(|part| !part.is_error())
                    && node
                        .children()
                        .last()
                        .is_some_and(|last| last.error_outside(None).is_none());
            }
            "internal_module" | "module" => {
                decls.push(self.namespace(unquote(name), node, node.field("body")))
            }
            "ambient_declaration" => {
                let mut inner =
                    Scope { reader: Reader { ambient: true, ..reader }, later: Vec::new() };
                return match node.first() {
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
                return node.first().is_some_and(|inner| match inner.kind() {
                    "internal_module" => self.statement(inner, decls),
                    "assignment_expression" => self.common_js(inner, decls),
                    _ => false,
                });
            }
            kind => return kind == "empty_statement",
        }
        true
    }

    fn namespace(&self, name: &str, node: Node, body: Option<Node>) -> Decl {
        let mut decl = Decl { name: name.to_owned(), ..Decl::headed(Kind::Module, node, body) };
        if let Some(body) = body {
            let all_public = self.reader.ambient || self.reader.flavour == Flavour::Stub;
            decl.enclose(body, scope(self.reader, body.named(), all_public));
        }
        decl
    }

    fn declarator(&self, node: Node, decls: &mut Vec<Decl>) {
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
                for part in target.named() {
                    let name = part
                        .field("value")
                        .or(part.field("left"))
                        .unwrap_or(part)
                        .text()
                        .trim_start_matches("...");
                    let original = part.field("key").map_or(name.to_owned(), key);
                    decls.extend(name.chars().all(is_word).then(|| match required {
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
    fn binding(&self, name: &str, node: Node, value: Option<Node>, decls: &mut Vec<Decl>) {
        if let Some(class) = value.filter(|value| value.kind() == "class") {
            return decls.push(self.reader.class(name, class));
        }
        let first = decls.len();
        self.reader.variable(name, node, value, decls);
        for decl in &mut decls[first..] {
            let is_function = decl.kind == Kind::Function && !decl.head.starts_with(':');
            decl.head = match name {
                DEFAULT if is_function => format!(
                    "{}{} {{}}",
                    keywords(decl, "function "),
                    decl.head.trim_end_matches(';')
                ),
                DEFAULT => "...;".to_owned(),
                _ if is_function => format!("{}{name}{}", keywords(decl, "function "), decl.head),
                _ => format!("const {name}{}", decl.head),
            };
        }
        // `const Button = memo(Inner)` has the signature of `Inner`.
        if let Some(alias) = value
            .map(unwrap)
            .filter(|value| value.kind() == "identifier" && !self.reader.is_contract())
        {
            decls.push(Decl { implied: true, ..Decl::reexport(name, "", alias.text(), node) });
        }
    }

    fn export(&mut self, node: Node, decls: &mut Vec<Decl>) -> bool {
        let source = node.field("source").map(|source| unquote(source.text()));
        if let Some(declaration) = node.field("declaration") {
            let first = decls.len();
            let known = self.statement(declaration, decls);
            let visibility =
                if node.has("default") { Visibility::Default } else { Visibility::Public };
            decls[first..].iter_mut().for_each(|decl| decl.visibility = visibility.clone());
            if let Some(decl) = decls.get(first).filter(|_| node.has("default")) {
                self.later.push(Decl { implied: true, ..link(DEFAULT, "", &decl.name, node) });
            }
            decls.extend(node.all("ERROR").into_iter().map(Decl::unreadable));
            return known;
        }
        if let Some(value) = node.field("value").or(node.first().filter(|_| node.has("="))) {
            self.publish(DEFAULT, node, value, decls);
        } else if let Some(namespace) = node.within("namespace_export").first() {
            decls.push(link(namespace.text(), source.unwrap_or_default(), "", node));
        } else if node.has("*") {
            decls.push(link(GLOB, source.unwrap_or_default(), GLOB, node));
        }
        for specifier in node.within("export_clause") {
            let original = unquote(specifier.field_text("name"));
            let name = specifier.field("alias").map_or(original, |alias| unquote(alias.text()));
            let list = if source.is_some() { &mut *decls } else { &mut self.later };
            list.push(link(name, source.unwrap_or_default(), original, specifier));
        }
        node.error_outside(node.field("value")).is_none()
    }

    /// Exports an expression under `name`.
    pub(super) fn publish(&mut self, name: &str, node: Node, value: Node, decls: &mut Vec<Decl>) {
        let inner = unwrap(value);
        if let Some(module) = required_module(value) {
            return decls.push(if name == DEFAULT {
                link(GLOB, module, GLOB, node)
            } else {
                link(name, module, "", node)
            });
        }
        if matches!(inner.kind(), "identifier" | "shorthand_property_identifier")
            && inner.text() != ANY
        {
            return self.later.push(link(name, "", inner.text(), node));
        }
        let own_name = as_function(value)
            .or(Some(inner).filter(|inner| inner.kind() == "class"))
            .and_then(|inner| inner.field("name"));
        let (first, bound) =
            (decls.len(), own_name.filter(|_| name == DEFAULT).map_or(name, |own| own.text()));
        self.binding(bound, node, Some(value), decls);
        for decl in &mut decls[first..] {
            decl.visibility =
                if name == DEFAULT { Visibility::Default } else { Visibility::Public };
        }
        if bound != name {
            self.later.push(Decl { implied: true, ..link(name, "", bound, node) });
        }
    }
}

/// A public re-export.
pub(super) fn link(name: &str, module: &str, original: &str, node: Node) -> Decl {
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

fn imports(statement: Node, decls: &mut Vec<Decl>) {
    let module = unquote(statement.field_text("source"));
    for clause in statement.within("import_clause") {
        match clause.kind() {
            "identifier" => decls.push(Decl::reexport(clause.text(), module, DEFAULT, clause)),
            "namespace_import" => decls
                .extend(clause.first().map(|name| Decl::reexport(name.text(), module, "", clause))),
            _ => decls.extend(clause.named().into_iter().map(|specifier| {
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
