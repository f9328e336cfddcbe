//! Java.

mod annotations;
mod rules;

use super::class_based::{
    self, add_droppable_qualifier, add_top_level, complete_member, method_header, type_keyword,
    visibility, without_bodies,
};
use super::{FileRole, Language, Rules, is_in_dir_named, is_placeholder_body, says_unfinished};
use crate::contract::completion::{self, ELLIPSIS_BODY};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::{first_word, words};
use crate::contract::model::{
    Decl, DeclStatus, Generic, Kind, Module, Param, Visibility, mark, read_decl_list,
};
use crate::contract::node::SyntaxNode;
use crate::contract::outline::ReturnType;
use crate::contract::paths::parent_dir;
use crate::contract::resolve::Start;
use crate::contract::source_tree::SourceTree;
use crate::contract::syntax_tree::SyntaxTree;
use crate::contract::term::{Term, TermReader, WrittenTerm};
use rules::{CONSTANT, RULES};

const TYPE_KEYWORDS: &[&str] = &["class", "interface", "enum", "record"];

pub struct Java;

impl Language for Java {
    fn extensions(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "java" => Some(tree_sitter_java::LANGUAGE.into()),
            _ => None,
        }
    }

    fn complete_contract(&self, contract: &str) -> String {
        completion::edit_statements(contract, RULES.lexical_style, &[], |statement, edits| {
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
                Some(_) => statement.end_with(ELLIPSIS_BODY, edits),
                None if lists_constants || matches!(lead, "import" | "package") => {
                    statement.end_with(";", edits)
                }
                None if is_callable && statement.owner != "@interface" => complete_member(
                    statement,
                    if statement.block.is_some() { "" } else { " {}" },
                    edits,
                ),
                None => complete_member(statement, ";", edits),
            }
            None
        })
    }

    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module {
        let reader = JavaReader { is_contract: role == FileRole::Contract, in_interface: false };
        let mut module = Module::default();
        module.root.members =
            read_decl_list(syntax.top_level_nodes(), reader.is_contract, |node, decls| {
                let path = || {
                    node.child_of_kind("scoped_identifier")
                        .or(node.child_of_kind("identifier"))
                        .map_or("", |path| path.text())
                };
                match node.kind() {
                    "package_declaration" => path().clone_into(&mut module.package),
                    "import_declaration" if node.has_child("asterisk") => {
                        module.open_imports.push(path().to_owned())
                    }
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
                            .type_declaration(node)
                            .map(|decl| add_top_level(decl, &package, decls))
                            .is_some();
                    }
                }
                node.error_line_outside(None).is_none()
            });
        module
    }

    fn function_header(&self, header: &str) -> Option<ReturnType> {
        method_header(header)
    }

    fn work_around_grammar(&self, text: &str) -> Option<String> {
        Some(without_bodies(text, TYPE_KEYWORDS)).filter(|simpler| simpler != text)
    }

    fn resolve_global(
        &self,
        tree: &SourceTree,
        file: &DeclRef,
        segments: &[&str],
    ) -> Option<Start> {
        class_based::resolve(tree, file, segments)
    }

    fn declared_words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        class_based::declared_words(text)
    }

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn is_test_path(&self, path: &str) -> bool {
        // Build tools keep each source set in a directory of `src`.
        let dirs: Vec<_> = parent_dir(path).split('/').collect();
        let in_test_set = dirs.windows(3).any(|run| {
            matches!(run, ["src", set, "java"] if set.starts_with("test") || set.ends_with("Test"))
        });
        (in_test_set || is_in_dir_named(path, &["test", "tests"])) && !path.contains("src/main/")
    }
}

#[derive(Clone, Copy)]
struct JavaReader {
    is_contract: bool,
    in_interface: bool,
}

fn is_annotation(node: &SyntaxNode) -> bool {
    matches!(node.kind(), "annotation" | "marker_annotation")
}

fn is_object(ty: &SyntaxNode) -> bool {
    matches!(ty.text(), "Object" | "java.lang.Object")
}

/// Whether a final field with this value can be a `case` label, as far as its syntax tells.
fn is_constant(ty: SyntaxNode, value: SyntaxNode) -> bool {
    let mut is_constant = ty.text() == "String" || ty.text().chars().all(char::is_lowercase);
    value.visit(|node| {
        is_constant &= !matches!(
            node.kind(),
            "method_invocation"
                | "object_creation_expression"
                | "null_literal"
                | "array_initializer"
        );
        is_constant
    });
    is_constant
}

fn without_annotations(mut parts: Vec<SyntaxNode>) -> Vec<SyntaxNode> {
    parts.retain(|part| !is_annotation(part));
    parts
}

