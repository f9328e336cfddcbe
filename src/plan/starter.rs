//! The plan that `slicetree init` writes, with the commands that a project's lock files call for.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use toml::Value;

/// The commented plan that `slicetree init` writes for a project that has no lock file.
pub const STARTER: &str = include_str!("starter.toml");

#[derive(Clone, Copy)]
struct Tool {
    lock: &'static str,
    /// What the lock file says, if several tools have one of this name.
    sign: &'static str,
    manifests: &'static str,
    /// What else the install depends on.
    settings: &'static [&'static str],
    install: &'static str,
    outputs: &'static [&'static str],
    test: &'static str,
    relock: &'static str,
}

const NPM: Tool = Tool {
    lock: "package-lock.json",
    sign: "",
    manifests: "**/package.json",
    settings: &[".npmrc", "patches/"],
    install: "npm ci",
    outputs: &["**/node_modules"],
    test: "npm test",
    relock: "npm install --package-lock-only",
};

const UV: Tool = Tool {
    lock: "uv.lock",
    sign: "",
    manifests: "**/pyproject.toml",
    settings: &[".python-version", "uv.toml"],
    install: "uv sync --locked",
    outputs: &[".venv"],
    test: "uv run --no-sync pytest",
    relock: "uv lock",
};

/// Of those with the same manifests, the first that has its lock file counts.
const TOOLS: [Tool; 8] = [
    Tool {
        lock: "pnpm-lock.yaml",
        settings: &["pnpm-workspace.yaml", ".pnpmfile.cjs", ".npmrc", "patches/"],
        install: "pnpm install --frozen-lockfile",
        test: "pnpm test",
        relock: "pnpm install --lockfile-only --no-frozen-lockfile",
        ..NPM
    },
    Tool {
        lock: "yarn.lock",
        sign: "__metadata:",
        settings: &[".yarnrc.yml", ".yarn/patches/"],
        install: "yarn install --immutable",
        outputs: &["**/node_modules", ".pnp.*", ".yarn/{cache,unplugged,install-state.gz}"],
        test: "yarn test",
        relock: "yarn install --mode update-lockfile",
        ..NPM
    },
    Tool {
        lock: "yarn.lock",
        settings: &[".yarnrc", ".npmrc", "patches/"],
        install: "yarn install --frozen-lockfile",
        test: "yarn test",
        relock: "yarn install",
        ..NPM
    },
    NPM,
    UV,
    Tool {
        lock: "poetry.lock",
        settings: &[".python-version", "poetry.toml"],
        install: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
        test: "poetry run pytest",
        relock: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry lock",
        ..UV
    },
    Tool {
        lock: "Cargo.lock",
        sign: "",
        manifests: "**/Cargo.toml",
        settings: &[".cargo/", "rust-toolchain*"],
        // It is for the dependencies, so the project's own code need not compile yet.
        install: "cargo fetch --locked && { cargo test --workspace --no-run || true; }",
        outputs: &["target"],
        test: "cargo test --workspace",
        relock: "cargo fetch",
    },
    Tool {
        lock: "go.sum",
        sign: "",
        manifests: "**/go.mod",
        settings: &["go.work"],
        install: "go mod download",
        outputs: &[],
        test: "go test ./...",
        relock: "go mod tidy",
    },
];

/// The starter plan for the project whose top is `root`.
pub(crate) fn starter_for(root: &Path) -> String {
    let read = |name| fs::read_to_string(root.join(name)).ok();
    let mut tools = Vec::from(TOOLS);
    // A Go module has no lock file until it has a dependency.
    let found = |tool: &Tool| read(if tool.lock == "go.sum" { "go.mod" } else { tool.lock });
    tools.retain(|tool| found(tool).is_some_and(|text| text.contains(tool.sign)));
    tools.dedup_by_key(|tool| tool.manifests);
    if tools.is_empty() {
        return STARTER.into();
    }

    let test = |tool: &Tool| match tool.manifests {
        it if it == NPM.manifests => {
            let script = &manifest(&root.join("package.json"))["scripts"]["test"];
            script.as_str().filter(|it| !it.contains("no test specified")).map(|_| tool.test.into())
        }
        it if it == UV.manifests && !read(tool.lock)?.contains("name = \"pytest\"") => {
            Some(tool.test.replace("pytest", "python -m unittest"))
        }
        _ => Some(tool.test.to_owned()),
    };
    let all = |of: fn(&Tool) -> Vec<&'static str>| Vec::from_iter(tools.iter().flat_map(of));
    let run = Value::from(all(|it| vec![it.install]).join(" && "));
    let inputs = Value::from(all(|it| [&[it.lock, it.manifests], it.settings].concat()));
    let outputs = Value::from(all(|it| it.outputs.into()));
    let setup = match tools[0].manifests == NPM.manifests && installs_own_code(root) {
        true => format!("setup = {run}"),
        false => format!(
            "# Runs once for each version of its inputs, and its outputs are copied to other worktrees.\n\
             setup.run = {run}\nsetup.inputs = {inputs}\nsetup.outputs = {outputs}"
        ),
    };
    let tests = Vec::from_iter(tools.iter().filter_map(test));
    let relock = |tool: &Tool| {
        let (run, inputs) = (Value::from(tool.relock), Value::from(vec![tool.manifests]));
        format!("regenerate.{} = {{ run = {run}, inputs = {inputs} }}", Value::from(tool.lock))
    };
    let line = |line: &str| match line.split(' ').nth(1).filter(|_| line.starts_with('#')) {
        Some("setup") => setup.clone(),
        Some("verify") if !tests.is_empty() => with_value(line, tests.join(" && ").into()),
        Some("append") => with_value(line, all(|it| vec![it.manifests]).into()),
        Some("regenerate") => Vec::from_iter(tools.iter().map(relock)).join("\n"),
        _ => line.into(),
    };
    STARTER.lines().map(|it| line(it) + "\n").collect()
}

/// A commented-out line of the starter, in force and with another value.
fn with_value(line: &str, value: Value) -> String {
    let key = line.split(' ').nth(1).unwrap_or_default();
    format!("{:37} #{}", format!("{key} = {value}"), line.rsplit('#').next().unwrap_or_default())
}

fn manifest(file: &Path) -> Json {
    let text = fs::read_to_string(file).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Whether an install runs or copies the project's code, and so depends on more than its manifests.
fn installs_own_code(root: &Path) -> bool {
    let walk =
        ignore::WalkBuilder::new(root).filter_entry(|it| it.file_name() != "node_modules").build();
    walk.flatten().filter(|it| it.file_name() == "package.json").any(|file| {
        let manifest = manifest(file.path());
        let scripts =
            ["preinstall", "install", "postinstall", "prepare"].map(|it| &manifest["scripts"][it]);
        let sets_hooks = |script: &str| matches!(script, "husky" | "husky install");
        scripts.iter().filter_map(|it| it.as_str()).any(|script| !sets_hooks(script))
            || manifest.to_string().contains("\"file:")
    })
}
