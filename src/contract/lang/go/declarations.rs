//! Reads Go's declarations.

use super::types::literal_type;
use crate::contract::lang::{Flavour, is_placeholder, says_unfinished};
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Generic, Kind, Layout, Module, Status, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::syntax::Syntax;
use crate::contract::term::{Spelled, Speller, Term};
use crate::contract::tree::file_name;
use std::collections::HashMap;

pub fn read(syntax: &Syntax, flavour: Flavour) -> Module {
    let mut reader = Reader { contract: flavour == Flavour::Contract, ..Reader::default() };
    let members =
        read_list(syntax.items(), reader.contract, |node, decls| reader.declaration(node, decls));
    let mut module =
        Module { imports: reader.imports, package: reader.package, ..Module::of(members) };
    let mut preamble =
        syntax.root().text().lines().take_while(|line| !line.starts_with("package "));
    preamble
        .find_map(|line| line.strip_prefix("//go:build"))
        .unwrap_or_default()
        .trim()
        .clone_into(&mut module.constraint);
    if module.constraint == "ignore" {
        module.root.status = Status::TestOnly;
    }
    module
}

#[derive(Default)]
pub(super) struct Reader {
    contract: bool,
    package: String,
    imports: HashMap<String, String>,
    /// Where each type's methods are gathered, among the file's declarations.
    method_sets: HashMap<String, usize>,
}

impl Reader {
    fn declaration(&mut self, node: Node, decls: &mut Vec<Decl>) -> bool {
        let specs = || {
            node.named().into_iter().flat_map(|spec| {
                if spec.kind().ends_with("_list") { spec.named() } else { vec![spec] }
            })
        };
        match node.kind() {
            "package_clause" => {
                node.first().map_or("", |name| name.text()).clone_into(&mut self.package)
            }
            "import_declaration" => specs().for_each(|spec| self.import(spec)),
            "function_declaration" => decls.push(self.function(node)),
            "method_declaration" => self.method(node, decls),
            "type_declaration" => decls.extend(read_list(specs(), self.contract, |spec, decls| {
                self.named_type(spec, decls)
            })),
            "const_declaration" | "var_declaration" => self.values(node, specs().collect(), decls),
            _ => return false,
        }
        !self.contract
            || matches!(node.kind(), "function_declaration" | "method_declaration")
            || node.error_outside(None).is_none()
    }

    fn import(&mut self, spec: Node) {
        let path = spec.field_text("path").trim_matches(['"', '`']);
        let is_version = |segment: &str| {
            segment
                .strip_prefix('v')
                .is_some_and(|number| number.parse::<u32>().is_ok_and(|number| number > 1))
        };
        let unversioned = path
            .rsplit_once(['/', '.'])
            .filter(|(_, last)| is_version(last))
            .map_or(path, |(rest, _)| rest);
        let name = spec.field("name").map_or(file_name(unversioned), |name| name.text());
        self.imports.insert(name.to_owned(), unversioned.replace('/', "."));
    }

    fn headed(&self, kind: Kind, node: Node, body: Option<Node>) -> Decl {
        let mut decl = Decl::headed(kind, node, body);
        decl.visibility = visibility(&decl.name);
        for group in node.list("type_parameters") {
            for name in group.fields("name") {
                decl.generics.push(Generic::named(name.text()));
                decl.bounds.extend(group.field("type").map(|bound| self.bound(name.text(), bound)));
            }
        }
        decl
    }

    fn function(&self, node: Node) -> Decl {
        let (body, result) = (node.field("body"), node.field("result"));
        let mut decl = self.headed(Kind::Function, node, body);
        decl.params = node.field("parameters").map(|list| self.params(list));
        decl.ty =
            Some(Spelled::new(result.map_or("()", |result| result.text()), self.types_of(result)));
        let panics = |statement: Node| {
            statement.text().starts_with("panic(") && says_unfinished(statement.text())
        };
        if !self.contract
            && body.is_some_and(|body| is_placeholder(&body.within("statement_list"), panics))
        {
            decl.flag(Status::Placeholder);
        }
        decl
    }

    fn method(&mut self, node: Node, decls: &mut Vec<Decl>) {
        let receiver =
            node.list("receiver").first().and_then(|receiver| self.spell_field(*receiver, "type"));
        let owner = receiver
            .as_ref()
            .and_then(|receiver| words(&receiver.text).next())
            .unwrap_or_default()
            .to_owned();
        let method = Decl { receiver, ..self.function(node) };
        let at = *self.method_sets.entry(owner).or_insert_with_key(|owner| {
            let set = Decl::new(Kind::Impl, owner, node);
            decls.push(Decl {
                head: format!("type {owner}"),
                layout: Layout::Flat,
                visibility: visibility(owner),
                ..set
            });
            decls.len() - 1
        });
        decls[at].members.push(method);
    }