impl TermReader for JavaReader {
    fn special_term(&self, node: SyntaxNode) -> Option<Term> {
        Some(match node.kind() {
            "type_identifier" | "identifier" => Term::name(node.text()),
            "scoped_type_identifier" if !node.text().contains(['<', '@']) => {
                Term::name(node.text())
            }
            "string_literal" => Term::token(node.text()),
            "annotated_type" => self.term(node.named_children().pop()?),
            "wildcard"
                if node.has_child("extends") && node.children().last().is_some_and(is_object) =>
            {
                Term::List(vec![Term::token("?")])
            }
            "wildcard" => Term::List(self.terms(without_annotations(node.children()))),
            "generic_type" => Term::with_arguments(
                self.term(node.first_named_child()?),
                self.terms(node.named_children_of("type_arguments")),
            ),
            "array_type" => array_of(self.term(node.field("element")?), node),
            _ => return None,
        })
    }
}

/// Brackets may follow the type or the name: `int[] a` is `int a[]`.
fn array_of(element: Term, node: SyntaxNode) -> Term {
    match (node.field_text("dimensions").matches('[').count(), element) {
        (0, element) => element,
        (more, Term::List(mut parts)) if parts.first() == Some(&Term::token("[]")) => {
            parts.extend(vec![Term::token("[]"); more]);
            Term::List(parts)
        }
        (count, element) => Term::with_arguments(
            Term::token("[]"),
            [element].into_iter().chain(vec![Term::token("[]"); count]),
        ),
    }
}

impl JavaReader {
    fn declared_type(&self, ty: SyntaxNode, declarator: SyntaxNode) -> WrittenTerm {
        WrittenTerm::new(
            &format!("{}{}", ty.text(), declarator.field_text("dimensions")),
            array_of(self.term(ty), declarator),
        )
    }

