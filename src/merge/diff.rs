//! The difference between two sequences, found as git's merge finds it.

use std::hash::Hash;
use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, Interner, NoSliderHeuristic};

/// Past this, the histogram algorithm's quadratic worst case would be felt.
const MOST_FOR_HISTOGRAM: usize = 20_000;

/// Items of the old sequence, and those that the new one has in their place.
pub(super) type Edit = [Range<usize>; 2];

pub(super) fn edits<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Edit> {
    let mut interner = Interner::new(old.len().max(new.len()));
    let [old, new] =
        [old, new].map(|items| Vec::from_iter(items.iter().map(|it| interner.intern(it))));
    let algorithm =
        if old.len() > MOST_FOR_HISTOGRAM { Algorithm::Myers } else { Algorithm::Histogram };
    let mut diff = Diff::default();
    diff.compute_with(algorithm, &old, &new, interner.num_tokens());
    diff.postprocess_with(&old, &new, NoSliderHeuristic);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| [hunk.before, hunk.after].map(widen)).collect()
}

/// Where each line starts, and where the last ends.
pub(super) fn offsets(lines: &[&[u8]]) -> Vec<usize> {
    let mut offsets = vec![0; lines.len() + 1];
    lines.iter().enumerate().for_each(|(at, line)| offsets[at + 1] = offsets[at] + line.len());
    offsets
}
