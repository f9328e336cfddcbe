//! A repository just before a command, which can be put back for one interruption after another,
//! and what must hold after each.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::case::{BASE, Case};
use super::picture::{self, Files};
use super::stepper::{self, Upset};
use crate::common::{Outcome, PLAN, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Plain,
    Spares,
    Reftable,
    /// With the worktrees on another file system.
    Elsewhere,
}

impl Variant {
    /// Those that this git has.
    pub fn all() -> Vec<Self> {
        let sandbox = Sandbox::empty("");
        let init = sandbox.try_sh(&sandbox.top, "git init --ref-format=reftable probe");
        let mut all = vec![Self::Plain, Self::Spares, Self::Elsewhere];
        all.extend((init.code == Some(0)).then_some(Self::Reftable));
        all
    }
}

/// A new folder on another file system than the sandbox's.
pub fn elsewhere(sandbox: &Sandbox) -> TempDir {
    let device = |path: &Path| path.metadata().unwrap().dev();
    let other = ["/dev/shm", env!("CARGO_TARGET_TMPDIR")]
        .into_iter()
        .find(|dir| device(Path::new(dir)) != device(&sandbox.top));
    tempfile::tempdir_in(other.expect("/dev/shm must be a file system of its own")).unwrap()
}

/// The target and the user's checkout.
#[derive(Default)]
struct Side {
    refs: String,
    files: Files,
}

pub struct World {
    pub sandbox: Sandbox,
    pub case: &'static Case,
    /// The steps and the time of the command when nothing disturbs it.
    pub steps: Vec<String>,
    pub time: Duration,
    elsewhere: Option<TempDir>,
    copies: TempDir,
    work: BTreeSet<String>,
    sides: [Side; 2],
    /// The pictures after the command, and after the way back.
    pictures: [String; 2],
}

