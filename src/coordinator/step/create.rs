//! Creating worktrees, all or none.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Session;
use crate::coordinator::Coordinator;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Oid, RefUpdates};
use crate::report::{quote, quote_path};
use crate::store::{Intent, Run, Stage};
use crate::system::{files, unique};
use crate::worktree::draft::{self, BuildRequest};
use crate::worktree::{Worktree, WorktreeMeta};

/// How many ports each worktree gets.
pub(in crate::coordinator) const PORTS: u16 = 10;
/// Above what servers commonly use, and below what Linux hands out by itself.
const PORT_RANGE: std::ops::Range<u16> = 20_000..32_000;

/// What a slice's new worktree is to hold.
pub(in crate::coordinator) struct Wish {
    pub slice: String,
    pub head: Oid,
    pub staged: Oid,
    pub files: Oid,
    pub rescued: Vec<PathBuf>,
}

/// Worktrees that are built, and about to be moved into place.
#[derive(Serialize, Deserialize)]
struct Creation {
    /// The state to store once they are.
    run: Option<Run>,
    /// Each one's draft and home.
    places: Vec<(Checkout, Checkout)>,
    branches: Vec<(String, Oid)>,
}

impl Intent for Creation {
    const NAME: &str = "create";
}

impl Creation {
    fn place(&self) -> Result<()> {
        for (draft, home) in &self.places {
            if files::exists(&draft.root)? {
                require_absent(&home.root, ", and repeat the command")?;
            }
            draft::place(draft, home)?;
        }
        Ok(())
    }
}

impl Coordinator {
    /// A wish for a worktree with nothing uncommitted.
    pub(in crate::coordinator) fn wish_at(&self, slice: &str, head: Oid) -> Result<Wish> {
        let tree = self.repo.tree_of(head)?;
        Ok(Wish { slice: slice.into(), head, staged: tree, files: tree, rescued: Vec::new() })
    }

    /// The folder that worktrees are named after and, by default, stand beside.
    pub(in crate::coordinator) fn namesake(&self, checkout: &Checkout) -> PathBuf {
        self.repo.main_checkout().map_or_else(|| checkout.root.clone(), |main| main.root)
    }

    pub(in crate::coordinator) fn worktree_path(&self, run: &Run, name: &str) -> PathBuf {
        let mut folder =
            self.namesake(&run.target.checkout).file_name().unwrap_or_default().to_owned();
        folder.push(format!(".{}.{name}", run.name()));
        run.root.join(folder)
    }

    /// Fails if the folder or the branch that one of these slices would get is there already.
    pub(in crate::coordinator) fn require_room<'a>(
        &self,
        run: &Run,
        slices: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let taken = self.repo.refs(&["refs/heads/slices"])?;
        for slice in slices {
            self.require_free(run, slice)?;
            let wanted = format!("refs/heads/{}/", branch_name(run, slice));
            let clashes = |(name, _): &&(String, Oid)| {
                wanted.starts_with(&format!("{name}/")) || name.starts_with(&wanted)
            };
            if let Some(branch) =
                taken.iter().find(clashes).and_then(|(name, _)| name.strip_prefix("refs/heads/"))
            {
                return Err(Error::refused(
                    format!("branch {branch} is in the way of slice {slice}, and is left alone"),
                    format!(
                        "rename it with `git branch -m {} {}`, or give the plan another `name`",
                        quote(branch),
                        quote(format!("old-{branch}"))
                    ),
                ));
            }
        }
        Ok(())
    }

    fn require_free(&self, run: &Run, name: &str) -> Result<()> {
        let path = self.worktree_path(run, name);
        require_absent(&path, ", or give the plan another `name`")
    }
}

fn require_absent(path: &Path, otherwise: &str) -> Result<()> {
    if files::exists(path)? {
        let quoted = quote_path(path);
        return Err(Error::refused(
            format!("{} already exists, and is left alone", path.display()),
            format!("move it away with `mv {quoted} {quoted}.old`{otherwise}"),
        ));
    }
    Ok(())
}

fn branch_name(run: &Run, slice: &str) -> String {
    format!("slices/{}/{slice}", run.name())
}

