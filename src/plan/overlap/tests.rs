use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::plan::{Overlap, Plan, PlanError};

fn two(a: &[&str], b: &[&str]) -> Value {
    json!({"shared": [], "slice": [
        {"name": "a", "files": a, "after": []},
        {"name": "b", "files": b, "after": []},
    ]})
}

fn load(plan: &Value) -> Plan {
    Plan::from_json(&plan.to_string()).unwrap()
}

fn try_overlaps(plan: &Value) -> Result<Vec<Overlap>, PlanError> {
    load(plan).overlaps(&|path| path == "dir" || path == "cafe\u{301}")
}

fn examples(plan: &Value) -> Vec<String> {
    let overlaps = try_overlaps(plan).unwrap();
    overlaps.into_iter().map(|overlap| overlap.example).collect()
}

#[test]
fn an_overlap_names_both_sides_a_path_and_the_way_out() {
    let overlaps = try_overlaps(&two(&["x", "src/"], &["**/*.test.ts"])).unwrap();
    let expected = Overlap {
        slices: ["a".into(), "b".into()],
        patterns: ["src/".into(), "**/*.test.ts".into()],
        example: "src/example.test.ts".into(),
        hint: "add \"!**/*.test.ts\" to the end of `files` in slice `a`, to leave that to `b`"
            .into(),
    };
    assert_eq!(overlaps, [expected]);
}

#[test]
fn a_plain_path_is_a_file_unless_known_as_a_directory() {
    assert_eq!(examples(&two(&["README.md"], &["**/*.ts"])), [""; 0]);
    assert_eq!(examples(&two(&["dir"], &["**/*.ts"])), ["dir/example.ts"]);
    assert_eq!(examples(&two(&["dir"], &["*"])), [""; 0]);
    assert_eq!(examples(&two(&["café"], &["*/a.ts"])), ["café/a.ts"]);
    assert_eq!(examples(&two(&["new"], &["new/a.ts"])), ["new/a.ts"]);
    assert_eq!(examples(&two(&["new"], &["new/"])), ["new/example"]);
}

#[test]
fn examples_are_paths_that_git_could_hold() {
    assert_eq!(examples(&two(&["a/.?"], &["a/?."])), [""; 0]);
    assert_eq!(examples(&two(&[".gi?/"], &["???t/"])), [""; 0]);
    assert_eq!(examples(&two(&["caf?.c"], &["*é*"])), ["café.c"]);
}

#[test]
fn shared_paths_and_ordered_slices_are_exempt() {
    let mut plan = two(&["a.json", "b.ts", "c.lock", "d"], &["*"]);
    plan["shared"] = json!("*.json");
    plan["append"] = json!("b.ts");
    plan["regenerate"] = json!({"c.lock": "make"});
    assert_eq!(examples(&plan), ["d"]);

    let chain = json!({"slice": [
        {"name": "last", "files": "src/", "after": "middle"},
        {"name": "middle", "files": "docs/", "after": "first"},
        {"name": "first", "files": "src/"},
        {"name": "user", "files": "docs/a.md", "uses": "middle"},
    ]});
    assert_eq!(examples(&chain), ["docs/a.md"]);
}

fn many(files: impl Fn(usize) -> Value) -> Value {
    let slices = (0..256).map(|i| json!({"name": format!("s{i}"), "files": files(i)}));
    json!({"slice": Vec::from_iter(slices)})
}

#[test]
fn the_largest_ordinary_plans_stay_under_the_cap() {
    let plain = many(|i| (0..200).map(|j| format!("src/m{j}/f{i}.rs")).collect());
    assert_eq!(examples(&plain), [""; 0]);
    let globs = many(|i| json!([format!("src/m{i}/**/*.rs"), format!("tests/**/*_{i}.rs")]));
    assert_eq!(examples(&globs), [""; 0]);
    let rest = (1..256).map(|i| format!("!m{i}/")).chain(["**".to_owned()]);
    let with_catch_all = many(|i| match i {
        0 => rest.clone().collect(),
        _ => json!(format!("m{i}/")),
    });
    assert_eq!(examples(&with_catch_all), [""; 0]);
    assert_eq!(examples(&many(|_| json!("a"))).len(), super::MAX_REPORTED);
}

