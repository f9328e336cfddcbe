//! Where every piece should be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use fastrand::Rng;

use super::piece::{OLD_FILES, Piece, Pieces, inside};
use super::plan::{Name, Plan};
use super::shell::Shell;

/// The branches that the user has, or that results may land on.
pub const BRANCHES: [Name; 3] = ["main", "side", "review"];

#[derive(Clone, Default)]
pub struct Branch {
    pub has: Pieces,
    /// `None` from a step that may move it until the next check.
    pub commit: Option<String>,
}

#[derive(Clone, Default)]
pub struct Worktree {
    pub path: PathBuf,
    /// All that is in its files.
    pub has: Pieces,
    /// The part of that which is the slice's change, and will land.
    pub own: Pieces,
    /// Work of the slice's that has been on the target or was left out of a landing, where the
    /// manual does not say whether it counts. `own` follows `status` for these.
    pub unsure: Pieces,
    /// What `sync --with` gave it.
    pub borrowed: Pieces,
    /// Its history claims commits of the target that its files lack, which may block it.
    pub was_reset: bool,
}

#[derive(Clone)]
pub struct Run {
    pub plan: Plan,
    pub base: Pieces,
    pub target: Name,
    /// Each slice's `state` in the last `status`.
    pub states: BTreeMap<Name, String>,
    /// The slices that have had a worktree.
    pub begun: BTreeSet<Name>,
    /// What each slice has landed, anywhere.
    pub landed: BTreeMap<Name, Pieces>,
    /// What each has landed on another branch or uncommitted, until the target has it.
    pub elsewhere: BTreeMap<Name, Pieces>,
}

#[derive(Clone)]
pub struct Save {
    pub id: String,
    pub slice: Name,
    pub worktree: Worktree,
    pub has_landed: bool,
    pub run: Run,
}

pub struct Landing {
    pub branch: Name,
    pub is_committed: bool,
    pub made_branch: bool,
    /// What the branch held afterwards.
    pub tip: Pieces,
    /// What was not there before.
    pub added: Pieces,
    pub saves: Vec<Save>,
}

pub struct Model {
    pub rng: Rng,
    pub shell: Shell,
    /// What is in the plan's file.
    pub plan: Plan,
    pub branches: BTreeMap<Name, Branch>,
    /// The branch of the user's checkout, and what is uncommitted there.
    pub current: Name,
    pub uncommitted: Pieces,
    pub run: Option<Run>,
    pub worktrees: BTreeMap<Name, Worktree>,
    /// The saves with work that is in no worktree, oldest first.
    pub saves: Vec<Save>,
    pub landings: Vec<Landing>,
    /// All that each slice has ever landed.
    pub ever_landed: BTreeMap<Name, Pieces>,
    /// All that was ever in a result that did not go to the target as a commit, or was reset away.
    pub ever_elsewhere: Pieces,
    /// Pairs of a slice and one whose work it may have been given without coming `after` it.
    pub links: BTreeSet<(Name, Name)>,
    /// Each command or goal, and whether it succeeded.
    pub tries: Vec<(String, bool)>,
    used_files: BTreeSet<String>,
    counter: usize,
}

impl Run {
    pub fn new(plan: Plan, base: Pieces, target: Name) -> Self {
        let (states, begun, landed, elsewhere) = Default::default();
        Self { plan, base, target, states, begun, landed, elsewhere }
    }

    pub fn is(&self, slice: &str, state: &str) -> bool {
        self.states.get(slice).is_some_and(|found| found == state)
    }
}

