//! Which folders of a checkout need not be listed again.
//!
//! Adding, removing or renaming anything in a folder moves its change time, which no program
//! can set. So a folder that once held just certain names, and still has the same inode and
//! change time, holds just those names now. Each such fact is kept as a hash, and stays true
//! whatever becomes of the index, the checkout or the file of hashes.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use crate::git::Checkout;
use crate::system::{Moment, Stamp, files, platform};

/// Fewer new facts than this are not worth writing down.
const WORTH_SAVING: usize = 32;

pub(super) struct Listings {
    file: PathBuf,
    /// The checkout's file system, if it is one that is known to keep change times.
    device: Option<u64>,
    /// Sorted.
    facts: Vec<u64>,
    began: Moment,
    owner: u32,
}

impl Listings {
    pub fn file(checkout: &Checkout) -> PathBuf {
        checkout.git_dir.join("slicetree/listings")
    }

    pub fn of(checkout: &Checkout, root: &Stamp) -> Self {
        let file = Self::file(checkout);
        let bytes = fs::read(&file).unwrap_or_default();
        Self {
            file,
            device: platform::keeps_change_times(&checkout.root).then_some(root.device),
            facts: bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
            began: Moment::now(),
            owner: root.user,
        }
    }

    /// The claim that the folder with this stamp holds just `names`; `None` if no later stamp could prove it.
    pub fn claim(&self, folder: &Stamp, names: &[&[u8]]) -> Option<u64> {
        (Some(folder.device) == self.device && folder.was_settled(self.began)).then(|| {
            let mut hasher = DefaultHasher::new();
            (folder.device, folder.inode, folder.changed, names).hash(&mut hasher);
            hasher.finish()
        })
    }

    pub fn knows(&self, claim: u64) -> bool {
        self.facts.binary_search(&claim).is_ok()
    }

    /// Keeps the claims that a scan found true. A failure only costs the next scan time.
    pub fn save(&self, mut facts: Vec<u64>) {
        // What `sudo` left in a record, its owner could not delete.
        let is_owner = rustix::process::geteuid().as_raw() == self.owner;
        if is_owner && facts.iter().filter(|fact| !self.knows(**fact)).count() >= WORTH_SAVING {
            facts.sort_unstable();
            let bytes: Vec<u8> = facts.into_iter().flat_map(u64::to_le_bytes).collect();
            // Only this one folder is made, so that a deleted worktree's record does not come back.
            let _ = fs::create_dir(self.file.with_file_name(""));
            let _ = (files::remove(&self.file), fs::write(&self.file, bytes));
        }
    }
}
