//! `frozen`, and calls that another slice has outdated.

use crate::common::{PLAN, Sandbox};

fn started(keys: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!("{keys}\n{PLAN}"));
    sandbox.sh(&format!("{script}; git add -A; git commit -qm Api; slicetree start"));
    sandbox
}

const TOTAL: &str = "echo 'def total(xs): return sum(xs)' > a/m.py";
const RENAME: &str = "sed -i s/total/sum_all/ a/m.py";
const USE: &str = "printf 'from a.m import total\\nprint(total([1]))\\n' > b/u.py";

#[test]
fn frozen_blames_the_slice_that_changed_what_an_entry_point_offers() {
    let script = format!("{TOTAL}; echo 'from a.m import total' > b/__init__.py");
    let sandbox = started("frozen = ['b/__init__.py']", &script);
    sandbox.edit("a", RENAME);
    sandbox.edit("b", "echo 'VERSION = 2' >> b/__init__.py");
    sandbox.json("merge").finds(&["contract a a/m.py"]);
    sandbox.json("merge b").ok();
}

#[test]
fn a_file_that_is_not_source_is_frozen_only_by_name() {
    let sandbox = started("frozen = ['a/', 'b/f.txt']", TOTAL);
    sandbox.edit("a", "echo more >> a/f.txt");
    sandbox.edit("b", "echo more >> b/f.txt");
    sandbox.json("merge").finds(&["contract b b/f.txt"]);
}

#[test]
fn a_use_of_what_another_slice_renamed_does_not_land_until_it_is_mended() {
    let sandbox = started("", TOTAL);
    sandbox.edit("a", RENAME);
    sandbox.edit("b", USE);
    let refused = sandbox.json("merge").finds(&["contract b,a b/u.py"]);
    refused.says("b uses `total` here, but a removed it from a/m.py:1, where `sum_all` is new");
    sandbox.sh("slicetree sync b --with a");
    sandbox.json("merge").finds(&["contract b,a b/u.py"]);
    sandbox.edit("b", "sed -i s/total/sum_all/ b/u.py");
    sandbox.json("merge").ok();
}

#[test]
fn the_target_can_be_either_side() {
    let sandbox = started("", TOTAL);
    sandbox.edit("b", USE);
    sandbox.sh(&format!("{RENAME}; git commit -qam Rename"));
    sandbox.json("merge").finds(&["contract b b/u.py"]).says("but the target removed it");
    sandbox.sh("slicetree sync b");
    sandbox.json("merge").finds(&["contract b b/u.py"]);

    let sandbox = started("", TOTAL);
    sandbox.edit("a", RENAME);
    sandbox.edit("b", USE);
    sandbox.json("merge b").ok();
    sandbox.json("merge a").finds(&["contract a b/u.py"]).says("the target uses `total` here");
}

#[test]
fn under_run_only_the_user_is_sent_back_and_its_brief_has_the_new_name() {
    let mend = "if slicetree brief b | grep -q sum_all; then sed -i s/total/sum_all/ b/u.py; fi";
    let plan = format!(
        "name = 'r'\n[[slice]]\nname = 'a'\nfiles = 'a/'\ncommand = '''echo a >> ../rounds; {RENAME}'''\n\
         [[slice]]\nname = 'b'\nfiles = 'b/'\ncommand = '''{USE}; {mend}'''\n"
    );
    let sandbox = Sandbox::new(&plan);
    sandbox.sh(&format!("{TOTAL}; git add -A; git commit -qm Api"));
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("cat ../rounds; grep -c sum_all b/u.py"), "a\n2");
}

#[test]
fn a_slice_that_comes_after_the_user_is_the_one_sent_back() {
    let (used, rename) =
        ("echo 'from b.m import total' > a/u.py", "sed -i s/total/sum_all/ b/m.py");
    let mend = "if slicetree brief b | grep -q sum_all; then echo 'total = sum_all' >> b/m.py; fi";
    let plan = format!(
        "name = 'r'\n[[slice]]\nname = 'a'\nfiles = 'a/'\ncommand = '''echo a >> ../rounds; {used} '''\n\
         [[slice]]\nname = 'b'\nafter = ['a']\nfiles = 'b/'\ncommand = '''{rename}; {mend}'''\n"
    );
    let sandbox = Sandbox::new(&plan);
    sandbox.sh("echo 'def total(): return 1' > b/m.py; git add -A; git commit -qm Api");
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("cat ../rounds; tail -n 1 b/m.py"), "a\ntotal = sum_all");
}
