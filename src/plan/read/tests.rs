use std::time::Duration;

use serde_json::json;

use crate::plan::{History, Plan, PlanError};

#[cfg(feature = "typescript")]
const TOML: &str = r#"name = "café"
context = "Context."
setup = "npm ci"
verify = """
npm test
npm run lint"""
command = "./implement.sh"
rounds = 2
timeout = "10m"
history = "merge"
shared = "package.json"
append = ["src/index.ts"]
regenerate = { "z.lock" = "first", "a.lock" = "second" }
frozen = ["src/api/"]
confine = false
writable = [".cache"]
teardown = "down"

[contracts.".\\schema.sql"]
text = "create table tags"

[[slice]]
name = "store"
files = ["src/café/"]
task = "Task."
verify = "test -d src"
command = "true"
message = "Add tags"
optional = true
rounds = 5
timeout = 90
removes_tests = true
confine = true
writable = "out/"
teardown = "own"

[slice.contracts]
"src/café/tasks.ts" = """
function count(): number
"""

[[slice]]
name = "ui"
files = "src/ui/"
uses = "store"

[[slice]]
name = "docs"
files = "README.md"
after = ["ui", "ui"]
"#;

const SLICE: &str = "[[slice]]\nname = \"a\"\nfiles = \"a\"\n";

#[test]
#[cfg(feature = "typescript")]
fn every_key_is_read() {
    let plan = crate::plan::stored::StoredPlan::serialize(
        &Plan::from_toml(TOML).unwrap(),
        serde_json::value::Serializer,
    )
    .unwrap();
    let unset = json!({
        "task": null, "verify": null, "command": null, "message": null, "optional": false,
        "rounds": null, "timeout": null, "after": [], "uses": [], "contracts": [],
        "attempts": [], "score": null, "setup": null,
        "removes_tests": false, "isolation": {"confine": null, "writable": [], "teardown": null},
    });
    let slice = |name: &str, files: &str, key: &str, other: &str| {
        let mut slice = unset.clone();
        (slice["name"], slice["files"], slice[key]) = (json!(name), json!([files]), json!([other]));
        slice
    };
    // This is also the stored form, which runs that are under way depend on.
    let expected = json!({
        "name": "café", "context": "Context.",
        "setup": {"run": "npm ci", "inputs": [], "outputs": []},
        "verify": "npm test\nnpm run lint", "command": "./implement.sh", "rounds": 2,
        "timeout": {"secs": 600, "nanos": 0}, "history": "merge",
        "shared": ["package.json"], "append": ["src/index.ts"], "frozen": ["src/api/"],
        "isolation": {"confine": false, "writable": [".cache"], "teardown": "down"},
        "regenerate": [
            {"files": ["z.lock"], "command": "first", "inputs": []},
            {"files": ["a.lock"], "command": "second", "inputs": []},
        ],
        "contracts": [{
            "key": "schema.sql", "files": ["schema.sql"], "body": "create table tags",
            "is_text": true, "line": 20,
        }],
        "slices": [
            {
                "name": "store", "files": ["src/café/"], "task": "Task.", "verify": "test -d src",
                "command": "true", "message": "Add tags", "optional": true, "rounds": 5,
                "timeout": {"secs": 90, "nanos": 0}, "after": [], "uses": [], "removes_tests": true,
                "attempts": [], "score": null, "setup": null,
                "isolation": {"confine": true, "writable": ["out/"], "teardown": "own"},
                "contracts": [{
                    "key": "src/café/tasks.ts", "files": ["src/café/tasks.ts"],
                    "body": "function count(): number\n", "is_text": false, "line": 39,
                }],
            },
            slice("ui", "src/ui/", "uses", "store"),
            slice("docs", "README.md", "after", "ui"),
        ],
        "file": null,
    });
    assert_eq!(plan, expected);
    let restored = crate::plan::stored::StoredPlan::deserialize(plan).unwrap();
    assert_eq!(restored, Plan::from_toml(TOML).unwrap());
    assert!(restored.may_touch(&restored.slices[1], b"a.lock"));
    assert!(!restored.may_touch(&restored.slices[1], b"README.md"));
    assert!(restored.is_after("docs", "ui") && !restored.is_after("docs", "store"));
}

#[test]
#[cfg(feature = "typescript")]
fn how_a_file_was_saved_makes_no_difference() {
    use unicode_normalization::UnicodeNormalization;

    let clean = Plan::from_toml(TOML).unwrap();
    let saved = [format!("\u{feff}{TOML}"), TOML.replace('\n', "\r\n"), TOML.nfd().collect()];
    for text in saved {
        assert_eq!(Plan::from_toml(&text).unwrap(), clean);
    }
}

#[test]
fn json_has_the_same_keys() {
    let json = "\u{feff}{\"$schema\": \"plan.json\", \"verify\": null, // why\r\n\
        \"slice\": [{\"name\": \"a\", \"files\": [\"a\"],}]}";
    let plan = Plan::from_reader(json.as_bytes()).unwrap();
    assert_eq!(plan, Plan::from_toml(SLICE).unwrap());
    assert_eq!((plan.name.as_str(), plan.history), ("slices", History::Squash));
}

