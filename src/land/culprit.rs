//! Finding which of several slices make a test fail, in few runs of it.

use crate::error::Result;

/// A set together with all that its members need.
type Complete<'a, T> = &'a dyn Fn(&[T]) -> Result<Vec<T>>;
/// Whether the test fails on each of some sets and all that it needs. They are tested side by side.
type Fails<'a, T> = &'a mut dyn FnMut(&[Vec<T>]) -> Result<Vec<bool>>;

pub(super) struct Search<'a, T> {
    pub complete: Complete<'a, T>,
    pub fails: Fails<'a, T>,
    /// How many sets may be tested at once.
    pub width: usize,
}

impl<T: Clone + PartialEq> Search<'_, T> {
    /// Smallest groups of `all` that fail, given that `all` does. One empty group means that the
    /// test fails with none of them. Each member of a group costs about log(n) steps, to the base
    /// `width + 1`.
    pub fn groups(&mut self, all: &[T]) -> Result<Vec<Vec<T>>> {
        if self.fails_alone(&[])? {
            return Ok(vec![Vec::new()]);
        }
        let first = self.smallest(all)?;
        let rest = self.without(all, &first)?;
        if !self.fails_alone(&rest)? {
            return Ok(vec![first]);
        }
        // Something else fails too. The first group may have failed only for lack of a slice that it
        // needs without saying so, in which case all is well once the second is gone.
        let second = self.smallest(&rest)?;
        let both_fail = self.fails_alone(&self.without(all, &second)?)?;
        Ok(if both_fail { vec![first, second] } else { vec![second] })
    }

    fn fails_alone(&mut self, some: &[T]) -> Result<bool> {
        Ok((self.fails)(&[some.into()])?[0])
    }

    fn without(&self, all: &[T], group: &[T]) -> Result<Vec<T>> {
        let mut rest = Vec::new();
        for member in all {
            if !(self.complete)(std::slice::from_ref(member))?.iter().any(|it| group.contains(it)) {
                rest.push(member.clone());
            }
        }
        Ok(rest)
    }

    fn smallest(&mut self, all: &[T]) -> Result<Vec<T>> {
        let mut group = Vec::new();
        let mut candidates = all;
        // The group fails together with all the candidates, and passes with none.
        while !candidates.is_empty() {
            let with = |count: usize| [&candidates[..count], &group[..]].concat();
            let (mut passing, mut failing) = (0, candidates.len());
            while failing - passing > 1 {
                let (gap, parts) = (failing - passing, (self.width + 1).min(failing - passing));
                let cuts = Vec::from_iter((1..parts).map(|part| passing + gap * part / parts));
                let failed = (self.fails)(&Vec::from_iter(cuts.iter().copied().map(with)))?;
                let first = failed.iter().position(|failed| *failed).unwrap_or(cuts.len());
                passing = cuts[..first].last().copied().unwrap_or(passing);
                failing = cuts.get(first).copied().unwrap_or(failing);
            }
            // Slices that use each other come in together, and share the blame.
            let before = (self.complete)(&with(passing))?;
            let added = (self.complete)(&candidates[passing..failing])?;
            group.extend(added.into_iter().filter(|member| !before.contains(member)));
            candidates = &candidates[..passing];
            if self.fails_alone(&group)? {
                return Ok(group);
            } else if self.width > 1 && candidates.is_empty() {
                // Tests that ran side by side got in each other's way, as on a fixed port.
                self.width = 1;
                return self.smallest(all);
            }
        }
        Ok(group)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The groups found among `count` independent slices, and the number of steps it took.
    fn found_by(
        width: usize,
        count: usize,
        fails: impl Fn(&[Vec<usize>], usize) -> bool,
    ) -> (Vec<Vec<usize>>, usize) {
        let mut steps = 0;
        let mut counting = |sets: &[Vec<usize>]| {
            steps += 1;
            Ok((0..sets.len()).map(|at| fails(sets, at)).collect())
        };
        let mut search =
            Search { complete: &|some| Ok(some.to_vec()), fails: &mut counting, width };
        let mut groups = search.groups(&Vec::from_iter(0..count)).unwrap();
        groups.iter_mut().for_each(|group| group.sort());
        (groups, steps)
    }

    fn found(count: usize, fails: impl Fn(&[usize]) -> bool) -> (Vec<Vec<usize>>, usize) {
        found_by(1, count, |sets, at| fails(&sets[at]))
    }

    #[test]
    fn more_cores_take_fewer_steps_and_tests_that_disturb_each_other_blame_nobody_else() {
        for one in 0..64 {
            let (groups, steps) = found_by(7, 64, |sets, at| sets[at].contains(&one));
            assert_eq!((groups, steps), (vec![vec![one]], 5));
            let disturbed = |sets: &[Vec<usize>], at: usize| at > 0 || sets[at].contains(&one);
            assert_eq!(found_by(2, 64, disturbed).0, [[one]]);
        }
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
