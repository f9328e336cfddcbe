//! The command reference and the schemas are what the binary says, so stale ones fail here.
//! `UPDATE_DOCS=1 cargo test cli_docs` rewrites them.

use std::path::Path;

use crate::common::{PLAN, Sandbox, assert_current, read};

const INTRODUCTION: &str = "\
# Commands

<!-- Made from `--help` by `UPDATE_DOCS=1 cargo test cli_docs`. Edit src/cli/args/ instead. -->

`slicetree COMMAND --help` prints the same. No command ever prompts. [Reports](reports.md) has the output formats and exit statuses.
";

/// The lines under a heading of a help text.
fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    lines.take_while(|line| line.starts_with(' ')).collect()
}

/// The two columns of a section of short help, with wrapped lines joined.
fn entries(help: &str, heading: &str) -> Vec<(String, String)> {
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in section(help, heading) {
        match (line.strip_prefix("        "), entries.last_mut()) {
            (Some(rest), Some((_, text))) => *text += &format!(" {}", rest.trim()),
            _ => {
                let (name, text) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                entries.push((name.into(), text.trim().into()));
            }
        }
    }
    entries.retain(|(name, _)| name != "help" && name != "-h, --help");
    entries
}

fn table(title: &str, rows: impl IntoIterator<Item = (String, String)>) -> String {
    let rows: String =
        rows.into_iter().map(|(name, text)| format!("| {name} | {} |\n", text.trim())).collect();
    if rows.is_empty() { rows } else { format!("\n| {title} | Meaning |\n|---|---|\n{rows}") }
}

fn flags(help: &str, headings: &[&str]) -> String {
    let entries = headings.iter().flat_map(|heading| entries(help, heading));
    table("Argument", entries.map(|(name, text)| (format!("`{name}`"), text)))
}

/// Every command with its summary, each followed by those under it.
fn commands(sandbox: &Sandbox, parent: &str) -> Vec<(String, String)> {
    let entries = entries(&sandbox.run(&format!("{parent} -h")).ok().stdout, "Commands:");
    let with_children = |(name, summary): (String, String)| {
        let name = format!("{parent} {name}").trim().to_owned();
        [vec![(name.clone(), summary)], commands(sandbox, &name)].concat()
    };
    entries.into_iter().flat_map(with_children).collect()
}

fn reference_for(sandbox: &Sandbox, name: &str) -> String {
    let [short, long] =
        ["-h", "--help"].map(|flag| sandbox.run(&format!("{name} {flag}")).ok().stdout);
    let (description, rest) = long.split_once("\n\nUsage: ").unwrap();
    let description = description.replacen("\n\n", ". ", 1);
    let description: Vec<_> =
        description.split("\n\n").map(|text| text.replace('\n', " ")).collect();
    let examples: Vec<_> = section(&long, "Examples:").into_iter().map(str::trim).collect();
    assert!(!examples.is_empty(), "`{name} --help` has no example");
    format!(
        "\n## {name}\n\n`{}`\n\n{}.\n{}\n```sh\n{}\n```\n",
        rest.lines().next().unwrap(),
        description.join("\n\n").trim_end_matches('.'),
        flags(&short, &["Arguments:", "Options:"]),
        examples.join("\n"),
    )
}

#[test]
fn the_command_reference_is_current() {
    let sandbox = Sandbox::empty("");
    let commands = commands(&sandbox, "");
    let links = commands.iter().map(|(name, summary)| {
        (format!("[`{name}`](#{})", name.replace(' ', "-")), summary.clone())
    });
    let mut page = INTRODUCTION.to_owned() + &table("Command", links);
    page += "\n## Global options\n\nThese go before or after the command.\n";
    page += &flags(&sandbox.run("-h").ok().stdout, &["Global options:"]);
    page.extend(commands.iter().map(|(name, _)| reference_for(&sandbox, name)));
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_schemas_are_current() {
    let sandbox = Sandbox::empty("");
    for subject in ["plan", "report"] {
        assert_current(
            &format!("docs/schema/{subject}.json"),
            &sandbox.run(&format!("schema {subject}")).ok().stdout,
        );
    }
}

#[test]
fn every_example_in_the_help_is_a_valid_command_line() {
    let sandbox = Sandbox::empty("");
    for (name, _) in commands(&sandbox, "") {
        for example in section(&sandbox.run(&format!("{name} --help")).stdout, "Examples:") {
            let (_, line) = example.split_once("slicetree ").unwrap_or_else(|| panic!("{example}"));
            let line = line.split(['|', '>', '<', ')', '#']).next().unwrap();
            // A valid line gets as far as the missing folder, and no further.
            let outcome = sandbox.run(&format!("--json -C missing {line}"));
            assert_eq!(outcome.doc()["error"]["kind"], "io", "{example}: {outcome}");
        }
    }
}

#[test]
fn every_command_has_a_man_page_with_its_examples() {
    let sandbox = Sandbox::empty("");
    sandbox.run("man new/man1").ok();
    for (name, _) in commands(&sandbox, "") {
        let page =
            read(sandbox.repo.join(format!("new/man1/slicetree-{}.1", name.replace(' ', "-"))));
        let (_, examples) = page.split_once(".SH EXAMPLES\n.nf\n").unwrap();
        assert!(examples.contains(&format!("slicetree {name}")), "{page}");
    }
}

#[test]
fn the_findings_shown_in_the_docs_are_real() {
    let contract = "[slice.contracts]\n\"c/tasks.ts\" = \"setMode(mode: Mode): void\"\n";
    let sandbox = Sandbox::started(&format!("{PLAN}{contract}"));
    sandbox.edit("a", "printf '1\\n2\\nthree\\n4\\n5\\n6\\n7\\n8\\n9\\n' > shared.txt");
    sandbox.edit("b", "printf '0\\n1\\n2\\ndrei\\n4\\n5\\n6\\n7\\n8\\n9\\n' > shared.txt");
    sandbox.edit(
        "c",
        "echo 'export function setMode(mode: string): void { apply(mode) }' > c/tasks.ts",
    );
    let report =
        sandbox.run("merge -q").exits(1).stdout.replace(sandbox.top.to_str().unwrap(), "/src");

    let docs = read(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reports.md"));
    let mut findings = report.trim_end().split("\n\n").collect::<Vec<_>>();
    findings.sort_unstable();
    assert_eq!(findings.len(), 2, "{report}");
    let mut blocks = docs.split("```text\n").map(String::from).collect::<Vec<_>>();
    for (block, finding) in blocks[1..].iter_mut().zip(findings) {
        block.replace_range(..block.find("\n```").unwrap(), finding);
    }
    assert_current("docs/reports.md", &blocks.join("```text\n"));
}
