//! Commit hooks as findings in a slice's own round.

use super::{WRITER, plan};
use crate::common::Sandbox;

const SLICES: [(&str, &str); 3] = [("a", ""), ("b", ""), ("c", "")];

#[test]
fn every_slice_hears_of_the_hook_before_any_merge_and_sees_what_it_changed() {
    let command = "command = 'grep -q ^+tidy && echo tidy > $SLICETREE_SLICE/new || echo messy > $SLICETREE_SLICE/new'";
    let sandbox = Sandbox::new(&plan(command, &SLICES));
    sandbox.hook("pre-commit", "grep -q messy */new || exit 0; sed -i s/messy/tidy/ */new; false");
    let events = sandbox.run("run --events").ok().stdout;
    let (before, after) = events.split_once(r#""event":"merging""#).unwrap();
    assert_eq!((before.matches("sent-back").count(), after.matches("sent-back").count()), (3, 0));
    assert_eq!(sandbox.sh("cat */new | xargs"), "tidy tidy tidy");
}

#[test]
fn a_merge_names_all_that_a_hook_refuses_and_no_other() {
    let sandbox = Sandbox::started(&plan("", &SLICES));
    sandbox.hook("pre-commit", "! grep -q messy */new");
    for (slice, text) in [("a", "messy"), ("b", "tidy"), ("c", "messy")] {
        sandbox.edit(slice, &format!("echo {text} > {slice}/new"));
    }
    sandbox.json("merge").finds(&["verify a", "verify c"]);
}

#[test]
fn a_slice_that_passes_only_beside_an_earlier_one_still_lands() {
    let sandbox = Sandbox::new(&plan(WRITER, &SLICES[..2]));
    sandbox.hook("pre-commit", "test -e a/new");
    sandbox.json("run").ok();
}
