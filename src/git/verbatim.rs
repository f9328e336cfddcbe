//! Between working files and objects without starting git, where git would convert nothing.
//!
//! The test is deliberately coarse: one mention of a conversion, for any path, leaves all to git.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use bstr::ByteSlice;
use gix_object::Kind;
use gix_validate::path::component::{Mode, Options};
use rustix::fs::OFlags;

use super::objects::LARGE;
use super::{Checkout, Entry, Index, Repo};
use crate::error::Result;
use crate::system::files::{self, join, leading_dirs};
use crate::system::{FileStat, platform};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verbatim {
    None,
    WithoutCr,
    All,
}

impl Checkout {
    /// Which of the files at `paths` git would store as they are.
    pub(super) fn stores_verbatim(
        &self,
        repo: &Repo,
        index: &Index,
        paths: &[&[u8]],
    ) -> Result<Verbatim> {
        let dirs: BTreeSet<_> =
            paths.iter().flat_map(|path| leading_dirs(path)).chain([&b""[..]]).collect();
        let Some(mut attributes) = repo.outer_attributes() else { return Ok(Verbatim::None) };
        for path in dirs.into_iter().map(|dir| join(dir, b".gitattributes")) {
            let tracked = index.find(&path).map(|tracked| tracked.entry()).filter(Entry::is_file);
            attributes.extend(tracked.map_or(Ok(Vec::new()), |entry| repo.blob(entry.id))?);
            match read_small(&self.file(&path)) {
                Some((_, text)) => attributes.extend(text),
                None if files::exists(&self.file(&path)).is_ok_and(|exists| !exists) => {}
                None => return Ok(Verbatim::None),
            }
        }
        let converts_lines = repo.config.flag("core.autocrlf") == Some(true)
            || ["text", "eol", "crlf"].iter().any(|word| attributes.contains_str(word));
        Ok(match (self.keeps_content(repo, &attributes), converts_lines) {
            (false, _) => Verbatim::None,
            (true, true) => Verbatim::WithoutCr,
            (true, false) => Verbatim::All,
        })
    }

    /// Whether git would write every file as it is stored, given the tree's `attributes` files.
    pub(super) fn writes_verbatim(
        &self,
        repo: &Repo,
        attributes: impl IntoIterator<Item = Entry>,
    ) -> Result<bool> {
        let Some(mut text) = repo.outer_attributes() else { return Ok(false) };
        for entry in attributes.into_iter().filter(Entry::is_file) {
            text.extend(repo.blob(entry.id)?);
        }
        let config = &repo.config;
        let is = |key, value: &str| {
            config.get(key).is_some_and(|found| found.eq_ignore_ascii_case(value.as_bytes()))
        };
        // Git fetches what a partial clone lacks in one go.
        let is_partial = config
            .all()
            .any(|(key, _)| key.ends_with(b".promisor") || key == "extensions.partialclone");
        Ok(self.keeps_content(repo, &text)
            && !text.contains_str("crlf")
            && !is("core.eol", "crlf")
            && (config.flag("core.autocrlf") != Some(true) || is("core.autocrlf", "input"))
            && !is_partial)
    }

    /// Whether nothing but line endings can differ between a file and its entry.
    fn keeps_content(&self, repo: &Repo, attributes: &[u8]) -> bool {
        let config = &repo.config;
        ["filter", "ident", "encoding"].iter().all(|word| !attributes.contains_str(word))
            && ["core.symlinks", "core.filemode"].iter().all(|key| config.flag(key) != Some(false))
            && config.get("attr.tree").is_none()
            && repo.knows_config_of(self)
    }

    /// The entry for the file at `path`; `None` if that takes git.
    pub(super) fn hash_verbatim(
        &self,
        repo: &Repo,
        index: &Index,
        path: &[u8],
        which: Verbatim,
        store: bool,
    ) -> Result<Option<Entry>> {
        let is_kept = |(mode, data): &(u32, Vec<u8>)| {
            is_allowed(path, *mode) && (which == Verbatim::All || data.find_byte(b'\r').is_none())
        };
        let Some((mode, data)) = read_small(&self.file(path)).filter(is_kept) else {
            return Ok(None);
        };
        // An intent to add names the empty blob without keeping it.
        let is_staged = |id| {
            !data.is_empty() && index.find(path).is_some_and(|tracked| tracked.entry().id == id)
        };
        let is_stored = |id| Ok(!store || is_staged(id) && repo.has_object(id)?);
        let id = repo.write_unless(Kind::Blob, &data, is_stored)?;
        Ok(Some(Entry { mode, id }))
    }

    /// Writes a file where there is none. Says whether that was done without git.
    pub(super) fn write_verbatim(&self, repo: &Repo, path: &[u8], entry: Entry) -> Result<bool> {
        // Where letter case is ignored, a link could come to stand in the place of another's folder.
        let is_behind_link = || leading_dirs(path).any(|dir| self.file(dir).is_symlink());
        if !entry.is_file() || !is_allowed(path, entry.mode) || is_behind_link() {
            return Ok(false);
        }
        let (Some(data), file) = (repo.small_blob(entry.id)?, self.file(path)) else {
            return Ok(false);
        };
        files::make_parent(&file)?;
        let created = platform::create_file(&file, entry.permissions());
        let written = created.and_then(|mut file| file.write_all(&data));
        Ok(written.is_ok())
    }
}

/// The mode and content of a regular file that is small enough to hold.
fn read_small(path: &Path) -> Option<(u32, Vec<u8>)> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = rustix::fs::open(path, flags, rustix::fs::Mode::empty()).ok()?;
    let stat = rustix::fs::fstat(&file)
        .ok()
        .map(FileStat::from)
        .filter(|stat| stat.kind().is_file() && stat.size <= LARGE)?;
    let mut data = Vec::with_capacity(stat.size as usize + 1);
    File::from(file).take(LARGE + 1).read_to_end(&mut data).ok()?;
    let mode = if stat.mode & 0o100 == 0 { Entry::FILE } else { Entry::EXECUTABLE };
    (data.len() as u64 == stat.size).then_some((mode, data))
}

/// Whether git accepts the path under its strictest settings.
pub(super) fn is_allowed(path: &[u8], mode: u32) -> bool {
    let options = Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let mode = (mode == Entry::LINK).then_some(Mode::Symlink);
    !path.contains(&b'\\')
        && path
            .split_str("/")
            .all(|name| gix_validate::path::component(name.as_bstr(), mode, options).is_ok())
}
