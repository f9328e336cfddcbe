//! Go's packages: which directory an import names, and which of its files declares a name.

use super::Go;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::Language;
use crate::contract::lexical::{first_word, words};
use crate::contract::model::Kind;
use crate::contract::paths::{ancestors, join, parent_dir};
use crate::contract::resolve::Start;
use crate::contract::source_tree::SourceTree;

/// The directory of the package at `import`, in which `/` has taken the place of each `.`.
pub fn dir(tree: &SourceTree, importer: &str, import: &str) -> Option<String> {
    let Some(own) = tree.nearest(importer, &["go.mod"]) else {
        // Each suffix of the path is then tried below each directory above the importer.
        let dirs = import
            .match_indices('/')
            .flat_map(|(at, _)| ancestors(importer).map(move |root| join(root, &import[at..])));
        return dirs
            .into_iter()
            .find(|dir| tree.paths_in(dir).iter().any(|it| Go.handles_path(it)));
    };
    let within = |manifest: &String| {
        let text = tree.manifest(manifest);
        let line = text.as_str()?.lines().find_map(|line| line.strip_prefix("module "))?;
        let module = line.split_whitespace().next()?.trim_matches('"').replace('.', "/");
        let unversioned =
            module.rsplit_once("/v").filter(|(_, it)| it.parse::<u32>().is_ok()).map(|it| it.0);
        let rest = import.strip_prefix(&module).or((unversioned == Some(import)).then_some(""))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| join(parent_dir(manifest), rest))
    };
    // Another module of the tree counts only if this one is built with it.
    let is_joined = || {
        tree.nearest(importer, &["go.work"]).is_some()
            || tree.manifest(&own).as_str().is_some_and(|it| it.contains("=> ."))
    };
    within(&own).or_else(|| {
        is_joined().then(|| tree.all_named(&["go.mod"]).iter().rev().find_map(within))?
    })
}

pub fn resolve(tree: &SourceTree, file: &DeclRef, segments: &[&str]) -> Option<Start> {
    let declared = |files: Vec<DeclRef>, name| {
        let found = files.into_iter().flat_map(|it| tree.lookup(&it, name));
        found.filter(|it| it.decl().kind != Kind::Impl).collect()
    };
    if let ([_, name, ..], Some(import)) = (segments, file.module().imports.get(segments[0])) {
        let mut paths = tree.paths_declaring(
            &Go,
            &dir(tree, file.path(), &import.replace('.', "/"))?,
            false,
            name,
        );
        paths.retain(|path| !Go.is_test_path(path));
        return Start::new(declared(tree.files(&paths), name), 2);
    }
    let mut files = tree.files_declaring(file, segments[0]);
    files.retain(|it| {
        it.module().package == file.module().package && Go.exclusion_reason(tree, it).is_none()
    });
    Start::new(declared(files, segments[0]), 1)
}

pub fn declared_words(text: &str) -> Vec<&str> {
    let (mut names, mut group) = (Vec::new(), "");
    for line in text.lines() {
        let keyword = first_word(line.trim_start());
        let head = match line.trim_start().strip_prefix("func") {
            Some(rest) if keyword == "func" => {
                rest.split_inclusive(['(', ')'])
                    .take(if rest.starts_with(" (") { 2 } else { 1 })
                    .map(str::len)
                    .sum::<usize>()
                    + line.len()
                    - rest.len()
            }
            // An alias may be the receiver of its type's methods.
            _ if keyword == "type" || group == "type" => line.find('{').unwrap_or(line.len()),
            _ if !group.is_empty() || matches!(keyword, "var" | "const") => {
                line.find(['=', '{']).unwrap_or(line.len())
            }
            _ => continue,
        };
        if line.starts_with(')') {
            group = "";
        } else if group.is_empty() && keyword != "func" && line[..head].trim_end().ends_with('(') {
            group = keyword;
        }
        names.extend(words(&line[..head]));
    }
    names
}
