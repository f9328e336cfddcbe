//! Python.

mod bindings;
mod classes;
mod definitions;
mod imports;
mod types;

use std::io;

use super::{Flavour, Language, is_under};
use crate::contract::lexis::{Lexis, first_word, is_word};
use crate::contract::model::{Kind, Module};
use crate::contract::outline::Header;
use crate::contract::place::Place;
use crate::contract::sketch::{Edits, skip_brackets};
use crate::contract::syntax::Syntax;
use crate::contract::tree::{Search, Tree, ancestors, file_name, join};

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn example(&self) -> &'static str {
        "def add(title: str) -> Task"
    }

    /// Gives a colon to each `def` and `class` that has none.
    fn complete(&self, contract: &str) -> String {
        let masked = self.lexis().mask(contract);
        let mut edits = Edits::default();
        let (mut start, mut at, mut has_colon) = (0, 0, false);
        while let Some(byte) = masked.as_bytes().get(at) {
            match byte {
                b'(' | b'[' | b'{' => at = skip_brackets(&masked, at) - 1,
                b':' => has_colon = true,
                b'\n' => {
                    let line = masked[start..at].trim_end();
                    if !has_colon
                        && matches!(first_word(line.trim_start()), "def" | "async" | "class")
                    {
                        edits.insert(start + line.len(), ":");
                    }
                    (start, has_colon) = (at + 1, false);
                }
                _ => {}
            }
            at += 1;
        }
        edits.apply(contract)
    }

    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module {
        definitions::read(syntax, flavour)
    }

    fn function_header(&self, header: &str) -> Option<Header> {
        let name = header
            .trim_start_matches("async ")
            .strip_prefix("def ")
            .filter(|_| header.ends_with(':'))?;
        // `__init__` declares attributes.
        (!name.starts_with("__init__"))
            .then(|| if header.contains(") ->") { Header::Typed } else { Header::Untyped })
    }

    fn is_test(&self, path: &str) -> bool {
        let name = file_name(path);
        name.starts_with("test_")
            || name.ends_with("_test.py")
            || matches!(name, "conftest.py" | "tests.py")
            || is_under(path, &["tests"])
    }

    fn lexis(&self) -> Lexis {
        Lexis::Hash
    }

    fn flavour(&self, path: &str) -> Flavour {
        match file_name(path) {
            "__init__.py" => Flavour::Index,
            name if name.ends_with(".pyi") => Flavour::Stub,
            _ => Flavour::Code,
        }
    }

    fn openers(&self) -> &'static [&'static str] {
        &["def", "async", "class", "@"]
    }

    /// The grammar does not know the defaults in `class Box[T = int]`.
    fn simplify(&self, text: &str) -> Option<String> {
        let masked = self.lexis().mask(text);
        let mut edits = Edits::default();
        let is_declared = |open: usize| {
            let lead = masked[..open].trim_end_matches(is_word);
            ["def ", "class ", "type "].iter().any(|keyword| lead.ends_with(keyword))
        };
        for (open, _) in masked.match_indices('[').filter(|(open, _)| is_declared(*open)) {
            let (mut at, mut default) = (open + 1, None);
            while let Some(&byte) = masked.as_bytes().get(at) {
                match byte {
                    b'(' | b'[' | b'{' => at = skip_brackets(&masked, at) - 1,
                    b'=' => default = default.or(Some(at)),
                    b',' | b']' => {
                        default.take().into_iter().for_each(|start| edits.blank(text, start..at))
                    }
                    _ => {}
                }
                if byte == b']' {
                    break;
                }
                at += 1;
            }
        }
        edits.apply_any(text)
    }

    fn resolve(
        &self,
        tree: &Tree,
        scope: &Place,
        module: &str,
        _: &mut Search,
    ) -> io::Result<Vec<Place>> {
        let name = module.trim_start_matches('.');
        let mut roots: Vec<_> = ancestors(scope.path()).collect();
        roots = match module.len() - name.len() {
            // Which directory is on the import path is not written down; the outermost is likeliest.
            0 => roots.into_iter().rev().chain(["src"]).collect(),
            dots => roots.get(dots - 1).copied().into_iter().collect(),
        };
        let stems = roots.into_iter().map(|root| join(root, &name.replace('.', "/")));
        Ok(tree.first(stems.flat_map(|stem| spellings(&stem)))?.into_iter().collect())
    }

    fn same_module(&self, path: &str) -> Vec<String> {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        spellings(stem.trim_end_matches("/__init__"))[..2].to_vec()
    }

    fn has_ellipsis(&self) -> bool {
        true
    }

    fn aliases_are_values(&self) -> bool {
        true
    }

    fn has_named_arguments(&self) -> bool {
        true
    }

    fn hides_private(&self) -> bool {
        false
    }

    fn infers_generics(&self, _: Kind) -> bool {
        true
    }
}

fn spellings(stem: &str) -> [String; 4] {
    [
        join(stem, "__init__.py"),
        format!("{stem}.py"),
        join(stem, "__init__.pyi"),
        format!("{stem}.pyi"),
    ]
}
