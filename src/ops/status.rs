//! `status`, `path`, `diff` and `brief`: looking without touching.

use std::path::PathBuf;

use super::select::current;
use crate::agent;
use crate::context::Context;
use crate::error::Result;
use crate::inspect::{self, Inspection, describe};
use crate::options::DiffOptions;
use crate::report::{Report, some_of};

pub(crate) fn status(cx: &Context) -> Result<Report> {
    let run = current(cx)?;
    let view = Inspection::with_notes(cx, &run, || {
        Inspection::of_readable(cx, &run, &run.names(|_| true))
    })?;
    for work in view.works.values() {
        if let Some(snapshot) = work.snapshot().filter(|it| !it.unreadable.is_empty()) {
            let paths = some_of(&snapshot.unreadable);
            cx.note(format!("{} has what cannot be read: {paths}", work.name()));
        }
    }
    Ok(Report {
        spares: cx.spares().usage()?,
        ..describe::report(cx, &run, &view.works, &[], &cx.invocation(&run))
    })
}

pub(crate) fn path(cx: &Context, slice: &str) -> Result<PathBuf> {
    Ok(inspect::worktree_of(cx, &current(cx)?, slice)?.root)
}

pub(crate) fn brief(cx: &Context, slice: &str) -> Result<String> {
    agent::brief::brief(cx, &current(cx)?, slice)
}

pub(crate) fn diff(cx: &Context, slice: Option<&str>, options: &DiffOptions) -> Result<Vec<u8>> {
    let run = current(cx)?;
    let mut text = Vec::new();
    let slices = slice.map_or_else(|| run.names(|_| true), |slice| vec![slice.into()]);
    for work in Inspection::of(cx, &run, None, &slices)?.changed(&slices) {
        if options.stat && slice.is_none() {
            text.extend(format!("{}:\n", work.name()).bytes());
        }
        text.extend(cx.repo.patch(work.fork_tree, work.tree, options.stat, options.color)?);
    }
    Ok(text)
}
