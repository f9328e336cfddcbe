//! Rendering of findings that would be slow, or impossible, to provoke in a repository.

use anstream::adapter::strip_str;
use serde_json::{Value, json};
use slicetree::Report;

use super::style::{BAD, GOOD, paint};
use super::terminal::{self, Layout};
use super::{Action, evidence, markdown, patch};
use crate::cli::json::encode;

const WIDE: Layout = Layout { width: None, quiet: false, verbose: false };

fn report_with(fields: Value) -> Report {
    let mut finding =
        json!({"kind": "contract", "slices": ["ui"], "message": "wrong", "hint": "Mend it."});
    finding.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let mut report = Report::default();
    report.target = Some("main".into());
    report.findings.push(serde_json::from_value(finding).unwrap());
    report
}

fn shown(report: &Report, layout: Layout) -> String {
    strip_str(&terminal::remarks(report, layout)).to_string()
}

#[test]
fn a_conflict_shows_each_version_under_its_owner_with_its_own_line_numbers() {
    let side =
        |line, lines: &[&str], omitted| json!({"line": line, "lines": lines, "omitted": omitted});
    let hunk = json!({"base": side(9, &["a"], 0), "ours": side(9, &["b", "c"], 4), "theirs": side(7, &[], 0)});
    let commands = ["slicetree sync ui", "# edit it"];
    let conflict = json!({"kind": "content", "slice": "ui", "with": [], "hunks": [hunk], "commands": commands});
    let report = report_with(json!({"kind": "conflict", "path": "a.txt", "conflict": conflict}));
    assert_eq!(
        shown(&report, WIDE),
        "\
content conflict: a.txt (ui against main)
  wrong
       ┌─ base
     9 │ a
       ├─ main
     9 │ b
    10 │ c
       │ (4 more lines)
       ├─ ui
       │ (no lines)
       └─
  to resolve it:
    slicetree sync ui
    # edit it
"
    );
}

#[test]
fn only_the_words_that_differ_from_a_contract_stand_out() {
    let lines =
        evidence::comparison(Some("set(mode: Mode): void"), Some("set(mode: string): void"));
    assert!(
        lines[0].ends_with(&format!("set(mode: {}): void", paint(BAD.bold(), "Mode"))),
        "{lines:?}"
    );
    assert!(
        lines[1].ends_with(&format!("set(mode: {}): void", paint(GOOD.bold(), "string"))),
        "{lines:?}"
    );
}

#[test]
fn declarations_of_several_lines_are_compared_line_by_line() {
    let lines =
        evidence::comparison(Some("struct A {\n  x: u8,\n}"), Some("struct A {\n  y: u8,\n}"));
    let lines = strip_str(&lines.join("\n")).to_string();
    assert_eq!(lines, "--- expected\n+++ found\n  struct A {\n-   x: u8,\n+   y: u8,\n  }");
}

#[test]
fn wrapping_keeps_a_command_on_one_line() {
    let report = report_with(
        json!({"hint": "Run `slicetree merge --drop-outside`, or else move the file."}),
    );
    let text = shown(&report, Layout { width: Some(30), ..WIDE });
    assert!(text.ends_with("  hint: Run\n        `slicetree merge --drop-outside`,\n        or else move the file.\n"), "{text}");
}

#[test]
fn no_field_can_drive_the_terminal() {
    let evil = "a\x1b]0;title\x07\x1b[2J\u{9b}2J\u{202e}z";
    let side = json!({"line": 1, "lines": [evil], "omitted": 0});
    let hunks = json!([{"base": side, "ours": side, "theirs": side}]);
    let conflict = json!({"kind": "content", "slice": evil, "with": [evil], "hunks": hunks, "commands": [evil]});
    let mut fields = json!({"slices": [evil]});
    for key in ["path", "message", "hint", "expected", "found", "output"] {
        fields[key] = evil.into();
    }
    let plain = report_with(fields.clone());
    fields["conflict"] = conflict;

    for mut report in [plain, report_with(fields)] {
        report.notes.push(evil.into());
        let terminal = terminal::report(Action::Check, &report, WIDE);
        assert!(terminal.contains(r"a\u{1b}]0;title\u{7}"), "{terminal}");
        for text in [
            terminal,
            markdown::report(Action::Check, &report),
            encode(&report, true),
            patch::paint(evil),
        ] {
            for sequence in ["\x1b]", "\x07", "\x1b[2J", "\u{9b}", "\u{202e}"] {
                assert!(!text.contains(sequence), "{sequence:?} is in {text:?}");
            }
        }
    }
    assert_eq!(serde_json::from_str::<String>(&encode(&evil, false)).unwrap(), evil);
}

#[test]
fn no_field_can_add_markup_to_markdown() {
    let report = report_with(json!({
        "path": "a`b.txt",
        "message": "1. <img> [x](y) *z* `<kept>`\n# heading",
        "hint": "`a``<b>`",
        "output": "```\n<script>",
    }));
    let page = markdown::report(Action::Check, &report);
    assert_eq!(
        page,
        r"**1 finding.**

### contract: `` a`b.txt `` (ui)

1\. \<img\> \[x\](y) \*z\* `<kept>`<br>\# heading

````text
```
<script>
````

**Hint:** \`a\`\`\<b\>\`
"
    );
}