#[test]
fn timeouts() {
    for (written, millis) in [("1.5", 1500), ("'90'", 90_000), ("'1h 30M'", 5_400_000)] {
        let plan = Plan::from_toml(&format!("timeout = {written}\n{SLICE}")).unwrap();
        assert_eq!(plan.timeout, Some(Duration::from_millis(millis)));
    }
}

#[track_caller]
fn assert_error(result: Result<Plan, PlanError>, line: usize, words: &str) {
    let error = result.unwrap_err();
    let shown = format!("{error} | {}", error.hint.as_deref().unwrap_or_default());
    assert!(shown.contains(words), "{shown}");
    assert_eq!(error.line, Some(line), "{shown}");
}

#[test]
fn mistakes_in_toml_point_at_their_line() {
    for (added, line, words) in [
        ("tsak = 'x'", 4, "unknown key `tsak` | did you mean `task`?"),
        ("owns = 'x'", 4, "the keys here are `name`, `files`"),
        ("shared = 'x'", 4, "above the first `[…]` header"),
        ("[[slices]]", 4, "did you mean `slice`?"),
        ("files = 'b'", 4, "duplicate key"),
        ("task = \"src\\main\"", 4, "for a backslash"),
        ("task = “x”", 4, "curly quotes"),
        ("task\u{a0}= 'x'", 4, "no-break space"),
        ("```", 4, "code fence"),
        ("optional = 'yes'", 4, "expected a boolean, found a string"),
        ("verify = ['a']", 4, "expected a string, found a list"),
        ("verify = ' '", 4, "`verify` is empty"),
        ("rounds = 0", 4, "at least 1"),
        ("rounds = -1", 4, "whole number"),
        ("timeout = 'soon'", 4, "\"10m\""),
        ("timeout = 1e18", 4, "365 days"),
        ("after = 'a'", 4, "names itself"),
        ("uses = 'b, c'", 4, "write a list: [\"b\", \"c\"]"),
        ("uses = 'stor'\n[[slice]]\nname = 'store'\nfiles = 'b'", 4, "did you mean `store`?"),
        (
            "after = 'b'\n[[slice]]\nname = 'b'\nfiles = 'b'\nafter = 'a'",
            4,
            "`a` is after `b` is after `a`",
        ),
        ("[[slice]]\nname = 'b'", 4, "`files` is missing"),
        ("[[slice]]\nname = 'b'\nfiles = []", 6, "owns no files"),
        ("[[slice]]\nname = 'b'\nfiles = [\n'b',\n'../c']", 8, "`..`"),
        ("[[slice]]\nname = 'A'\nfiles = 'b'", 5, "differ only in letter case"),
        ("[slice.contracts]\nverify = 'make'", 5, "directly below a `[[slice]]`"),
        ("[slice.contracts]\n'a.sql' = { txt = 'x' }", 5, "did you mean `text`?"),
        ("[slice.contracts]\nlib.rs = 'fn a();'", 5, "quotes"),
    ] {
        assert_error(Plan::from_toml(&format!("{SLICE}{added}\n")), line, words);
    }
    assert_error(Plan::from_toml("history = 'sqash'"), 1, "did you mean `squash`?");
}

