//! State that another release wrote.

use super::{picture, worked};
use crate::common::{Sandbox, read};

/// If this fails, mend the reader and not the sample: people have such state on their disks.
#[test]
fn state_of_format_1_is_read() {
    let sandbox = Sandbox::empty("");
    let mut shell = sandbox.command("sh", &sandbox.repo);
    shell.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/state-1/unpack.sh"));
    crate::common::Outcome::of(&mut shell).ok();

    let status = sandbox.json("status").ok().says("finished the landing");
    assert_eq!(status.slice("d")["files"][0]["path"], "d/f.txt");
    assert_eq!(sandbox.sh("cat a/f.txt c/f.txt; git status --porcelain"), "landed\nlanding");
    sandbox.run("undo").ok();
    assert_eq!(sandbox.edit("c", "cat c/f.txt"), "landing");
    sandbox.run("restore b").ok();
    assert_eq!(sandbox.edit("b", "cat b/f.txt notes.log"), "discarded\nrescued");
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat ?/f.txt"), "landed\ndiscarded\nlanding\nopen");
    sandbox.assert_tidy();
}

#[test]
fn state_of_a_later_format_or_damaged_state_is_refused_and_left_alone() {
    let sandbox = worked();
    let before = picture::of_all(&sandbox);
    for (file, text, why) in [
        ("runs/r.json", r#"{"format":2,"data":7}"#, "upgrade slicetree"),
        ("journal/remove.json", r#"{"format":2}"#, "upgrade slicetree"),
        ("runs/r.json", r#"{"format":1,"da"#, "runs/r.json"),
    ] {
        let path = sandbox.repo.join(".git/slicetree").join(file);
        let sound = std::fs::read(&path);
        std::fs::write(&path, text).unwrap();
        for command in ["status", "start", "merge", "discard", "clean"] {
            let outcome = sandbox.json(command).exits(2).says(why);
            assert_eq!(outcome.doc()["error"]["kind"], "state");
        }
        assert_eq!(read(&path), text);
        match sound {
            Ok(sound) => std::fs::write(&path, sound).unwrap(),
            Err(_) => std::fs::remove_file(&path).unwrap(),
        }
        picture::assert_same(&picture::of_all(&sandbox), &before);
    }
    sandbox.run("merge").ok();
}
