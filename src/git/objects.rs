//! Reading and writing objects in process.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use gix_object::{Exists, Find, FindHeader, Kind, Write};
use rustix::process::Signal;

use super::{Oid, Repo};
use crate::error::{At, Error, Result};
use crate::system::{FileStat, files};

/// Larger blobs are streamed rather than held.
pub(super) const LARGE: u64 = 4 << 20;
/// How many bytes of recent objects are held.
const RECENT: usize = 16 << 20;

/// After reading this many bytes the packs are unmapped, or all of them would count as memory in use.
const MAPPED: usize = 128 << 20;

/// The object database, opened on first use.
pub(super) struct Objects {
    dir: PathBuf,
    hash: gix_hash::Kind,
    sharing: gix_fs::SharedPermissions,
    pool: Mutex<Pool>,
    recent: Mutex<Recent>,
}

/// A handle serves one thread at a time.
#[derive(Default)]
struct Pool {
    idle: Vec<gix_odb::Handle>,
    /// The folder of packs as it was before the handles were opened.
    packs: Option<FileStat>,
    /// How many bytes they have read.
    loaded: usize,
    /// How often they were closed.
    generation: usize,
}

impl Pool {
    /// Closes the handles, each as soon as it is idle.
    fn close(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }
}

/// Objects that are likely to be read again. Being here does not prove that one is still stored.
#[derive(Default)]
struct Recent {
    objects: HashMap<(Kind, Oid), Arc<[u8]>>,
    bytes: usize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Objects {
    pub fn new(dir: PathBuf, hash: gix_hash::Kind, sharing: gix_fs::SharedPermissions) -> Self {
        Self { dir, hash, sharing, pool: Mutex::default(), recent: Mutex::default() }
    }

    fn with<T>(&self, job: impl FnOnce(&gix_odb::Handle) -> T) -> Result<T> {
        let mut pool = locked(&self.pool);
        if pool.idle.is_empty() {
            pool.packs = self.packs()?;
            let options = gix_odb::store::init::Options {
                current_dir: Some(self.dir.clone()),
                shared_repository_permissions: self.sharing,
                ..Default::default()
            };
            let first = gix_odb::at_opts(&self.dir, self.hash, [], options).at(&self.dir)?;
            pool.idle.push(first.with_pack_cache(|| {
                Box::new(gix_pack::cache::lru::MemoryCappedHashmap::new(8 << 20))
            }));
        }
        // The first handle stays in the pool, for the others to share its open packs.
        let handle =
            if pool.idle.len() > 1 { pool.idle.swap_remove(1) } else { pool.idle[0].clone() };
        let generation = pool.generation;
        drop(pool);
        let result = job(&handle);
        let mut pool = locked(&self.pool);
        if pool.generation == generation {
            pool.idle.push(handle);
        }
        Ok(result)
    }

    fn packs(&self) -> Result<Option<FileStat>> {
        FileStat::of(&self.dir.join("pack"))
    }

    fn loose_file(&self, id: Oid) -> PathBuf {
        let hex = id.to_string();
        self.dir.join(&hex[..2]).join(&hex[2..])
    }

    /// Whether the object is loose. As with git, asking puts off its collection. A new one is not
    /// touched, or it would seem to need another flush.
    fn freshen(&self, id: Oid) -> bool {
        let file = self.loose_file(id);
        let stat = FileStat::of(&file).unwrap_or_default();
        stat.is_some_and(|it| it.modified.age().as_secs() < 10 || files::touch(&file).is_ok())
    }

    /// Whether the object is stored now.
    fn holds(&self, id: Oid) -> Result<bool> {
        if self.freshen(id) {
            return Ok(true);
        }
        // A pack that `git gc` has deleted can still be read through an open handle.
        let packs = self.packs()?;
        let mut pool = locked(&self.pool);
        if pool.packs != packs {
            pool.close();
        }
        drop(pool);
        self.with(|odb| odb.exists(&id.0))
    }

    fn recall(&self, kind: Kind, id: Oid) -> Option<Arc<[u8]>> {
        locked(&self.recent).objects.get(&(kind, id)).cloned()
    }

    fn remember(&self, kind: Kind, id: Oid, data: Arc<[u8]>) {
        let mut recent = locked(&self.recent);
        if recent.bytes + data.len() > RECENT {
            *recent = Recent::default();
        }
        recent.bytes += data.len();
        recent.objects.insert((kind, id), data);
    }
}

impl Repo {
    /// Reads a tree or a commit.
    pub(super) fn read(&self, kind: Kind, id: Oid) -> Result<Arc<[u8]>> {
        if let Some(data) = self.objects.recall(kind, id) {
            return Ok(data);
        }
        let data = Arc::from(self.load(kind, id)?);
        self.objects.remember(kind, id, Arc::clone(&data));
        Ok(data)
    }

