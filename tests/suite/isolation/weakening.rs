//! Tests are not weakened to pass.

use super::each;
use crate::common::{Sandbox, write};

const TESTS: &str = "test('adds', () => { expect(add(1, 2)).toBe(3) })
test('negates', () => { expect(negate(1)).toBe(-1) })
";

/// A run of slice a, with these lines, in a repository that has `a/math.test.js`.
fn with_tests(top: &str, lines: &str) -> Sandbox {
    let sandbox = Sandbox::empty("");
    write(&sandbox.repo.join("a/math.test.js"), TESTS);
    sandbox.filled(&format!("name = 'r'\n{top}\n[[slice]]\nname = 'a'\nfiles = 'a/'\n{lines}"))
}

fn edited(top: &str, lines: &str, edit: &str) -> Sandbox {
    let sandbox = with_tests(top, lines);
    sandbox.json("start").ok();
    sandbox.edit("a", edit);
    sandbox
}

const WEAKENINGS: [&str; 4] = [
    "rm a/math.test.js",
    "sed -i /negates/d a/math.test.js",
    "sed -i '2s/^test/test.skip/' a/math.test.js",
    "sed -i '1s/^test/test.only/' a/math.test.js",
];

#[test]
fn a_test_that_is_deleted_skipped_or_left_out_is_a_finding() {
    each(WEAKENINGS, |edit| {
        let sandbox = edited("verify = 'true'", "", edit);
        for command in ["check a", "merge"] {
            let report = sandbox.json(command).finds(&["verify a a/math.test.js"]);
            assert!(report.stdout.contains("removes_tests"), "{report}");
        }
        assert_eq!(sandbox.sh("cat a/math.test.js"), TESTS.trim_end());
    });
}

#[test]
fn it_is_none_without_a_verify_or_with_removes_tests() {
    for (top, lines) in [("", ""), ("verify = 'true'", "removes_tests = true")] {
        edited(top, lines, WEAKENINGS[0]).json("merge").ok();
    }
}

#[test]
fn tests_may_be_moved_renamed_and_rewritten() {
    let edits = [
        "mkdir a/tests; mv a/math.test.js a/tests/sums.test.js",
        "sed -i s/negates/inverts/ a/math.test.js",
        "sed -i 's/add(1, 2)).toBe(3/add(2, 2)).toEqual(4/' a/math.test.js",
    ];
    each(edits, |edit| drop(edited("", "verify = 'true'", edit).json("merge").ok()));
}

#[test]
fn test_files_that_changed_after_a_failed_verify_are_listed() {
    let command = r#"command = '''echo $SLICETREE_ROUND > a/f.txt; echo "test('new', () => {})" > a/new.test.js
        [ $SLICETREE_ROUND = 1 ] || sed -i 's/toBe(3)/toBe(4)/' a/math.test.js'''"#;
    let sandbox = with_tests("verify = 'grep -v 1 a/f.txt'", command);
    let notes = sandbox.json("run").ok().doc()["notes"].to_string();
    assert!(notes.contains("so review them: a/math.test.js\""), "{notes}");
}
