//! What can be brought back: deleted worktrees, and landings.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, is_expired};
use crate::error::{At, Error, Result};
use crate::git::Oid;
use crate::merge::Move;
use crate::report::{Landed, SliceState};
use crate::state::{Attempt, Run, SliceRecord};
use crate::system::{Timestamp, files};

/// A worktree as it was when it was deleted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Saved {
    /// Begins with the time, so that ids sort by age.
    pub id: String,
    pub at: Timestamp,
    pub run: String,
    pub run_id: String,
    /// The slice from before it landed or was closed.
    pub slice: SliceRecord,
    pub reason: SliceState,
    /// Holds the files. Its parents keep every other commit that the worktree knew.
    pub commit: Oid,
    pub head: Oid,
    pub staged: Oid,
    /// Where the slice's own branch was.
    pub branch_tip: Option<Oid>,
}

impl Saved {
    pub fn reference(id: &str) -> String {
        format!("refs/slicetree/saved/{id}")
    }

    pub fn attempt(&self) -> Result<&Attempt> {
        let nothing =
            || Error::refused(format!("the save {} holds no worktree", self.id), "name another");
        self.slice.attempt().ok_or_else(nothing)
    }
}

/// A landing, with what it takes to undo it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Landing {
    /// Begins with the time, so that ids sort by age.
    pub id: String,
    pub moved: Move,
    pub landed: Landed,
    /// The run from before.
    pub run: Run,
    /// The slices that landed, each as it was just before.
    pub saves: Vec<Saved>,
    pub undone: bool,
}

impl Landing {
    pub fn reference(id: &str) -> String {
        format!("refs/slicetree/landed/{id}")
    }
}

impl Store {
    pub fn saved_dir(&self, id: &str) -> PathBuf {
        self.dir.join("saved").join(id)
    }

    /// Where the files go that a snapshot does not hold.
    pub fn rescue_dir(&self, id: &str) -> PathBuf {
        self.saved_dir(id).join("files")
    }

    /// Stores `saved` with the present state of its run.
    pub fn save(&self, saved: &Saved) -> Result<()> {
        let (dir, run) = (self.saved_dir(&saved.id), self.run_file(&saved.run));
        files::make_dirs(&dir)?;
        let copy = dir.join("run.json");
        // A run's file is replaced and never written into, so a link is as good as a copy.
        if !copy.exists() && fs::hard_link(&run, &copy).is_err() {
            files::write_durably(&copy, &fs::read(&run).at(&run)?)?;
        }
        super::write(&dir.join("saved.json"), saved)
    }

    /// Lets the 14 days of a save begin anew.
    pub fn renew(&self, id: &str) -> Result<()> {
        let record = self.saved_dir(id).join("saved.json");
        if files::exists(&record)? {
            Timestamp::now().set_on(&record)?;
        }
        Ok(())
    }

    /// The saves, newest first, and what is wrong with those that cannot be read.
    pub fn saves(&self) -> Result<(Vec<Saved>, Vec<Error>)> {
        let (mut saves, mut damaged) = (Vec::new(), Vec::new());
        for dir in files::children(&self.dir.join("saved"))? {
            match super::read::<Saved>(&dir.join("saved.json")) {
                Ok(saved) => saves.extend(saved),
                Err(error) => damaged.push(error),
            }
        }
        saves.sort_by_key(|saved| std::cmp::Reverse(saved.at));
        Ok((saves, damaged))
    }

    pub fn run_of(&self, saved: &Saved) -> Result<Run> {
        let path = self.saved_dir(&saved.id).join("run.json");
        super::read(&path)?.ok_or(Error::State { path, detail: "it is missing".into() })
    }

    fn landing_file(&self, id: &str) -> PathBuf {
        self.dir.join("landings").join(format!("{id}.json"))
    }

    pub fn save_landing(&self, landing: &Landing) -> Result<()> {
        super::write(&self.landing_file(&landing.id), landing)
    }

    /// Newest first, each read only when it is reached.
    pub fn landings(&self) -> Result<impl Iterator<Item = Result<Landing>>> {
        let ids = super::json_names(&self.dir.join("landings"))?.into_iter().rev();
        Ok(ids.filter_map(|id| super::read(&self.landing_file(&id)).transpose()))
    }

    /// The saves, landings and baselines that have had their 14 days, each with its ref.
    pub fn expired(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut expired = self.expired_baselines()?;
        for dir in files::children(&self.dir.join("saved"))? {
            let record = dir.join("saved.json");
            if is_expired(&record) || is_expired(&dir) && !record.exists() {
                expired.push((dir.clone(), Saved::reference(&files::name_of(&dir))));
            }
        }
        let landings = super::json_names(&self.dir.join("landings"))?
            .into_iter()
            .map(|id| (self.landing_file(&id), Landing::reference(&id)));
        expired.extend(landings.filter(|(file, _)| is_expired(file)));
        Ok(expired)
    }
}
