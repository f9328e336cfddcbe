//! Rust's module tree. It is worked out upward from a file, so that only the files on the way
//! to the crate's root are parsed.

use std::collections::HashSet;

use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{DeclStatus, Kind};
use crate::contract::paths::{ancestors, file_name, join, parent_dir};
use crate::contract::resolve::CycleGuard;
use crate::contract::source_tree::SourceTree;

const ROOT_FILES: [&str; 3] = ["lib.rs", "main.rs", "build.rs"];

pub fn module_paths(stem: &str) -> [String; 2] {
    [format!("{stem}.rs"), join(stem, "mod.rs")]
}

/// The paths at which the file of a `mod name;` may be.
pub fn candidate_paths(tree: &SourceTree, module: &DeclRef) -> Vec<String> {
    let path = module.path();
    let enclosing =
        std::iter::successors(module.parent(), DeclRef::parent).filter(|scope| !scope.is_root());
    let inline = enclosing.fold(String::new(), |inner, scope| join(&scope.decl().name, &inner));
    let explicit = module.decl().origin.as_ref().map_or("", |target| &target.module);
    let owns_directory = file_name(path) == "mod.rs"
        || (!explicit.is_empty() && inline.is_empty())
        || is_crate_root(tree, path);
    let dir =
        join(if owns_directory { parent_dir(path) } else { path.trim_end_matches(".rs") }, &inline);
    if explicit.is_empty() {
        module_paths(&join(&dir, &module.decl().name)).into()
    } else {
        vec![join(&dir, explicit)]
    }
}

/// The directories above a file, up to that of its package.
fn package_dirs<'a>(tree: &SourceTree, path: &'a str) -> Vec<&'a str> {
    let mut dirs = Vec::new();
    for dir in ancestors(path) {
        dirs.push(dir);
        if tree.exists(&join(dir, "Cargo.toml")) {
            break;
        }
    }
    dirs
}

fn is_crate_root(tree: &SourceTree, path: &str) -> bool {
    if matches!(file_name(path), "lib.rs" | "main.rs") {
        return true;
    }
    let package = package_dirs(tree, path).pop().unwrap_or_default();
    let relative = path[package.len()..].trim_start_matches('/');
    if relative == "build.rs"
        || matches!(parent_dir(relative), "src/bin" | "examples" | "benches" | "tests")
    {
        return true;
    }
    let manifest = tree.manifest(&join(package, "Cargo.toml"));
    let lists =
        ["bin", "example", "bench", "test"].into_iter().filter_map(|it| manifest[it].as_array());
    let paths = lists.flatten().chain([&manifest["lib"]]).map(|target| &target["path"]);
    paths
        .chain([&manifest["package"]["build"]])
        .filter_map(|it| it.as_str())
        .any(|it| join(package, it) == path)
}

/// The `mod` in `scope` that loads the file at `path`.
fn declaring_mod_in(
    tree: &SourceTree,
    scope: &DeclRef,
    path: &str,
    in_tests: bool,
) -> Option<DeclRef> {
    for module in scope.members().filter(|member| {
        member.decl().kind == Kind::Module && (in_tests || member.status() != DeclStatus::TestOnly)
    }) {
        let found = match &module.decl().origin {
            None => declaring_mod_in(tree, &module, path, in_tests),
            Some(target)
                if target.module.is_empty()
                    && !path.contains(module.decl().name.trim_start_matches("r#")) =>
            {
                None
            }
            Some(_) => candidate_paths(tree, &module)
                .iter()
                .any(|file| file.replace("r#", "") == path)
                .then_some(module),
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

/// The first `mod` that loads the file at `path` and is in a file for which `accept` holds.
fn declaring_mod(
    tree: &SourceTree,
    path: &str,
    in_tests: bool,
    accept: &mut dyn FnMut(&DeclRef) -> bool,
) -> Option<DeclRef> {
    let dirs = package_dirs(tree, path);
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
                tree.paths_in(dir)
            };
            for candidate in candidates.iter().filter(|candidate| {
                candidate.ends_with(".rs") && tried.insert((*candidate).clone())
            }) {
                if let Some(file) = tree.file(candidate)
                    && let Some(module) = declaring_mod_in(tree, &file, path, in_tests)
                    && accept(&file)
                {
                    return Some(module);
                }
            }
        }
    }
    None
}

