//! Where and how an annotation type may be used, as qualifiers that frozen code must keep.

use crate::contract::lexical::words;
use crate::contract::model::Decl;

/// Where an annotation may go if it has no `@Target`.
const DECLARATIONS: [&str; 11] = [
    "TYPE",
    "FIELD",
    "METHOD",
    "PARAMETER",
    "CONSTRUCTOR",
    "LOCAL_VARIABLE",
    "ANNOTATION_TYPE",
    "PACKAGE",
    "TYPE_PARAMETER",
    "MODULE",
    "RECORD_COMPONENT",
];
/// Each allows or keeps all that the next one does.
const IMPLIED: [(&str, &str); 4] = [
    ("TYPE_USE", "TYPE"),
    ("TYPE_USE", "TYPE_PARAMETER"),
    ("TYPE", "ANNOTATION_TYPE"),
    ("RUNTIME", "CLASS"),
];

pub fn add_promises(decl: &mut Decl) {
    let mut promises = Vec::new();
    for (name, default) in [("Target", &DECLARATIONS[..]), ("Retention", &["CLASS"])] {
        let stated =
            decl.qualifiers.iter().find(|it| it.term == crate::contract::term::Term::token(name));
        let is_constant = |word: &&str| !word.contains(char::is_lowercase) && *word != "SOURCE";
        let mut values =
            stated.map_or(default.to_vec(), |it| words(&it.text).filter(is_constant).collect());
        for (wider, narrower) in IMPLIED {
            values.extend(
                (values.contains(&wider) && !values.contains(&narrower)).then_some(narrower),
            );
        }
        promises.extend(values.iter().map(|value| format!("@{name}({value})")));
    }
    let flags = ["Repeatable", "Inherited"].into_iter().filter(|name| decl.has_mark(name));
    promises.extend(flags.map(|name| format!("@{name}")));
    promises.iter().for_each(|promise| decl.add_qualifier(promise));
}
