//! Go.

mod declarations;
mod types;

use std::io;

use super::{Flavour, Language, Spread};
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Module, Status};
use crate::contract::outline::Header;
use crate::contract::place::Place;
use crate::contract::sketch::{self, ANY, OPEN_BODY};
use crate::contract::syntax::Syntax;
use crate::contract::tree::{Search, Tree, ancestors, join};

pub struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn example(&self) -> &'static str {
        "func (s *Store) Add(title string) (ID, error)"
    }

    fn complete(&self, contract: &str) -> String {
        sketch::complete(contract, self.lexis(), &[], |statement, edits| {
            let code = statement.code;
            match (statement.keyword(&["type", "const", "var", "func"]), words(code).next_back()) {
                (Some("type"), Some("struct" | "interface")) if statement.block.is_none() => {
                    statement.end_with(OPEN_BODY, edits)
                }
                (Some("const" | "var"), _) if !code.contains(['=', '(']) => {
                    statement.end_with(&format!(" = {ANY}"), edits)
                }
                _ => {}
            }
            None
        })
    }

    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module {
        declarations::read(syntax, flavour)
    }

    fn function_header(&self, header: &str) -> Option<Header> {
        let opens_type = matches!(words(header).next_back(), Some("struct" | "interface"))
            && !header.ends_with("} {");
        (header.starts_with("func ") && header.ends_with('{') && !opens_type)
            .then_some(Header::Typed)
    }

    fn is_test(&self, path: &str) -> bool {
        path.ends_with("_test.go") || super::is_under(path, &["testdata"])
    }

    fn openers(&self) -> &'static [&'static str] {
        &["func", "type", "const", "var"]
    }

    /// An import path ends in the package's directory, below that of some module above the file.
    fn resolve(
        &self,
        tree: &Tree,
        scope: &Place,
        module: &str,
        _: &mut Search,
    ) -> io::Result<Vec<Place>> {
        for (at, _) in module.match_indices('/') {
            for root in ancestors(scope.path()) {
                let mut paths = tree.paths_in(&join(root, &module[at..]))?;
                paths.retain(|path| self.owns(path) && !self.is_test(path));
                if !paths.is_empty() {
                    return tree.files(&paths);
                }
            }
        }
        Ok(Vec::new())
    }

    fn exclusion(&self, _: &Tree, file: &Place) -> io::Result<Option<&'static str>> {
        Ok((file.status() == Status::TestOnly).then_some("that file is never built"))
    }

    fn spread(&self, _: &Decl) -> Option<Spread> {
        Some(Spread { leaves_directory: false, types_are_local: false })
    }

    fn open_names(&self) -> bool {
        false
    }

    fn indent(&self) -> &'static str {
        "\t"
    }
}