impl Session<'_> {
    /// Gives each wish a worktree and stores `run` with them. Gives notes.
    pub fn create(&self, run: &mut Run, wishes: Vec<Wish>) -> Result<Vec<String>> {
        if !wishes.is_empty() {
            self.require_room(run, wishes.iter().map(|wish| wish.slice.as_str()))?;
        }
        let ready =
            run.plan.setup.is_none() && !self.repo.hooks_of(&self.home(run)).has("post-checkout");
        let mut wanted = Vec::new();
        for wish in wishes {
            let worktree = Worktree {
                path: self.worktree_path(run, &wish.slice),
                record: format!("{}-{}", wish.slice, unique()),
                branch: Some(branch_name(run, &wish.slice)),
                ready,
                furnished: Vec::new(),
                setup_changes: run
                    .record(&wish.slice)?
                    .worktree
                    .as_ref()
                    .map(|earlier| earlier.setup_changes.clone())
                    .unwrap_or_default(),
            };
            wanted.push((worktree, wish));
        }
        let (orders, notes) = self.build(run, wanted)?;
        for order in &orders {
            let record = run.record_mut(order.mark.slice.as_deref().unwrap_or_default())?;
            (record.stage, record.worktree) = (Stage::Open, Some(order.worktree.clone()));
        }
        self.publish(Some(run.clone()), &orders).map(|()| notes)
    }

    /// Creates a scratch worktree, which is on no branch and in no stored state.
    pub fn create_scratch(
        &self,
        run: &Run,
        name: &str,
        worktree: Worktree,
        commit: Oid,
    ) -> Result<()> {
        self.require_free(run, name)?;
        self.publish(None, &self.build(run, vec![(worktree, self.wish_at(name, commit)?)])?.0)
    }

    fn build(
        &self,
        run: &Run,
        wanted: Vec<(Worktree, Wish)>,
    ) -> Result<(Vec<BuildRequest>, Vec<String>)> {
        if wanted.is_empty() {
            return Ok(Default::default());
        }
        fs::create_dir_all(&run.root).at(&run.root)?;
        let area = self.store.temp_area(&run.root)?;
        let mut ports = self.free_ports()?;
        let mut orders = Vec::new();
        for (worktree, wish) in wanted {
            let port = ports.next().ok_or_else(|| {
                Error::refused(
                    "every port range is taken by a worktree",
                    "merge or discard some runs",
                )
            })?;
            orders.push(BuildRequest {
                mark: WorktreeMeta {
                    run: run.name().into(),
                    slice: worktree.branch.as_ref().map(|_| wish.slice),
                    port,
                },
                draft: Checkout {
                    root: area.files.join(&worktree.record),
                    git_dir: area.records.join(format!("{}.git", worktree.record)),
                },
                worktree,
                head: wish.head,
                staged: wish.staged,
                files: wish.files,
                rescued: wish.rescued,
            });
        }
        let notes = draft::build(
            &self.repo,
            &self.home(run),
            &self.spare_pool(),
            &area.files,
            &mut orders,
        )?;
        Ok((orders, notes))
    }

    /// The first port of each free range. Repositories start at different ones, so they rarely meet.
    fn free_ports(&self) -> Result<impl Iterator<Item = u16>> {
        let taken: BTreeSet<u16> =
            WorktreeMeta::all(&self.repo)?.into_iter().map(|(_, mark)| mark.port).collect();
        let mut hasher = DefaultHasher::new();
        self.repo.common_dir.hash(&mut hasher);
        let all = PORT_RANGE.step_by(PORTS.into());
        let count = all.len();
        Ok(all
            .cycle()
            .skip(hasher.finish() as usize % count)
            .take(count)
            .filter(move |port| !taken.contains(port)))
    }

    fn publish(&self, run: Option<Run>, orders: &[BuildRequest]) -> Result<()> {
        let creation = Creation {
            run,
            places: orders
                .iter()
                .map(|order| (order.draft.clone(), order.worktree.checkout(&self.repo)))
                .collect(),
            branches: orders
                .iter()
                .filter_map(|order| Some((order.worktree.branch.clone()?, order.head)))
                .collect(),
        };
        let mut updates = RefUpdates::default();
        for (branch, head) in &creation.branches {
            updates.advance(Some(branch), None, *head);
        }
        creation.run.iter().try_for_each(|run| self.keep(run, &mut updates))?;
        self.store.begin(&creation)?;
        self.update_refs(&updates, "create").and_then(|()| creation.place()).inspect_err(|_| {
            // If this fails too, the journal entry stays for the next command.
            let _ = self.undo_creation(&creation);
        })?;
        self.finish_creation(&creation)
    }

    fn finish_creation(&self, creation: &Creation) -> Result<()> {
        creation.run.iter().try_for_each(|run| self.store.save_run(run))?;
        self.store.end::<Creation>()
    }

    fn undo_creation(&self, creation: &Creation) -> Result<()> {
        for (draft, home) in creation.places.iter().rev() {
            for (built, placed) in [(&draft.git_dir, &home.git_dir), (&draft.root, &home.root)] {
                if !files::exists(built)? {
                    files::rename_new(placed, built)?;
                }
            }
        }
        let mut updates = RefUpdates::default();
        for (branch, head) in &creation.branches {
            if self.repo.branch_tip(branch)? == Some(*head) {
                updates.delete_branch(branch, *head);
            }
        }
        if let Some(run) = &creation.run {
            match self.store.run(run.name())? {
                Some(stored) => self.keep(&stored, &mut updates)?,
                None => updates.delete(&run.keep_ref()),
            }
        }
        self.update_refs(&updates, "roll back")?;
        self.store.end::<Creation>()
    }

    /// Once a worktree has been in place someone may have written in it, so the rest follow.
    pub(super) fn recover_creation(&self) -> Result<Vec<String>> {
        let Some(creation) = self.store.pending::<Creation>()? else {
            return Ok(Vec::new());
        };
        let stored = creation.run.as_ref().map_or(Ok(None), |run| self.store.run(run.name()))?;
        if creation.places.iter().all(|(draft, _)| draft.root.exists())
            && (stored.is_none() || stored != creation.run)
        {
            self.undo_creation(&creation)?;
            return Ok(vec!["rolled back the creation of worktrees that was interrupted".into()]);
        }
        creation.place()?;
        self.finish_creation(&creation)?;
        Ok(vec!["finished the creation of worktrees that was interrupted".into()])
    }
}
