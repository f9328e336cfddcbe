//! Reading and writing objects in process.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;
use gix_object::{Exists, Find, FindHeader, Kind, Write};

use super::{Oid, Repo};
use crate::error::{At, Error, Result};

/// Larger blobs are streamed rather than held.
const LARGE: u64 = 4 << 20;

/// The object database, opened on first use. A handle serves one thread at a time.
pub(super) struct Objects {
    dir: PathBuf,
    hash: gix_hash::Kind,
    sharing: gix_fs::SharedPermissions,
    idle: Mutex<Vec<gix_odb::Handle>>,
}

impl Objects {
    pub fn new(dir: PathBuf, hash: gix_hash::Kind, sharing: gix_fs::SharedPermissions) -> Self {
        Self { dir, hash, sharing, idle: Mutex::default() }
    }

    pub fn with<T>(&self, job: impl FnOnce(&gix_odb::Handle) -> T) -> Result<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        // The first handle stays in the pool, for the others to share its open packs.
        let handle = match &mut *idle() {
            pool if pool.len() > 1 => pool.swap_remove(1),
            pool => {
                if pool.is_empty() {
                    let options = gix_odb::store::init::Options {
                        current_dir: Some(self.dir.clone()),
                        shared_repository_permissions: self.sharing,
                        ..Default::default()
                    };
                    let first = gix_odb::at_opts(&self.dir, self.hash, [], options).at(&self.dir)?;
                    pool.push(first.with_pack_cache(|| {
                        Box::new(gix_pack::cache::lru::MemoryCappedHashmap::new(8 << 20))
                    }));
                }
                pool[0].clone()
            }
        };
        let result = job(&handle);
        idle().push(handle);
        Ok(result)
    }
}

impl Repo {
    pub(super) fn read(&self, kind: Kind, id: Oid) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        if id.0.is_empty_tree() || self.objects.with(|odb| matches!(odb.try_find(&id.0, &mut data), Ok(Some(found)) if found.kind == kind))? {
            return Ok(data);
        }
        // Git fetches what a partial clone lacks, and otherwise says what is wrong.
        self.git(&["cat-file", &kind.to_string()]).ids([id]).run()
    }

    pub(super) fn write(&self, kind: Kind, data: &[u8]) -> Result<Oid> {
        let failed = |error: &dyn std::error::Error| {
            let causes = std::iter::successors(Some(error), |error| error.source());
            Error::git(
                "writing an object",
                causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
            )
        };
        let id = gix_object::compute_hash(self.hash, kind, data).map_err(|error| failed(&error))?;
        self.objects
            .with(|odb| {
                if odb.exists(&id) { Ok(id) } else { odb.write_buf_with_known_id(kind, data, id) }
            })?
            .map(Oid)
            .map_err(|error| failed(&error))
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        self.read(Kind::Blob, id)
    }

    pub fn write_blob(&self, data: &[u8]) -> Result<Oid> {
        self.write(Kind::Blob, data)
    }

    pub fn has_commit(&self, id: Oid) -> Result<bool> {
        self.objects.with(
            |odb| matches!(odb.try_header(&id.0), Ok(Some(header)) if header.kind == Kind::Commit),
        )
    }

    pub fn blob_size(&self, id: Oid) -> Result<u64> {
        if let Ok(Some(header)) = self.objects.with(|odb| odb.try_header(&id.0))? {
            return Ok(header.size);
        }
        let said = self.git(&["cat-file", "-s"]).ids([id]).run()?;
        said.trim().to_str_lossy().parse().map_err(|error| Error::git("git cat-file", error))
    }

    /// Lets `read` see a blob of any size without its being held in memory.
    pub fn stream_blob<T>(
        &self,
        id: Oid,
        read: impl FnOnce(&mut dyn BufRead) -> std::io::Result<T>,
    ) -> Result<T> {
        if self.blob_size(id)? <= LARGE {
            return read(&mut &self.blob(id)?[..]).at("a blob");
        }
        let mut git = self.git(&["cat-file", "blob"]).ids([id]).command;
        let mut child =
            git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().at("git cat-file")?;
        let result =
            child.stdout.take().map(|pipe| read(&mut BufReader::with_capacity(1 << 16, pipe)));
        // A reader that stops early ends git by a signal, which leaves no exit status.
        match (child.wait().at("git cat-file")?.code(), result) {
            (None | Some(0), Some(result)) => result.at("git cat-file"),
            _ => Err(Error::git("git cat-file", format!("blob {id} cannot be read"))),
        }
    }
}
