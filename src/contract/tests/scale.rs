//! Work grows with what changed, and neither size nor depth breaks anything.

use std::sync::atomic::Ordering;

use super::MemoryTree;
use crate::contract::{Checker, Contract, signatures};

/// A file name, then text before, in and after a list of declarations. `#` is each one's number.
const LISTS: [[&str; 4]; 8] = [
    ["lib.rs", "", "pub fn f#(a: u8) -> u8 {\n    a + #\n}\n", ""],
    ["lib.rs", "pub struct S;\n", "impl S { pub fn f#(a: u8) {} }\nimpl From<T#> for S {}\n", ""],
    ["a.ts", "", "export function f#(a: number): number {\n  return a + #\n}\n", ""],
    ["a.ts", "export type T =\n", "  | 'f#'\n", ""],
    ["a.py", "", "def f#(a: int) -> int:\n    return a + #\n", ""],
    ["a.go", "package a\n", "func (s *S) Af#(a int) int {\n\treturn a + #\n}\n", ""],
    ["A.java", "public class A {\n", "  public int f#(int a) {\n    return a + #;\n  }\n", "}\n"],
    ["A.cs", "public class A {\n", "  public int f#(int a) {\n    return a + #;\n  }\n", "}\n"],
];

/// A file name, a declaration, and text before, opening, in, closing and after a nest.
const NESTS: [[&str; 7]; 12] = [
    ["lib.rs", "pub fn ok() {}", "pub type T = ", "Box<", "u8", ">", ";"],
    ["lib.rs", "pub fn ok() {}", "", "pub mod m {", "", "}", ""],
    ["lib.rs", "pub fn ok() {}", "#[cfg(", "not(", "unix", ")", ")] pub fn f() {}"],
    ["lib.rs", "pub fn ok() {}", "pub use ", "a::{", "b", "}", ";"],
    ["a.ts", "export function ok() {}", "export type T = ", "{ a: ", "1", "}", ""],
    ["a.ts", "export function ok() {}", "export const v = ", "({ a: () => ", "1", "})", ""],
    ["a.ts", "export function ok() {}", "", "export namespace N {", "", "}", ""],
    ["a.py", "def ok(): print()", "x: ", "List[", "int", "]", ""],
    ["a.go", "func Ok() {}", "type T ", "struct { A ", "int", "}", ""],
    ["A.java", "public class Ok {}", "", "public class A {", "", "}", ""],
    ["A.cs", "public class Ok {}", "", "public class A {", "", "}", ""],
    ["A.cs", "public class Ok {}", "", "namespace A {", "", "}", ""],
];

fn one_rename_is_found(size: usize) {
    for [path, before, item, after] in LISTS {
        let items: String =
            (0..size / item.len()).map(|number| item.replace('#', &number.to_string())).collect();
        let text = format!("{before}{items}{after}");
        let result = MemoryTree::from_iter([(path, text.replacen("f7", "g7", 1))]);
        let found = MemoryTree::from_iter([(path, text)]).frozen(&result, &Checker::default());
        assert_eq!(found.len(), 1, "{item}");
    }
}

#[test]
fn a_long_file_is_checked_to_the_last_declaration() {
    one_rename_is_found(100_000);
}

#[test]
#[ignore = "slow without optimisation: run with --release -- --ignored"]
fn five_megabytes_do_not_hang() {
    one_rename_is_found(5_000_000);
}

#[test]
fn deep_nesting_neither_overflows_nor_hides_the_rest() {
    for [path, declaration, before, open, inside, close, after] in NESTS {
        let nest = |depth| {
            format!("{before}{}{inside}{}{after}\n", open.repeat(depth), close.repeat(depth))
        };
        let text = format!("{declaration}\n{}", nest(5_000));
        assert!(signatures(path, text.as_bytes()).is_ok(), "{open}");
        let tree = MemoryTree::from_iter([(path, text)]);
        assert_eq!(tree.check(&Contract::parse(path, declaration).unwrap()), [], "{open}");
        let emptied = MemoryTree::from_iter([(path, nest(5_000))]);
        assert_eq!(tree.frozen(&emptied, &Checker::default()).len(), 1, "{open}");
    }
}

#[test]
fn frozen_reads_only_changed_blobs_and_each_once() {
    let tree = |changed: usize| -> MemoryTree {
        let file =
            |number| format!("def f{number}():\n    return {}\n", usize::from(number < changed));
        (0..50).map(|number| (format!("m{number}.py"), file(number))).collect()
    };
    let (base, first, second, checker) = (tree(0), tree(3), tree(4), Checker::default());
    assert_eq!(base.frozen(&first, &checker), []);
    assert_eq!(base.frozen(&second, &checker), []);
    assert_eq!([base, first, second].map(|tree| tree.reads.load(Ordering::Relaxed)), [4, 3, 1]);
}
