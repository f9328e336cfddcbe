//! Python.

mod bindings;
mod classes;
mod definitions;
mod imports;
mod rules;
mod types;

use super::{FileRole, Language, Rules, is_in_dir_named};
use crate::contract::completion::skip_brackets;
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{first_word, is_word_char};
use crate::contract::model::{Decl, Module};
use crate::contract::node::SyntaxNode;
use crate::contract::outline::ReturnType;
use crate::contract::paths::{ancestors, file_name, join, parent_dir};
use crate::contract::resolve::{CycleGuard, Shape, Start};
use crate::contract::source_tree::SourceTree;
use crate::contract::syntax_tree::SyntaxTree;
use rules::{RULES, UNHASHABLE};

pub struct Python;

impl Language for Python {
    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi"]
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "python" => Some(tree_sitter_python::LANGUAGE.into()),
            _ => None,
        }
    }

    /// Gives a colon to each `def` and `class` that has none.
    fn complete_contract(&self, contract: &str) -> String {
        let masked = RULES.lexical_style.mask(contract);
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

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn is_test_path(&self, path: &str) -> bool {
        let name = file_name(path);
        name.starts_with("test_")
            || name.ends_with("_test.py")
            || matches!(name, "conftest.py" | "tests.py")
            || is_in_dir_named(path, &["tests"])
    }

    fn file_role(&self, path: &str) -> FileRole {
        match file_name(path) {
            "__init__.py" => FileRole::PackageInit,
            name if name.ends_with(".pyi") => FileRole::Stub,
            _ => FileRole::Code,
        }
    }

    /// The grammar does not know the defaults in `class Box[T = int]`.
    fn work_around_grammar(&self, text: &str) -> Option<String> {
        let masked = RULES.lexical_style.mask(text);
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
    ) -> Vec<DeclRef> {
        let (name, path) = (module.trim_start_matches('.'), scope.path());
        let below =
            |root: &str| tree.first_existing(module_paths(&join(root, &name.replace('.', "/"))));
        tree.remember("import", &format!("{} {module}", parent_dir(path)), || {
            if let Some(up) = (module.len() - name.len()).checked_sub(1) {
                return Vec::from_iter(ancestors(path).nth(up).and_then(below));
            }
            // Which directories are on the import path is not written down. A package is not, and
            // the outermost is likeliest.
            let is_root = |dir: &&str| dir.is_empty() || !tree.exists(&join(dir, "__init__.py"));
            let roots = Vec::from_iter(ancestors(path).filter(is_root));
            let in_workspace = || {
                let manifests = tree.all_named(RULES.manifests);
                let mut projects =
                    manifests.iter().filter(|it| !self.is_test_path(it)).map(|it| parent_dir(it));
                projects.find_map(|dir| below(dir).or_else(|| below(&join(dir, "src"))))
            };
            Vec::from_iter(
                roots.into_iter().rev().chain(["src"]).find_map(below).or_else(in_workspace),
            )
        })
    }

    fn child_module(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        name: &str,
    ) -> Vec<DeclRef> {
        if module.is_empty() && self.file_role(scope.path()) != FileRole::PackageInit {
            return Vec::new();
        }
        let dot = if module.ends_with('.') { "" } else { "." };
        self.resolve_import(
            tree,
            scope,
            &format!("{module}{dot}{name}"),
            &mut CycleGuard::default(),
        )
    }

    /// After `import a.b`, where `a` may be a directory with no `__init__.py`.
    fn resolve_global(
        &self,
        tree: &SourceTree,
        module: &DeclRef,
        segments: &[&str],
    ) -> Option<Start> {
        let start = module.module().imports.get(segments[0])?;
        (1..=segments.len()).find_map(|length| {
            let path = [&[start.as_str()], &segments[1..length]].concat().join(".");
            Start::new(self.resolve_import(tree, module, &path, &mut CycleGuard::default()), length)
        })
    }

    fn local_imports(&self, statement: SyntaxNode) -> Vec<Decl> {
        let is_from = statement.kind() == "import_from_statement";
        if is_from {
            imports::Imports::default().reexports(statement, FileRole::Code)
        } else {
            Vec::new()
        }
    }

    /// A module or package whose name starts with `_` is private to the package above it.
    fn gateways(&self, _: &SourceTree, file: &DeclRef) -> Vec<String> {
        let is_private =
            |path: &&str| file_name(path).starts_with('_') && !file_name(path).starts_with("__");
        let private = ancestors(file.path()).chain([file.path()]).filter(is_private);
        private.map(|path| join(parent_dir(path), "__init__.py")).collect()
    }

    fn derived_marks(&self, _: &SourceTree, shape: &Shape) -> Vec<&'static str> {
        Vec::from_iter(classes::is_unhashable(shape).then_some(UNHASHABLE))
    }

    fn equivalent_paths(&self, path: &str) -> Vec<String> {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        module_paths(stem.trim_end_matches("/__init__"))[..2].to_vec()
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
