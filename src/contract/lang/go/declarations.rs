//! Reads Go's declarations.

use std::collections::HashMap;

use super::rules::UNTYPED;
use crate::contract::lang::{FileRole, is_placeholder_body, says_unfinished};
use crate::contract::lexical::words;
use crate::contract::model::{
    Decl, DeclStatus, Generic, Kind, MemberLayout, Module, Visibility, mark, read_decl_list,
};
use crate::contract::node::SyntaxNode;
use crate::contract::paths::file_name;
use crate::contract::syntax_tree::SyntaxTree;
use crate::contract::term::{Term, TermReader, WrittenTerm};

pub fn read(syntax: &SyntaxTree, role: FileRole) -> Module {
    let mut reader = GoReader { is_contract: role == FileRole::Contract, ..GoReader::default() };
    let members = read_decl_list(syntax.top_level_nodes(), reader.is_contract, |node, decls| {
        reader.declaration(node, decls)
    });
    let mut module = Module {
        imports: reader.imports,
        package: reader.package,
        ..Module::with_members(members)
    };
    let mut preamble =
        syntax.root().text().lines().take_while(|line| !line.starts_with("package "));
    preamble
        .find_map(|line| line.strip_prefix("//go:build"))
        .unwrap_or_default()
        .trim()
        .clone_into(&mut module.build_constraint);
    if module.build_constraint == "ignore" {
        module.root.status = DeclStatus::TestOnly;
    }
    module
}

#[derive(Default)]
pub(super) struct GoReader {
    is_contract: bool,
    package: String,
    imports: HashMap<String, String>,
    /// For each receiver type, the index of the declaration that holds its methods.
    method_sets: HashMap<String, usize>,
}

impl GoReader {
    fn declaration(&mut self, node: SyntaxNode, decls: &mut Vec<Decl>) -> bool {
        let specs = || {
            node.named_children().into_iter().flat_map(|spec| {
                if spec.kind().ends_with("_list") { spec.named_children() } else { vec![spec] }
            })
        };
        match node.kind() {
            "package_clause" => node
                .first_named_child()
                .map_or("", |name| name.text())
                .clone_into(&mut self.package),
            "import_declaration" => specs().for_each(|spec| self.import(spec)),
            "function_declaration" => decls.push(self.function(node)),
            "method_declaration" => self.method(node, decls),
            "type_declaration" => {
                decls.extend(read_decl_list(specs(), self.is_contract, |spec, decls| {
                    self.type_declaration(spec, decls)
                }))
            }
            "const_declaration" | "var_declaration" => {
                self.constants_or_variables(node, specs().collect(), decls)
            }
            _ => return false,
        }
        !self.is_contract
            || matches!(node.kind(), "function_declaration" | "method_declaration")
            || node.error_line_outside(None).is_none()
    }