/// Whether the file is part of a crate outside its tests. So is one with no crate above it.
pub fn is_compiled(tree: &SourceTree, file: &DeclRef) -> bool {
    let if_reached = || {
        Vec::from_iter(
            is_reached_from_crate_root(tree, file, &mut HashSet::new()).then(|| file.clone()),
        )
    };
    if !tree.remember("is compiled", file.path(), if_reached).is_empty() {
        return true;
    }
    for dir in ancestors(file.path()) {
        for name in ["Cargo.toml", "lib.rs", "main.rs"] {
            if tree.exists(&join(dir, name)) {
                return false;
            }
        }
    }
    file.status() != DeclStatus::TestOnly
}

fn is_reached_from_crate_root(
    tree: &SourceTree,
    file: &DeclRef,
    seen: &mut HashSet<String>,
) -> bool {
    if file.status() == DeclStatus::TestOnly || !seen.insert(file.path().to_owned()) {
        return false;
    }
    is_crate_root(tree, file.path())
        || declaring_mod(tree, file.path(), false, &mut |above| {
            is_reached_from_crate_root(tree, above, seen)
        })
        .is_some()
}

/// The `mod` that loads the file at `path`; `None` for the root of a crate.
pub fn declaration(tree: &SourceTree, path: &str) -> Option<DeclRef> {
    let find =
        || (!is_crate_root(tree, path)).then(|| declaring_mod(tree, path, true, &mut |_| true));
    tree.remember("mod", path, || Vec::from_iter(find().flatten())).pop()
}

/// The module that `super` names in `scope`.
fn parent_module(tree: &SourceTree, scope: &DeclRef) -> Option<DeclRef> {
    scope.parent().or_else(|| declaration(tree, scope.path())?.parent())
}

pub fn crate_root(tree: &SourceTree, scope: &DeclRef) -> DeclRef {
    let find = || {
        let (mut root, mut seen) = (scope.clone(), HashSet::new());
        while let Some(next) = parent_module(tree, &root).filter(|it| seen.insert(it.clone())) {
            root = next;
        }
        vec![root]
    };
    tree.remember("crate", scope.path(), find).remove(0)
}

/// The module that `name` stands for in `scope` without being declared there.
pub fn implicit(tree: &SourceTree, scope: &DeclRef, name: &str) -> Option<DeclRef> {
    match name {
        "self" => Some(scope.clone()),
        "super" => parent_module(tree, scope),
        "crate" => Some(crate_root(tree, scope)),
        _ => library(tree, scope.path(), name),
    }
}

/// The root of the crate that the file at `path` calls `name`: its own package's library, or a
/// dependency with a `path`.
fn library(tree: &SourceTree, path: &str, name: &str) -> Option<DeclRef> {
    let own = tree.nearest(path, &["Cargo.toml"])?;
    let (manifest, is_it) = (tree.manifest(&own), |key: &str| key.replace('-', "_") == name);
    let dir_in = |table: &serde_json::Value, manifest: &str| {
        let (_, entry) = table.as_object()?.iter().find(|(key, _)| is_it(key))?;
        Some(entry["path"].as_str().map(|dir| join(parent_dir(manifest), dir)))
    };
    let own_name = manifest["lib"]["name"].as_str().or(manifest["package"]["name"].as_str());
    let dir = if own_name.is_some_and(is_it) {
        parent_dir(&own).to_owned()
    } else {
        let tables = ["dependencies", "dev-dependencies", "build-dependencies"];
        tables.iter().find_map(|table| dir_in(&manifest[table], &own))?.or_else(|| {
            let mut above = ancestors(&own).map(|dir| join(dir, "Cargo.toml"));
            above.find_map(|it| dir_in(&tree.manifest(&it)["workspace"]["dependencies"], &it))?
        })?
    };
    let manifest = tree.manifest(&join(&dir, "Cargo.toml"));
    tree.file(&join(&dir, manifest["lib"]["path"].as_str().unwrap_or("src/lib.rs")))
}

/// The modules, or enums, that the path `a::b` names in `scope`.
pub fn resolve(
    tree: &SourceTree,
    scope: &DeclRef,
    path: &str,
    guard: &mut CycleGuard,
) -> Vec<DeclRef> {
    let mut scopes = vec![scope.clone()];
    for (at, name) in path.split("::").enumerate() {
        let mut next = Vec::new();
        for scope in &scopes {
            let is_keyword = matches!(name, "self" | "super" | "crate");
            let mut found =
                if is_keyword { Vec::new() } else { tree.lookup_guarded(scope, name, true, guard) };
            found.retain(|it| matches!(it.decl().kind, Kind::Module | Kind::Enum));
            found.retain(|it| it.status() != DeclStatus::TestOnly);
            next.extend(found.iter().filter_map(|it| tree.member_scope(it)));
            if found.is_empty() && (at == 0 || is_keyword) {
                next.extend(implicit(tree, scope, name));
            }
        }
        scopes = next;
    }
    scopes
}
