//! Seeded properties, over every source file among the fixtures.

use std::path::Path;

use fastrand::Rng;

use super::MemoryTree;
use super::fixtures::{ROOT, load};
use crate::contract::lang::{self, ParseDepth};
use crate::contract::model::Decl;
use crate::contract::{Checker, Contract, signatures};

fn sources() -> Vec<(String, String)> {
    let files = load(Path::new(ROOT))
        .contents
        .into_iter()
        .filter(|(path, _)| lang::for_path(path).is_some());
    files.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect()
}

fn summary(decl: &Decl) -> String {
    let members: Vec<_> =
        decl.members.iter().filter(|member| !member.implied).map(summary).collect();
    let ty = decl.ty.as_ref().map(|ty| &ty.term);
    format!("{} {} {:?} {ty:?} [{}]\n", decl.line, decl.name, decl.status, members.concat())
}

#[test]
fn an_outline_reads_as_the_whole_file_does() {
    for (path, text) in sources() {
        let language = lang::for_path(&path).unwrap();
        let read = |depth| {
            summary(&lang::parse_module(language, &text, language.file_role(&path), depth).root)
        };
        assert_eq!(read(ParseDepth::Outline), read(ParseDepth::Full), "{path}");
    }
}

#[test]
fn comments_and_line_breaks_in_a_signature_change_nothing() {
    let mut rng = Rng::with_seed(1);
    for (path, text) in sources().into_iter().filter(|(path, _)| !path.contains("syntax-errors")) {
        let noise = if path.contains(".py") { "(  # a, b)\n" } else { "( /* a, b) */ // {\n" };
        let scatter = |line: &str| {
            let is_plain = !line.contains(['"', '\'', '#', '/']);
            let pieces = line.split('(').map(str::to_owned);
            pieces.reduce(|done, next| {
                done + if is_plain && rng.bool() { noise } else { "(" } + &next
            })
        };
        let noisy: String = text.split_inclusive('\n').filter_map(scatter).collect();
        let [base, result] =
            [text, noisy].map(|text| MemoryTree::from_iter([(path.as_str(), text)]));
        assert_eq!(base.frozen(&result, &Checker::default()), [], "{path}");
    }
}

/// Whatever is cut out or put in, nothing panics, and an error points into the text.
#[test]
fn damaged_text_causes_no_panic() {
    const INSERTIONS: [&str; 14] =
        ["...", "é", "\"", "'", "/*", "{", "}", "(", ")", "<", "\n", "@", "#", ";"];
    let mut rng = Rng::with_seed(2);
    for (path, text) in sources() {
        let contract = signatures(&path, text.as_bytes()).unwrap();
        for original in [&text, &contract].repeat(6) {
            let start = original.floor_char_boundary(rng.usize(..=original.len()));
            let end = original.floor_char_boundary(start + rng.usize(..12));
            let damaged = format!(
                "{}{}{}",
                &original[..start],
                rng.choice(INSERTIONS).unwrap(),
                &original[end..]
            );
            let tree = MemoryTree::from_iter([(path.as_str(), damaged.as_str())]);
            match Contract::parse(&path, &damaged) {
                Ok(contract) => assert!(
                    tree.check(&contract).iter().all(|violation| violation.symbol.is_some())
                ),
                Err(error) => {
                    assert!((1..=damaged.lines().count().max(1)).contains(&error.line), "{damaged}")
                }
            }
            let same = MemoryTree::from_iter([(path.as_str(), format!("{damaged}\n"))]);
            assert_eq!(tree.frozen(&same, &Checker::default()), [], "{damaged}");
        }
    }
}