impl Model {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            plan: Plan::random(&mut rng),
            rng,
            shell: Shell::new(),
            branches: [("main", Branch::default()), ("side", Branch::default())].into(),
            current: "main",
            uncommitted: Pieces::new(),
            run: None,
            worktrees: BTreeMap::new(),
            saves: Vec::new(),
            landings: Vec::new(),
            ever_landed: BTreeMap::new(),
            ever_elsewhere: Pieces::new(),
            links: BTreeSet::new(),
            tries: Vec::new(),
            used_files: BTreeSet::new(),
            counter: 0,
        }
    }

    pub fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    /// `option` after a space, or nothing.
    pub fn maybe(&mut self, odds: u8, option: &str) -> String {
        if self.one_in(odds) { format!(" {option}") } else { String::new() }
    }

    pub fn number(&mut self) -> usize {
        self.counter += 1;
        self.counter
    }

    pub fn new_file(&mut self, folder: &str) -> Piece {
        Piece::File(format!("{folder}/new{}", self.number()))
    }

    /// A piece in `folder`, or a line with that name in it.
    pub fn new_piece(&mut self, folder: &str) -> Piece {
        let old = format!("{folder}/{}", self.rng.choice(OLD_FILES).unwrap());
        match self.rng.u8(..8) {
            0..3 => Piece::Line(format!("line-{folder}{}", self.number())),
            3 if self.used_files.insert(old.clone()) => Piece::Edit(old),
            4 if self.used_files.insert(old.clone()) => Piece::Deletion(old),
            _ => self.new_file(folder),
        }
    }

    pub fn any_slice(&mut self) -> Option<Name> {
        self.rng.choice(self.run.as_ref()?.plan.names())
    }

    pub fn any_open_slice(&mut self) -> Option<Name> {
        self.rng.choice(self.worktrees.keys().copied())
    }

    pub fn worktree(&mut self, slice: &str) -> &mut Worktree {
        self.worktrees.get_mut(slice).unwrap()
    }

    pub fn active(&mut self) -> &mut Run {
        self.run.as_mut().unwrap()
    }

    /// What the user's files hold.
    pub fn checkout(&self) -> Pieces {
        &self.branches[self.current].has | &self.uncommitted
    }

    /// What the run's target holds, or would start from.
    pub fn target(&self) -> Pieces {
        let run = self.run.as_ref().unwrap();
        self.branches.get(run.target).map_or(&run.base, |branch| &branch.has).clone()
    }

    /// Records that a step has moved or made a branch.
    pub fn set_branch(&mut self, name: Name, has: Pieces) {
        if name == self.current {
            self.uncommitted = &self.uncommitted - &has;
        }
        self.branches.insert(name, Branch { has, commit: None });
    }

    /// What a slice must be given if it builds on `slices`: their work wherever that is now, and
    /// that of the slices that they come after.
    pub fn work_of(&self, slices: &[Name]) -> Pieces {
        let (run, mut work) = (self.run.as_ref().unwrap(), Pieces::new());
        for &slice in slices.iter().filter(|slice| !run.is(slice, "discarded")) {
            work.extend(self.worktrees.get(slice).into_iter().flat_map(|tree| inside(&tree.own)));
            work.extend(run.landed.get(slice).into_iter().flat_map(|all| all & &self.target()));
            work.extend(run.elsewhere.get(slice).into_iter().flatten().cloned());
            work.extend(self.work_of(&run.plan.slice(slice).after));
        }
        work
    }

    /// `ever_elsewhere`, and what landed on an earlier run's target if this run has another.
    pub fn all_elsewhere(&self) -> Pieces {
        let target = self.run.as_ref().map(|run| run.target);
        let others = self.landings.iter().filter(|landing| Some(landing.branch) != target);
        others.flat_map(|landing| &landing.added).chain(&self.ever_elsewhere).cloned().collect()
    }

    /// The most that `open` or `sync` may give a slice.
    pub fn within_reach(&self, slice: Name) -> Pieces {
        let mut reached = vec![slice];
        let mut pieces = &self.target() | &self.all_elsewhere();
        for at in 0.. {
            let Some(&slice) = reached.get(at) else { break };
            pieces.extend(self.worktrees.get(slice).into_iter().flat_map(|tree| inside(&tree.own)));
            let linked = self.links.iter().filter(|link| link.0 == slice).map(|link| link.1);
            for other in linked.chain(self.plan.slice(slice).after.iter().copied()) {
                if !reached.contains(&other) {
                    reached.push(other);
                }
            }
        }
        pieces
    }
}
