//! Rust's module tree. It is worked out upward from a file, so that only the files on the way
//! to the crate's root are parsed.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;

use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{DeclStatus, Kind};
use crate::contract::paths::{ancestors, file_name, join, parent_dir};
use crate::contract::source_tree::{CycleGuard, SourceTree};

const ROOT_FILES: [&str; 3] = ["lib.rs", "main.rs", "build.rs"];

pub fn module_paths(stem: &str) -> [String; 2] {
    [format!("{stem}.rs"), join(stem, "mod.rs")]
}

/// The paths at which the file of a `mod name;` may be.
pub fn candidate_paths(tree: &SourceTree, module: &DeclRef) -> io::Result<Vec<String>> {
    let path = module.path();
    let enclosing =
        std::iter::successors(module.parent(), DeclRef::parent).filter(|scope| !scope.is_root());
    let inline = enclosing.fold(String::new(), |inner, scope| join(&scope.decl().name, &inner));
    let explicit = module.decl().origin.as_ref().map_or("", |target| &target.module);
    let owns_directory = file_name(path) == "mod.rs"
        || (!explicit.is_empty() && inline.is_empty())
        || is_crate_root(tree, path)?;
    let dir =
        join(if owns_directory { parent_dir(path) } else { path.trim_end_matches(".rs") }, &inline);
    Ok(if explicit.is_empty() {
        module_paths(&join(&dir, &module.decl().name)).into()
    } else {
        vec![join(&dir, explicit)]
    })
}

/// The directories above a file, up to that of its package.
fn package_dirs<'a>(tree: &SourceTree, path: &'a str) -> io::Result<Vec<&'a str>> {
    let mut dirs = Vec::new();
    for dir in ancestors(path) {
        dirs.push(dir);
        if tree.source.id(&join(dir, "Cargo.toml"))?.is_some() {
            break;
        }
    }
    Ok(dirs)
}

fn is_crate_root(tree: &SourceTree, path: &str) -> io::Result<bool> {
    if matches!(file_name(path), "lib.rs" | "main.rs") {
        return Ok(true);
    }
    let package = package_dirs(tree, path)?.pop().unwrap_or_default();
    let relative = path[package.len()..].trim_start_matches('/');
    if relative == "build.rs"
        || matches!(parent_dir(relative), "src/bin" | "examples" | "benches" | "tests")
    {
        return Ok(true);
    }
    let manifest = tree.source.read(&join(package, "Cargo.toml"))?.unwrap_or_default();
    Ok(["\"", "\"./", "'"].iter().any(|quote| manifest.contains_str(format!("{quote}{relative}"))))
}

/// The `mod` in `scope`, outside tests, that loads the file at `path`.
fn declaring_mod_in(tree: &SourceTree, scope: &DeclRef, path: &str) -> io::Result<Option<DeclRef>> {
    for module in scope.members().filter(|member| {
        member.decl().kind == Kind::Module && member.status() != DeclStatus::TestOnly
    }) {
        let found = match &module.decl().origin {
            None => declaring_mod_in(tree, &module, path)?,
            Some(target)
                if target.module.is_empty()
                    && !path.contains(module.decl().name.trim_start_matches("r#")) =>
            {
                None
            }
            Some(_) => candidate_paths(tree, &module)?
                .iter()
                .any(|file| file.replace("r#", "") == path)
                .then_some(module),
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// The first `mod` that loads the file at `path` and is in a file for which `accept` holds.
fn declaring_mod(
    tree: &SourceTree,
    path: &str,
    accept: &mut dyn FnMut(&DeclRef) -> io::Result<bool>,
) -> io::Result<Option<DeclRef>> {
    let dirs = package_dirs(tree, path)?;
    let mut tried = HashSet::from([path.to_owned()]);
    // The usual parents come first; any file above can load this one with `#[path]`.
    for usual in [true, false] {
        for dir in &dirs {
            let candidates = if usual {
                module_paths(dir)
                    .into_iter()
                    .chain(ROOT_FILES.map(|name| join(dir, name)))
                    .collect()
            } else {
                tree.paths_in(dir)?
            };
            for candidate in candidates.iter().filter(|candidate| {
                candidate.ends_with(".rs") && tried.insert((*candidate).clone())
            }) {
                if let Some(file) = tree.file(candidate)?
                    && let Some(module) = declaring_mod_in(tree, &file, path)?
                    && accept(&file)?
                {
                    return Ok(Some(module));
                }
            }
        }
    }
    Ok(None)
}

/// Whether the file is part of a crate outside its tests. So is one with no crate above it.
pub fn is_compiled(tree: &SourceTree, file: &DeclRef) -> io::Result<bool> {
    if is_reached_from_crate_root(tree, file, &mut HashSet::new())? {
        return Ok(true);
    }
    for dir in ancestors(file.path()) {
        for name in ["Cargo.toml", "lib.rs", "main.rs"] {
            if tree.source.id(&join(dir, name))?.is_some() {
                return Ok(false);
            }
        }
    }
    Ok(file.status() != DeclStatus::TestOnly)
}

fn is_reached_from_crate_root(
    tree: &SourceTree,
    file: &DeclRef,
    seen: &mut HashSet<String>,
) -> io::Result<bool> {
    if file.status() == DeclStatus::TestOnly || !seen.insert(file.path().to_owned()) {
        return Ok(false);
    }
    Ok(is_crate_root(tree, file.path())?
        || declaring_mod(tree, file.path(), &mut |above| {
            is_reached_from_crate_root(tree, above, seen)
        })?
        .is_some())
}

/// The module that `super` names in `scope`.
fn parent_module(tree: &SourceTree, scope: &DeclRef) -> io::Result<Option<DeclRef>> {
    if !scope.is_root() || is_crate_root(tree, scope.path())? {
        return Ok(scope.parent());
    }
    Ok(declaring_mod(tree, scope.path(), &mut |_| Ok(true))?.and_then(|module| module.parent()))
}

fn crate_root(tree: &SourceTree, scope: &DeclRef) -> io::Result<DeclRef> {
    let (mut root, mut seen) = (scope.clone(), HashSet::new());
    while let Some(next) = parent_module(tree, &root)?.filter(|next| seen.insert(next.identity())) {
        root = next;
    }
    Ok(root)
}

/// The modules, or enums, that the path `a::b` names in `scope`.
pub fn resolve(
    tree: &SourceTree,
    scope: &DeclRef,
    path: &str,
    guard: &mut CycleGuard,
) -> io::Result<Vec<DeclRef>> {
    let mut scopes = vec![scope.clone()];
    for segment in path.split("::").filter(|segment| *segment != "self") {
        let mut next = Vec::new();
        for scope in &scopes {
            match segment {
                "crate" => next.push(crate_root(tree, scope)?),
                "super" => next.extend(parent_module(tree, scope)?),
                name => {
                    for found in tree.lookup_guarded(scope, name, true, guard)? {
                        if matches!(found.decl().kind, Kind::Module | Kind::Enum)
                            && found.status() != DeclStatus::TestOnly
                        {
                            next.extend(tree.member_scope(&found)?);
                        }
                    }
                }
            }
        }
        scopes = next;
    }
    Ok(scopes)
}
