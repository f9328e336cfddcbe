//! A `frozen` pattern that matches no source would pass everything.

use bstr::ByteSlice;

use crate::contract::is_source;
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::plan::{Patterns, Plan};
use crate::report::refusal;
use crate::system::files::leading_dirs;

/// Fails unless each pattern matches a source file of the commit `base`, or names a file exactly.
pub(crate) fn require_sources(repo: &Repo, plan: &Plan, base: Oid) -> Result<()> {
    for written in plan.frozen.as_slice().iter().filter(|pattern| !pattern.starts_with('!')) {
        let (pattern, tree) = (Patterns::new(std::slice::from_ref(written))?, repo.tree_of(base)?);
        let is_guarded = |path: &[u8]| {
            let is_named = pattern.plain_paths().any(|plain| plain.as_bytes() == path);
            pattern.matches(path) && (is_named || is_source(&path.to_str_lossy()))
        };
        let files = repo.walk(tree, &|dir| pattern.may_match_below(dir))?;
        if !files.iter().any(|(path, entry)| entry.is_file() && is_guarded(path)) {
            let nearest = nearest_source(repo, tree, written)?;
            return Err(refusal::frozen_matches_nothing(written, nearest.as_deref()));
        }
    }
    Ok(())
}

/// The source file, or the folder with one, that `written` is most like. It may lack its start.
fn nearest_source(repo: &Repo, tree: Oid, written: &str) -> Result<Option<String>> {
    let files = repo.walk(tree, &|_| true)?;
    let sources = files.iter().map(|(path, _)| path).filter(|it| is_source(&it.to_str_lossy()));
    let paths = sources.flat_map(|path| leading_dirs(path).chain([&path[..]]));
    let paths = std::collections::BTreeSet::from_iter(paths.map(ByteSlice::to_str_lossy));
    let (wanted, end) =
        (written.trim_end_matches('/'), format!("/{}", written.trim_end_matches('/')));
    let distance =
        |path: &str| if path.ends_with(&end) { 0 } else { strsim::osa_distance(path, wanted) };
    Ok(paths.into_iter().min_by_key(|path| distance(path)).map(Into::into))
}
