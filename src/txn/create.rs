//! Creating worktrees, all or none.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{StateLock, Step};
use crate::context::Context;
use crate::error::{At, Result};
use crate::git::{Checkout, Oid, RefUpdates};
use crate::report::refusal;
use crate::state::{Origin, Run, Transition};
use crate::system::{both, files, moving, unique};
use crate::worktree::draft::{self, BuildRequest, Content};
use crate::worktree::place::{choose_root, free_ports, is_range_busy, main_folder, require_absent};
use crate::worktree::{Setup, Worktree, WorktreeMeta, torn};

/// A slice's new worktree.
pub(crate) struct WorktreeSpec {
    pub slice: String,
    pub content: Content,
    pub origin: Origin,
}

/// Worktrees that are built, and about to be moved into place.
#[derive(Serialize, Deserialize)]
pub(super) struct Creation {
    /// The state to store once they are; `None` for a scratch worktree.
    run: Option<Run>,
    scratch_of: Option<String>,
    /// Where each one is built, and where it goes.
    places: Vec<(Checkout, Checkout)>,
    branches: Vec<(String, Oid)>,
}

/// Creates the worktrees, and stores `run` with them.
pub(crate) fn worktrees(
    lock: &StateLock<'_>,
    run: &mut Run,
    specs: Vec<WorktreeSpec>,
) -> Result<()> {
    let cx = lock.cx;
    if !specs.is_empty() {
        require_room(cx, run, specs.iter().map(|spec| spec.slice.as_str()))?;
    }
    let has_hook = cx.repo.hooks_of(&cx.user_checkout(run)).has("post-checkout");
    let (mut wanted, mut origins) = (Vec::new(), Vec::new());
    for WorktreeSpec { slice, content, origin } in specs {
        let mut worktree = Worktree::new(path(cx, run, &slice), format!("{slice}-{}", unique()));
        worktree.branch = Some(branch_name(run, &slice));
        let needs_setup = has_hook || run.plan.setup_of(Some(&slice)).is_some();
        worktree.setup = if needs_setup { Setup::Due } else { Setup::Done };
        if let Origin::Saved { before, .. } = &origin
            && let Some(earlier) = before.worktree()
        {
            worktree.setup_changes.clone_from(&earlier.setup_changes);
        }
        wanted.push((Some(slice.clone()), worktree, content));
        origins.push((slice, origin));
    }
    let requests = build(cx, run, wanted)?;
    for (request, (slice, origin)) in requests.iter().zip(origins) {
        run.apply(&slice, Transition::Open(request.worktree.clone(), origin))?;
    }
    publish(lock, Some(run.clone()), None, &requests)
}

/// Creates a scratch worktree, which is on no branch and in no stored state.
pub(crate) fn scratch(
    lock: &StateLock<'_>,
    run: &Run,
    worktree: Worktree,
    commit: Oid,
) -> Result<()> {
    require_absent(&worktree.path, ", or give the plan another `name`")?;
    let requests =
        build(lock.cx, run, vec![(None, worktree, Content::at(&lock.cx.repo, commit)?)])?;
    publish(lock, None, Some(run.name().into()), &requests)
}

/// Gives a scratch worktree other ports if something listens on its own, which would answer in
/// the place of the tree that is tested next.
pub(crate) fn renew_busy_ports(cx: &Context, scratch: &Checkout) -> Result<()> {
    let Some(meta) = WorktreeMeta::read(&scratch.git_dir)?.filter(|it| is_range_busy(it.port))
    else {
        return Ok(());
    };
    let _lock = StateLock::take(cx)?;
    let port = free_ports(&cx.repo)?.next().ok_or_else(refusal::no_port_left)?;
    WorktreeMeta { port, ..meta }.write(&scratch.git_dir)
}

pub(crate) fn path(cx: &Context, run: &Run, name: &str) -> PathBuf {
    let mut folder =
        main_folder(&cx.repo, &run.target.checkout).file_name().unwrap_or_default().to_owned();
    folder.push(format!(".{}.{name}", run.name()));
    // A confined command makes only scratch worktrees, which no other command knows of.
    if cx.repo.is_confined() {
        folder.push(format!(".{}", files::name_of(&cx.repo.here.git_dir)));
    }
    root(cx, run).join(folder)
}

/// The folder of the run's worktrees, which is chosen anew if the repository was moved.
fn root(cx: &Context, run: &Run) -> PathBuf {
    let has_moved = !run.target.checkout.git_dir.exists() && !run.root.exists();
    has_moved
        .then(|| choose_root(&cx.repo, drop).ok())
        .flatten()
        .unwrap_or_else(|| run.root.clone())
}

fn branch_name(run: &Run, slice: &str) -> String {
    format!("slices/{}/{slice}", run.name())
}

/// Fails if the folder or the branch that one of these slices would get is there already.
pub(crate) fn require_room<'a>(
    cx: &Context,
    run: &Run,
    slices: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let all = "refs/heads/slices";
    let taken = if cx.repo.has_no_ref_at(all)? { Vec::new() } else { cx.repo.refs(&[all])? };
    for slice in slices {
        require_absent(&path(cx, run, slice), ", or give the plan another `name`")?;
        let wanted = format!("{}/", branch_name(run, slice));
        let is_in_the_way =
            |name: &&str| wanted.starts_with(&format!("{name}/")) || name.starts_with(&wanted);
        let mut branches = taken.iter().filter_map(|(name, _)| name.strip_prefix("refs/heads/"));
        if let Some(branch) = branches.find(is_in_the_way) {
            return Err(refusal::branch_in_the_way(branch, slice));
        }
    }
    Ok(())
}

