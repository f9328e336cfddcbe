//! Files outside a worktree in which a command has left its path, and making them name a checkout.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::error::{At, Result};
use crate::system::files::{self, as_bytes};
use crate::system::{FileStat, Timestamp, unique};

/// A larger file is neither a script nor a list of paths.
const LARGEST: u64 = 1 << 20;

/// From the folders of some worktrees to that of a checkout.
pub(crate) struct Repointing<'a> {
    pub from: &'a [&'a Path],
    pub to: &'a Path,
}

impl Repointing<'_> {
    /// `text` with the checkout wherever it names a worktree; `None` if it names none.
    pub fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.spelled(text, |path| as_bytes(path).into())
    }

    fn spelled(&self, text: &[u8], spell: fn(&Path) -> Vec<u8>) -> Option<Vec<u8>> {
        let to = spell(self.to);
        let new = self.from.iter().fold(text.to_vec(), |text, it| replace(&text, &spell(it), &to));
        (new != text).then_some(new)
    }

    pub fn is_inside(&self, path: &Path) -> bool {
        self.from.iter().any(|root| path.starts_with(root))
    }

    /// Changes a link or a text file by one rename, and says whether it had to.
    pub fn file(&self, path: &Path) -> Result<bool> {
        let Ok(link) = fs::read_link(path) else { return self.content(path) };
        let target = path.with_file_name("").join(link);
        let real = || fs::canonicalize(target.parent()?).ok().zip(target.file_name());
        let real = real().map_or_else(|| target.clone(), |(dir, name)| dir.join(name));
        let Some(inner) = self.from.iter().find_map(|root| real.strip_prefix(root).ok()) else {
            return Ok(false);
        };
        let draft = path.with_file_name(format!(".tmp{}", unique()));
        std::os::unix::fs::symlink(self.to.join(inner), &draft).at(path)?;
        fs::rename(&draft, path).at(path).map(|()| true)
    }

    fn content(&self, path: &Path) -> Result<bool> {
        let found = fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= LARGEST);
        let text = found.as_ref().and_then(|_| fs::read(path).ok());
        let Some((found, text)) = found.zip(text.filter(|text| !text.contains(&0))) else {
            return Ok(false);
        };
        let in_url = || path.ends_with("direct_url.json").then(|| self.spelled(&text, as_url))?;
        let Some(new) = in_url().or_else(|| self.text(&text)) else { return Ok(false) };
        files::replace(path, &new, &found).map(|()| true)
    }
}

/// Replaces the folder `from`, but not where it is only a part of a longer name.
fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let is_in_name = |it: &u8| it.is_ascii_alphanumeric() || !it.is_ascii() || b"._-".contains(it);
    let (mut new, mut done) = (Vec::new(), 0);
    for start in text.find_iter(from) {
        let end = start + from.len();
        if ![text[..start].last(), text.get(end)].into_iter().flatten().any(is_in_name) {
            new.extend([&text[done..start], to].concat());
            done = end;
        }
    }
    [&new, &text[done..]].concat()
}

fn as_url(path: &Path) -> Vec<u8> {
    let spell = |&byte: &u8| {
        let is_plain = byte.is_ascii_alphanumeric() || b"/._-~".contains(&byte);
        if is_plain { vec![byte] } else { format!("%{byte:02X}").into_bytes() }
    };
    as_bytes(path).iter().flat_map(spell).collect()
}

/// The files of a virtualenv that say where an editable install is, and its scripts.
///
/// Installers make those of a package anew, so in a folder that is as it was at `since`, only the
/// path files, which packages may share, are worth reading.
pub(crate) fn in_virtualenv(dir: &Path, since: Option<Timestamp>) -> Vec<PathBuf> {
    let children = |dir: &Path| files::children(dir).unwrap_or_default();
    let has_changed = |dir: &Path| {
        let stat = FileStat::of(dir).ok().flatten();
        stat.zip(since).is_none_or(|(stat, since)| !stat.predates_tick(since))
    };
    let mut found = Vec::new();
    let pythons = children(&dir.join("lib")).into_iter();
    let pythons = pythons.filter(|it| files::name_of(it).starts_with("py") && !it.is_symlink());
    for packages in pythons.map(|python| python.join("site-packages")) {
        let is_new = has_changed(&packages);
        for path in children(&packages) {
            match path.extension().and_then(|end| end.to_str()) {
                Some("pth" | "egg-link") => found.push(path),
                Some("py") if files::name_of(&path).contains("editable") => found.push(path),
                Some("dist-info") if is_new => found.push(path.join("direct_url.json")),
                _ => {}
            }
        }
    }
    if has_changed(&dir.join("bin")) {
        let scripts = children(&dir.join("bin")).into_iter();
        found.extend(scripts.filter(|file| file.is_symlink() || is_script(file)));
    }
    found
}

fn is_script(file: &Path) -> bool {
    let mut start = [0; 2];
    file.is_file()
        && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}
