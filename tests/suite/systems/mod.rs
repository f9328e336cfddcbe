//! File systems and limits that are not those of a developer's Linux machine.

mod letter_case;
mod overlay;

use std::os::unix::fs::MetadataExt;

use crate::common::{PLAN, Sandbox, compile, write};

fn plan_with_command(command: &str) -> String {
    format!("verify = 'true'\ncommand = '{command}'\n{PLAN}")
}

#[test]
fn locks_follow_the_rules_of_nfs() {
    let mut sandbox = Sandbox::new(&plan_with_command("echo new > $SLICETREE_SLICE/f.txt"));
    let rules = compile("tests/suite/systems/nfs_locks.c", &["-shared", "-fPIC"]);
    sandbox.env.push(("LD_PRELOAD".into(), rules.into()));
    sandbox.try_sh(&sandbox.repo, "flock --exclusive 0 < other.txt").exits(65);
    // As if an update of refs had been killed.
    write(&sandbox.repo.join(".git/slicetree/pending-refs"), "");
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("cat a/f.txt"), "new");
}

#[test]
fn few_open_files_serve_many_cores_and_slices() {
    let slices = (0..24).map(|n| format!("[[slice]]\nname = 'm{n}'\nfiles = 'm{n}/'\n"));
    let command = "command = 'echo new > $SLICETREE_SLICE/new; sleep 1'";
    let sandbox = Sandbox::empty("");
    for (module, package, file) in
        (0..24).flat_map(|m| (0..2).flat_map(move |p| (0..17).map(move |f| (m, p, f))))
    {
        let path = format!("m{module}/src/main/java/com/example/app/p{package}/F{file}.java");
        write(&sandbox.repo.join(path), "class F {}");
    }
    let sandbox = sandbox.filled(&format!("name = 'r'\n{command}\n{}", String::from_iter(slices)));
    sandbox.sh("ulimit -n 256; RAYON_NUM_THREADS=24 slicetree run");
    assert_eq!(sandbox.sh("cat m*/new | wc -l"), "24");
}

#[test]
fn all_that_is_stored_in_a_shared_repository_is_the_groups() {
    let plan = plan_with_command("echo new > $SLICETREE_SLICE/f.txt; git commit -qam New");
    let sandbox = Sandbox::empty("--shared=group").filled(&plan);
    sandbox.sh("umask 077; slicetree run --no-merge; slicetree merge a; slicetree discard b");
    // A private copy is for the commands of one user, and so is a spare.
    let closed = r"find .git/slicetree .git/worktrees .git/objects .git/refs \
        -name slicetree-private -prune -o -name COMMIT_EDITMSG -o -name trash -prune -o -name spares -prune -o \
        \( -type d ! -perm -g=rwx -o -type f -perm -u=w ! -perm -g=rw -o -type f ! -perm -g=r \) -print";
    assert_eq!(sandbox.sh(closed), "");
}

#[test]
fn new_files_get_the_group_and_the_access_list_of_their_folder() {
    // The owner may do all, user 61000 may read and write, and others may do nothing.
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let entries = [(1, 7, !0), (2, 6, 61000), (4, 5, !0), (16, 7, !0), (32, 0, !0)].map(entry);
    let list = [&2_u32.to_le_bytes()[..], &entries.concat()].concat();

    let sandbox = Sandbox::new(PLAN);
    for dir in [&sandbox.top, &sandbox.repo.join("a")] {
        rustix::fs::setxattr(
            dir,
            "system.posix_acl_default",
            &list,
            rustix::fs::XattrFlags::empty(),
        )
        .unwrap();
    }
    // Only root can give a folder to a group that it is not in.
    sandbox.sh("chgrp 61000 .. a || test $(id -u) != 0; chmod g+s .. a; git worktree add -q ../plain; slicetree start");
    let look = |file: std::path::PathBuf| {
        let mut list = [0; 256];
        let length = rustix::fs::getxattr(&file, "system.posix_acl_access", &mut list).unwrap();
        let found = file.metadata().unwrap();
        (found.gid(), found.mode(), list[..length].to_vec())
    };
    assert_eq!(look(sandbox.slice("b").join("b/f.txt")), look(sandbox.top.join("plain/b/f.txt")));
    sandbox.sh("echo new > ../repo.r.a/a/f.txt; slicetree merge; echo new > a/by-hand");
    assert_eq!(look(sandbox.repo.join("a/f.txt")), look(sandbox.repo.join("a/by-hand")));
}
