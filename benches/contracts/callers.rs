//! Builds each fixture's caller before and after its change. It must fail afterwards exactly if
//! `frozen` finds something that is not labelled as harmless.

use std::process::Command;

use clap::ValueEnum;

use crate::Result;
use crate::change_cases::{self, Case};
use crate::facts::Language;

/// The caller's path, what goes before and after its text, and the command that builds it.
fn recipe(language: Language) -> [&'static str; 4] {
    match language {
        Language::Rust => [
            "caller.rs",
            "use lib::*;\n",
            "",
            "R='rustc --edition 2021 --crate-type lib --emit metadata'; $R src/lib.rs && $R caller.rs --extern lib=liblib.rmeta",
        ],
        Language::Typescript => [
            "caller.ts",
            "import * as lib from './index'\n",
            "",
            "\"$BENCH/typescript/node_modules/.bin/tsc\" --strict --noEmit --lib es5 --skipLibCheck caller.ts",
        ],
        Language::Python => ["caller.py", "import lib\n", "", "python3 -B caller.py"],
        Language::Go => [
            "c/c.go",
            "package c\nimport \"example.com/p\"\n",
            "",
            "[ -f go.mod ] || printf 'module example.com/p\\ngo 1.21\\n' > go.mod; go build ./c",
        ],
        Language::Java => {
            ["Caller.java", "class Caller {\n", "}", "javac -J-XX:TieredStopAtLevel=1 Caller.java"]
        }
        Language::Csharp => [
            "Caller.cs",
            "class Caller {\n",
            "}",
            r#"echo '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
                <TargetFramework>net$(NETCoreAppMaximumVersion)</TargetFramework>
                <ImplicitUsings>enable</ImplicitUsings>
            </PropertyGroup></Project>' > Caller.csproj; dotnet build"#,
        ],
    }
}

fn builds(language: Language, case: &Case, is_changed: bool) -> Result<bool> {
    let ([caller, before, after, script], dir) = (recipe(language), tempfile::tempdir()?);
    for (path, text) in case.tree(is_changed, false) {
        let (path, text) = if path == "caller" {
            (caller.to_owned(), format!("{before}{text}{after}"))
        } else {
            (path, text)
        };
        let file = dir.path().join(path);
        std::fs::create_dir_all(file.parent().ok_or("no folder")?)?;
        std::fs::write(file, text)?;
    }
    let bench = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/contracts");
    Ok(Command::new("sh")
        .args(["-c", script])
        .env("BENCH", bench)
        .current_dir(&dir)
        .output()?
        .status
        .success())
}

/// Gives the number of verdicts that the compiler contradicts.
pub fn confirm(language: Language) -> Result<usize> {
    let mut cases = change_cases::read(language.to_possible_value().ok_or("no name")?.get_name());
    cases.retain(|case| case.files.iter().any(|(path, ..)| path == "caller"));
    let mut wrong = 0;
    for case in &cases {
        let breaks = case.finds.iter().any(|message| !message.starts_with('('));
        if !builds(language, case, false)? || builds(language, case, true)? == breaks {
            wrong += 1;
            eprintln!("not confirmed: {}", case.name);
        }
    }
    println!("callers: {} built, {wrong} verdicts not confirmed", cases.len());
    Ok(wrong)
}
