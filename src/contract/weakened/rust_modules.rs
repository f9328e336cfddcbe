//! Whether `cargo test` compiles a Rust file, told from the `mod` lines above it without a parse.

use std::io;

use super::frameworks::stem;
use super::text_of;
use crate::contract::Source;
use crate::contract::lexical::{LexicalStyle, words};
use crate::contract::paths::{ancestors, file_name, join, parent_dir};

/// The name in each `mod name;` that is not switched off for good.
fn declared(text: &str) -> Vec<String> {
    if !text.lines().any(|line| line.contains("mod ") && line.contains(';')) {
        return Vec::new();
    }
    let masked = LexicalStyle::Rust.mask(text).replace("r#", "");
    let names = masked.split(';').filter_map(|statement| {
        let item = statement.rsplit(['{', '}']).next()?;
        let is_off = item.contains("cfg(any())") || item.contains("cfg(false)");
        let mut words = words(item).rev();
        let name = words.next()?;
        (words.next()? == "mod" && !is_off).then(|| name.to_owned())
    });
    names.collect()
}

/// The files, changed or not, that the file at `path` no longer brings in with a `mod`.
pub fn dropped(before: &dyn Source, after: &dyn Source, path: &str) -> io::Result<Vec<String>> {
    let kept = declared(&text_of(after, path)?);
    let mut pending = vec![(path.to_owned(), kept)];
    let mut found = Vec::new();
    while let Some((path, kept)) = pending.pop() {
        for name in declared(&text_of(before, &path)?).iter().filter(|name| !kept.contains(name)) {
            for dir in [parent_dir(&path), path.trim_end_matches(".rs")] {
                for file in [format!("{name}.rs"), format!("{name}/mod.rs")] {
                    let file = join(dir, &file);
                    if !found.contains(&file) && before.id(&file)?.is_some() {
                        found.push(file.clone());
                        pending.push((file, Vec::new()));
                    }
                }
            }
        }
    }
    Ok(found)
}

/// When in doubt, it is.
pub fn is_compiled(source: &dyn Source, path: &str) -> io::Result<bool> {
    let module = path.strip_suffix("/mod.rs").unwrap_or(path.trim_end_matches(".rs"));
    let (dir, name) = (parent_dir(module), file_name(module));
    let has_targets = matches!(file_name(dir), "tests" | "examples" | "benches")
        && source.id(&join(parent_dir(dir), "Cargo.toml"))?.is_some();
    if has_targets || file_name(dir) == "bin" || matches!(stem(path), "lib" | "main" | "build") {
        return Ok(true);
    }
    let parents = ["mod.rs", "lib.rs", "main.rs"].map(|parent| join(dir, parent));
    for parent in parents.iter().chain([&format!("{dir}.rs")]).filter(|parent| *parent != path) {
        if declared(&text_of(source, parent)?).iter().any(|declared| declared == name) {
            return is_compiled(source, parent);
        }
    }
    // The rarer ways in: a path in an attribute, a macro or the manifest, and an inline module.
    let signs =
        [&format!("{}\"", file_name(path)), "automod::", &format!("mod {} {{", file_name(dir))];
    for above in ancestors(path) {
        let files = source.list(above)?;
        for file in files.iter().filter(|file| file.ends_with(".rs") || *file == "Cargo.toml") {
            let text = text_of(source, &join(above, file))?;
            if signs[..2].iter().any(|sign| text.contains(sign))
                || (text.contains(signs[2]) && declared(&text).iter().any(|one| one == name))
            {
                return Ok(true);
            }
        }
        if files.iter().any(|file| file == "Cargo.toml") {
            return Ok(false);
        }
    }
    Ok(true)
}
