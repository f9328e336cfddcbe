//! Python.

mod bindings;
mod classes;
mod definitions;
mod imports;
mod types;

use std::io;

use super::{FileRole, Language, is_in_dir_named};
use crate::contract::completion::skip_brackets;
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{LexicalStyle, first_word, is_word_char};
use crate::contract::model::{Kind, Module};
use crate::contract::outline::ReturnType;
use crate::contract::paths::{ancestors, file_name, join};
use crate::contract::source_tree::{CycleGuard, SourceTree};
use crate::contract::syntax_tree::SyntaxTree;

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi"]
    }

    fn feature(&self) -> &'static str {
        "python"
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "python" => Some(tree_sitter_python::LANGUAGE.into()),
            _ => None,
        }
    }

    fn example_contract(&self) -> &'static str {
        "def add(title: str) -> Task"
    }

    /// Gives a colon to each `def` and `class` that has none.
    fn complete_contract(&self, contract: &str) -> String {
        let masked = self.lexical_style().mask(contract);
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

    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module {
        definitions::read(syntax, role)
    }

    fn function_header(&self, header: &str) -> Option<ReturnType> {
        let name = header
            .trim_start_matches("async ")
            .strip_prefix("def ")
            .filter(|_| header.ends_with(':'))?;
        // `__init__` declares attributes.
        (!name.starts_with("__init__")).then(|| {
            if header.contains(") ->") { ReturnType::Written } else { ReturnType::Inferred }
        })
    }

    fn is_test_path(&self, path: &str) -> bool {
        let name = file_name(path);
        name.starts_with("test_")
            || name.ends_with("_test.py")
            || matches!(name, "conftest.py" | "tests.py")
            || is_in_dir_named(path, &["tests"])
    }

    fn lexical_style(&self) -> LexicalStyle {
        LexicalStyle::Python
    }

    fn file_role(&self, path: &str) -> FileRole {
        match file_name(path) {
            "__init__.py" => FileRole::PackageInit,
            name if name.ends_with(".pyi") => FileRole::Stub,
            _ => FileRole::Code,
        }
    }

    fn declaration_starters(&self) -> &'static [&'static str] {
        &["def", "async", "class", "@"]
    }

    /// The grammar does not know the defaults in `class Box[T = int]`.
    fn work_around_grammar(&self, text: &str) -> Option<String> {
        let masked = self.lexical_style().mask(text);
        let mut edits = Edits::default();
        let is_declared = |open: usize| {
            let lead = masked[..open].trim_end_matches(is_word_char);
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
        edits.apply_if_any(text)
    }

    fn resolve_import(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        _: &mut CycleGuard,
    ) -> io::Result<Vec<DeclRef>> {
        let name = module.trim_start_matches('.');
        let mut roots: Vec<_> = ancestors(scope.path()).collect();
        roots = match module.len() - name.len() {
            // Which directory is on the import path is not written down; the outermost is
            // likeliest.
            0 => roots.into_iter().rev().chain(["src"]).collect(),
            dots => roots.get(dots - 1).copied().into_iter().collect(),
        };
        let stems = roots.into_iter().map(|root| join(root, &name.replace('.', "/")));
        Ok(tree.first_existing(stems.flat_map(|stem| module_paths(&stem)))?.into_iter().collect())
    }

    fn equivalent_paths(&self, path: &str) -> Vec<String> {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        module_paths(stem.trim_end_matches("/__init__"))[..2].to_vec()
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

    fn enforces_privacy(&self) -> bool {
        false
    }

    fn may_omit_generics(&self, _: Kind) -> bool {
        true
    }
}

fn module_paths(stem: &str) -> [String; 4] {
    [
        join(stem, "__init__.py"),
        format!("{stem}.py"),
        join(stem, "__init__.pyi"),
        format!("{stem}.pyi"),
    ]
}
