//! Where an import leads: by a relative path, by `tsconfig.json`, or to a package of the workspace.

use serde_json::Value;

use crate::contract::decl_ref::DeclRef;
use crate::contract::paths::{ancestors, join, parent_dir};
use crate::contract::source_tree::SourceTree;

const SUFFIXES: [&str; 9] = ["ts", "tsx", "js", "jsx", "mts", "cts", "mjs", "cjs", "d.ts"];
/// A manifest often names what is built into one of these, and not the source.
const OUTPUT_DIRS: [&str; 7] = ["dist", "build", "lib", "out", "esm", "cjs", "types"];
const MAX_CONFIGS: usize = 16;

pub fn resolve(tree: &SourceTree, importer: &str, module: &str) -> Option<DeclRef> {
    let first = |stems: Vec<String>| {
        tree.first_existing(stems.iter().flat_map(|it| paths(without_suffix(it))))
    };
    if module.starts_with('.') {
        return first(vec![join(parent_dir(importer), module)]);
    }
    let find = || {
        // The usual aliases for a project's root or its `src`, which a bundler may define.
        let aliased = module.strip_prefix("@/").or_else(|| module.strip_prefix("~/"));
        let usual = |rest| {
            ancestors(importer)
                .flat_map(|dir| [join(dir, rest), join(&join(dir, "src"), rest)])
                .collect()
        };
        first(by_config(tree, importer, module))
            .or_else(|| first(usual(aliased?)))
            .or_else(|| first(in_package(tree, importer, module)?))
    };
    tree.remember(
        "import",
        &format!("{} {module}", parent_dir(importer)),
        || Vec::from_iter(find()),
    )
    .pop()
}

pub fn without_suffix(path: &str) -> &str {
    SUFFIXES
        .iter()
        .rev()
        .find_map(|suffix| path.strip_suffix(suffix)?.strip_suffix('.'))
        .unwrap_or(path)
}

pub fn paths(stem: &str) -> Vec<String> {
    let stems = [stem.to_owned(), join(stem, "index")];
    stems.iter().flat_map(|stem| SUFFIXES.map(|suffix| format!("{stem}.{suffix}"))).collect()
}

/// By `paths` and `baseUrl` in the nearest configuration, or in one that it extends or refers to.
fn by_config(tree: &SourceTree, importer: &str, module: &str) -> Vec<String> {
    let mut configs = Vec::from_iter(tree.nearest(importer, &["tsconfig.json", "jsconfig.json"]));
    let (mut base, mut mapped, mut next) = (None, None, 0);
    while let Some(path) = configs.get(next).filter(|_| next < MAX_CONFIGS).cloned() {
        let (config, dir) = (tree.manifest(&path), parent_dir(&path));
        let options = &config["compilerOptions"];
        base = base.or(options["baseUrl"].as_str().map(|url| join(dir, url)));
        mapped = mapped.or(options["paths"]
            .is_object()
            .then(|| (dir.to_owned(), targets(&options["paths"], module))));
        let others =
            strings(&config["extends"]).into_iter().rev().chain(strings(&config["references"]));
        configs.extend(others.map(|it| join(dir, it.trim_end_matches(".json")) + ".json"));
        next += 1;
    }
    let mapped = mapped
        .iter()
        .flat_map(|(dir, found)| found.iter().map(|it| join(base.as_ref().unwrap_or(dir), it)));
    mapped.chain(base.iter().map(|base| join(base, module))).collect()
}

/// By the `package.json` that has the module's name, or for `#name` by the importer's own.
fn in_package(tree: &SourceTree, importer: &str, module: &str) -> Option<Vec<String>> {
    let (manifest, subpath) = if module.starts_with('#') {
        (tree.nearest(importer, &["package.json"])?, module.to_owned())
    } else {
        tree.all_named(&["package.json"]).into_iter().find_map(|path| {
            let rest = module.strip_prefix(tree.manifest(&path)["name"].as_str()?)?;
            (rest.is_empty() || rest.starts_with('/')).then(|| (path, format!(".{rest}")))
        })?
    };
    let package = tree.manifest(&manifest);
    let mut files =
        [targets(&package["exports"], &subpath), targets(&package["imports"], &subpath)].concat();
    if subpath == "." {
        let keys = if files.is_empty() {
            &["exports", "source", "types", "module", "main"][..]
        } else {
            &[]
        };
        files.extend(keys.iter().flat_map(|key| strings(&package[key])).map(str::to_owned));
    }
    files.push(subpath);
    let source = |file: &String| {
        let inside = file.split('/').skip_while(|it| *it == "." || OUTPUT_DIRS.contains(it));
        join("src", &Vec::from_iter(inside).join("/"))
    };
    Some(
        files
            .iter()
            .flat_map(|it| [it.clone(), source(it)])
            .map(|it| join(parent_dir(&manifest), &it))
            .collect(),
    )
}

/// What a table of patterns with at most one `*` each maps `name` to. The longest prefix wins.
fn targets(table: &Value, name: &str) -> Vec<String> {
    let matches = table.as_object().into_iter().flatten().filter_map(|(pattern, targets)| {
        let Some((prefix, suffix)) = pattern.split_once('*') else {
            return (pattern == name).then_some((usize::MAX, "", targets));
        };
        Some((prefix.len(), name.strip_prefix(prefix)?.strip_suffix(suffix)?, targets))
    });
    let Some((_, part, targets)) = matches.max_by_key(|it| it.0) else { return Vec::new() };
    strings(targets).into_iter().map(|target| target.replace('*', part)).collect()
}

/// The strings in a value, whatever lists and conditions they are in.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(entries) => entries.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