    fn load(&self, kind: Kind, id: Oid) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        let find = |odb: &gix_odb::Handle| {
            odb.try_find(&id.0, &mut data)
                .is_ok_and(|found| found.is_some_and(|it| it.kind == kind))
        };
        if id.0.is_empty_tree() || self.objects.with(find)? {
            let mut pool = locked(&self.objects.pool);
            pool.loaded += data.len();
            if pool.loaded > MAPPED {
                pool.close();
            }
            return Ok(data);
        }
        // Git fetches what a partial clone lacks, and otherwise says what is wrong.
        self.git(&["cat-file", &kind.to_string()]).ids([id]).run()
    }

    /// The name of an object, which is then readable by this process but not stored.
    fn name(&self, kind: Kind, data: &[u8]) -> Result<Oid> {
        let id = Oid(gix_object::compute_hash(self.hash, kind, data).map_err(not_written)?);
        self.objects.remember(kind, id, data.into());
        Ok(id)
    }

    /// A name for any value, which no other has. Nothing is stored.
    pub fn digest(&self, value: &serde_json::Value) -> Result<Oid> {
        let hash = gix_object::compute_hash(self.hash, Kind::Blob, value.to_string().as_bytes());
        hash.map(Oid).map_err(not_written)
    }

    pub(super) fn write(&self, kind: Kind, data: &[u8]) -> Result<Oid> {
        self.write_unless(kind, data, |_| Ok(false))
    }

    /// Stores an object, unless something that keeps it from `git gc` `has` it. A copy in a
    /// pack is not enough, since a running `git gc` may be about to drop that.
    pub(super) fn write_unless(
        &self,
        kind: Kind,
        data: &[u8],
        has: impl FnOnce(Oid) -> Result<bool>,
    ) -> Result<Oid> {
        let id = self.name(kind, data)?;
        if has(id)? || self.objects.freshen(id) {
            return Ok(id);
        }
        let write = |odb: &gix_odb::Handle| odb.write_buf_with_known_id(kind, data, id.0);
        self.objects.with(write)?.map_err(not_written)?;
        Ok(id)
    }

    pub(super) fn has_object(&self, id: Oid) -> Result<bool> {
        self.objects.holds(id)
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        let recent = self.objects.recall(Kind::Blob, id);
        recent.map_or_else(|| self.load(Kind::Blob, id), |data| Ok(data.to_vec()))
    }

    pub fn write_blob(&self, data: &[u8]) -> Result<Oid> {
        self.write(Kind::Blob, data)
    }

    pub fn has_commit(&self, id: Oid) -> Result<bool> {
        self.objects.with(
            |odb| matches!(odb.try_header(&id.0), Ok(Some(header)) if header.kind == Kind::Commit),
        )
    }

    /// Fails unless the object is stored, or a partial clone can fetch it.
    pub fn require_object(&self, id: Oid) -> Result<()> {
        if !self.has_object(id)? {
            self.git(&["cat-file", "-t"]).ids([id]).run()?;
        }
        Ok(())
    }

    pub fn blob_size(&self, id: Oid) -> Result<u64> {
        if let Some(data) = self.objects.recall(Kind::Blob, id) {
            return Ok(data.len() as u64);
        }
        if let Ok(Some(header)) = self.objects.with(|odb| odb.try_header(&id.0))? {
            return Ok(header.size);
        }
        let said = self.git(&["cat-file", "-s"]).ids([id]).run()?;
        said.trim().to_str_lossy().parse().map_err(|error| Error::git("git cat-file", error))
    }

    /// The blob, unless it is too large to hold.
    pub fn small_blob(&self, id: Oid) -> Result<Option<Vec<u8>>> {
        (self.blob_size(id)? <= LARGE).then(|| self.blob(id)).transpose()
    }

    /// Lets `read` see a blob of any size without its being held in memory.
    pub fn stream_blob<T>(
        &self,
        id: Oid,
        read: impl FnOnce(&mut dyn BufRead) -> std::io::Result<T>,
    ) -> Result<T> {
        if let Some(data) = self.small_blob(id)? {
            return read(&mut &data[..]).at("a blob");
        }
        let mut git = self.git(&["cat-file", "blob"]).ids([id]).command;
        let mut child =
            git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().at("git cat-file")?;
        let result =
            child.stdout.take().map(|pipe| read(&mut BufReader::with_capacity(1 << 16, pipe)));
        let status = child.wait().at("git cat-file")?;
        // A reader that stops early closes the pipe.
        match result.filter(|_| status.success() || status.signal() == Some(Signal::PIPE.as_raw()))
        {
            Some(result) => result.at("git cat-file"),
            None => Err(Error::git("git cat-file", format!("blob {id} cannot be read"))),
        }
    }
}

fn not_written(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&it| it.source());
    Error::git("writing an object", causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
