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
use crate::system::{FileStat, Timestamp, files, platform};

/// Fewer new fingerprints than this are not worth writing down.
const WORTH_SAVING: usize = 32;

pub(super) struct Listings {
    file: PathBuf,
    /// The checkout's file system, if it is one that is known to keep change times.
    device: Option<u64>,
    /// Sorted.
    fingerprints: Vec<u64>,
    began: Timestamp,
    owner: u32,
}

impl Listings {
    pub fn file(checkout: &Checkout) -> PathBuf {
        checkout.git_dir.join("slicetree/listings")
    }

    pub fn of(checkout: &Checkout, root: &FileStat) -> Self {
        let file = Self::file(checkout);
        let bytes = fs::read(&file).unwrap_or_default();
        Self {
            file,
            device: platform::keeps_change_times(&checkout.root).then_some(root.device),
            fingerprints: bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
            began: Timestamp::now(),
            owner: root.user,
        }
    }

    /// The fingerprint that the folder with this stat holds just `names`; `None` if no later stat could prove it.
    pub fn fingerprint(&self, folder: &FileStat, names: &[&[u8]]) -> Option<u64> {
        (Some(folder.device) == self.device && folder.predates_tick(self.began)).then(|| {
            let mut hasher = DefaultHasher::new();
            (folder.device, folder.inode, folder.changed, names).hash(&mut hasher);
            hasher.finish()
        })
    }

    pub fn knows(&self, fingerprint: u64) -> bool {
        self.fingerprints.binary_search(&fingerprint).is_ok()
    }

    /// Keeps the fingerprints that a scan found true. A failure only costs the next scan time.
    pub fn save(&self, mut fingerprints: Vec<u64>) {
        // What `sudo` left in a record, its owner could not delete.
        let is_owner = rustix::process::geteuid().as_raw() == self.owner;
        if is_owner && fingerprints.iter().filter(|it| !self.knows(**it)).count() >= WORTH_SAVING {
            fingerprints.sort_unstable();
            let bytes: Vec<u8> = fingerprints.into_iter().flat_map(u64::to_le_bytes).collect();
            // Only this one folder is made, so that a deleted worktree's record does not come back.
            let _ = fs::create_dir(self.file.with_file_name(""));
            let _ = (files::remove(&self.file), fs::write(&self.file, bytes));
        }
    }
}
