//! Links to the commits of submodules, which land only if those commits will last.

use crate::error::Result;
use crate::git::{Change, Link};
use crate::inspect::{Inspection, Work};
use crate::report::{Cause, Problem};

pub(super) fn problems(
    view: &Inspection<'_>,
    work: &Work,
    change: &Change,
) -> Result<Vec<Problem>> {
    if change.new.is_some_and(|new| new.is_submodule())
        && !view.cx.repo.declared_submodules(work.tree)?.contains(&change.path)
    {
        return Ok(vec![work.problem(Cause::NestedRepository, &change.path)]);
    }
    let mut problems = Vec::new();
    for link in links(view, work, change)? {
        if !link.will_last()? {
            let cause = Cause::UnpushedSubmodule { commit: link.commit.short() };
            problems
                .push(cause.of([work.name()]).on(&link.path).within(&view.target.checkout.root));
        }
    }
    Ok(problems)
}

/// The link that `change` makes, and those which its commit changes in turn.
pub(crate) fn links(view: &Inspection<'_>, work: &Work, change: &Change) -> Result<Vec<Link>> {
    let Some(new) = change.new.filter(|new| new.is_submodule()) else {
        return Ok(Vec::new());
    };
    // A submodule that only moved links to what the target linked to.
    if work.changes.iter().any(|other| other.old == Some(new)) {
        return Ok(Vec::new());
    }
    Link::all(change, new.id, work.checkout(), &view.target.checkout)
}