#[test]
fn mistakes_in_json_point_at_their_line() {
    for (added, words) in [
        (r#""file": "b""#, "did you mean `files`?"),
        (r#""files": "b""#, "duplicate key `files`"),
        (r#""contracts": {"a.rs": "", "a.rs": ""}"#, "duplicate key `a.rs`"),
        (r#""after": ["b"]"#, "which is no slice"),
        (r#""after": [1]"#, "expected a string"),
        (r#""task": "a" "verify": "b""#, "not valid JSON"),
    ] {
        let json = format!("{{\"slice\": [\n{{\"name\": \"a\", \"files\": \"a\",\n{added}\n}}]}}");
        assert_error(Plan::from_json(&json), 3, words);
    }
    assert_error(Plan::from_json("[]"), 1, "found a list");
    let error = Plan::from_json("{\n\"context\": \"é\", \"nme\": 1}").unwrap_err();
    assert_eq!(error.column, Some(17));
    assert_eq!(error.source_line.as_deref(), Some("\"context\": \"é\", \"nme\": 1}"));
}

#[test]
fn slices_may_use_each_other() {
    let toml = format!("{SLICE}uses = 'b'\n[[slice]]\nname = 'b'\nfiles = 'b'\nuses = 'a'");
    assert_eq!(Plan::from_toml(&toml).unwrap().slices[1].uses, ["a"]);
}

#[test]
fn a_name_is_safe_as_a_folder_a_ref_and_an_argument() {
    let long = "é".repeat(33);
    for name in ["", "-f", ".a", "a/b", "a\\b", "a..b", "a.lock", "a.", "a b", "a@{1}", &long] {
        let hint = Plan::experiment(name).unwrap_err().hint.unwrap();
        let plan = Plan::experiment(hint.split('"').nth(1).unwrap()).unwrap();
        assert_eq!(plan.owners(b"any/path"), [&plan.slices[0]]);
    }
}

#[test]
fn the_file_gives_the_format_and_the_default_name() {
    let dir = tempfile::tempdir().unwrap();
    let load = |file: &str, bytes: &[u8]| {
        std::fs::write(dir.path().join(file), bytes).unwrap();
        Plan::load(&dir.path().join(file))
    };
    for (file, name) in [("v1.2.toml", "v1.2"), ("-My plan (2).toml", "My-plan-2"), ("+", "slices")]
    {
        assert_eq!(load(file, SLICE.as_bytes()).unwrap().name, name);
    }
    let json = br#"{"slice": {"name": "a", "files": "a"}}"#;
    assert_eq!(load("p.JSON", json).unwrap().name, "p");
    assert_error(load("p.txt", json), 1, "ends in `.json`");
    assert_error(load("p.toml", b"\n# caf\xe9"), 2, "p.toml:2: the plan is not UTF-8");
    let missing = Plan::load(&dir.path().join("none.toml")).unwrap_err();
    assert!(missing.hint.unwrap().contains("slicetree init"));
}

#[test]
fn limits() {
    let endless = Plan::from_reader(std::io::repeat(b' ')).unwrap_err();
    assert_eq!(endless.message, "the plan is larger than 4 MiB");
    let slices = String::from_iter((0..257).map(|i| format!("[[slice]]\nname='{i}'\nfiles='a'\n")));
    assert_error(Plan::from_toml(&slices), 769, "more than 256 slices");
    let braces = format!("shared = {:?}\n{SLICE}", vec!["{a,b,c,d}".repeat(4); 1000]);
    assert_error(Plan::from_toml(&braces), 1, "more than 250000 patterns");
    assert_error(Plan::from_json(&"[".repeat(100_000)), 1, "not valid JSON");
    assert_eq!(Plan::from_toml("").unwrap_err().message, "the plan has no slices");
}

#[test]
#[cfg(feature = "all-languages")]
fn the_starter_is_valid_with_its_examples_switched_on_too() {
    use crate::plan::STARTER;

    let is_example = |line: &&str| line.contains(" = ") || line.starts_with(['[', '"', 'f']);
    let lines =
        STARTER.lines().map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
    let switched_on = Vec::from_iter(lines).join("\n");
    for (text, contracts) in [(STARTER, 0), (&switched_on, 1)] {
        let plan = Plan::from_toml(text).unwrap();
        assert_eq!(plan.slices[0].contracts.len(), contracts);
        assert_eq!(plan.overlaps(&|_| false).unwrap(), []);
    }
}

#[test]
fn the_schema_describes_what_is_read() {
    let schema = Plan::json_schema();
    let slice = &schema["$defs"]["Slice"];
    assert_eq!(schema["required"], json!(["slice"]));
    assert_eq!(slice["required"], json!(["name", "files"]));
    assert_eq!(slice["additionalProperties"], false);
    let strings = json!([{"type": "array", "items": {"type": "string"}}, {"type": "string"}]);
    assert_eq!(slice["properties"]["files"]["anyOf"], strings);
}

#[test]
#[cfg(feature = "all-languages")]
fn the_manual_and_the_example_project_hold_valid_plans() {
    let manual = include_str!("../../../docs/plan.md");
    let blocks = || manual.split("```").skip(1).step_by(2);
    let toml = blocks().filter_map(|block| block.strip_prefix("toml"));
    let json = blocks().filter_map(|block| block.strip_prefix("json"));
    let example = include_str!("../../../fixtures/tag-filter/project/slices.toml");
    let plans = toml.chain([example]).map(Plan::from_toml);
    let plans = Vec::from_iter(plans.chain(json.map(Plan::from_json)));
    assert!(plans.len() > 2);
    for plan in plans {
        assert_eq!(plan.unwrap().overlaps(&|_| false).unwrap(), []);
    }

    let schema = Plan::json_schema();
    let tables = [&schema, &schema["$defs"]["Slice"]].map(|table| &table["properties"]);
    for key in tables.iter().flat_map(|keys| keys.as_object().unwrap().keys()) {
        assert!(manual.contains(&format!("`{key}`")), "{key} is not in the manual");
    }
}

#[test]
#[cfg(feature = "rust")]
fn a_contract_that_cannot_be_checked_fails_at_its_line() {
    for (contract, line) in [
        ("'a.rs' = '''\nfn good();\n\nfn bad(x: );\n'''", 8),
        ("'a.rs' = '''fn good();\nfn bad(x: );'''", 6),
        ("'a.rs' = \"fn good();\\nfn bad(x: );\"", 5),
        ("'a.sql' = 'create table tags'", 5),
        ("'a.sql' = { text = ' ' }", 5),
    ] {
        let toml = format!("{SLICE}[slice.contracts]\n{contract}\n\n# The end.\n");
        assert_error(Plan::from_toml(&toml), line, "in the contract for a.");
    }
    let json = r#"{"slice": {"name": "a", "files": "a"},
        "contracts": {"a.rs": "fn good();\nfn bad(x: );"}
    }"#;
    assert_error(Plan::from_json(json), 2, "in the contract for a.rs");
}