    fn named_type(&self, spec: Node, decls: &mut Vec<Decl>) -> bool {
        let Some(ty) = spec.field("type") else {
            return false;
        };
        let mut decl = match ty.kind() {
            "struct_type" | "interface_type" => {
                let is_struct = ty.kind() == "struct_type";
                let mut decl = self.headed(
                    if is_struct { Kind::Struct } else { Kind::Interface },
                    spec,
                    Some(ty),
                );
                let (keyword, body) = if is_struct {
                    ("struct", ty.first().unwrap_or(ty))
                } else {
                    ("interface", ty)
                };
                decl.enclose(body, if is_struct { self.fields(body) } else { self.elements(body) });
                decl.head =
                    format!("{} {}{keyword}", decl.head, if spec.has("=") { "= " } else { "" });
                decl
            }
            _ if ty.text() == "any" => self.headed(Kind::Interface, spec, None),
            _ => Decl { ty: Some(self.spell(ty)), ..self.headed(Kind::Alias, spec, None) },
        };
        decl.head.insert_str(0, "type ");
        if spec.has("=") {
            decl.markers.push("alias");
            decls.extend(self.forward(&decl.name, ty));
        }
        decls.push(decl);
        true
    }

    /// `type T = other.T` and `var F = other.F` are how Go re-exports.
    fn forward(&self, name: &str, origin: Node) -> Option<Decl> {
        let qualified = matches!(origin.kind(), "qualified_type" | "selector_expression");
        let (package, original) =
            origin.text().split_once('.').filter(|_| qualified && !self.contract)?;
        let link =
            Decl::reexport(name, &self.imports.get(package)?.replace('.', "/"), original, origin);
        Some(Decl { implied: true, visibility: visibility(name), ..link })
    }

    pub(super) fn fields(&self, list: Node) -> Vec<Decl> {
        read_list(list.named(), self.contract, |node, decls| {
            let Some(ty) = node.field("type") else {
                return false;
            };
            let tag = self.spell_field(node, "tag").map(|tag| tag.incidental(!self.contract));
            let field = |name: &str, head: String| Decl {
                head,
                name: name.to_owned(),
                visibility: visibility(name),
                ty: Some(self.spell(ty)),
                promises: tag.iter().cloned().collect(),
                ..Decl::headed(Kind::Value, node, None)
            };
            let names = node.fields("name");
            decls.extend(
                names
                    .iter()
                    .map(|name| field(name.text(), format!("{} {}", name.text(), ty.text()))),
            );
            if names.is_empty() {
                let markers =
                    if node.has("*") { vec!["embedded", "pointer"] } else { vec!["embedded"] };
                decls.push(Decl {
                    markers,
                    ..field(embedded_name(ty.text()), node.through(ty).to_owned())
                });
            }
            true
        })
    }

    fn elements(&self, interface: Node) -> Vec<Decl> {
        read_list(interface.named(), self.contract, |node, decls| {
            decls.push(match node.kind() {
                "method_elem" => self.function(node),
                _ => Decl {
                    name: if node.has("|") { "type set" } else { embedded_name(node.text()) }
                        .to_owned(),
                    visibility: Visibility::Public,
                    ty: Some(self.spell(node)),
                    ..Decl::headed(Kind::Value, node, None)
                },
            });
            true
        })
    }

    fn values(&self, node: Node, specs: Vec<Node>, decls: &mut Vec<Decl>) {
        let keyword = if node.has("const") { "const" } else { "var" };
        let mut model = None;
        for (position, spec) in specs.into_iter().enumerate() {
            // A constant without a value repeats the one before it.
            let source = model.filter(|_| keyword == "const" && !spec.has("=")).unwrap_or(spec);
            model = Some(source);
            let (ty, values) = (self.spell_field(source, "type"), source.list("value"));
            for (at, name) in spec.fields("name").into_iter().enumerate() {
                let value = values.get(at).copied();
                let mut decl = Decl {
                    name: name.text().to_owned(),
                    markers: vec![keyword],
                    ..Decl::headed(Kind::Value, spec, spec.field("value"))
                };
                decl.head = format!(
                    "{keyword} {} {}= ...",
                    decl.name,
                    ty.as_ref().map(|ty| format!("{} ", ty.text)).unwrap_or_default()
                );
                decl.visibility = visibility(&decl.name);
                decl.ty = ty.clone().or_else(|| value.and_then(literal_type));
                decl.value = value.map(|value| match self.spell(value) {
                    counted if words(&counted.text).any(|word| word == "iota") => Spelled::new(
                        &format!("{} (iota is {position})", counted.text),
                        Term::apply(counted.term, [Term::Token(position.to_string())]),
                    ),
                    plain => plain,
                });
                decls.extend(value.and_then(|value| self.forward(&decl.name, value)));
                decls.push(decl);
            }
        }
    }
}

fn visibility(name: &str) -> Visibility {
    Visibility::public_if(name.starts_with(char::is_uppercase))
}

fn embedded_name(ty: &str) -> &str {
    words(ty.split('[').next().unwrap_or(ty)).next_back().unwrap_or(ty)
}
