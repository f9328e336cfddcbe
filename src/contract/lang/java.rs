//! Java.

use super::nominal::{
    add_top_level, finish_member, method_header, offer, type_keyword, visibility, without_bodies,
};
use super::{Flavour, Language, is_placeholder, is_under, says_unfinished};
use crate::contract::lexis::{first_word, words};
use crate::contract::model::{Decl, Generic, Kind, Module, Param, Status, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::outline::Header;
use crate::contract::sketch::{self, OPEN_BODY};
use crate::contract::syntax::Syntax;
use crate::contract::term::{Spelled, Speller, Term};
use crate::contract::tree::parent;

const TYPE_KEYWORDS: &[&str] = &["class", "interface", "enum", "record"];

pub struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "Java"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    fn example(&self) -> &'static str {
        "public class Store { public Task add(String title); }"
    }

    fn complete(&self, contract: &str) -> String {
        sketch::complete(contract, self.lexis(), &[], |statement, edits| {
            let (code, lead) = (statement.code, first_word(statement.code));
            let is_callable = code.split('=').next().is_some_and(|head| head.contains('('));
            let lists_constants = statement.owner == "enum"
                && statement.is_first
                && !matches!(lead, "public" | "protected" | "static");
            match type_keyword(statement, TYPE_KEYWORDS) {
                Some(_)
                    if statement.block.is_some()
                        && code.contains("@interface")
                        && !code[..code.find("@interface")?].contains('{') =>
                {
                    return Some("@interface");
                }
                Some(keyword) if statement.block.is_some() => return Some(keyword),
                Some(_) => statement.end_with(OPEN_BODY, edits),
                None if lists_constants || matches!(lead, "import" | "package") => {
                    statement.end_with(";", edits)
                }
                None if is_callable && statement.owner != "@interface" => finish_member(
                    statement,
                    if statement.block.is_some() { "" } else { " {}" },
                    edits,
                ),
                None => finish_member(statement, ";", edits),
            }
            None
        })
    }

    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module {
        let reader = Reader { contract: flavour == Flavour::Contract, in_interface: false };
        let mut module = Module::default();
        module.root.members = read_list(syntax.items(), reader.contract, |node, decls| {
            let path = || {
                node.child("scoped_identifier")
                    .or(node.child("identifier"))
                    .map_or("", |path| path.text())
            };
            match node.kind() {
                "package_declaration" => path().clone_into(&mut module.package),
                "import_declaration" if node.has("asterisk") => {}
                "import_declaration" => module.imports.extend(
                    words(path()).next_back().map(|name| (name.to_owned(), path().to_owned())),
                ),
                _ => {
                    let package = if module.package.is_empty() {
                        String::new()
                    } else {
                        format!("package {}", module.package)
                    };
                    return reader
                        .named_type(node)
                        .map(|decl| add_top_level(decl, &package, decls))
                        .is_some();
                }
            }
            node.error_outside(None).is_none()
        });
        module
    }

    fn function_header(&self, header: &str) -> Option<Header> {
        method_header(header)
    }

    fn simplify(&self, text: &str) -> Option<String> {
        Some(without_bodies(text, TYPE_KEYWORDS)).filter(|simpler| simpler != text)
    }

    fn is_test(&self, path: &str) -> bool {
        // Build tools keep each source set in a directory of `src`.
        let dirs: Vec<_> = parent(path).split('/').collect();
        let in_test_set = dirs.windows(3).any(|run| {
            matches!(run, ["src", set, "java"] if set.starts_with("test") || set.ends_with("Test"))
        });
        (in_test_set || is_under(path, &["test", "tests"])) && !path.contains("src/main/")
    }
}

#[derive(Clone, Copy)]
struct Reader {
    contract: bool,
    in_interface: bool,
}

fn is_annotation(node: &Node) -> bool {
    matches!(node.kind(), "annotation" | "marker_annotation")
}

fn unannotated(mut parts: Vec<Node>) -> Vec<Node> {
    parts.retain(|part| !is_annotation(part));
    parts
}

