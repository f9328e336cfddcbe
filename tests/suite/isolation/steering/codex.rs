//! The manual's recipe for Codex lets the agent commit.

use std::path::Path;

use crate::common::{Sandbox, read, write_script};

/// Runs the recipe with a `codex` that ends in `script`, where `$roots` is a TOML list of the
/// folders that the recipe adds.
fn run_recipe(script: &str) -> Sandbox {
    let manual = read(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/recipes.md"));
    let recipe = manual.lines().find(|line| line.starts_with("command = 'codex ")).unwrap();
    let recipe = recipe.replace("'codex ", "'~/codex ");
    let sandbox =
        Sandbox::new(&format!("{recipe}\nslice = [{{ name = 'a', files = 'a/', rounds = 1 }}]"));
    let gather = r#"for word; do
        if [ "$last" = --add-dir ]; then roots="$roots'$word',"; fi; last=$word
    done; roots="[$roots]""#;
    write_script(&sandbox.top.join("home/codex"), &format!("{gather}\n{script}"));
    sandbox.json("run").ok();
    sandbox
}

#[test]
fn the_recipe_names_both_git_directories() {
    let sandbox = run_recipe(
        r#"echo "$roots" > ~/given
        echo "['$SLICETREE_WORKTREE','$(realpath "$(git rev-parse --git-common-dir)")',]" > ~/wanted"#,
    );
    assert_eq!(sandbox.sh("cat ~/given"), sandbox.sh("cat ~/wanted"));
}

#[test]
#[ignore = "needs the Codex client"]
fn the_agent_commits_and_checks_in_the_real_sandbox() {
    let codex = std::env::var("SLICETREE_TEST_CODEX").expect("SLICETREE_TEST_CODEX names `codex`");
    // The repository is in the temporary folder, which Codex would otherwise leave writable.
    let sandbox = run_recipe(&format!(
        r#"mkdir ~/.codex; key=sandbox_workspace_write
        exec '{codex}' sandbox -c 'sandbox_mode="workspace-write"' -c "$key.writable_roots=$roots" \
            -c $key.exclude_slash_tmp=true -c $key.exclude_tmpdir_env_var=true -- \
            sh -ec 'echo new > a/f.txt; git add -A; git commit -qm Work; slicetree check a'"#
    ));
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "new\n");
}
