//! Cases from a repository's own merges: the files that both parents changed.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

const EXTENSIONS: [&str; 10] = ["rs", "cs", "java", "js", "ts", "tsx", "go", "py", "json", "toml"];

pub fn write_cases(repo: &Path, cases: &Path, most: usize) -> io::Result<()> {
    let git = |arguments: &[&str]| Command::new("git").arg("-C").arg(repo).args(arguments).output();
    let lines = |arguments: &[&str]| {
        io::Result::Ok(Vec::from_iter(
            String::from_utf8_lossy(&git(arguments)?.stdout).lines().map(String::from),
        ))
    };
    let mut written = 0;
    for merge in lines(&["rev-list", "--merges", "--parents", "HEAD"])? {
        let [merged, ours, theirs] = merge.split(' ').collect::<Vec<_>>()[..] else { continue };
        let [base] = &lines(&["merge-base", "--all", ours, theirs])?[..] else { continue };
        let changed =
            |old, new| lines(&["diff-tree", "-r", "--name-only", "--diff-filter=AM", old, new]);
        let mut paths = changed(base, ours)?;
        for others in [changed(base, theirs)?, changed(ours, theirs)?] {
            paths.retain(|path| others.contains(path));
        }
        paths.retain(|path| path.rsplit_once('.').is_some_and(|(_, it)| EXTENSIONS.contains(&it)));
        for (version, commit) in
            [("base", &base[..]), ("ours", ours), ("theirs", theirs), ("merged", merged)]
        {
            for path in &paths {
                let (shown, file) = (
                    git(&["show", &format!("{commit}:{path}")])?,
                    cases.join(merged).join(version).join(path),
                );
                if let Some(folder) = file.parent().filter(|_| shown.status.success()) {
                    fs::create_dir_all(folder)?;
                    fs::write(&file, shown.stdout)?;
                }
            }
        }
        written += usize::from(!paths.is_empty());
        if written == most {
            break;
        }
    }
    Ok(())
}
