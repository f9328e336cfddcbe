//! Work that was on disk is still there if the power fails just after a command.

use crate::common::{PLAN, Sandbox, write};

/// `shutdown -f` commits the file system's journal, and drops all content that was not flushed.
const SCRIPT: &str = r#"
    truncate -s 320M ~/disk; mkfs.$1 -q ~/disk; mkdir ~/m; mount -o loop ~/disk ~/m
    git clone -q . ~/m/repo; cd ~/m/repo; slicetree start; sync -f .
    (cd ../repo.r.a; echo precious > a/new; echo secret > .env; sync a/new .env
        echo committed > a/f.txt; sync a/f.txt; git commit -qam Work)
    slicetree $2
    cd; xfs_io -x -c 'shutdown -f' m; until umount m; do sleep 0.1; done; mount -o loop disk m
    cd m/repo; git fsck --no-dangling; test -z "$(git status -s)"
    if [ $2 = merge ]; then grep precious a/new; slicetree undo; else slicetree restore a; fi
    cd ../repo.r.a; grep precious a/new; grep committed a/f.txt; grep secret .env"#;

#[test]
#[ignore = "needs root, a loop device and xfsprogs"]
fn a_power_cut_after_merge_or_discard_loses_nothing() {
    for file_system in ["ext4", "xfs"] {
        for command in ["merge", "discard"] {
            let sandbox = Sandbox::new(PLAN);
            write(&sandbox.top.join("home/cut"), SCRIPT);
            sandbox.sh(&format!("timeout 60 unshare -m sh -ex ~/cut {file_system} {command}"));
        }
    }
}
