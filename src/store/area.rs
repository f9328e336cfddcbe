//! Folders for work in progress, and their disposal.
//!
//! An area holds things on their way in or out, and is only used under the state lock. Once no
//! journal entry is open, whatever is left in one is waste.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Store;
use crate::error::{At, Result};
use crate::git::Checkout;
use crate::process::remove_in_background;
use crate::system::{FileStat, disk, each, files, moving, platform, unique};

const FOREIGN: &str = ".slicetree-work-";

pub(crate) struct TempArea {
    /// A rename can move things between here and the git directory.
    pub records: PathBuf,
    /// A rename can move things between here and the folder that the area was made for.
    pub files: PathBuf,
}

impl TempArea {
    /// A place in it for a worktree and its record, by whose `name` git may find its refs.
    pub fn checkout(&self, name: &str) -> Checkout {
        Checkout {
            root: self.files.join(format!("{name}.files")),
            git_dir: self.records.join(name),
        }
    }
}

impl Store {
    pub fn temp_area(&self, near: &Path) -> Result<TempArea> {
        self.area(near, |records| platform::same_mount(records, near))
    }

    /// An area whose files get the group and the access list that they would get in `near`.
    pub fn area_for_new_files(&self, near: &Path) -> Result<TempArea> {
        let is_alike =
            |records: &Path| platform::inheritance(records) == platform::inheritance(near);
        self.area(near, |records| Ok(platform::same_mount(records, near)? && is_alike(records)))
    }

    fn area(&self, near: &Path, serves: impl Fn(&Path) -> Result<bool>) -> Result<TempArea> {
        let name = unique();
        let records = self.dir.join("work").join(&name);
        files::make_parent(&records)?;
        platform::spread_children(&self.dir.join("work"));
        files::make_dirs(&records)?;
        if serves(&records)? {
            return Ok(TempArea { files: records.clone(), records });
        }
        // The link is how a sweep finds the folder on the other file system.
        let files = near.join(format!("{FOREIGN}{name}"));
        std::os::unix::fs::symlink(&files, self.dir.join("work").join(format!("{name}.link")))
            .at(&records)?;
        disk::flush_names(&self.dir)?;
        fs::create_dir(&files).at(&files)?;
        Ok(TempArea { records, files })
    }

    /// If an area is on another file system, waits for what was renamed there and here. So a step
    /// is in the journal before it begins there, and is done there before it leaves the journal.
    pub(super) fn flush_across_file_systems(&self) -> Result<()> {
        let areas = files::children(&self.dir.join("work"))?;
        let foreign = Vec::from_iter(areas.iter().filter_map(|area| fs::read_link(area).ok()));
        let own = foreign.first().map(|_| &self.dir);
        foreign.iter().chain(own).try_for_each(|dir| disk::flush_names(dir))
    }

    /// Disposes of every area and of `others`, off the caller's clock.
    pub fn sweep(&self, others: &[PathBuf]) -> Result<()> {
        self.flush_across_file_systems()?;
        let mut waste = others.to_vec();
        for area in files::children(&self.dir.join("work"))? {
            if let Some(foreign) = fs::read_link(&area)
                .ok()
                .filter(|foreign| files::name_of(foreign).starts_with(FOREIGN))
                && files::remove(&foreign).is_err()
            {
                // The link stays for another try, and the rest is swept all the same.
                continue;
            }
            if fs::remove_dir(&area).is_err() {
                waste.push(area);
            }
        }
        let trash = self.dir.join("trash");
        // Whoever was deleting these has been killed.
        let is_forgotten = |bag: &PathBuf| {
            FileStat::of(bag)
                .ok()
                .flatten()
                .is_some_and(|stat| stat.changed.age() > Duration::from_secs(900))
        };
        waste.extend(files::children(&trash)?.into_iter().filter(is_forgotten));
        if waste.is_empty() {
            return Ok(());
        }
        let bag = trash.join(unique());
        if files::make_dirs(&bag).is_err() {
            // On a full disk, deleting is what helps.
            return waste.iter().try_for_each(|path| files::remove(path));
        }
        for path in waste {
            // Overlayfs cannot rename a folder of a lower layer. What cannot be deleted either stays
            // for another try, and holds up nothing else.
            let _ =
                moving::rename_dir(&path, &bag.join(unique())).or_else(|_| files::remove(&path));
        }
        remove_in_background(&bag);
        Ok(())
    }

    /// Deletes at once what is waiting to be deleted, and the halves of interrupted writes.
    pub fn empty_trash(&self) -> Result<()> {
        let mut waste = files::children(&self.dir.join("trash"))?;
        for dir in ["runs", "landings", "journal", "baselines"] {
            waste.extend(
                files::children(&self.dir.join(dir))?
                    .into_iter()
                    .filter(|file| files::name_of(file).starts_with(".tmp")),
            );
        }
        // A deletion in the background may get in the way, but it too is making progress.
        each(waste, |path| files::remove(&path).or_else(|_| files::remove(&path))).map(drop)
    }
}
