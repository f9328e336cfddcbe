//! `frozen` on a project's entry points alone: what it catches, and how long it takes.

use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::ValueEnum;

use crate::Result;
use crate::compiler::Compiler;
use crate::facts::Language;
use crate::folder::{Folder, words};
use crate::measurements::Measurements;
use crate::mutations::{Mutation, MutationSubject};

const TIMED_FILES: usize = 30;
const TIMED_RUNS: usize = 7;

/// The outermost name that a contract declares or, for a method, belongs to.
fn outer_name<'a>(subject: &'a MutationSubject) -> Option<&'a str> {
    let mut contract = subject.declaration.contract.as_str();
    if subject.language == Language::Csharp && contract.starts_with("namespace ") {
        contract = contract.split_once('{')?.1;
    }
    if subject.language == Language::Go && contract.starts_with("func (") {
        return words(contract.split(['[', ')']).next()?).last();
    }
    let is_owner = |word: &&str| {
        matches!(*word, "class" | "interface" | "enum" | "impl" | "mod" | "namespace")
    };
    let before = contract.split_once(subject.name())?.0;
    words(before)
        .skip_while(|it| !is_owner(it))
        .find(|it| !is_owner(it) && it.len() > 1)
        .or(Some(subject.name()))
}

/// What the entry points reach, told from words and without the resolver: their own declarations,
/// and those whose name is unique and stands in an export there or, for a type, in a signature there.
fn reached<'a>(
    measurements: &Measurements<'a>,
    entries: &[String],
) -> Result<Vec<MutationSubject<'a>>> {
    let texts = entries.iter().filter_map(|path| measurements.folder.text(path));
    let statements = texts.flat_map(|text| {
        text.split_inclusive([';', '\n']).scan(false, |is_open, line| {
            let is_export = *is_open
                || ["pub use", "export {", "export type {", "from ."]
                    .iter()
                    .any(|it| line.starts_with(it));
            *is_open = is_export
                && !line.contains([';', ')', '}'])
                && (*is_open || line.contains(['{', '(']));
            Some(if is_export {
                line.split(" from ").next()?.rsplit(" import ").next()?
            } else {
                ""
            })
        })
    });
    let mut names: HashSet<_> = statements.flat_map(words).collect();
    let own = measurements.declarations().filter(|(path, _)| entries.iter().any(|it| it == path));
    names.extend(
        own.flat_map(|(_, it)| words(&it.contract))
            .filter(|word| word.starts_with(char::is_uppercase)),
    );
    let mut subjects = measurements.mutation_subjects()?;
    let mut homes = HashMap::<String, HashSet<&str>>::new();
    for subject in &subjects {
        homes
            .entry(outer_name(subject).unwrap_or_default().to_owned())
            .or_default()
            .insert(subject.path);
    }
    subjects.retain(|it| {
        let is_offered =
            outer_name(it).is_some_and(|name| names.contains(name) && homes[name].len() == 1);
        is_offered || entries.iter().any(|entry| entry == it.path)
    });
    Ok(subjects)
}

pub fn mutate(
    measurements: &mut Measurements,
    entries: &[String],
    count: usize,
    compiler: Option<&Compiler>,
) -> Result<()> {
    let mut subjects = reached(measurements, entries)?;
    let (mut total, mut elsewhere, mut confirmed, mut confirmed_misses) = (0, 0, 0, 0);
    for &mutation in Mutation::value_variants() {
        measurements.rng.shuffle(&mut subjects);
        let mut rng = measurements.rng.fork();
        let breaks = |it: &&MutationSubject| mutation != Mutation::AddMember || it.is_open();
        let mutants = subjects
            .iter()
            .filter(breaks)
            .filter_map(|it| Some((it, it.mutate(mutation, &mut rng)?)));
        for (subject, mutant) in mutants.take(count) {
            let found = measurements.checker.frozen(
                measurements.folder,
                &mutant,
                entries,
                &mutant.edited_paths(),
            )?;
            if found.iter().any(|it| it.message.contains("syntax error")) {
                continue;
            }
            let breaks = compiler.map_or(Ok(false), |it| it.breaks_a_caller(subject, &mutant))?;
            total += 1;
            elsewhere += usize::from(entries.iter().all(|entry| entry != subject.path));
            confirmed += usize::from(breaks);
            if found.is_empty() {
                confirmed_misses += usize::from(breaks);
                let what =
                    format!("missed {mutation:?}{}", if breaks { ", confirmed" } else { "" });
                measurements.fail(&what, subject.path, &subject.declaration.contract);
            }
        }
    }
    println!(
        "entry points: {total} mutations, {elsewhere} of them in other files, {} missed",
        measurements.failures
    );
    if compiler.is_some() {
        println!("the compiler: {confirmed} break a caller, {confirmed_misses} of those missed");
    }
    Ok(())
}

