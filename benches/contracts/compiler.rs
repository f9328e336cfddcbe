//! Asks a project's compiler or type checker whether a mutation breaks one of its own callers.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::Result;
use crate::facts::Language;
use crate::folder::Folder;
use crate::mutations::MutationSubject;

pub struct Compiler {
    script: String,
    copy: TempDir,
    /// The errors of the project as it is.
    known: HashSet<String>,
}

struct Error {
    path: String,
    line: usize,
    /// Without digits, so that it stays the same when lines move.
    text: String,
}

impl Compiler {
    /// `script` prints each error on a line that starts with `path:line` or `path(line`.
    pub fn new(root: &Path, script: &str) -> Result<Self> {
        let copy = tempfile::tempdir()?;
        if !Command::new("cp").arg("-R").arg(root.join(".")).arg(copy.path()).status()?.success() {
            return Err("the project cannot be copied".into());
        }
        let mut compiler = Self { script: script.to_owned(), copy, known: HashSet::new() };
        compiler.known = compiler.errors()?.into_iter().map(|it| it.text).collect();
        Ok(compiler)
    }

    /// Whether `mutant` has a new error outside the declaration that was changed.
    pub fn breaks_a_caller(&self, subject: &MutationSubject, mutant: &Folder) -> Result<bool> {
        let file = self.copy.path().join(subject.path);
        let [before, after] =
            [subject.folder, mutant].map(|it| it.text(subject.path).unwrap_or_default());
        std::fs::write(&file, format!("{after}\n{}\n", mutant_type(subject.language)))?;
        let errors = self.errors();
        std::fs::write(&file, before)?;
        let (first, last) = subject.lines().into_inner();
        let own = first..=(last + after.lines().count()).saturating_sub(before.lines().count());
        let is_own = |it: &Error| it.path.ends_with(subject.path) && own.contains(&it.line);
        Ok(errors?.iter().any(|it| !is_own(it) && !self.known.contains(&it.text)))
    }

    fn errors(&self) -> Result<Vec<Error>> {
        let script = format!("exec 2>&1; {}", self.script);
        let output = Command::new("sh").args(["-c", &script]).current_dir(&self.copy).output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        if output.status.code() == Some(127) {
            return Err(said.into());
        }
        let error = |text: &str| {
            let (path, rest) = text.split_once([':', '('])?;
            let line = rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?;
            Some(Error { path: path.to_owned(), line, text: text.replace(char::is_numeric, "") })
        };
        Ok(said.lines().filter_map(error).collect())
    }
}

/// Declares the type that mutations put in place of another. A compiler says nothing of the
/// callers while it is unknown.
fn mutant_type(language: Language) -> &'static str {
    match language {
        Language::Rust => "pub struct Mutant;",
        Language::Typescript => "export interface Mutant { mutant: never }",
        Language::Python => "class Mutant: ...",
        Language::Go => "type Mutant struct{}",
        Language::Java => "final class Mutant {}",
        Language::Csharp => "public sealed class Mutant {}",
    }
}
