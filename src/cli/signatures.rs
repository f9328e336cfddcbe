//! `slicetree signatures`: finds source files, and writes their declarations as a plan's contracts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ignore::WalkBuilder;
use rayon::prelude::*;
use slicetree::contract;

use super::failure::{Failure, Result};
use super::json::Value;
use super::output::Output;

/// Paths are written from `root`, as a plan has them; those outside it stay as they were given.
pub fn print(paths: &[PathBuf], root: Option<&Path>, output: &Output) -> Result<u8> {
    let root = root.and_then(|root| root.canonicalize().ok());
    let mut contracts = BTreeMap::new();
    for path in paths {
        let is_folder = fs::metadata(path).map_err(Failure::at(path))?.is_dir();
        let files = if is_folder { sources_in(path)? } else { vec![path.clone()] };
        let read = |file: &PathBuf| {
            let key = key(file, root.as_deref())?;
            let source = fs::read(file).map_err(Failure::at(file))?;
            Ok((contract::signatures(&key, &source), key))
        };
        for (declarations, key) in files.par_iter().map(read).collect::<Result<Vec<_>>>()? {
            match declarations {
                Ok(text) if text.is_empty() => {}
                Ok(text) => drop(contracts.insert(key, text)),
                Err(error) if is_folder => output.remark("note", &format!("left out: {error}")),
                Err(error) => {
                    let hint = "for such a file, a contract of the form `{ text = \"…\" }` asks for a plain match";
                    return Err(Failure::usage(error.to_string(), hint));
                }
            }
        }
    }
    if contracts.is_empty() {
        output.remark("note", "no public declaration was found");
        return output.answer(b"", &Value::Contracts(contracts));
    }
    let table = toml::to_string(&BTreeMap::from([("contracts", &contracts)]))
        .expect("strings make valid TOML");
    output.answer(table.as_bytes(), &Value::Contracts(contracts))
}

fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false)
        .ignore(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    let mut files = Vec::new();
    for entry in walk.build() {
        let entry = entry.map_err(io::Error::other).map_err(Failure::at(folder))?;
        if entry.file_type().is_some_and(|kind| kind.is_file())
            && contract::is_source(&entry.path().to_string_lossy())
        {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn key(file: &Path, root: Option<&Path>) -> Result<String> {
    let real = file.canonicalize().map_err(Failure::at(file))?;
    let inside = root.and_then(|root| real.strip_prefix(root).ok());
    Ok(inside.unwrap_or(file.strip_prefix(".").unwrap_or(file)).to_string_lossy().into_owned())
}
