use super::*;

fn try_list(patterns: &[&str]) -> Result<Patterns, PlanError> {
    Patterns::new(&Vec::from_iter(patterns.iter().map(|&p| p.to_owned())))
}

fn list(patterns: &[&str]) -> Patterns {
    try_list(patterns).unwrap()
}

#[track_caller]
fn check(patterns: &[&str], inside: &[&str], outside: &[&str]) {
    let list = list(patterns);
    for path in inside {
        assert!(list.matches(path.as_bytes()), "{list:?} misses {path:?}");
    }
    for path in outside {
        assert!(!list.matches(path.as_bytes()), "{list:?} matches {path:?}");
    }
}

#[test]
fn a_plain_path_covers_what_is_at_or_below_it() {
    for pattern in ["src/a", "src/a/", "./src//a", ".\\src\\a\\", " src/./a "] {
        check(&[pattern], &["src/a", "src/a/b/c"], &["src", "src/ab", "x/src/a", "src/A"]);
    }
    check(&["."], &["a", "a/b"], &[]);
    check(&[], &[], &["a"]);
}

#[test]
fn wildcards() {
    check(&["src/*"], &["src/a", "src/.a"], &["src", "src/a/b"]);
    check(&["*.md"], &["a.md"], &["docs/a.md"]);
    check(&["**/*.md"], &["a.md", "a/b/c.md"], &["a.mdx"]);
    check(&["**/a"], &["a", "b/a"], &["ba", "a/b"]);
    check(&["a/**/b"], &["a/b", "a/x/y/b"], &["ab", "a/xb"]);
    check(&["crates/*/"], &["crates/a/b/c"], &["crates/a"]);
    check(&["caf?"], &["cafe", "café", "cafe\u{301}"], &["caf", "caf/", "cafes"]);
    check(&["a?*"], &["ab", "aéb"], &["a"]);
}

#[test]
fn braces_stand_for_several_patterns() {
    check(&["src/{api,db}"], &["src/api/a", "src/db"], &["src/apidb"]);
    check(&["*.{ts, tsx}"], &["a.ts", "a.tsx"], &["a.t"]);
    check(&["a{,.{b,c}}"], &["a", "a.b", "a.c"], &["a."]);
    check(&["{{name}}/*.{c,h}"], &["{{name}}/a.c"], &["name/a.c"]);
}

#[test]
fn brackets_and_parentheses_are_literal() {
    check(&["app/(shop)/[id]/page.tsx"], &["app/(shop)/[id]/page.tsx"], &["app/shop/i/page.tsx"]);
    check(&["*/[id]/a,+$.*"], &["app/[id]/a,+$.ts"], &["app/i/a,+$.ts"]);
    check(&["[^/]*"], &["[^/]a"], &["a"]);
}

#[test]
fn negation_works_wherever_it_stands() {
    check(&["src/", "!src/old/"], &["src/a"], &["src/old/a"]);
    check(&["!src/old/", "src/"], &["src/a"], &["src/old/a"]);
    check(&["src/", "!src/old/", "src/old/keep"], &["src/old/keep"], &["src/old/a"]);
    check(&["src/old/keep", "src/", "!src/old/"], &[], &["src/old/keep"]);
    check(&["./!odd"], &["!odd"], &["odd"]);
}

#[test]
fn any_bytes_can_be_matched() {
    assert!(list(&["src/*.c"]).matches(b"src/\xff\n.c"));
    assert!(list(&["**"]).matches(b"a\n/\xff"));
    check(&["cafe\u{301}/"], &["café/a", "cafe\u{301}/a"], &["cafe/a"]);
}

#[test]
fn refusals_name_the_cause() {
    let many = "{a,b}".repeat(9);
    let long = "a".repeat(1025);
    for (pattern, cause) in [
        ("/etc", "absolute"),
        ("C:\\src", "absolute"),
        ("~/src", "absolute"),
        ("{a,/etc}", "absolute"),
        ("a/../b", "`..`"),
        ("a/.{.,x}/b", "`..`"),
        ("a/.GIT/config", "`.git`"),
        ("", "empty"),
        ("!", "empty"),
        ("!a", "nothing to take"),
        ("src\tasks", "control character"),
        ("*.{ts,tsx", "brace"),
        ("src/**.ts", "`**` inside a name"),
        (&many, "alternatives"),
        (&long, "longer than"),
    ] {
        let error = try_list(&[pattern]).unwrap_err();
        assert!(error.message.contains(cause), "{pattern}: {error}");
        assert!(error.hint.is_some());
    }
}

#[test]
fn the_longest_globs_compile() {
    let (ones, stars) = ("?".repeat(1024), "**/a/".repeat(204));
    check(&[&ones], &[&"é".repeat(1024)], &["a"]);
    check(&[&stars], &[&("a/".repeat(204) + "b")], &["a/b"]);
}

#[test]
fn walks_can_be_pruned() {
    let list = list(&["src/a/b.rs", "docs/*.md", "lib/"]);
    for dir in ["", "src", "src/a/", "docs", "lib/x/y"] {
        assert!(list.may_match_below(dir.as_bytes()), "{dir}");
    }
    for dir in ["sr", "src/b", "docs/old", "tests"] {
        assert!(!list.may_match_below(dir.as_bytes()), "{dir}");
    }
}

#[test]
fn plain_paths_leave_out_globs_and_negations() {
    let list = list(&["./a/", "b/*", "!a/c", "{d,e}.rs"]);
    assert_eq!(list.as_slice(), ["a/", "b/*", "!a/c", "{d,e}.rs"]);
    assert_eq!(Vec::from_iter(list.plain_paths()), ["a", "d.rs", "e.rs"]);
}

#[test]
fn folding_ignores_case_and_unicode_form() {
    let fold = |path: &str| fold_path(path.as_bytes());
    assert_eq!(fold("Src/CAFÉ"), fold("src/cafe\u{301}"));
    assert_eq!(fold("ΟΔΟΣ"), fold("οδος"));
    assert_eq!(fold("\u{212a}"), fold("K"));
    assert_ne!(fold("café"), fold("cafe"));
    assert_ne!(fold_path(b"\xff"), fold_path(b"\xfe"));
}