impl World {
    pub fn new(case: &'static Case, variant: Variant) -> Self {
        let mut sandbox = Sandbox::empty(match variant {
            Variant::Reftable => "--template= --ref-format=reftable",
            _ => "--template=",
        });
        for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
            sandbox.env.push((name.into(), "1700000000 +0000".into()));
        }
        let elsewhere = (variant == Variant::Elsewhere).then(|| elsewhere(&sandbox));
        if let Some(dir) = &elsewhere {
            let root = ("SLICETREE_ROOT".into(), dir.path().into());
            sandbox.env.push(root);
        }
        let sandbox = sandbox.filled(PLAN);
        sandbox.sh(BASE);
        if variant == Variant::Spares {
            sandbox.sh("git config slicetree.spareMinFiles 1; slicetree start; slicetree discard");
            assert_ne!(sandbox.sh("ls .git/slicetree/spares"), "");
        }
        sandbox.sh(&case.before.join("\n"));
        let mut world = Self {
            sandbox,
            case,
            steps: Vec::new(),
            time: Duration::ZERO,
            elsewhere,
            copies: tempfile::tempdir().unwrap(),
            work: BTreeSet::new(),
            sides: Default::default(),
            pictures: Default::default(),
        };
        world.rehearse();
        world
    }

    fn rehearse(&mut self) {
        self.for_each_root(r#"cp -a "$root" "$copy""#);
        self.reset();
        self.work = picture::work(&self.sandbox, &self.roots());
        let written = self.case.before.concat().matches("work:").count();
        assert_eq!(self.work.len(), written, "{:?}", self.work);
        self.sides[0] = self.side();
        let began = Instant::now();
        let (outcome, steps) = self.run(Upset::None);
        (self.time, self.steps) = (began.elapsed(), steps);
        outcome.ok();
        self.sides[1] = self.side();
        self.pictures[0] = picture::of_all(&self.sandbox);
        self.sandbox.sh(self.case.back);
        self.pictures[1] = picture::of_all(&self.sandbox);
    }

    pub fn roots(&self) -> Vec<&Path> {
        let elsewhere = self.elsewhere.iter().map(TempDir::path);
        elsewhere.chain([self.sandbox.top.as_path()]).collect()
    }

    fn for_each_root(&self, script: &str) {
        // Deletions in the background must be over first, or `cp` and `rm` trip over them.
        let wait = r#"for _ in $(seq 3000); do
            [ -z "$(ls "$root/repo/.git/slicetree/trash" 2>/dev/null)" ] && break
            [ -d "$copy" ] && break; sleep 0.01; done"#;
        for (number, root) in self.roots().into_iter().enumerate() {
            let mut shell = self.sandbox.command("sh", Path::new("/"));
            shell.env("root", root);
            shell.env("copy", self.copies.path().join(number.to_string()));
            Outcome::of(shell.args(["-ec", &format!("{wait}\n{script}")])).ok();
        }
    }

    /// Puts everything back as it was before the command.
    pub fn reset(&self) {
        self.for_each_root(r#"rm -rf "$root"/* "$root"/.slicetree-*; cp -a "$copy/." "$root""#);
    }

    pub fn run(&self, upset: Upset<'_>) -> (Outcome, Vec<String>) {
        stepper::run(&self.sandbox, self.case.command, upset)
    }

    /// Starts afresh and kills the command right after the first step that holds all of `words`.
    /// A `$` in one stands for the end of the path, and one that begins with `!` must be missing.
    pub fn kill_after(&self, words: &[&str]) {
        let has = |step: &String, word: &str| {
            format!("{step}$").contains(word.trim_start_matches('!')) != word.starts_with('!')
        };
        let is_it = |step: &String| words.iter().all(|word| has(step, word));
        let mut step = self.steps.iter().position(is_it).expect("no such step") + 1;
        // The number of steps before it varies a little.
        loop {
            self.reset();
            let (outcome, steps) = self.run(Upset::KillAt(step));
            outcome.exits(stepper::KILLED);
            match steps.iter().position(is_it) {
                Some(found) if found + 1 == step => return,
                found => step = found.unwrap_or(step) + 1,
            }
        }
    }

    fn side(&self) -> Side {
        Side {
            refs: self.sandbox.sh("git rev-parse main; git ls-files --stage"),
            files: picture::files(&self.sandbox.repo),
        }
    }

    /// Asserts that all work, and `more`, is still there, in a sound repository.
    pub fn assert_nothing_lost(&self, more: &[&str]) {
        self.assert_has_work(more);
        self.sandbox.sh("git fsck --strict --no-dangling");
    }

    fn assert_has_work(&self, more: &[&str]) {
        let found = picture::work(&self.sandbox, &self.roots());
        let wanted = self.work.iter().map(String::as_str);
        let mut lost: Vec<_> = wanted.chain(more.iter().copied()).collect();
        lost.retain(|piece| !found.contains(*piece));
        assert!(lost.is_empty(), "lost: {lost:?}");
    }

    /// Asserts what must hold at any instant.
    pub fn assert_safe(&self) {
        self.assert_whole();
        self.sandbox.sh("git fsck --strict --no-dangling");
    }

    /// As [`assert_safe`](Self::assert_safe), but an object that nothing names may be damaged.
    pub fn assert_whole(&self) {
        self.assert_has_work(&[]);
        let ([old, new], now) = (&self.sides, self.side());
        let tip = |side: &Side| side.refs.lines().next().map(String::from);
        assert!([tip(old), tip(new)].contains(&tip(&now)), "{}", now.refs);
        assert!(
            now.refs == old.refs
                || now.refs == new.refs
                || self.sandbox.repo.join(".git/index.lock").exists(),
            "the index does not go with the target, and could be committed"
        );
        let paths = [old, new, &now].into_iter();
        for path in paths.flat_map(|side| side.files.keys()) {
            let found = now.files.get(path);
            let is_whole = found == old.files.get(path) || found == new.files.get(path);
            assert!(is_whole, "{path:?} is neither old nor new: {found:?}");
        }
    }

    /// Repeats the command, and asserts that all is as if nothing had disturbed it.
    pub fn assert_repeat_completes(&self) {
        let was_unfinished = picture::has_journal(&self.sandbox);
        let outcome = self.sandbox.run(self.case.command);
        let had_finished = ["no run is active", "has been undone already"]
            .iter()
            .any(|words| outcome.stderr.contains(words));
        if was_unfinished || !had_finished {
            outcome.ok();
        } else {
            // Its last act, the sweeping of its work areas, is left to any changing command.
            self.sandbox.run("--run none clean").exits(2);
        }
        picture::assert_same(&picture::of_all(&self.sandbox), &self.pictures[0]);
        assert!(!picture::has_journal(&self.sandbox));
        assert_eq!(picture::litter(&self.roots()), [] as [&Path; 0]);
        self.assert_nothing_lost(&[]);
        if !self.case.back.is_empty() {
            self.sandbox.sh(self.case.back);
            picture::assert_same(&picture::of_all(&self.sandbox), &self.pictures[1]);
        }
    }
}