    /// The head is the modifiers and then the rest, without annotations.
    fn common_parts(&self, kind: Kind, node: SyntaxNode, body: Option<SyntaxNode>) -> Decl {
        let mut decl = Decl::from_node(kind, node, body);
        let list = node.child_of_kind("modifiers");
        let (annotations, keywords): (Vec<_>, Vec<_>) =
            list.iter().flat_map(SyntaxNode::children).partition(is_annotation);
        let modifiers: Vec<_> = keywords.iter().map(SyntaxNode::text).collect();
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
                // An interface says these for its members.
                "static" if self.in_interface && kind != Kind::Function => {}
                "final" if self.in_interface && kind == Kind::Value => {}
                "abstract" if self.in_interface && kind != Kind::Class => {}
                "static" if matches!(kind, Kind::Function | Kind::Value | Kind::Class) => {
                    decl.strict_modifiers.push("static");
                    decl.outside_closed_list = true;
                }
                "static" => {}
                _ => add_droppable_qualifier(&mut decl, word, word, self.is_contract),
            }
        }
        for annotation in annotations {
            let name = words(annotation.field_text("name")).next_back().unwrap_or_default();
            decl.mark_if(name == "Override", mark::OVERRIDE);
            add_droppable_qualifier(
                &mut decl,
                annotation.text(),
                name,
                self.is_contract && !matches!(name, "Override" | "SuppressWarnings"),
            );
        }
        for parameter in node.field_children("type_parameters") {
            let name = parameter.child_of_kind("type_identifier").map_or("", |name| name.text());
            decl.generics.push(Generic::named(name));
            decl.bounds.extend(
                parameter
                    .named_children_of("type_bound")
                    .into_iter()
                    .filter(|bound| !is_object(bound))
                    .map(|bound| self.bound_on(name, bound)),
            );
        }
        decl.params = node.field("parameters").map(|list| {
            list.named_children().into_iter().filter_map(|param| self.param(param)).collect()
        });
        decl
    }

    fn param(&self, node: SyntaxNode) -> Option<Param> {
        let (ty, declarator, mode) = match node.kind() {
            "formal_parameter" => (node.field("type")?, node, ""),
            "spread_parameter" => (
                without_annotations(node.named_children())
                    .into_iter()
                    .find(|part| part.kind() != "modifiers")?,
                node.child_of_kind("variable_declarator")?,
                "variadic",
            ),
            _ => return None,
        };
        Some(Param {
            name: Some(declarator.field_text("name").to_owned()),
            mode: mode.to_owned(),
            ty: Some(self.declared_type(ty, declarator)),
            text: ty.text_through(node).to_owned(),
            ..Param::default()
        })
    }

    fn type_declaration(&self, node: SyntaxNode) -> Option<Decl> {
        let kind = match node.kind() {
            "class_declaration" => Kind::Class,
            "interface_declaration" | "annotation_type_declaration" => Kind::Interface,
            "enum_declaration" => Kind::Enum,
            "record_declaration" => Kind::Struct,
            _ => return None,
        };
        let body = node.field("body")?;
        let mut decl = self.common_parts(kind, node, Some(body));
        let lists = ["super_interfaces", "extends_interfaces"]
            .into_iter()
            .flat_map(|clause| node.named_children_of(clause))
            .flat_map(|list| list.named_children());
        decl.bases = node
            .named_children_of("superclass")
            .into_iter()
            .filter(|base| !is_object(base))
            .chain(lists)
            .map(|base| self.written(base))
            .collect();
        let permitted =
            node.field_children("permits").into_iter().flat_map(|list| list.named_children());
        decl.qualifiers.extend(permitted.map(|ty| self.bound_on("permits", ty)));
        let nodes = body.named_children().into_iter().flat_map(|part| {
            if part.kind() == "enum_body_declarations" { part.named_children() } else { vec![part] }
        });
        let reader = Self { in_interface: kind == Kind::Interface, ..*self };
        let mut members =
            read_decl_list(nodes, self.is_contract, |member, decls| reader.member(member, decls));
        if let Some(last) = members.iter_mut().rfind(|member| member.kind == Kind::Variant) {
            last.head = format!("{};", last.name);
        }
        decl.set_braced_members(body, members);
        class_based::add_primary_constructor(&mut decl);
        decl.mark_if(kind == Kind::Enum, mark::ORDERED);
        if node.kind() == "annotation_type_declaration" && !self.is_contract {
            annotations::add_promises(&mut decl);
        }
        Some(decl)
    }

    fn member(&self, node: SyntaxNode, decls: &mut Vec<Decl>) -> bool {
        match node.kind() {
            "method_declaration"
            | "constructor_declaration"
            | "annotation_type_element_declaration" => decls.push(self.method(node)),
            "field_declaration" | "constant_declaration" => {
                let Some(ty) = node.field("type") else {
                    return false;
                };
                let declarators = node.fields("declarator");
                let shared = self.common_parts(Kind::Value, node, declarators.first().copied());
                let shared = Decl {
                    outside_closed_list: shared.outside_closed_list || self.in_interface,
                    status: if node.children_of_kind("ERROR").is_empty()
                        && ty.error_line_outside(None).is_none()
                    {
                        DeclStatus::Valid
                    } else {
                        shared.status
                    },
                    marks: Vec::from_iter(self.in_interface.then_some("final")),
                    ..shared
                };
                let is_fixed = shared.has_mark("final") && shared.outside_closed_list;
                let marks = |value: Option<SyntaxNode>| {
                    let is_constant = is_fixed && value.is_some_and(|it| is_constant(ty, it));
                    shared.marks.iter().copied().chain(is_constant.then_some(CONSTANT)).collect()
                };
                decls.extend(declarators.into_iter().map(|declarator| Decl {
                    marks: marks(declarator.field("value")),
                    name: declarator.field_text("name").to_owned(),
                    head: format!(
                        "{} {};",
                        shared.head,
                        declarator.text_before(declarator.field("value"))
                    ),
                    ty: Some(self.declared_type(ty, declarator)),
                    value: self.written_field(declarator, "value"),
                    ..shared.clone()
                }));
            }
            "enum_constant" => {
                let decl = self.common_parts(Kind::Variant, node, node.field("body"));
                let value = self
                    .written_field(node, "arguments")
                    .map(|arguments| arguments.non_binding(!self.is_contract));
                decls.push(Decl {
                    head: format!("{},", decl.name),
                    visibility: Visibility::Public,
                    value,
                    ..decl
                });
            }
            "block" | "static_initializer" | "compact_constructor_declaration" => {}
            _ => return self.type_declaration(node).map(|decl| decls.push(decl)).is_some(),
        }
        true
    }

    fn method(&self, node: SyntaxNode) -> Decl {
        let body = node.field("body");
        let mut decl = self.common_parts(Kind::Function, node, body);
        decl.head.push(';');
        decl.ty = node.field("type").map(|ty| self.declared_type(ty, node));
        let thrown = node.named_children_of("throws").into_iter();
        decl.bounds.extend(thrown.map(|ty| WrittenTerm {
            text: format!("throws {}", ty.text()),
            ..self.bound_on("throws", ty)
        }));
        let has = |word: &str| {
            decl.qualifiers.iter().any(|qualifier| qualifier.term == Term::token(word))
        };
        // Throwing `UnsupportedOperationException` is a valid way to implement an optional
        // operation.
        let may_refuse = has("Override") || self.in_interface;
        let is_placeholder_statement = |last: SyntaxNode| {
            let refuses = last.text().ends_with("UnsupportedOperationException();") && !may_refuse;
            last.kind() == "throw_statement" && (refuses || says_unfinished(last.text()))
        };
        let status = match body {
            _ if self.is_contract => DeclStatus::Valid,
            None if !(self.in_interface || has("abstract") || has("native")) => {
                DeclStatus::MissingBody
            }
            Some(body) if is_placeholder_body(&body.named_children(), is_placeholder_statement) => {
                DeclStatus::Placeholder
            }
            _ => DeclStatus::Valid,
        };
        let is_abstract = has("abstract")
            || (self.in_interface && body.is_none() && node.field("value").is_none());
        let arity = decl.params.as_ref().map_or(usize::MAX, Vec::len);
        let is_objects =
            self.in_interface && RULES.universal_members.contains(&(&decl.name, arity));
        decl.mark_if(is_abstract && !is_objects, mark::REQUIRED);
        decl.downgrade_status(status);
        decl
    }
}