/// Times what `frozen` adds to `slicetree check`, with 30 files changed: with no change to a
/// declaration, and with one renamed in each. With no entry points, all is frozen.
pub fn time(measurements: &mut Measurements, entries: &[String]) -> Result<()> {
    let (folder, language) = (measurements.folder, measurements.language);
    let candidates = measurements.files.iter().filter(|file| !file.declarations.is_empty());
    let (mut harmless, mut renamed) = (folder.clone(), folder.clone());
    for file in measurements.rng.choose_multiple(candidates, TIMED_FILES) {
        let declaration = &file.declarations[measurements.rng.usize(..file.declarations.len())];
        let subject = MutationSubject { language, folder: &renamed, path: &file.path, declaration };
        renamed = subject
            .mutate(Mutation::Rename, &mut measurements.rng)
            .ok_or("a declaration cannot be renamed")?;
        harmless = harmless
            .with_file(&file.path, format!("\n{}", folder.text(&file.path).unwrap_or_default()));
    }
    let top = tempfile::tempdir()?;
    let write = |dir: &str, tree: &Folder, paths: Vec<String>| -> Result<()> {
        for path in paths {
            let file = top.path().join(dir).join(&path);
            std::fs::create_dir_all(file.parent().ok_or("no folder")?)?;
            std::fs::write(file, tree.text(&path).unwrap_or_default())?;
        }
        Ok(())
    };
    let run = |script: &str| -> Result<Duration> {
        let start = Instant::now();
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-ec", script])
            .env("S", env!("CARGO_BIN_EXE_slicetree"))
            .current_dir(top.path().join("r"))
            .output()?;
        let has_run = matches!(output.status.code(), Some(0 | 1));
        if has_run {
            Ok(start.elapsed())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    };
    write("r", folder, folder.paths().cloned().collect())?;
    run(
        "git init -q; git config user.name b; git config user.email b@example.com; git add -Af; git commit -qm Start; git repack -adq",
    )?;
    let frozen = if entries.is_empty() { "['**']".to_owned() } else { format!("{entries:?}") };
    for (name, keys) in [("with", format!("frozen = {frozen}")), ("without", String::new())] {
        std::fs::write(
            top.path().join(format!("{name}.toml")),
            format!("{keys}\n[[slice]]\nname = 'a'\nfiles = '**'\n"),
        )?;
        run(&format!("\"$S\" start ../{name}.toml"))?;
    }
    let lines = |path: &str| folder.text(path).map_or(0, |text| text.lines().count());
    print!(
        "frozen: {} lines",
        measurements.files.iter().map(|file| lines(&file.path)).sum::<usize>()
    );
    for (label, tree) in
        [("no change to a declaration", harmless), ("a rename in each file", renamed)]
    {
        let mut medians = Vec::new();
        for name in ["with", "without"] {
            write(&format!("r.{name}.a"), &tree, tree.edited_paths())?;
            let mut times = (0..TIMED_RUNS)
                .map(|_| run(&format!("\"$S\" --run {name} check")))
                .collect::<Result<Vec<_>>>()?;
            times.sort();
            medians.push(times[TIMED_RUNS / 2]);
        }
        print!("; {label}: {:.0?}", medians[0].saturating_sub(medians[1]));
    }
    println!();
    Ok(())
}
