//! `init`, and the plan's file in the checkout.

use super::plan;
use crate::common::{Sandbox, read, write};

fn written_for(files: &[(&str, &str)]) -> toml::Table {
    let sandbox = Sandbox::new("");
    files.iter().for_each(|(name, text)| write(&sandbox.repo.join(name), text));
    sandbox.sh("cd a; slicetree init; slicetree validate");
    read(sandbox.repo.join("a/slices.toml")).parse().unwrap()
}

const MANIFEST: (&str, &str) =
    ("package.json", r#"{"scripts": {"test": "vitest", "prepare": "husky"}}"#);

#[test]
fn each_lock_file_gives_its_tools_commands() {
    for (lock, text, install, test) in [
        ("package-lock.json", "", "npm ci", "npm test"),
        ("pnpm-lock.yaml", "", "pnpm install --frozen-lockfile", "pnpm test"),
        ("yarn.lock", "# v1", "yarn install --frozen-lockfile", "yarn test"),
        ("yarn.lock", "__metadata:", "yarn install --immutable", "yarn test"),
        ("uv.lock", "name = \"pytest\"", "uv sync", "uv run --no-sync pytest"),
        ("poetry.lock", "", "poetry install", "poetry run python -m unittest"),
        ("Cargo.lock", "", "cargo fetch", "cargo test --workspace"),
        ("go.sum", "", "go mod download", "go test ./..."),
    ] {
        let plan = written_for(&[MANIFEST, (if lock == "go.sum" { "go.mod" } else { lock }, text)]);
        assert!(plan["setup"]["run"].as_str().unwrap().contains(install), "{plan}");
        assert_eq!(plan["setup"]["inputs"][0].as_str(), Some(lock));
        assert_eq!(plan["verify"].as_str(), Some(test));
        assert_eq!(plan["regenerate"][lock]["inputs"], plan["append"]);
    }
}

#[test]
fn several_languages_are_joined_and_an_install_that_builds_is_not_copied() {
    let plan =
        written_for(&[MANIFEST, ("pnpm-lock.yaml", ""), ("package-lock.json", ""), ("go.mod", "")]);
    assert_eq!(plan["verify"].as_str(), Some("pnpm test && go test ./..."));
    let builds = ("b/package.json", r#"{"scripts": {"postinstall": "prisma generate"}}"#);
    let plan = written_for(&[("package.json", "{}"), builds, ("package-lock.json", "")]);
    assert_eq!((plan["setup"].as_str(), plan.get("verify")), (Some("npm ci"), None));
}

#[test]
fn a_plan_that_lies_untracked_changes_no_landing() {
    let sandbox = Sandbox::new("");
    write(&sandbox.repo.join("plans/next.toml"), plan("", &[("a", "")]));
    sandbox.sh("slicetree init new.toml; slicetree try --name t -- touch a/new");
    assert!(sandbox.json("merge t").ok().doc()["landed"]["commit"].is_string());
    sandbox.sh("rm new.toml");
    assert_eq!(sandbox.json("start plans/next.toml").ok().doc()["notes"], serde_json::json!([]));
}
