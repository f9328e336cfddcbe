//! A run's logs, and the list of its steps. They outlive the run.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Store;
use crate::error::{At, Result};
use crate::report::Log;
use crate::state::{Run, SliceRecord};
use crate::system::{FileStat, files, sharing};

/// Has a line of JSON for each step when it begins, and another when it ends.
const STEPS: &str = "_steps.jsonl";

impl Store {
    pub fn logs_dir(&self, run: &Run) -> PathBuf {
        self.dir.join("logs").join(format!("{}-{}", run.name(), run.id))
    }

    /// The folder of logs that was last added to, of a run with this name or of any.
    pub fn last_logs_dir(&self, run: Option<&str>) -> Result<Option<PathBuf>> {
        let is_meant = |dir: &PathBuf| {
            run.is_none_or(|run| files::name_of(dir).rsplit_once('-').is_some_and(|it| it.0 == run))
        };
        let dirs = files::children(&self.dir.join("logs"))?.into_iter().filter(is_meant);
        let dated =
            dirs.filter_map(|dir| Some((FileStat::of(&dir.join(STEPS)).ok()??.modified, dir)));
        Ok(dated.max().map(|(_, dir)| dir))
    }

    /// The implementer's log or the brief of one round.
    pub fn round_file(
        &self,
        run: &Run,
        slice: &SliceRecord,
        round: u32,
        extension: &str,
    ) -> PathBuf {
        self.logs_dir(run).join(format!("{}.{round}.{extension}", slice.log_name()))
    }

    /// Makes an empty log. If `stem` has one already, it gets a number.
    pub fn new_log(&self, run: &Run, stem: &str) -> Result<PathBuf> {
        let dir = self.logs_dir(run);
        files::make_dirs(&dir)?;
        let (mut path, mut number) = (dir.join(format!("{stem}.log")), 1);
        loop {
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                created => return created.at(&path).map(|_| path),
            }
            path = dir.join(format!("{stem}-{number}.log"));
        }
    }

    /// A step that cannot be listed is taken all the same.
    pub fn list_step(&self, run: &Run, step: &Log) {
        let file = self.logs_dir(run).join(STEPS);
        let line = serde_json::to_string(step).unwrap_or_default() + "\n";
        let opened = File::options().create(true).append(true).open(&file);
        let _ = opened.and_then(|mut it| it.write_all(line.as_bytes()));
        sharing::apply(&file);
    }

    /// The steps that have logs in `dir`, in the order in which they began.
    pub fn steps(&self, dir: &Path) -> Vec<Log> {
        let text = fs::read(dir.join(STEPS)).unwrap_or_default();
        let mut steps = Vec::<Log>::new();
        for mut step in text.split(|it| *it == b'\n').flat_map(serde_json::from_slice::<Log>) {
            step.path = dir.join(files::name_of(&step.path));
            let is_same = |it: &&mut Log| it.path == step.path && it.seconds.is_none();
            match step.seconds.and_then(|_| steps.iter_mut().rev().find(is_same)) {
                Some(begun) => *begun = step,
                None => steps.push(step),
            }
        }
        steps
    }
}
