//! What a language's own parser says about each public declaration. For Rust that is `rust.rs`;
//! each other language has a program that reads `[{path, text}]` as JSON and prints `[File]`.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::json;

use crate::folder::Folder;

/// A start and an end: in UTF-16 units from TypeScript, Java and C#, and otherwise in bytes.
pub type Span = (usize, usize);
/// A span and its replacement.
pub type Edit = (usize, usize, String);

#[derive(Deserialize)]
pub struct FileFacts {
    pub path: String,
    pub declarations: Vec<Declaration>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declaration {
    /// The declaration inside its owners, as that parser's printer writes it.
    pub contract: String,
    /// Its body is a placeholder by the documented rules, so the contract must be refused.
    pub placeholder: bool,
    /// Another declaration of the same name would still meet the contract if this one were changed.
    pub twinned: bool,
    pub span: Span,
    pub name: Span,
    pub params: Vec<Span>,
    pub add_param: Option<Edit>,
    /// The types of its parameters or fields, or its own.
    pub types: Vec<Span>,
    pub result: Option<Span>,
    /// Makes it private.
    pub hide: Option<Edit>,
    /// Only where that changes what a caller gets.
    pub toggle_async: Option<Edit>,
    /// The members of a closed list.
    pub members: Vec<Span>,
    pub add_member: Option<Edit>,
    pub body: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Typescript,
    Python,
    Go,
    Java,
    Csharp,
}

impl Language {
    pub fn handles_path(self, path: &str) -> bool {
        let extensions: &[&str] = match self {
            Self::Rust => &["rs"],
            Self::Typescript => &["ts", "tsx", "js", "jsx", "mjs"],
            Self::Python => &["py"],
            Self::Go => &["go"],
            Self::Java => &["java"],
            Self::Csharp => &["cs"],
        };
        path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
    }

    pub fn counts_utf16(self) -> bool {
        matches!(self, Self::Typescript | Self::Java | Self::Csharp)
    }

    pub fn facts(self, root: &Path, folder: &Folder) -> crate::Result<Vec<FileFacts>> {
        let is_test = |path: &str| {
            path.split(['/', '.', '_']).any(|word| {
                matches!(
                    word,
                    "test" | "tests" | "Tests" | "testdata" | "conftest" | "spec" | "mocks"
                )
            }) || (self == Self::Csharp && path.contains("Tests/"))
        };
        let paths: Vec<_> =
            folder.paths().filter(|path| self.handles_path(path) && !is_test(path)).collect();
        let (dir, program): (_, &[&str]) = match self {
            Self::Rust => {
                return Ok(crate::rust::facts(folder)
                    .into_iter()
                    .filter(|file| !is_test(&file.path))
                    .collect());
            }
            Self::Typescript => ("typescript", &["npm", "run", "--silent", "facts"]),
            Self::Python => ("python", &["python3", "facts.py"]),
            Self::Go => ("go", &["go", "run", "facts.go"]),
            Self::Java => ("java", &["java", "Facts.java"]),
            Self::Csharp => ("csharp", &["dotnet", "run", "--verbosity", "quiet"]),
        };
        let mut input = tempfile::tempfile()?;
        if self == Self::Java {
            // Java's standard library reads no JSON, so it gets each path and text ended by NUL.
            for path in paths {
                write!(input, "{path}\0{}\0", folder.text(path).unwrap_or_default())?;
            }
        } else {
            let files: Vec<_> =
                paths.iter().map(|path| json!({"path": path, "text": folder.text(path)})).collect();
            input.write_all(&serde_json::to_vec(&files)?)?;
        }
        input.rewind()?;
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/contracts").join(dir);
        let output = Command::new(program[0])
            .args(&program[1..])
            .current_dir(dir)
            .stdin(input)
            .stderr(Stdio::inherit())
            .output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stdout);
            return Err(format!(
                "`{}` could not read {}: {said}",
                program.join(" "),
                root.display()
            )
            .into());
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