impl Speller for Reader {
    fn special(&self, node: Node) -> Option<Term> {
        Some(match node.kind() {
            "type_identifier" | "identifier" => Term::name(node.text()),
            "scoped_type_identifier" if !node.text().contains(['<', '@']) => {
                Term::name(node.text())
            }
            "string_literal" => Term::token(node.text()),
            "annotated_type" => self.term(node.named().pop()?),
            "wildcard" => Term::List(self.terms(unannotated(node.children()))),
            "generic_type" => {
                Term::apply(self.term(node.first()?), self.terms(node.within("type_arguments")))
            }
            "array_type" => array_of(self.term(node.field("element")?), node),
            _ => return None,
        })
    }
}

/// Brackets may follow the type or the name: `int[] a` is `int a[]`.
fn array_of(element: Term, node: Node) -> Term {
    match (node.field_text("dimensions").matches('[').count(), element) {
        (0, element) => element,
        (more, Term::List(mut parts)) if parts.first() == Some(&Term::token("[]")) => {
            parts.extend(vec![Term::token("[]"); more]);
            Term::List(parts)
        }
        (count, element) => Term::apply(
            Term::token("[]"),
            [element].into_iter().chain(vec![Term::token("[]"); count]),
        ),
    }
}

impl Reader {
    fn typed(&self, ty: Node, declarator: Node) -> Spelled {
        Spelled::new(
            &format!("{}{}", ty.text(), declarator.field_text("dimensions")),
            array_of(self.term(ty), declarator),
        )
    }

    /// The head is the modifiers and then the rest, without annotations.
    fn headed(&self, kind: Kind, node: Node, body: Option<Node>) -> Decl {
        let mut decl = Decl::headed(kind, node, body);
        let list = node.child("modifiers");
        let (annotations, keywords): (Vec<_>, Vec<_>) =
            list.iter().flat_map(Node::children).partition(is_annotation);
        let modifiers: Vec<_> = keywords.iter().map(Node::text).collect();
        let rest = decl
            .head
            .get(list.map_or(0, |list| list.text().len())..)
            .unwrap_or_default()
            .trim_start();
        decl.head = modifiers.iter().copied().chain([rest]).collect::<Vec<_>>().join(" ");
        decl.visibility = visibility(&modifiers, Visibility::public_if(self.in_interface));
        for word in modifiers {
            match word {
                "public" | "protected" | "private" => {}
                "static" | "final" | "abstract"
                    if self.in_interface && (kind != Kind::Function || word == "abstract") => {}
                "static" if matches!(kind, Kind::Function | Kind::Value | Kind::Class) => {
                    decl.markers.push("static");
                    decl.auxiliary = true;
                }
                "static" => {}
                "default" => decl.promise(word),
                _ => offer(&mut decl, word, word, self.contract),
            }
        }
        for annotation in annotations {
            let name = words(annotation.field_text("name")).next_back().unwrap_or_default();
            offer(
                &mut decl,
                annotation.text(),
                name,
                self.contract && !matches!(name, "Override" | "SuppressWarnings"),
            );
        }
        for parameter in node.list("type_parameters") {
            let name = parameter.child("type_identifier").map_or("", |name| name.text());
            decl.generics.push(Generic::named(name));
            decl.bounds.extend(
                parameter.within("type_bound").into_iter().map(|bound| self.bound(name, bound)),
            );
        }
        decl.params = node
            .field("parameters")
            .map(|list| list.named().into_iter().filter_map(|param| self.param(param)).collect());
        decl
    }

    fn param(&self, node: Node) -> Option<Param> {
        let (ty, declarator, mode) = match node.kind() {
            "formal_parameter" => (node.field("type")?, node, ""),
            "spread_parameter" => (
                unannotated(node.named()).into_iter().find(|part| part.kind() != "modifiers")?,
                node.child("variable_declarator")?,
                "variadic",
            ),
            _ => return None,
        };
        Some(Param {
            name: Some(declarator.field_text("name").to_owned()),
            mode: mode.to_owned(),
            ty: Some(self.typed(ty, declarator)),
            text: ty.through(node).to_owned(),
            ..Param::default()
        })
    }

