//! `diff`: what slices, attempts or experiments have changed.

use super::select::{current, experiments};
use crate::check::compose::compose;
use crate::context::Context;
use crate::error::Result;
use crate::inspect::{Inspection, Work};
use crate::options::DiffOptions;
use crate::state::Needs;
use crate::txn::choose;

pub(crate) fn diff(cx: &Context, named: &[String], options: &DiffOptions) -> Result<Vec<u8>> {
    let mut works = Vec::new();
    let experiments = experiments(cx, named)?;
    for cx in &experiments {
        let run = current(cx)?;
        works.extend(Inspection::of(cx, &run, None, &run.names(|_| true))?.works.into_values());
    }
    if !experiments.is_empty() {
        return in_turn(cx, &works, named.len() > 1, options);
    }

    let run = current(cx)?;
    let named = Vec::from_iter(named.iter().map(|name| run.holder(name).to_owned()));
    named.iter().try_for_each(|name| run.position(name).map(drop))?;
    let is_meant = |name: &String| named.is_empty() || named.contains(name);
    let mut slices = run.closure(&run.names(|it| !it.is_rival()), Needs::ToLand)?;
    slices.retain(is_meant);
    let rivals = run.names(|it| it.is_rival() && named.contains(&it.name));
    let view = Inspection::of(cx, &run, None, &[&slices[..], &rivals].concat())?;
    works.extend(view.changed(&slices).cloned());
    for name in &rivals {
        works.push(match run.slice(name)?.is_open() {
            true => view.work(name).clone(),
            false => Work::of_save(&cx.repo, &choose::last_save(cx, &run, name)?)?,
        });
    }
    works.sort_by_key(|work| named.iter().position(|name| name == work.name()));
    if works.len() < 2 || options.stat || !rivals.is_empty() {
        return in_turn(
            cx,
            &works,
            named.len() > 1 && works.len() > 1 || options.stat && named.is_empty(),
            options,
        );
    }
    let composed = compose(&view, &slices, view.target.onto)?;
    match composed.problems.first() {
        None => cx.repo.patch(view.target.tree, composed.tree, false, options.color),
        Some(conflict) => {
            let why = conflict.finding(&cx.invocation(&run)).message;
            let heading = format!("These do not apply as one patch: {why}\n\n");
            Ok([heading.into_bytes(), in_turn(cx, &works, true, options)?].concat())
        }
    }
}

/// The patch of each from its fork, under its name if they are to be `labelled`.
fn in_turn(cx: &Context, works: &[Work], labelled: bool, options: &DiffOptions) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for work in works {
        text.extend(format!("{}:\n", work.record.log_name()).bytes().filter(|_| labelled));
        text.extend(cx.repo.patch(work.fork_tree, work.tree, options.stat, options.color)?);
    }
    Ok(text)
}
