//! Random plans.

use fastrand::Rng;
use serde_json::json;

use super::piece::LIST;

pub type Name = &'static str;

/// A slice comes `after` only earlier ones. `amend` adds the last.
pub const NAMES: [Name; 4] = ["a", "b", "c", "d"];

#[derive(Clone)]
pub struct Slice {
    pub name: Name,
    pub after: Vec<Name>,
    pub uses: Vec<Name>,
    pub has_task: bool,
    pub optional: bool,
}

#[derive(Clone)]
pub struct Plan {
    /// One for each of [`NAMES`], of which the first `size` are in the plan.
    slices: Vec<Slice>,
    pub size: usize,
    pub history: &'static str,
    pub has_verify: bool,
}

impl Plan {
    pub fn random(rng: &mut Rng) -> Self {
        let size = rng.usize(2..NAMES.len());
        let slice = |(at, name): (usize, Name)| {
            let after: Vec<_> = NAMES[..at].iter().copied().filter(|_| rng.u8(..3) == 0).collect();
            let others = NAMES[..size.max(at)].iter().copied();
            let others = others.filter(|other| *other != name && !after.contains(other));
            let uses = others.filter(|_| rng.u8(..6) == 0).collect();
            Slice { name, after, uses, has_task: rng.u8(..3) == 0, optional: rng.u8(..5) == 0 }
        };
        let slices = NAMES.into_iter().enumerate().map(slice).collect();
        let history = if rng.bool() { "merge" } else { "squash" };
        Self { slices, size, history, has_verify: rng.u8(..4) == 0 }
    }

    pub fn slices(&self) -> &[Slice] {
        &self.slices[..self.size]
    }

    pub fn names(&self) -> Vec<Name> {
        NAMES[..self.size].to_vec()
    }

    pub fn slice(&self, name: &str) -> &Slice {
        self.slices.iter().find(|slice| slice.name == name).unwrap()
    }

    /// The shell line that writes it as `../plan.toml`.
    pub fn write(&self) -> String {
        let mut text = format!("name = 'r'\nhistory = '{}'\nappend = '{LIST}'\n", self.history);
        text += "command = 'sh -e \"$SLICETREE_CHECKOUT/../round/$SLICETREE_SLICE.sh\"'\n";
        if self.has_verify {
            text += "verify = 'sh \"$SLICETREE_CHECKOUT/../verify.sh\"'\n";
        }
        text += "slice = [\n";
        for Slice { name, after, uses, has_task, optional } in self.slices() {
            let (after, uses) = (json!(after), json!(uses));
            let task = if *has_task { ", task = 'Work.'" } else { "" };
            text += &format!(
                "  {{ name = '{name}', files = '{name}/', after = {after}, uses = {uses}, \
                 optional = {optional}{task} }},\n"
            );
        }
        format!("cat >../plan.toml <<'PLAN'\n{text}]\nPLAN")
    }
}