    fn named_type(&self, node: Node) -> Option<Decl> {
        let kind = match node.kind() {
            "class_declaration" => Kind::Class,
            "interface_declaration" | "annotation_type_declaration" => Kind::Interface,
            "enum_declaration" => Kind::Enum,
            "record_declaration" => Kind::Struct,
            _ => return None,
        };
        let body = node.field("body")?;
        let mut decl = self.headed(kind, node, Some(body));
        let lists = ["super_interfaces", "extends_interfaces"]
            .into_iter()
            .flat_map(|clause| node.within(clause))
            .flat_map(|list| list.named());
        decl.bases = node
            .within("superclass")
            .into_iter()
            .chain(lists)
            .map(|base| self.spell(base))
            .collect();
        let permitted = node.list("permits").into_iter().flat_map(|list| list.named());
        decl.promises.extend(permitted.map(|ty| self.bound("permits", ty)));
        let nodes = body.named().into_iter().flat_map(|part| {
            if part.kind() == "enum_body_declarations" { part.named() } else { vec![part] }
        });
        let reader = Self { in_interface: kind == Kind::Interface, ..*self };
        let mut members =
            read_list(nodes, self.contract, |member, decls| reader.member(member, decls));
        if let Some(last) = members.iter_mut().rfind(|member| member.kind == Kind::Variant) {
            last.head = format!("{};", last.name);
        }
        decl.enclose(body, members);
        Some(decl)
    }

    fn member(&self, node: Node, decls: &mut Vec<Decl>) -> bool {
        match node.kind() {
            "method_declaration"
            | "constructor_declaration"
            | "annotation_type_element_declaration" => decls.push(self.method(node)),
            "field_declaration" | "constant_declaration" => {
                let Some(ty) = node.field("type") else {
                    return false;
                };
                let declarators = node.fields("declarator");
                let shared = self.headed(Kind::Value, node, declarators.first().copied());
                let shared = Decl {
                    auxiliary: shared.auxiliary || self.in_interface,
                    status: if node.all("ERROR").is_empty() && ty.error_outside(None).is_none() {
                        Status::Sound
                    } else {
                        shared.status
                    },
                    ..shared
                };
                decls.extend(declarators.into_iter().map(|declarator| Decl {
                    name: declarator.field_text("name").to_owned(),
                    head: format!(
                        "{} {};",
                        shared.head,
                        declarator.before(declarator.field("value"))
                    ),
                    ty: Some(self.typed(ty, declarator)),
                    value: self.spell_field(declarator, "value"),
                    ..shared.clone()
                }));
            }
            "enum_constant" => {
                let decl = self.headed(Kind::Variant, node, node.field("body"));
                let value = self
                    .spell_field(node, "arguments")
                    .map(|arguments| arguments.incidental(!self.contract));
                decls.push(Decl {
                    head: format!("{},", decl.name),
                    visibility: Visibility::Public,
                    value,
                    ..decl
                });
            }
            "block" | "static_initializer" | "compact_constructor_declaration" => {}
            _ => return self.named_type(node).map(|decl| decls.push(decl)).is_some(),
        }
        true
    }

    fn method(&self, node: Node) -> Decl {
        let body = node.field("body");
        let mut decl = self.headed(Kind::Function, node, body);
        decl.head.push(';');
        decl.ty = node.field("type").map(|ty| self.typed(ty, node));
        let thrown = node.within("throws").into_iter();
        decl.bounds.extend(thrown.map(|ty| Spelled {
            text: format!("throws {}", ty.text()),
            ..self.bound("throws", ty)
        }));
        let has =
            |word: &str| decl.promises.iter().any(|promise| promise.term == Term::token(word));
        // Refusing an optional operation of an interface is an implementation of it.
        let may_refuse = has("Override") || self.in_interface;
        let gives_up = |last: Node| {
            let refuses = last.text().ends_with("UnsupportedOperationException();") && !may_refuse;
            last.kind() == "throw_statement" && (refuses || says_unfinished(last.text()))
        };
        let status = match body {
            _ if self.contract => Status::Sound,
            None if !(self.in_interface || has("abstract") || has("native")) => Status::Bodiless,
            Some(body) if is_placeholder(&body.named(), gives_up) => Status::Placeholder,
            _ => Status::Sound,
        };
        decl.flag(status);
        decl
    }
}
