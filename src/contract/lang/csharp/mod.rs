//! C#.

mod members;
mod preprocessor;
mod types;

use std::borrow::Cow;

use super::nominal::{add_top_level, finish_member, method_header, type_keyword, without_bodies};
use super::{Flavour, Language, Spread};
use crate::contract::lexis::{first_word, is_word};
use crate::contract::model::{Decl, Kind, Module, read_list};
use crate::contract::node::Node;
use crate::contract::outline::Header;
use crate::contract::sketch::{self, Edits, OPEN_BODY};
use crate::contract::syntax::Syntax;
use members::Reader;

const TYPE_KEYWORDS: &[&str] = &["namespace", "record", "class", "struct", "interface", "enum"];

pub struct CSharp;

impl Language for CSharp {
    fn name(&self) -> &'static str {
        "C#"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["cs"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_c_sharp::LANGUAGE.into()
    }

    fn example(&self) -> &'static str {
        "public class Store { public Task Add(string title); }"
    }

    fn complete(&self, contract: &str) -> String {
        sketch::complete(contract, self.lexis(), &[], |statement, edits| {
            let code = statement.code;
            let is_whole = first_word(code) == "using"
                || statement.keyword(&["delegate", "namespace"]).is_some();
            match type_keyword(statement, TYPE_KEYWORDS) {
                Some(keyword) if statement.block.is_some() => {
                    return Some(keyword).filter(|keyword| *keyword != "enum");
                }
                _ if is_whole => statement.end_with(";", edits),
                Some("record") if code.contains('(') => statement.end_with(";", edits),
                Some(_) => statement.end_with(OPEN_BODY, edits),
                None if statement.block.is_some() && statement.terminator.is_empty() => {
                    finish_member(statement, "", edits)
                }
                None => finish_member(statement, ";", edits),
            }
            None
        })
    }

    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module {
        let mut module = Module::default();
        module.root.members =
            namespace(Reader::new(flavour == Flavour::Contract), syntax.items(), "", &mut module);
        module
    }

    fn function_header(&self, header: &str) -> Option<Header> {
        method_header(header)
    }

    fn is_test(&self, path: &str) -> bool {
        let is_test_project = |dir: &str| {
            matches!(dir, "test" | "tests" | "Test")
                || dir.ends_with("Tests")
                || dir.ends_with(".Test")
        };
        path.split('/').rev().skip(1).any(is_test_project)
    }

    fn builds<'a>(&self, text: &'a str) -> Vec<Cow<'a, str>> {
        preprocessor::builds(text)
    }

    /// The grammar stumbles where a variable is called `async`, so it is shown another name.
    fn simplify(&self, text: &str) -> Option<String> {
        let masked = self.lexis().mask(text);
        let mut edits = Edits::default();
        for (at, word) in masked.match_indices("async") {
            let (before, after) = (&masked[..at], masked[at + word.len()..].trim_start());
            if !before.ends_with(is_word) && !after.starts_with(|next| is_word(next) || next == '(')
            {
                edits.replace(at..at + 1, "_");
            }
        }
        Some(without_bodies(&edits.apply(text), TYPE_KEYWORDS)).filter(|simpler| simpler != text)
    }

    /// A type belongs to its namespace, whatever its file.
    fn spread(&self, wanted: &Decl) -> Option<Spread> {
        (wanted.kind != Kind::Unreadable)
            .then_some(Spread { leaves_directory: true, types_are_local: false })
    }

    fn has_named_arguments(&self) -> bool {
        true
    }
}

/// The types in a namespace and those within it, as one list.
fn namespace(reader: Reader, nodes: Vec<Node>, path: &str, module: &mut Module) -> Vec<Decl> {
    read_list(nodes, reader.contract, |node, decls| {
        match node.kind() {
            "namespace_declaration" | "file_scoped_namespace_declaration" => {
                let path = format!("{path}.{}", node.field_text("name"))
                    .trim_start_matches('.')
                    .to_owned();
                if module.package.is_empty() {
                    module.package.clone_from(&path);
                }
                let inside = node.field("body").map_or_else(
                    || node.named().into_iter().skip(1).collect(),
                    |body| body.named(),
                );
                decls.extend(namespace(reader, inside, &path, module));
            }
            "using_directive" => {
                let alias = node.field("name").zip(node.named().pop());
                module.imports.extend(
                    alias.map(|(name, origin)| (name.text().to_owned(), origin.text().to_owned())),
                );
                return node.error_outside(None).is_none();
            }
            "extern_alias_directive" | "global_attribute" => {}
            _ => {
                let label =
                    if path.is_empty() { String::new() } else { format!("namespace {path}") };
                return reader
                    .named_type(node)
                    .map(|decl| add_top_level(decl, &label, decls))
                    .is_some();
            }
        }
        true
    })
}
