//! Replays a repository's own history, in which a finding is most likely a false alarm.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use slicetree::contract::{Checker, Side, Source};

use crate::Result;
use crate::facts::Language;
use crate::folder::names_in;

struct Repository<'a> {
    path: &'a Path,
    blobs: Mutex<Child>,
}

struct Tree<'a> {
    repository: &'a Repository<'a>,
    ids: BTreeMap<String, String>,
}

impl<'a> Repository<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let mut git = Command::new("git");
        git.arg("-C")
            .arg(path)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        Ok(Self { path, blobs: Mutex::new(git.spawn()?) })
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new("git").arg("-C").arg(self.path).args(arguments).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    fn tree(&'a self, commit: &str) -> Result<Tree<'a>> {
        let listing = self.git(&["ls-tree", "-rz", commit])?;
        let files = listing
            .split('\0')
            .filter(|it| it.starts_with("100"))
            .filter_map(|it| it.split_once('\t'));
        let ids = files
            .map(|(details, path)| (path.to_owned(), details["100644 blob ".len()..].to_owned()));
        Ok(Tree { repository: self, ids: ids.collect() })
    }
}

impl Tree<'_> {
    fn changed_since(&self, old: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.ids.keys().chain(old.ids.keys()).collect();
        paths
            .into_iter()
            .filter(|path| self.ids.get(*path) != old.ids.get(*path))
            .cloned()
            .collect()
    }
}

impl Source for Tree<'_> {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.ids.get(path).cloned())
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(id) = self.ids.get(path) else { return Ok(None) };
        let mut git = self.repository.blobs.lock().expect("no reader panics");
        git.stdin.as_mut().expect("it is piped").write_all(format!("{id}\n").as_bytes())?;
        let (mut output, mut header) =
            (BufReader::new(git.stdout.as_mut().expect("it is piped")), String::new());
        output.read_line(&mut header)?;
        let size: usize = header
            .trim_end()
            .rsplit(' ')
            .next()
            .unwrap_or_default()
            .parse()
            .map_err(io::Error::other)?;
        let mut content = vec![0; size + 1];
        output.read_exact(&mut content)?;
        content.pop();
        Ok(Some(content))
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        Ok(names_in(&self.ids, dir, false))
    }

    fn dirs(&self, dir: &str) -> io::Result<Vec<String>> {
        Ok(names_in(&self.ids, dir, true))
    }
}

/// Takes the newest merges in which both parents changed source. Gives the number with a finding.
pub fn merges(path: &Path, language: Language, count: usize) -> Result<usize> {
    let (repository, checker) = (Repository::open(path)?, Checker::default());
    let (mut done, mut flagged) = (0, 0);
    for line in
        repository.git(&["rev-list", "--merges", "--first-parent", "--parents", "HEAD"])?.lines()
    {
        let [merge, ours, theirs] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let base = repository.git(&["merge-base", ours, theirs])?;
        if base.is_empty() || base == ours {
            continue;
        }
        let (before, afters) =
            (repository.tree(&base)?, [repository.tree(ours)?, repository.tree(theirs)?]);
        let changed = afters.each_ref().map(|after| after.changed_since(&before));
        if !changed.iter().all(|paths| paths.iter().any(|path| language.handles_path(path))) {
            continue;
        }
        let sides = [0, 1].map(|at| Side {
            before: &before,
            after: &afters[at],
            changed: &changed[at],
            has_landed: false,
        });
        let found = checker.outdated_uses(&sides, &repository.tree(merge)?)?;
        for it in found.iter().map(|it| &it.violation) {
            eprintln!(
                "{merge:.10} {}:{:?} {:?} {}: {:?}",
                it.path, it.line, it.symbol, it.message, it.found
            );
        }
        (done, flagged) = (done + 1, flagged + usize::from(!found.is_empty()));
        if done == count {
            break;
        }
    }
    println!("merges: {done}, {flagged} with a finding");
    Ok(flagged)
}

/// Prints what `frozen` finds in each of the newest commits, to be judged by reading it.
pub fn commits(path: &Path, entries: &[String], count: usize) -> Result<()> {
    let (repository, checker) = (Repository::open(path)?, Checker::default());
    let commits =
        repository.git(&["rev-list", "--first-parent", "-n", &count.to_string(), "HEAD"])?;
    for commit in commits.lines() {
        let (old, new) = (repository.tree(&format!("{commit}^"))?, repository.tree(commit)?);
        for it in checker.frozen(&old, &new, entries, &new.changed_since(&old))? {
            println!("{commit:.10} {}: {}", it.path, it.message);
        }
    }
    Ok(())
}
