//! `claude install` and `claude uninstall`: the files under a project's `.claude`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{documents, settings};
use crate::error::{At, Error, Result};
use crate::system::files;

const FOLDER: &str = ".claude";

/// Which of a project's settings files gets the hooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// `.claude/settings.json`, which is meant to be committed.
    #[default]
    Shared,
    /// `.claude/settings.local.json`, which is one person's.
    Local,
}

impl Scope {
    const ALL: [Self; 2] = [Self::Shared, Self::Local];

    fn file(self, project: &Path) -> PathBuf {
        project.join(FOLDER).join(match self {
            Self::Shared => "settings.json",
            Self::Local => "settings.local.json",
        })
    }
}

/// What [`install`] or [`uninstall`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// The files that were written or deleted.
    pub files: Vec<PathBuf>,
    /// What was left alone, or will get in the way.
    pub notes: Vec<String>,
}

/// Adds slicetree's hooks to the settings of the project at `project`, with the implementer agent
/// and the orchestrator's skill. All else in the settings stays byte for byte, and repeating it
/// changes nothing.
///
/// ```
/// use slicetree::claude::{Scope, install, uninstall};
///
/// let project = tempfile::tempdir()?;
/// assert_eq!(install(project.path(), Scope::Shared)?.files.len(), 3);
/// uninstall(project.path())?;
/// assert!(!project.path().join(".claude").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn install(project: &Path, scope: Scope) -> Result<Changes> {
    let mut changes = Changes::default();
    changes.edit(&scope.file(project), settings::add_hooks)?;
    for (path, body) in documents::ALL {
        let file = project.join(FOLDER).join(path);
        changes.document(&file, Some(documents::sealed(body)))?;
    }
    for (other, file) in Scope::ALL.map(|scope| (scope, scope.file(project))) {
        let text = read(&file)?.unwrap_or_default();
        if settings::has_rival(&text) {
            changes.notes.push(format!(
                "{} has another WorktreeCreate hook; take it out, since a slice can be claimed only in a worktree that slicetree made",
                file.display()
            ));
        }
        if other != scope && settings::has_hooks(&text) {
            changes.notes.push(format!("{} has the hooks too", file.display()));
        }
    }
    Ok(changes)
}

/// Takes out what [`install`] added, from both settings files. An agent or a skill that was
/// edited stays, and so does every run and worktree.
pub fn uninstall(project: &Path) -> Result<Changes> {
    let mut changes = Changes::default();
    for scope in Scope::ALL {
        changes.edit(&scope.file(project), settings::remove_hooks)?;
    }
    for (path, _) in documents::ALL {
        changes.document(&project.join(FOLDER).join(path), None)?;
    }
    for file in &changes.files {
        let inner = file.strip_prefix(project).unwrap_or(file);
        files::prune_parents(project, files::as_bytes(inner));
    }
    Ok(changes)
}

impl Changes {
    fn edit(&mut self, file: &Path, edit: fn(&mut String) -> Result<(), String>) -> Result<()> {
        let before = read(file)?.filter(|text| !text.trim().is_empty());
        let before = before.unwrap_or_else(|| settings::EMPTY.into());
        let mut text = before.clone();
        edit(&mut text).map_err(|flaw| {
            Error::refused(
                format!("{} is left as it is: {flaw}", file.display()),
                "mend it, then repeat the command",
            )
        })?;
        if text == before {
            return Ok(());
        }
        let is_needed = text != settings::EMPTY || file.is_symlink();
        self.put(file, is_needed.then_some(&text))
    }

    fn document(&mut self, file: &Path, wanted: Option<String>) -> Result<()> {
        let present = read(file)?;
        if present.as_ref().is_some_and(|text| !documents::is_untouched(text)) {
            self.notes.push(format!("{} was edited, and is left alone", file.display()));
        } else if present.map(|text| text.replace("\r\n", "\n")) != wanted {
            self.put(file, wanted.as_deref())?;
        }
        Ok(())
    }

    fn put(&mut self, file: &Path, text: Option<&str>) -> Result<()> {
        self.files.push(file.into());
        match (text, fs::canonicalize(file).found_at(file)?) {
            (None, _) => files::remove(file),
            (Some(text), None) => files::write_atomically(file, text.as_bytes()),
            (Some(text), Some(real)) => replace(&real, text).at(file),
        }
    }
}

fn read(file: &Path) -> Result<Option<String>> {
    fs::read_to_string(file).found_at(file)
}

/// Settings may hold secrets, so the new text is never readable by more people than the old.
fn replace(file: &Path, text: &str) -> std::io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(fs::metadata(file)?.permissions())?;
    draft.persist(file)?;
    Ok(())
}
