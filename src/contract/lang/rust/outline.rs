//! Shrinks a file before parsing. Rust's strings and comments can be told without a parser, so its
//! bodies are found by their braces, however the file is indented.

use std::ops::Range;

use bstr::ByteSlice;

use super::KEYWORDS;
use crate::contract::lang::has_placeholder_words;
use crate::contract::lexical::{LexicalStyle, first_word, is_word_char};

/// The text with the same lines, but with no comments, and with bodies emptied.
pub fn outline(text: &str) -> String {
    let code = LexicalStyle::Rust.mask(text);
    let (mut outline, mut done) = (Vec::with_capacity(text.len() / 4), 0);
    let mut needless = bodies(&code);
    needless.retain(|body| !may_be_placeholder(&text[body.clone()]));
    needless.push(text.len()..text.len());
    for body in needless {
        for line in code[done..body.start].split_inclusive('\n') {
            let (bare, written) = (line.trim_ascii_end().bytes(), text.as_bytes()[done..].iter());
            outline.extend(bare.zip(written).map(|(it, byte)| if it == b' ' { it } else { *byte }));
            outline.extend(line.ends_with('\n').then_some(b'\n'));
            done += line.len();
        }
        done = body.end;
        outline.extend(text.as_bytes()[body].find_iter("\n").map(|_| b'\n'));
    }
    bstr::ByteVec::into_string_lossy(outline)
}

/// What is between the braces of each function, but for those in values and `macro_rules!`.
fn bodies(code: &str) -> Vec<Range<usize>> {
    // The keyword of the item at hand, or `=` once its value has begun.
    let (mut bodies, mut keyword, mut at) = (Vec::new(), None, 0);
    while let Some(skipped) = code[at..].find(|it: char| !it.is_ascii_whitespace()) {
        let start = at + skipped;
        let token = match first_word(&code[start..]) {
            "" => &code[start..code.ceil_char_boundary(start + 1)],
            word => word,
        };
        at = start + token.len();
        let is_next = |at: usize, marks: &[char]| code[at..].trim_ascii_start().starts_with(marks);
        match (token, keyword) {
            (";" | "}", _) | ("{", None | Some("mod" | "impl" | "trait")) => keyword = None,
            ("{" | "(" | "[", _) => {
                let Some(end) = group_end(code, start) else { break };
                // A constant between angle brackets is in braces too, and so may a macro's input be.
                let name =
                    code[..start].trim_ascii_end().strip_suffix('!').map(str::trim_ascii_end);
                let is_type =
                    name.is_some_and(|it| it.ends_with(is_word_char)) || is_next(end, &['>', ',']);
                if token == "{" && !is_type && keyword.take() == Some("fn") {
                    bodies.push(at..end - 1);
                }
                at = end;
            }
            ("fn", None) if is_next(at, &['(', ':']) => {}
            ("=" | "macro_rules", None) => keyword = Some(token),
            (_, None) if KEYWORDS.contains(&token) => keyword = Some(token),
            _ => {}
        }
    }
    bodies
}

/// Just after the bracket that closes the one at `start`.
fn group_end(code: &str, start: usize) -> Option<usize> {
    let open = code.as_bytes()[start];
    let pair = [b"{}", b"()", b"[]"].into_iter().find(|pair| pair[0] == open)?;
    let (mut at, mut depth) = (start + 1, 1);
    while depth > 0 {
        at += code.as_bytes()[at..].find_byteset(pair)? + 1;
        depth += if code.as_bytes()[at - 1] == open { 1 } else { -1 };
    }
    Some(at)
}

fn may_be_placeholder(body: &str) -> bool {
    ["todo", "unimplemented", "panic"].iter().any(|it| body.contains(it))
        && has_placeholder_words(body)
}

#[cfg(test)]
mod tests {
    use super::outline;

    #[test]
    fn a_body_ends_where_the_compiler_ends_it() {
        for body in [
            "\nlet s = \"\n}\npub fn hidden() {\n\";\n",
            r##" r#"a "} \"#; br"\"; "\"}" "##,
            r#" ['}', '"', '\'', 'é']; 'outer: loop { break 'outer } "#,
            " /* /* } */ } */ /*/ } */ // }\n",
            "\n#[cfg(unix)]\nif a {\n}\n",
        ] {
            let text =
                format!("impl A {{ fn a<'a>(x: &'a [u8; 2]) {{{body}}} }}\npub fn b() {{ 1 }}");
            let lines = "\n".repeat(body.matches('\n').count());
            let wanted =
                format!("impl A {{ fn a<'a>(x: &'a [u8; 2]) {{{lines}}} }}\npub fn b() {{}}");
            assert_eq!(outline(&text), wanted, "{body}");
        }
    }

    #[test]
    fn what_a_reader_looks_at_stays() {
        for text in [
            "pub const F: fn() -> u8 = { fn one() -> u8 { 1 } one };",
            "pub const r#fn: u8 = { 1 };",
            "pub const TEXT: &str = \"a  \n// b\";",
            "pub fn a() -> Pair<{ N + 1 }, { M }> {}",
            "macro_rules! m { { fn a() { $x:expr } } => {} }",
            "pub fn a() -> t!{u8} {}",
            "macro_rules! m { () => ( f(1 ); }\npub fn a(g: G(1))) {}",
            "pub fn a() { todo!() }",
            "pub fn a() { panic!(\"not implemented\") }",
            "pub fn a() { never closed",
        ] {
            assert_eq!(outline(text), text);
        }
    }
}
