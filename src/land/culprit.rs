//! Finding which of several slices make a test fail, in few runs of it.

use crate::error::Result;

/// A set together with all that its members need.
type Complete<'a, T> = &'a dyn Fn(&[T]) -> Result<Vec<T>>;
/// Whether the test fails on a set and all that it needs.
type Fails<'a, T> = &'a mut dyn FnMut(&[T]) -> Result<bool>;

/// Smallest groups of `all` that fail, given that `all` does. One empty group means that the test
/// fails with none of them. Each member of a group costs about log2(n) tests.
pub(super) fn search<T: Clone + PartialEq>(
    all: &[T],
    complete: Complete<'_, T>,
    fails: Fails<'_, T>,
) -> Result<Vec<Vec<T>>> {
    if fails(&[])? {
        return Ok(vec![Vec::new()]);
    }
    let without = |group: &[T]| -> Result<Vec<T>> {
        let mut rest = Vec::new();
        for member in all {
            if !complete(std::slice::from_ref(member))?.iter().any(|needed| group.contains(needed))
            {
                rest.push(member.clone());
            }
        }
        Ok(rest)
    };
    let first = smallest(all, complete, fails)?;
    let rest = without(&first)?;
    if !fails(&rest)? {
        return Ok(vec![first]);
    }
    // Something else fails too. The first group may have failed only for lack of a slice that it
    // needs without saying so, in which case all is well once the second is gone.
    let second = smallest(&rest, complete, fails)?;
    Ok(if fails(&without(&second)?)? { vec![first, second] } else { vec![second] })
}

fn smallest<T: Clone + PartialEq>(
    all: &[T],
    complete: Complete<'_, T>,
    fails: Fails<'_, T>,
) -> Result<Vec<T>> {
    let mut group = Vec::new();
    let mut candidates = all;
    // The group fails together with all the candidates, and passes with none.
    while !candidates.is_empty() {
        let with = |count: usize| [&candidates[..count], &group[..]].concat();
        let mut passing = 0;
        let mut failing = candidates.len();
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            if fails(&with(middle))? { failing = middle } else { passing = middle }
        }
        // Slices that use each other come in together, and share the blame.
        let before = complete(&with(passing))?;
        let added = complete(&candidates[passing..failing])?;
        group.extend(added.into_iter().filter(|member| !before.contains(member)));
        candidates = &candidates[..passing];
        if fails(&group)? {
            break;
        }
    }
    Ok(group)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The groups found among `count` independent slices, and the number of tests it took.
    fn found(count: usize, fails: impl Fn(&[usize]) -> bool) -> (Vec<Vec<usize>>, usize) {
        let all = Vec::from_iter(0..count);
        let mut tests = 0;
        let mut counting = |some: &[usize]| {
            tests += 1;
            Ok(fails(some))
        };
        let mut groups = search(&all, &|some| Ok(some.to_vec()), &mut counting).unwrap();
        groups.iter_mut().for_each(|group| group.sort());
        (groups, tests)
    }

    #[test]
    fn every_single_culprit_and_pair_is_found_in_logarithmic_time() {
        for (count, log) in [(8, 3), (64, 6)] {
            for one in 0..count {
                let (groups, tests) = found(count, |some| some.contains(&one));
                assert_eq!(groups, [[one]]);
                assert!(tests <= log + 3, "{tests} tests");
                for other in one + 1..count {
                    let (groups, tests) =
                        found(count, |some| some.contains(&one) && some.contains(&other));
                    assert_eq!(groups, [[one, other]]);
                    assert!(tests <= 2 * log + 4, "{tests} tests");
                }
            }
        }
    }

    #[test]
    fn a_failing_target_blames_nobody() {
        assert_eq!(found(8, |_| true), (vec![vec![]], 1));
    }

    #[test]
    fn two_separate_culprits_are_both_named() {
        assert_eq!(found(8, |some| some.contains(&2) || some.contains(&6)).0, [[2], [6]]);
    }

    #[test]
    fn a_slice_is_not_blamed_for_needing_another() {
        assert_eq!(
            found(8, |some| some.contains(&0) && !some.contains(&3) || some.contains(&6)).0,
            [[6]]
        );
    }
}