fn build(
    cx: &Context,
    run: &Run,
    wanted: Vec<(Option<String>, Worktree, Content)>,
) -> Result<Vec<BuildRequest>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let root = root(cx, run);
    fs::create_dir_all(&root).at(&root)?;
    let area = cx.store.area_for_new_files(&root)?;
    let mut ports = free_ports(&cx.repo)?;
    let mut requests = Vec::new();
    for (slice, worktree, content) in wanted {
        let port = ports.next().ok_or_else(refusal::no_port_left)?;
        let meta = WorktreeMeta { run: run.name().into(), slice, port };
        let draft = area.checkout(&worktree.record);
        requests.push(BuildRequest { draft, meta, worktree, content });
    }
    let notes =
        draft::build(&cx.repo, &cx.user_checkout(run), &cx.spares(), &area.files, &mut requests)?;
    notes.into_iter().for_each(|note| cx.note(note));
    Ok(requests)
}

fn publish(
    lock: &StateLock<'_>,
    run: Option<Run>,
    scratch_of: Option<String>,
    requests: &[BuildRequest],
) -> Result<()> {
    let places = requests.iter().map(|it| (it.draft.clone(), it.worktree.checkout(&lock.cx.repo)));
    let branches =
        requests.iter().filter_map(|it| Some((it.worktree.branch.clone()?, it.content.head)));
    let mut updates =
        run.as_ref().map_or_else(|| Ok(RefUpdates::default()), |run| lock.keep_commits(run))?;
    let creation =
        Creation { run, scratch_of, places: places.collect(), branches: branches.collect() };
    for (branch, head) in &creation.branches {
        updates.advance(Some(branch), None, *head);
    }
    lock.begin(&creation)?;
    // If rolling back fails too, the journal entry stays for the next command.
    let drafts = creation.places.iter().map(|(draft, _)| draft);
    let (updated, flushed) =
        both(|| lock.update_refs(&updates, "create"), || torn::flush_records(drafts));
    let placed = updated.and(flushed).and_then(|()| creation.place());
    placed.inspect_err(|_| drop(creation.roll_back(lock)))?;
    creation.finish(lock)
}

impl Creation {
    fn place(&self) -> Result<()> {
        for (draft, destination) in &self.places {
            if files::exists(&draft.root)? {
                require_absent(&destination.root, ", and repeat the command")?;
            }
            draft::place(draft, destination)?;
        }
        Ok(())
    }

    fn finish(&self, lock: &StateLock<'_>) -> Result<()> {
        self.run.iter().try_for_each(|run| lock.cx.store.save_run(run))?;
        lock.end(self)
    }

    /// A power cut may have undone the update of the refs, and not a rename on another file system.
    fn repeat_lost_refs(&self, lock: &StateLock<'_>) -> Result<()> {
        let Some(run) = &self.run else { return Ok(()) };
        let mut updates = lock.keep_commits(run)?;
        for (branch, head) in &self.branches {
            if lock.cx.repo.branch_tip(branch)?.is_none() {
                updates.advance(Some(branch), None, *head);
            }
        }
        lock.update_refs(&updates, "create")
    }

    fn stored_run(&self, cx: &Context) -> Result<Option<Run>> {
        self.run.as_ref().map_or(Ok(None), |run| cx.store.run(run.name()))
    }

    fn roll_back(&self, lock: &StateLock<'_>) -> Result<()> {
        for (draft, destination) in self.places.iter().rev() {
            for (built, placed) in
                [(&draft.git_dir, &destination.git_dir), (&draft.root, &destination.root)]
            {
                if !files::exists(built)? {
                    moving::rename_new(placed, built)?;
                }
            }
        }
        let mut updates = RefUpdates::default();
        match self.stored_run(lock.cx)? {
            Some(stored) => updates = lock.keep_commits(&stored)?,
            None => self.run.iter().for_each(|run| updates.delete(&run.keep_ref())),
        }
        for (branch, head) in &self.branches {
            if lock.cx.repo.branch_tip(branch)? == Some(*head) {
                updates.delete_branch(branch, *head);
            }
        }
        lock.update_refs(&updates, "roll back")?;
        lock.end(self)
    }
}

impl Step for Creation {
    const KIND: &str = "create";

    fn run(&self) -> Option<&str> {
        self.run.as_ref().map(Run::name).or(self.scratch_of.as_deref())
    }

    /// Once a worktree has been in place someone may have written in it, so the rest follow.
    fn recover(self, lock: &StateLock<'_>) -> Result<()> {
        let stored = self.stored_run(lock.cx)?;
        let is_unplaced = self.places.iter().all(|(draft, _)| draft.root.exists());
        let verb = if is_unplaced && (stored.is_none() || stored != self.run) {
            self.roll_back(lock)?;
            "rolled back"
        } else {
            self.place()?;
            self.repeat_lost_refs(lock)?;
            self.finish(lock)?;
            "finished"
        };
        lock.cx.note(format!("{verb} the creation of worktrees that was interrupted"));
        Ok(())
    }
}
