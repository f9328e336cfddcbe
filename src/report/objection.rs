//! What an agent is told when it may not write a file or give a command.

use std::path::Path;

use bstr::BStr;

use super::refusal::GO_ON;
use super::{quote, some_of};
use crate::plan::{Plan, Slice};
use crate::system::files::as_path;

/// For an implementer that has claimed no slice of the active `plans`.
pub(crate) fn claim_first(plans: &[Plan], has_worktree: bool) -> String {
    let how = |plan: &Plan| {
        let run = (plans.len() > 1).then(|| format!(" --run {}", quote(&plan.name)));
        format!(
            "`slicetree{} claim SLICE`, where SLICE is yours among {}",
            run.unwrap_or_default(),
            some_of(plan.slices.iter().map(|slice| &slice.name))
        )
    };
    let ways: Vec<_> = plans.iter().map(how).collect();
    match has_worktree {
        true => format!(
            "Claim your slice before you write. In your worktree, run {}.",
            ways.join("; or ")
        ),
        false => "You have no worktree of your own: you were started without one, or your slice was merged or taken over. Change nothing, and report this.".into(), }
}

pub(crate) fn steering(command: &str) -> String {
    format!(
        "`{command}` is for whoever runs the plan, and you are an implementer, so none of this was run: {GO_ON}."
    )
}

/// A write by the implementer of `slice`, at a `path` below the top of a checkout.
pub(crate) struct Write<'a> {
    pub plan: &'a Plan,
    pub slice: &'a Slice,
    pub path: &'a BStr,
}

impl Write<'_> {
    pub fn in_another_checkout(&self, file: &Path, own_root: &Path) -> String {
        let elsewhere = format!(
            "{} is in another checkout. You are slice {}, and work only in {}.",
            file.display(),
            self.slice.name,
            own_root.display()
        );
        if self.plan.may_touch(self.slice, self.path) {
            format!("{elsewhere} Write {} instead.", own_root.join(as_path(self.path)).display())
        } else {
            format!("{elsewhere} {}.", self.whose())
        }
    }

    pub fn in_git_dir(&self) -> String {
        format!("{} is git's own. Leave it as it is.", self.path)
    }

    pub fn before_setup(&self) -> String {
        format!(
            "The setup of your worktree is not finished. Run `slicetree claim {}` again, and wait for it.",
            quote(&self.slice.name)
        )
    }

    pub fn not_owned(&self) -> String {
        format!(
            "{}, and you are slice {}, which owns {}. Do not change it in any other way. Go on with your own files, and say in your report what this one needs.",
            self.whose(),
            self.slice.name,
            some_of(self.slice.files.as_slice())
        )
    }

    fn whose(&self) -> String {
        let owners = self.plan.owners(self.path);
        match some_of(owners.iter().map(|owner| &owner.name)).as_str() {
            "" => format!("No slice owns {}", self.path),
            owners => format!("{} belongs to slice {owners}", self.path),
        }
    }
}
