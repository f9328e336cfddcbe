//! Rust's module tree. It is worked out upward from a file, so that only the files on the way
//! to the crate's root are parsed.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;

use crate::contract::model::{Kind, Status};
use crate::contract::place::Place;
use crate::contract::tree::{Search, Tree, ancestors, file_name, join, parent};

const ROOT_FILES: [&str; 3] = ["lib.rs", "main.rs", "build.rs"];

pub fn spellings(stem: &str) -> [String; 2] {
    [format!("{stem}.rs"), join(stem, "mod.rs")]
}

/// The paths at which the file of a `mod name;` may be.
pub fn files_of(tree: &Tree, module: &Place) -> io::Result<Vec<String>> {
    let path = module.path();
    let enclosing =
        std::iter::successors(module.parent(), Place::parent).filter(|scope| !scope.is_root());
    let inline = enclosing.fold(String::new(), |inner, scope| join(&scope.decl().name, &inner));
    let explicit = module.decl().target.as_ref().map_or("", |target| &target.module);
    let owns_directory = file_name(path) == "mod.rs"
        || (!explicit.is_empty() && inline.is_empty())
        || is_root(tree, path)?;
    let dir =
        join(if owns_directory { parent(path) } else { path.trim_end_matches(".rs") }, &inline);
    Ok(if explicit.is_empty() {
        spellings(&join(&dir, &module.decl().name)).into()
    } else {
        vec![join(&dir, explicit)]
    })
}

/// The directories above a file, up to that of its package.
fn package_dirs<'a>(tree: &Tree, path: &'a str) -> io::Result<Vec<&'a str>> {
    let mut dirs = Vec::new();
    for dir in ancestors(path) {
        dirs.push(dir);
        if tree.source.id(&join(dir, "Cargo.toml"))?.is_some() {
            break;
        }
    }
    Ok(dirs)
}

fn is_root(tree: &Tree, path: &str) -> io::Result<bool> {
    if matches!(file_name(path), "lib.rs" | "main.rs") {
        return Ok(true);
    }
    let package = package_dirs(tree, path)?.pop().unwrap_or_default();
    let relative = path[package.len()..].trim_start_matches('/');
    if relative == "build.rs"
        || matches!(parent(relative), "src/bin" | "examples" | "benches" | "tests")
    {
        return Ok(true);
    }
    let manifest = tree.source.read(&join(package, "Cargo.toml"))?.unwrap_or_default();
    Ok(["\"", "\"./", "'"].iter().any(|quote| manifest.contains_str(format!("{quote}{relative}"))))
}

/// The `mod` in `scope`, outside tests, that loads the file at `path`.
fn loader_in(tree: &Tree, scope: &Place, path: &str) -> io::Result<Option<Place>> {
    for module in scope
        .members()
        .filter(|member| member.decl().kind == Kind::Module && member.status() != Status::TestOnly)
    {
        let found = match &module.decl().target {
            None => loader_in(tree, &module, path)?,
            Some(target)
                if target.module.is_empty()
                    && !path.contains(module.decl().name.trim_start_matches("r#")) =>
            {
                None
            }
            Some(_) => files_of(tree, &module)?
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

/// The first `mod` that loads the file at `path` and that `accept` takes.
fn loader(
    tree: &Tree,
    path: &str,
    accept: &mut dyn FnMut(&Place) -> io::Result<bool>,
) -> io::Result<Option<Place>> {
    let dirs = package_dirs(tree, path)?;
    let mut tried = HashSet::from([path.to_owned()]);
    // The usual parents come first; any file above can load this one with `#[path]`.
    for usual in [true, false] {
        for dir in &dirs {
            let candidates = if usual {
                spellings(dir).into_iter().chain(ROOT_FILES.map(|name| join(dir, name))).collect()
            } else {
                tree.paths_in(dir)?
            };
            for candidate in candidates.iter().filter(|candidate| {
                candidate.ends_with(".rs") && tried.insert((*candidate).clone())
            }) {
                if let Some(file) = tree.file(candidate)?
                    && let Some(module) = loader_in(tree, &file, path)?
                    && accept(&file)?
                {
                    return Ok(Some(module));
                }
            }
        }
    }
    Ok(None)
}

/// Whether the file is part of a crate outside its tests. A file in no crate at all is its own.
pub fn is_compiled(tree: &Tree, file: &Place) -> io::Result<bool> {
    if is_reached(tree, file, &mut HashSet::new())? {
        return Ok(true);
    }
    for dir in ancestors(file.path()) {
        for name in ["Cargo.toml", "lib.rs", "main.rs"] {
            if tree.source.id(&join(dir, name))?.is_some() {
                return Ok(false);
            }
        }
    }
    Ok(file.status() != Status::TestOnly)
}

fn is_reached(tree: &Tree, file: &Place, seen: &mut HashSet<String>) -> io::Result<bool> {
    if file.status() == Status::TestOnly || !seen.insert(file.path().to_owned()) {
        return Ok(false);
    }
    Ok(is_root(tree, file.path())?
        || loader(tree, file.path(), &mut |above| is_reached(tree, above, seen))?.is_some())
}

/// The module that `super` names in `scope`.
fn above(tree: &Tree, scope: &Place) -> io::Result<Option<Place>> {
    if !scope.is_root() || is_root(tree, scope.path())? {
        return Ok(scope.parent());
    }
    Ok(loader(tree, scope.path(), &mut |_| Ok(true))?.and_then(|module| module.parent()))
}

fn crate_root(tree: &Tree, scope: &Place) -> io::Result<Place> {
    let (mut root, mut seen) = (scope.clone(), HashSet::new());
    while let Some(next) = above(tree, &root)?.filter(|next| seen.insert(next.identity())) {
        root = next;
    }
    Ok(root)
}

/// The modules, or enums, that the path `a::b` names in `scope`.
pub fn resolve(
    tree: &Tree,
    scope: &Place,
    path: &str,
    search: &mut Search,
) -> io::Result<Vec<Place>> {
    let mut scopes = vec![scope.clone()];
    for segment in path.split("::").filter(|segment| *segment != "self") {
        let mut next = Vec::new();
        for scope in &scopes {
            match segment {
                "crate" => next.push(crate_root(tree, scope)?),
                "super" => next.extend(above(tree, scope)?),
                name => {
                    for found in tree.search(scope, name, true, search)? {
                        if matches!(found.decl().kind, Kind::Module | Kind::Enum)
                            && found.status() != Status::TestOnly
                        {
                            next.extend(tree.contents(&found)?);
                        }
                    }
                }
            }
        }
        scopes = next;
    }
    Ok(scopes)
}
