//! Pieces of work. Each is unique and independent of the others, so a tree is a set of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

/// The plan's `append` file.
pub const LIST: &str = "list.txt";
/// The folder that no slice owns.
pub const UNOWNED: &str = "user";
/// The folders of the first commit. Each slice owns the one of its name.
pub const FOLDERS: [&str; 5] = ["a", "b", "c", "d", UNOWNED];
/// The files in each of those folders, besides one named `keep` that nothing touches.
pub const OLD_FILES: [&str; 2] = ["old1", "old2"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Piece {
    /// A new file at this path.
    File(String),
    /// New content for a file of the first commit.
    Edit(String),
    /// The deletion of a file of the first commit.
    Deletion(String),
    /// This line in [`LIST`].
    Line(String),
}

pub type Pieces = BTreeSet<Piece>;

impl fmt::Debug for Piece {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(out, "{path}"),
            Self::Edit(path) => write!(out, "edit of {path}"),
            Self::Deletion(path) => write!(out, "deletion of {path}"),
            Self::Line(line) => write!(out, "{line}"),
        }
    }
}

impl Piece {
    pub fn path(&self) -> &str {
        match self {
            Self::File(path) | Self::Edit(path) | Self::Deletion(path) => path,
            Self::Line(_) => LIST,
        }
    }

    pub fn is_line(&self) -> bool {
        matches!(self, Self::Line(_))
    }

    /// Whether a slice that makes it goes outside what it owns.
    pub fn is_outside(&self) -> bool {
        self.path().starts_with(UNOWNED)
    }

    /// The shell line that makes it. Repeating that changes nothing.
    pub fn write(&self) -> String {
        match self {
            Self::File(path) => format!("echo new {path} >{path}"),
            Self::Edit(path) => format!("echo edited {path} >{path}"),
            Self::Deletion(path) => format!("rm -f {path}"),
            Self::Line(line) => format!("grep -qx {line} {LIST} || echo {line} >>{LIST}"),
        }
    }

    /// The shell line that takes it back.
    pub fn take_back(&self) -> String {
        match self {
            Self::File(path) => format!("rm {path}"),
            Self::Edit(path) | Self::Deletion(path) => format!("echo old {path} >{path}"),
            Self::Line(line) => format!("sed -i '/^{line}$/d' {LIST}"),
        }
    }
}

pub fn paths(pieces: &Pieces) -> BTreeSet<&str> {
    pieces.iter().map(Piece::path).collect()
}

pub fn inside(pieces: &Pieces) -> Pieces {
    pieces.iter().filter(|piece| !piece.is_outside()).cloned().collect()
}

/// The script that writes the files of the first commit.
pub fn first_files() -> String {
    let (folders, files) = (FOLDERS.join(" "), OLD_FILES.join(" "));
    format!(
        "echo top >{LIST}\n\
         for d in {folders}; do mkdir $d; for f in keep {files}; do echo old $d/$f >$d/$f; done; done"
    )
}

/// The pieces in a tree, from each of its lines with the path of its file. It is an error if
/// something is there twice, or is no piece.
pub fn in_lines<'a>(lines: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Pieces, String> {
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    lines.for_each(|(path, line)| files.entry(path).or_default().push(line));

    let mut pieces = Pieces::new();
    let list = files.remove(LIST).unwrap_or_default();
    let is_sound = list.first() == Some(&"top")
        && list[1..]
            .iter()
            .all(|&line| line.starts_with("line-") && pieces.insert(Piece::Line(line.into())));
    if !is_sound {
        return Err(format!("{LIST} holds {list:?}"));
    }
    for folder in FOLDERS {
        for name in OLD_FILES.into_iter().chain(["keep"]) {
            let path = format!("{folder}/{name}");
            if !files.contains_key(&*path) {
                pieces.insert(Piece::Deletion(path));
            }
        }
    }
    for (path, lines) in files {
        match lines[..] {
            [line] if line == format!("old {path}") => {}
            [line] if line == format!("new {path}") => pieces.extend([Piece::File(path.into())]),
            [line] if line == format!("edited {path}") => pieces.extend([Piece::Edit(path.into())]),
            _ => return Err(format!("{path} holds {lines:?}")),
        }
    }
    Ok(pieces)
}

/// The pieces in the files of a checkout.
pub fn in_folder(root: &Path) -> Result<Pieces, String> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(|e| e.file_name() != ".git") {
        let entry = entry.map_err(|error| error.to_string())?;
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(root).unwrap().display().to_string();
            files.push((path, crate::common::read(entry.path())));
        }
    }
    in_lines(files.iter().flat_map(|(path, text)| text.lines().map(move |line| (&**path, line))))
}

/// The pieces that a patch makes. It is an error if it takes one back, or makes one twice.
pub fn in_patch(patch: &str) -> Result<Pieces, String> {
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    for line in patch.lines().filter(|line| !line.starts_with("+++") && !line.starts_with("---")) {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("+new", path) => added.push(Piece::File(path.into())),
            ("+edited", path) => added.push(Piece::Edit(path.into())),
            ("-old", path) => removed.push(path),
            _ if line.starts_with("+line-") => added.push(Piece::Line(line[1..].into())),
            _ if line.starts_with(['+', '-']) => return Err(format!("the patch has `{line}`")),
            _ => {}
        }
    }
    removed.retain(|&path| !added.contains(&Piece::Edit(path.into())));
    added.extend(removed.into_iter().map(|path| Piece::Deletion(path.into())));
    let pieces: Pieces = added.iter().cloned().collect();
    if pieces.len() == added.len() { Ok(pieces) } else { Err(format!("the patch has {added:?}")) }
}

/// Requires that `place` holds all of `least` and nothing beyond `most`, and gives what it holds.
pub fn between(
    place: &str,
    found: Result<Pieces, String>,
    least: &Pieces,
    most: &Pieces,
) -> Pieces {
    let found = found.unwrap_or_else(|error| super::fault(format!("in {place}, {error}")));
    let (lacking, extra) = (least - &found, &(&found - most) - least);
    require!(extra.is_empty(), "{place} should not have {extra:?}");
    require!(lacking.is_empty(), "{place} lacks {lacking:?}");
    found
}

pub fn exactly(place: &str, found: Result<Pieces, String>, expected: &Pieces) {
    between(place, found, expected, expected);
}
