//! Adding a member to a JSON text and taking it out again, leaving every other byte as it is.

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::{Range, Ranged};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value};

/// An object or an array in the text.
struct Container {
    range: Range,
    members: Vec<Range>,
}

/// `path` holds the keys and positions that lead to it.
fn container(text: &str, path: &[&str]) -> Option<Container> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let root = parsed.ok()?.value?;
    let mut node = &root;
    for step in path {
        node = match node {
            // Of two members with one key the last counts, as it does for every reader.
            Node::Object(object) => {
                let mut members = object.properties.iter();
                &members.rfind(|member| member.name.as_str() == *step)?.value
            }
            Node::Array(array) => array.elements.get(step.parse::<usize>().ok()?)?,
            _ => return None,
        };
    }
    let members = match node {
        Node::Object(object) => object.properties.iter().map(Ranged::range).collect(),
        Node::Array(array) => array.elements.iter().map(Ranged::range).collect(),
        _ => return None,
    };
    let range = node.range();
    Some(Container { range, members })
}

/// Adds `value` at the end of the object or, with no `key`, the array at `path`.
pub(super) fn append(
    text: &mut String,
    path: &[&str],
    key: Option<&str>,
    value: &Value,
) -> Option<()> {
    let Container { range, members } = container(text, path)?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let indents = text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    let unit = indents.into_iter().find(|indent| !indent.is_empty()).unwrap_or("  ");
    let margin = |depth| format!("{newline}{}", unit.repeat(depth));

    let mut member = key.map_or_else(Vec::new, |key| format!("{}: ", Value::from(key)).into());
    let formatter = PrettyFormatter::with_indent(unit.as_bytes());
    value.serialize(&mut Serializer::with_formatter(&mut member, formatter)).ok()?;
    let member =
        format!("\n{}", String::from_utf8(member).ok()?).replace('\n', &margin(path.len() + 1));
    match members.last() {
        Some(last) => text.insert_str(last.end, &format!(",{member}")),
        None => text.replace_range(range.start + 1..range.end - 1, &(member + &margin(path.len()))),
    }
    Some(())
}

/// Takes the member at `path` out, and each container that this would leave empty but the outermost.
pub(super) fn remove(text: &mut String, path: &[&str]) -> Option<()> {
    let (_, outer) = path.split_last()?;
    let Container { range, members } = container(text, outer)?;
    let end = container(text, path)?.range.end;
    let at = members.iter().position(|member| member.end == end)?;
    let gap = match (at.checked_sub(1), members.get(at + 1)) {
        (Some(previous), _) => members[previous].end..end,
        (None, Some(next)) => members[at].start..next.start,
        (None, None) if outer.is_empty() => range.start + 1..range.end - 1,
        (None, None) => return remove(text, outer),
    };
    text.replace_range(gap, "");
    Some(())
}
