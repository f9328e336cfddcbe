//! The examples in the README and the manual, run on the example project.
//! `UPDATE_DOCS=1 cargo test doc_examples` rewrites the output that the README shows.

use std::path::{Path, PathBuf};

use crate::common::{BINARY, Sandbox, assert_current, read};

fn source(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

/// The page's code blocks in this language, each with the heading that it stands under.
fn blocks(page: &str, language: &str) -> Vec<(String, String)> {
    let (mut found, mut heading) = (Vec::new(), "");
    let text = read(source(page));
    for (position, part) in text.split("```").enumerate() {
        if position % 2 == 0 {
            heading = part.lines().rfind(|line| line.starts_with('#')).unwrap_or(heading);
        } else if let Some(code) = part.strip_prefix(&format!("{language}\n")) {
            found.push((heading.to_owned(), code.to_owned()));
        }
    }
    found
}

#[test]
fn the_demo_tests_and_lands_two_slices() {
    let mut sandbox = Sandbox::empty("");
    sandbox.env.push(("SLICETREE".into(), BINARY.into()));
    let output = sandbox.sh(source("fixtures/tag-filter/demo.sh").to_str().unwrap());
    for part in ["Landed store and ui", ", tested.", "docs   unchanged"] {
        assert!(output.contains(part), "{output}");
    }
}

#[test]
fn the_readme_shows_real_output() {
    let mut readme = read(source("README.md"));
    for (_, session) in blocks("README.md", "console") {
        let mut sandbox = Sandbox::example();
        // Fixed dates give fixed commits.
        sandbox.env.extend(
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"]
                .map(|name| (name.into(), "2027-01-01T00:00:00Z".into())),
        );
        sandbox.sh("git commit -q --amend --reset-author --no-edit");
        let mut real = String::new();
        for command in session.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let output = sandbox.try_sh(&sandbox.repo, &format!("exec 2>&1; {command}")).stdout;
            real +=
                &format!("$ {command}\n{}", output.replace(sandbox.top.to_str().unwrap(), "/src"));
        }
        readme = readme.replacen(&session, &real, 1);
    }
    assert_current("README.md", &readme);
}

#[test]
fn every_plan_is_valid() {
    for page in
        ["README.md", "docs/plan.md", "docs/contracts.md", "docs/recipes.md", "docs/running.md"]
    {
        for (_, mut plan) in blocks(page, "toml") {
            if !plan.contains("[[slice]]") {
                let slice = "[[slice]]\nname = 'a'\nfiles = 'a/'\n";
                plan = if plan.starts_with("[slice.") {
                    format!("{slice}{plan}")
                } else {
                    format!("{plan}{slice}")
                };
            }
            slicetree::Plan::from_toml(&plan)
                .unwrap_or_else(|error| panic!("{page}: {error}\n{plan}"));
        }
    }
}

#[test]
fn every_script_in_the_manual_runs() {
    let work = "echo '*.log' >> .git/info/exclude; slicetree start; for slice in store ui; do slicetree exec $slice -- sh -c './implement.sh; echo notes > notes.log'; done";
    let landed = format!("{work}; slicetree merge");
    // What a page's reader has done before, and whether its lines are alternatives.
    let pages = [
        ("docs/running.md", "", false),
        ("docs/claude-code.md", "", false),
        ("docs/contracts.md", "", false),
        ("docs/performance.md", "", false),
        ("docs/reports.md", work, false),
        ("docs/safety.md", &landed, true),
    ];
    let mut count = 0;
    for (page, before, alternatives) in pages {
        // Building and testing slicetree itself is for CI.
        let scripts = blocks(page, "sh")
            .into_iter()
            .filter(|(_, script)| !script.contains("cargo ") && !script.contains("tests/run"));
        let mut exported: Option<(String, Sandbox)> = None;
        for (heading, script) in scripts {
            for script in
                if alternatives { script.lines().collect() } else { vec![script.as_str()] }
            {
                let mut sandbox = Sandbox::example();
                sandbox
                    .env
                    .push(("GITHUB_STEP_SUMMARY".into(), sandbox.top.join("summary").into()));
                sandbox.sh(before);
                // A section's next script runs on another machine, which has what the last one exported.
                if let Some((_, earlier)) =
                    exported.take().filter(|(earlier, _)| *earlier == heading)
                {
                    sandbox.sh(&format!(
                        "cd ..; rm -rf repo; git clone -q {0}/repo; cp -R {0}/export .",
                        earlier.top.display()
                    ));
                }
                let id = sandbox.sh("ls .git/slicetree/saved 2>/dev/null | grep store || :");
                sandbox.sh(&script.replace("/ID", &format!("/{id}")));
                exported = sandbox.top.join("export").exists().then(|| (heading.clone(), sandbox));
                count += 1;
            }
        }
    }
    assert!(count >= 12, "only {count} scripts were found");
}