    fn import(&mut self, spec: SyntaxNode) {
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

    fn common_parts(&self, kind: Kind, node: SyntaxNode, body: Option<SyntaxNode>) -> Decl {
        let mut decl = Decl::from_node(kind, node, body);
        decl.visibility = visibility(&decl.name);
        for group in node.field_children("type_parameters") {
            for name in group.fields("name") {
                decl.generics.push(Generic::named(name.text()));
                let bound = group.field("type").filter(|it| self.term(*it) != Term::name("any"));
                decl.bounds.extend(bound.map(|bound| self.bound_on(name.text(), bound)));
            }
        }
        decl
    }

    fn function(&self, node: SyntaxNode) -> Decl {
        let (body, result) = (node.field("body"), node.field("result"));
        let mut decl = self.common_parts(Kind::Function, node, body);
        decl.params = node.field("parameters").map(|list| self.params(list));
        decl.ty = Some(WrittenTerm::new(
            result.map_or("()", |result| result.text()),
            self.types_of(result),
        ));
        let panics = |statement: SyntaxNode| {
            statement.text().starts_with("panic(") && says_unfinished(statement.text())
        };
        if !self.is_contract
            && body.is_some_and(|body| {
                is_placeholder_body(&body.named_children_of("statement_list"), panics)
            })
        {
            decl.downgrade_status(DeclStatus::Placeholder);
        }
        decl
    }

    fn method(&mut self, node: SyntaxNode, decls: &mut Vec<Decl>) {
        let receiver = node
            .field_children("receiver")
            .first()
            .and_then(|receiver| self.written_field(*receiver, "type"));
        let owner = receiver
            .as_ref()
            .and_then(|receiver| words(&receiver.text).next())
            .unwrap_or_default()
            .to_owned();
        // The receiver names the type's parameters anew.
        let generics =
            receiver.iter().flat_map(|it| words(&it.text).skip(1)).map(Generic::named).collect();
        let method = Decl { receiver, generics, ..self.function(node) };
        let at = *self.method_sets.entry(owner).or_insert_with_key(|owner| {
            let set = Decl::new(Kind::Impl, owner, node);
            decls.push(Decl {
                head: format!("type {owner}"),
                layout: MemberLayout::MembersOnly,
                visibility: visibility(owner),
                ..set
            });
            decls.len() - 1
        });
        decls[at].members.push(method);
    }

    fn type_declaration(&self, spec: SyntaxNode, decls: &mut Vec<Decl>) -> bool {
        let Some(ty) = spec.field("type") else {
            return false;
        };
        let mut decl = match ty.kind() {
            "struct_type" | "interface_type" => {
                let is_struct = ty.kind() == "struct_type";
                let mut decl = self.common_parts(
                    if is_struct { Kind::Struct } else { Kind::Interface },
                    spec,
                    Some(ty),
                );
                let (keyword, body) = if is_struct {
                    ("struct", ty.first_named_child().unwrap_or(ty))
                } else {
                    ("interface", ty)
                };
                decl.set_braced_members(
                    body,
                    if is_struct { self.fields(body) } else { self.interface_members(body) },
                );
                for member in decl
                    .members
                    .iter()
                    .filter(|it| it.has_mark("embedded") || it.has_mark(mark::ELEMENT))
                {
                    decl.inherits.extend(
                        member.ty.clone().map(|ty| WrittenTerm { text: member.head.clone(), ..ty }),
                    );
                }
                decl.head = format!(
                    "{} {}{keyword}",
                    decl.head,
                    if spec.has_child("=") { "= " } else { "" }
                );
                decl
            }
            _ if ty.text() == "any" => self.common_parts(Kind::Interface, spec, None),
            _ => Decl { ty: Some(self.written(ty)), ..self.common_parts(Kind::Alias, spec, None) },
        };
        decl.head.insert_str(0, "type ");
        decl.mark_if(!spec.has_child("="), mark::NEW_TYPE);
        if spec.has_child("=") {
            decl.strict_modifiers.push("alias");
            decls.extend(self.reexport(&decl.name, ty));
        }
        decls.push(decl);
        true
    }

    /// `type T = other.T` and `var F = other.F` are how Go re-exports.
    fn reexport(&self, name: &str, origin: SyntaxNode) -> Option<Decl> {
        let qualified = matches!(origin.kind(), "qualified_type" | "selector_expression");
        let (package, original) =
            origin.text().split_once('.').filter(|_| qualified && !self.is_contract)?;
        let link =
            Decl::reexport(name, &self.imports.get(package)?.replace('.', "/"), original, origin);
        Some(Decl { implied: true, visibility: visibility(name), ..link })
    }

    pub(super) fn fields(&self, list: SyntaxNode) -> Vec<Decl> {
        read_decl_list(list.named_children(), self.is_contract, |node, decls| {
            let Some(ty) = node.field("type") else {
                return false;
            };
            let tag = self.written_field(node, "tag").map(|tag| tag.non_binding(!self.is_contract));
            let field = |name: &str, head: String| Decl {
                head,
                name: name.to_owned(),
                visibility: visibility(name),
                ty: Some(self.written(ty)),
                qualifiers: tag.iter().cloned().collect(),
                ..Decl::from_node(Kind::Value, node, None)
            };
            let names = node.fields("name");
            decls.extend(
                names
                    .iter()
                    .map(|name| field(name.text(), format!("{} {}", name.text(), ty.text()))),
            );
            if names.is_empty() {
                let strict_modifiers = if node.has_child("*") {
                    vec!["embedded", "pointer"]
                } else {
                    vec!["embedded"]
                };
                decls.push(Decl {
                    strict_modifiers,
                    ..field(embedded_name(ty.text()), node.text_through(ty).to_owned())
                });
            }
            true
        })
    }

    fn interface_members(&self, interface: SyntaxNode) -> Vec<Decl> {
        read_decl_list(interface.named_children(), self.is_contract, |node, decls| {
            decls.push(match node.kind() {
                "method_elem" => Decl { marks: vec![mark::REQUIRED], ..self.function(node) },
                _ => Decl {
                    name: match node.text() {
                        set if set.contains(['|', '~']) => "type set".to_owned(),
                        embedded => embedded_name(embedded).to_owned(),
                    },
                    visibility: Visibility::Public,
                    ty: Some(self.written(node)),
                    marks: vec![mark::REQUIRED, mark::ELEMENT],
                    ..Decl::from_node(Kind::Value, node, None)
                },
            });
            true
        })
    }

    fn constants_or_variables(
        &self,
        node: SyntaxNode,
        specs: Vec<SyntaxNode>,
        decls: &mut Vec<Decl>,
    ) {
        let keyword = if node.has_child("const") { "const" } else { "var" };
        let mut model = None;
        for (position, spec) in specs.into_iter().enumerate() {
            // A constant without a value repeats the one before it.
            let source =
                model.filter(|_| keyword == "const" && !spec.has_child("=")).unwrap_or(spec);
            model = Some(source);
            let (ty, values) = (self.written_field(source, "type"), source.field_children("value"));
            for (at, name) in spec.fields("name").into_iter().enumerate() {
                let value = values.get(at).copied();
                let mut decl = Decl {
                    name: name.text().to_owned(),
                    strict_modifiers: vec![keyword],
                    ..Decl::from_node(Kind::Value, spec, spec.field("value"))
                };
                decl.head = format!(
                    "{keyword} {} {}= ...",
                    decl.name,
                    ty.as_ref().map(|ty| format!("{} ", ty.text)).unwrap_or_default()
                );
                decl.visibility = visibility(&decl.name);
                // The only calls in a constant are conversions and a few built-in functions.
                let conversion = value.map(|it| it.field_text("function")).filter(|it| {
                    keyword == "const"
                        && !matches!(
                            *it,
                            "" | "len" | "cap" | "min" | "max" | "byte" | "rune" | "unsafe.Sizeof"
                        )
                });
                decl.ty = ty
                    .clone()
                    .or_else(|| self.literal_type(value?))
                    .or(conversion.map(WrittenTerm::inferred));
                let is_literal =
                    decl.ty.is_some() && value.is_some_and(|it| it.kind() != "call_expression");
                decl.mark_if(keyword == "const" && ty.is_none() && is_literal, UNTYPED);
                decl.mark_if(
                    value.is_some_and(|it| words(it.text()).any(|word| word == "iota")),
                    mark::FIXED,
                );
                decl.value = value.map(|value| match self.written(value) {
                    counted if words(&counted.text).any(|word| word == "iota") => WrittenTerm::new(
                        &format!("{} (iota is {position})", counted.text),
                        Term::with_arguments(counted.term, [Term::Token(position.to_string())]),
                    ),
                    plain => plain,
                });
                decls.extend(value.and_then(|value| self.reexport(&decl.name, value)));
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
