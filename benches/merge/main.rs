//! Merges each case of a folder with git, mergiraf, `shared` and `append`, and counts the outcomes.
//! docs/merging.md gives the form of a case.

mod replay;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use clap::{Parser, ValueEnum};
use rayon::prelude::*;

#[derive(Parser)]
struct Options {
    /// A folder with a folder for each case
    cases: PathBuf,
    /// Write cases to that folder from this repository's merges, and merge nothing
    #[arg(long, value_name = "REPO")]
    replay: Option<PathBuf>,
    /// How many cases to write at most
    #[arg(long, default_value_t = 80)]
    most: usize,
    #[arg(long, value_delimiter = ',', default_value = "git,mergiraf,shared,append")]
    only: Vec<Merger>,
    /// Keep each result in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Cargo passes this when it runs benchmarks, and not when it only builds them as tests
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Merger {
    Git,
    Mergiraf,
    Shared,
    Append,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    /// The case's `judge` accepts it, or it has the lines that were committed.
    Correct,
    Conflict,
    Wrong,
    /// It has other lines than were committed.
    Different,
    Unjudged,
}

/// Makes `main` ours and the slice theirs, in the current folder. `$1` is the case.
const PREPARE: &str = r#"
git init -q -b main --template=
git config user.name Bench; git config user.email bench@example.com
put() { if [ -d "$1" ]; then cp -R "$1/." .; fi; git add -Af; git commit -q --allow-empty -m "$1"; }
put "$1/base"
git checkout -qb theirs; put "$1/theirs"; git checkout -q main
"#;

impl Merger {
    /// It exits with 1 on a conflict.
    fn script(self) -> String {
        let git = r#"put "$1/ours"; git merge -q --no-edit theirs"#;
        let slicetree = |key| {
            format!(
                r#"echo 'name = "r"
{key} = "**"
slice = [{{ name = "theirs", files = "unused/" }}]' > ../plan.toml
"$2" start -q ../plan.toml; cp -R "$1/theirs/." ../repo.r.theirs; put "$1/ours"; "$2" merge"#
            )
        };
        match self {
            Self::Git => git.into(),
            Self::Mergiraf => format!(
                "mergiraf --version; mkdir .git/info; echo '* merge=mergiraf' > .git/info/attributes
                git config merge.mergiraf.driver 'mergiraf merge --git %O %A %B -p %P --timeout 0'; {git}"
            ),
            Self::Shared => slicetree("shared"),
            Self::Append => slicetree("append"),
        }
    }

    fn merge(self, case: &Path, keep: Option<&Path>) -> io::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let repo = scratch.path().join("repo");
        fs::create_dir(&repo)?;
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{PREPARE}{}", self.script()), "sh"]).current_dir(&repo);
        shell.env("HOME", scratch.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = shell.arg(case).arg(env!("CARGO_BIN_EXE_slicetree")).output()?;
        if let Some(keep) = keep {
            let kept = keep.join(format!("{self:?}")).join(case.file_name().unwrap_or_default());
            fs::create_dir_all(&kept)?;
            fs::write(kept.join("output"), &output.stdout)?;
            fs::remove_dir_all(repo.join(".git"))?;
            Command::new("cp").arg("-R").arg(repo.join(".")).arg(kept).status()?;
        }
        match output.status.code() {
            Some(0) => judge(case, &repo),
            Some(1) => Ok(Outcome::Conflict),
            _ => Err(io::Error::other(format!(
                "{}: {}",
                case.display(),
                String::from_utf8_lossy(&output.stderr)
            ))),
        }
    }
}

fn judge(case: &Path, result: &Path) -> io::Result<Outcome> {
    let (judge, committed) = (case.join("judge"), case.join("merged"));
    if judge.exists() {
        let passed = Command::new(judge).current_dir(result).output()?.status.success();
        return Ok(if passed { Outcome::Correct } else { Outcome::Wrong });
    } else if !committed.exists() {
        return Ok(Outcome::Unjudged);
    }
    // Which side's insertions come first is a matter of taste.
    let lines = |file: &Path| {
        let text = String::from_utf8_lossy(&fs::read(file)?).replace([' ', '\t', ','], "");
        let mut lines = Vec::from_iter(text.split_whitespace().map(String::from));
        lines.sort();
        io::Result::Ok(lines)
    };
    for entry in walkdir::WalkDir::new(&committed) {
        let file = entry?.into_path();
        let merged = result.join(file.strip_prefix(&committed).map_err(io::Error::other)?);
        if file.is_file() && lines(&file)? != lines(&merged)? {
            return Ok(Outcome::Different);
        }
    }
    Ok(Outcome::Correct)
}

fn main() -> io::Result<()> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    if let Some(repo) = &options.replay {
        return replay::write_cases(repo, &options.cases, options.most);
    }
    let cases = fs::read_dir(&options.cases)?.map(|entry| entry?.path().canonicalize());
    let cases: Vec<_> = cases.collect::<io::Result<_>>()?;
    let outcomes = cases.par_iter().map(|case| {
        let merge = |merger: &Merger| Ok((*merger, merger.merge(case, options.keep.as_deref())?));
        let outcomes: Vec<_> = options.only.iter().map(merge).collect::<io::Result<_>>()?;
        println!("{} {outcomes:?}", case.file_name().unwrap_or_default().display());
        Ok(outcomes)
    });
    let mut counts = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for (merger, outcome) in outcomes.collect::<io::Result<Vec<_>>>()?.concat() {
        *counts.entry(merger).or_default().entry(outcome).or_default() += 1;
    }
    counts.iter().for_each(|(merger, counts)| println!("{merger:?}: {counts:?}"));
    Ok(())
}
