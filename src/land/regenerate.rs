//! Which generated files are due, and what they were last rebuilt as.

use serde_json::json;

use crate::git::Oid;
use crate::inspect::Inspection;
use crate::jobs::Outcome;
use crate::plan::Regenerate;

/// The tree of `commit` with its generated files up to date. Unless that is known from earlier,
/// `rebuild` is given the rules that are due. `slice` is the one whose `setup` they may need.
pub(super) fn tree(
    view: &Inspection<'_>,
    slice: Option<&str>,
    commit: Oid,
    rebuild: impl FnOnce(&[&Regenerate]) -> Outcome<Oid>,
) -> Outcome<Oid> {
    let (cx, plan) = (view.cx, &view.run.plan);
    let tree = cx.repo.tree_of(commit)?;
    let changes = cx.repo.diff(view.target.tree, tree)?;
    let mut rules = Vec::new();
    for rule in &plan.regenerate {
        // An earlier rule may rewrite an input of this one.
        let is_touched = |path: &[u8]| rule.inputs.matches(path) || rule.files.matches(path);
        if rule.inputs.is_empty()
            || !rules.is_empty()
            || changes.iter().any(|it| is_touched(&it.path))
        {
            rules.push(rule);
        }
    }
    if rules.is_empty() {
        return Ok(Ok(tree));
    }
    let key = cx.repo.digest(&json!(["regenerate", rules, plan.setup_of(slice), tree]))?;
    let known = cx.recall(view.run, key).and_then(|text| Oid::try_from(text).ok());
    if let Some(known) = known.filter(|known| cx.repo.require_objects(tree, *known).is_ok()) {
        return Ok(Ok(known));
    }
    let rebuilt = rebuild(&rules)?;
    rebuilt.iter().for_each(|it| cx.remember(view.run, key, it));
    Ok(rebuilt)
}