#[test]
fn intricate_patterns_are_refused_not_passed() {
    let (a, b) = (format!("*a{}", "?".repeat(30)), format!("*b{}", "?".repeat(30)));
    let error = try_overlaps(&two(&[&a], &[&b])).unwrap_err();
    assert!(error.message.contains("too intricate"), "{error}");
}

/// Follows a hint as a reader would.
fn follow(plan: &mut Value, hint: &str) {
    let item = hint.split('"').nth(1).unwrap();
    let slice = usize::from(hint.contains("in slice `b`"));
    let list = match hint.split('`').nth(1).unwrap() {
        "shared" => &mut plan["shared"],
        key => &mut plan["slice"][slice][key],
    };
    list.as_array_mut().unwrap().push(item.into());
}

fn random_list(rng: &mut Rng, includes: usize) -> Vec<String> {
    const PARTS: [&str; 12] =
        ["a", "a", "b", "b", "ab", "*", "**", "?", "a*", "*b", "?a", "{a,ba}"];
    let excludes = if includes == 0 { 0 } else { rng.usize(0..3) };
    let mut list = Vec::from_iter((0..includes + excludes).map(|i| {
        let parts = Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.choice(PARTS).unwrap()));
        let sign = if i < includes { "" } else { "!" };
        format!("{sign}{}{}", parts.join("/"), if rng.u8(..4) == 0 { "/" } else { "" })
    }));
    rng.shuffle(&mut list);
    list
}

/// Every path of up to three names, from names that tell the random patterns apart.
fn small_paths() -> Vec<String> {
    let names = ["a", "b", "x", "aa", "ab", "ba", "xb", "xa", "xx"];
    let mut paths = Vec::from(names.map(String::from));
    for at in 0..names.len() * (1 + names.len()) {
        let longer = names.map(|name| format!("{}/{name}", paths[at]));
        paths.extend(longer);
    }
    paths
}

#[test]
fn agrees_with_brute_force() {
    let paths = small_paths();
    let mut outcome_counts = [0, 0];
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let mut written = two(&[], &[]);
        let counts = [rng.usize(1..3), rng.usize(1..3), rng.usize(0..2)];
        written["slice"][0]["files"] = random_list(rng, counts[0]).into();
        written["slice"][1]["files"] = random_list(rng, counts[1]).into();
        written["shared"] = random_list(rng, counts[2]).into();
        let plan = load(&written);
        let collides = |path: &str| {
            plan.owners(path.as_bytes()).len() == 2 && !plan.is_shared(path.as_bytes())
        };

        // A base is a tree: where every plain path is a file, nothing is below one, and where
        // every one is a directory, none is a file.
        let are_dirs = rng.bool();
        let plain = BTreeSet::from_iter(plan.slices.iter().flat_map(|s| s.files.plain_paths()));
        let rules = plan.slices.iter().flat_map(|s| s.files.includes());
        let texts = Vec::from_iter(rules.map(|rule| rule.text()));
        let can_exist = |path: &str| {
            plain.iter().all(|&named| {
                let as_dir = format!("{named}/");
                match are_dirs || texts.iter().any(|text| text.starts_with(&as_dir)) {
                    true => path != named,
                    false => !path.starts_with(&as_dir),
                }
            })
        };

        let overlaps = plan.overlaps(&|_| are_dirs).unwrap();
        outcome_counts[usize::from(overlaps.is_empty())] += 1;
        if overlaps.is_empty() {
            let missed = paths.iter().find(|path| collides(path) && can_exist(path));
            assert_eq!(missed, None, "seed {seed}: {written}");
        }
        for overlap in &overlaps {
            assert!(collides(&overlap.example), "seed {seed}: {written}: {overlap:?}");
            follow(&mut written, &overlap.hint);
        }
        let left = load(&written).overlaps(&|_| are_dirs).unwrap();
        assert_eq!(left, [], "seed {seed}: after the hints: {written}");

        let files = &plan.slices[0].files;
        for path in paths.iter().filter(|path| files.matches(path.as_bytes())) {
            let mut dirs = path.match_indices('/').map(|(at, _)| &path.as_bytes()[..at]);
            assert!(dirs.all(|dir| files.may_match_below(dir)), "seed {seed}: {path}");
        }
    }
    assert!(outcome_counts.iter().all(|&count| count > 100), "{outcome_counts:?}");
}
