//! Seeds outdated uses. One side renames a function or gives it a required parameter; the other
//! brings in a real file of the project that calls it.

use std::collections::HashMap;

use slicetree::contract::Side;

use crate::Result;
use crate::facts::Language;
use crate::folder::words;
use crate::measurements::Measurements;
use crate::mutations::Mutation;

/// A shorter name is too likely to be that of a library's function as well.
const SHORTEST_NAME: usize = 8;

pub fn seed(measurements: &mut Measurements, count: usize, left_out: &[String]) -> Result<()> {
    let (folder, language) = (measurements.folder, measurements.language);
    let mut subjects = measurements.mutation_subjects()?;
    let mut namesakes = HashMap::<String, usize>::new();
    subjects.iter().for_each(|it| *namesakes.entry(it.name().to_owned()).or_default() += 1);
    subjects.retain(|it| {
        it.declaration.add_param.is_some()
            && it.name().len() >= SHORTEST_NAME
            && namesakes[it.name()] == 1
    });
    // Functions, then methods: how many were seeded, and how many caught.
    let mut counts = [[0; 2]; 2];
    for mutation in [Mutation::Rename, Mutation::AddParameter] {
        measurements.rng.shuffle(&mut subjects);
        let mut seeded = 0;
        for subject in &subjects {
            if seeded == count {
                break;
            }
            let (name, contract) = (subject.name(), &subject.declaration.contract);
            let is_method = match language {
                Language::Java | Language::Csharp => !contract.contains("static "),
                Language::Go => contract.starts_with("func ("),
                Language::Rust => words(contract).any(|it| it == "self"),
                _ => words(contract).any(|it| it == "class" || it == "interface"),
            };
            let call = format!("{}{name}(", if is_method { "." } else { "" });
            let calls = |line: &str| {
                let is_code = !line.trim_start().starts_with(['/', '*', '#', '>'])
                    && !line.contains(['`', '"']);
                is_code && line.contains(&call) && words(line).any(|it| it == name)
            };
            let declares = |text: &str| {
                ["def ", "fn ", "function ", "func ", ") ", "void "]
                    .iter()
                    .any(|it| text.contains(&format!("{it}{name}(")))
            };
            let users = folder.paths().filter(|path| {
                *path != subject.path
                    && folder.text(path).is_some_and(|it| {
                        it.contains(&call) && it.lines().any(calls) && !declares(it)
                    })
            });
            let Some(user) = measurements.rng.choice(Vec::from_iter(users)) else { continue };
            let Some(merged) = subject.mutate(mutation, &mut measurements.rng) else { continue };
            // These still take a turn, so that leaving one out does not change the other seeds.
            seeded += 1;
            if left_out.iter().any(|it| it == name) {
                continue;
            }
            let [before, changed] =
                [folder, &merged].map(|it| it.clone().with_file(user, String::new()));
            let paths = [[subject.path.to_owned()], [user.clone()]];
            let sides = [(&changed, &paths[0]), (folder, &paths[1])].map(|(after, changed)| Side {
                before: &before,
                after,
                changed,
                has_landed: false,
            });
            let is_caught = !measurements.checker.outdated_uses(&sides, &merged)?.is_empty();
            if !is_caught {
                let line = folder.text(user).and_then(|it| it.lines().find(|it| calls(it)));
                eprintln!(
                    "missed {mutation:?}: {} {name} in {user}: {}",
                    subject.path,
                    line.unwrap_or_default().trim()
                );
            }
            counts[usize::from(is_method)][0] += 1;
            counts[usize::from(is_method)][1] += usize::from(is_caught);
        }
    }
    let [[functions, caught], [methods, also_caught]] = counts;
    println!(
        "outdated uses: {caught} of {functions} functions caught, {also_caught} of {methods} methods"
    );
    Ok(())
}
