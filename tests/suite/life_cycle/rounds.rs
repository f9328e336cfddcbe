//! `rounds` means the same under `run` and under the hooks.

use super::*;
use crate::claude::{Agent, lazy};

#[test]
fn a_slice_gets_as_many_tries_under_the_hook_as_under_run() {
    each([1, 3], |rounds: usize| {
        let top = format!("rounds = {rounds}\ncommand = 'echo >> ~/tries; echo x > b/f.txt'");
        let plan = plan(&top, &[("a", "")]);
        let sandbox = Sandbox::new(&plan);
        sandbox.json("run").finds(&["outside a b/f.txt"]);
        assert_eq!(sandbox.sh("wc -l < ~/tries"), rounds.to_string());

        let sandbox = lazy(&plan);
        let agent = Agent::claiming(&sandbox, "a");
        agent.sh("echo x > b/f.txt");
        for _ in 1..rounds {
            agent.stop().exits(2);
        }
        agent.stop().ok();
        sandbox.json("merge").finds(&["outside a b/f.txt"]);
    });
}

#[test]
fn the_greatest_number_of_rounds_does_not_overflow_on_resuming() {
    // The second round strays, and the third takes that back.
    let command =
        "echo $SLICETREE_ROUND >> a/new; rm -f b/new; [ $SLICETREE_ROUND != 2 ] || touch b/new";
    let top = format!("rounds = {}\ncommand = '{command}'", u32::MAX);
    let sandbox = Sandbox::new(&plan(&top, &[("a", "")]));
    sandbox.json("run --no-merge").ok();
    sandbox.json("run --slice a").ok();
    assert_holds(&sandbox, "main", &["a/new +1", "a/new +2", "a/new +3"]);
}
