//! The measurements. Counts go to standard output, and each failure to standard error.

use std::collections::HashMap;

use clap::ValueEnum;
use fastrand::Rng;
use slicetree::contract::{Checker, Contract, Violation, signatures};

use crate::Result;
use crate::facts::{Declaration, FileFacts, Language};
use crate::folder::Folder;
use crate::mutations::{Mutation, MutationSubject};

pub struct Measurements<'a> {
    pub language: Language,
    pub folder: &'a Folder,
    pub files: &'a [FileFacts],
    pub checker: Checker,
    pub rng: Rng,
    pub failures: usize,
}

impl<'a> Measurements<'a> {
    pub fn new(language: Language, folder: &'a Folder, files: &'a [FileFacts], seed: u64) -> Self {
        Self {
            language,
            folder,
            files,
            checker: Checker::default(),
            rng: Rng::with_seed(seed),
            failures: 0,
        }
    }

    pub fn declarations(&self) -> impl Iterator<Item = (&'a str, &'a Declaration)> + use<'a> {
        self.files.iter().flat_map(|file| {
            file.declarations.iter().map(|declaration| (file.path.as_str(), declaration))
        })
    }

    /// What is found in `tree` for a contract on `path` and on whatever was edited with it.
    fn check(&self, tree: &Folder, path: &str, contract: &str) -> Result<Vec<String>> {
        let mut files = tree.edited_paths();
        if files.is_empty() {
            files.push(path.to_owned());
        }
        Ok(match Contract::parse(path, contract) {
            Ok(contract) => {
                messages(self.checker.check(tree, &contract, &files, &tree.edited_paths())?)
            }
            Err(error) => vec![format!("refused: {error}")],
        })
    }

    pub fn fail(&mut self, what: &str, path: &str, detail: &str) {
        self.failures += 1;
        eprintln!("{what}: {path}: {}", detail.split_whitespace().collect::<Vec<_>>().join(" "));
    }

    /// Every contract must hold against `tree`, except where the code is a placeholder.
    pub fn check_contracts_hold(&mut self, label: &str, tree: &Folder) -> Result<()> {
        let (before, mut placeholders) = (self.failures, 0);
        for (path, declaration) in self.declarations() {
            let found = self.check(tree, path, &declaration.contract)?;
            if declaration.placeholder
                && !found.is_empty()
                && found.iter().all(|message| message.ends_with("placeholder"))
            {
                placeholders += 1;
            } else if !found.is_empty() {
                self.fail(
                    &format!("false alarm, {label}"),
                    path,
                    &format!("{} IN {}", found.join("; "), declaration.contract),
                );
            }
        }
        let (count, alarms) = (self.declarations().count(), self.failures - before);
        println!(
            "{label}: {count} declarations in {} files, {alarms} false alarms, {placeholders} placeholders refused",
            self.files.len()
        );
        Ok(())
    }

    /// What `signatures` prints must hold against the file that it came from.
    pub fn check_signatures_hold(&mut self) -> Result<()> {
        let before = self.failures;
        for file in self.files {
            let found = match signatures(
                &file.path,
                self.folder.text(&file.path).unwrap_or_default().as_bytes(),
            ) {
                Ok(printed) if printed.is_empty() => Vec::new(),
                Ok(printed) => self.check(self.folder, &file.path, &printed)?,
                Err(error) => vec![error.to_string()],
            };
            if !found.is_empty() {
                self.fail("signatures", &file.path, &found.join("; "));
            }
        }
        println!("signatures: {} files whose own do not hold", self.failures - before);
        Ok(())
    }

    /// Formatting must not break a frozen API.
    pub fn check_frozen_holds(&mut self, copy: &Folder) -> Result<()> {
        let paths = self.files.iter().map(|file| file.path.clone());
        let changed: Vec<_> =
            paths.filter(|path| self.folder.text(path) != copy.text(path)).collect();
        let violations = self.checker.frozen(self.folder, copy, &changed, &changed)?;
        println!(
            "frozen, reformatted: {} files changed, {} false alarms",
            changed.len(),
            violations.len()
        );
        violations.iter().for_each(|violation| {
            self.fail("false alarm, frozen", &violation.path, &violation.message)
        });
        Ok(())
    }

    /// The declarations whose contract holds, and is not also that of another in the file.
    pub fn mutation_subjects(&self) -> Result<Vec<MutationSubject<'a>>> {
        let mut copies = HashMap::<_, usize>::new();
        for (path, declaration) in self.declarations() {
            // A Go package is one scope, whatever the build tags of its files.
            *copies.entry((self.scope_of(path), &declaration.contract)).or_default() += 1;
        }
        let mut subjects = Vec::new();
        for (path, declaration) in
            self.declarations().filter(|(_, declaration)| !declaration.twinned)
        {
            if copies[&(self.scope_of(path), &declaration.contract)] == 1
                && self.check(self.folder, path, &declaration.contract)?.is_empty()
            {
                subjects.push(MutationSubject {
                    language: self.language,
                    folder: self.folder,
                    path,
                    declaration,
                });
            }
        }
        Ok(subjects)
    }

    fn scope_of(&self, path: &'a str) -> &'a str {
        if self.language == Language::Go {
            path.rsplit_once('/').map_or("", |(dir, _)| dir)
        } else {
            path
        }
    }

    /// Each mutation must break the contract and, unless it only adds, the frozen file.
    pub fn check_mutations_are_caught(&mut self, count: usize) -> Result<()> {
        let mut subjects = self.mutation_subjects()?;
        let (mut total, mut missed, mut frozen_total, mut frozen_missed, mut unparsable) =
            (0, 0, 0, 0, 0);
        for &mutation in Mutation::value_variants().iter().filter(|it| !it.is_only_for_frozen()) {
            self.rng.shuffle(&mut subjects);
            let mut rng = self.rng.fork();
            let mutants = subjects
                .iter()
                .filter_map(|subject| Some((subject, subject.mutate(mutation, &mut rng)?)));
            for (subject, mutant) in mutants.take(count) {
                let (path, contract) = (subject.path, &subject.declaration.contract);
                let found = self.check(&mutant, path, contract)?;
                // Catching a mutant that no longer parses would prove nothing.
                if found.iter().any(|message| message.contains("syntax error")) {
                    unparsable += 1;
                    continue;
                }
                total += 1;
                if found.is_empty() {
                    missed += 1;
                    self.fail(&format!("missed {mutation:?}"), path, contract);
                }
                // Importers give a default export a name of their own.
                let is_invisible = mutation == Mutation::Rename
                    && contract.starts_with("export default")
                    && !contract.ends_with("\n}");
                if mutation != Mutation::AddMember && !is_invisible && !subject.may_be_inherited() {
                    frozen_total += 1;
                    if self
                        .checker
                        .frozen(self.folder, &mutant, &[path.to_owned()], &mutant.edited_paths())?
                        .is_empty()
                    {
                        frozen_missed += 1;
                        self.fail(&format!("frozen missed {mutation:?}"), path, contract);
                    }
                }
            }
        }
        println!(
            "mutations: {total}, {missed} missed ({unparsable} more did not parse, and are not counted)"
        );
        println!("frozen, mutations: {frozen_total}, {frozen_missed} missed");
        Ok(())
    }
}

fn messages(violations: Vec<Violation>) -> Vec<String> {
    violations.into_iter().map(|violation| violation.message).collect()
}
