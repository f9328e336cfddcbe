//! Holds JSON against the published schemas. It is stricter than the standard: a key that the
//! schema does not describe is a mistake too.

use serde_json::{Value, json};

const REPORT: &str = include_str!("../../docs/schema/report.json");

/// Panics unless this is a document that `--json` may print.
#[track_caller]
pub fn assert_document(document: &Value) {
    let root: Value = serde_json::from_str(REPORT).unwrap();
    assert_eq!(check(&root, &root, document), Ok(()), "in {document:#}");
}

/// Panics unless this is a line that `run --events` may print before its report.
#[track_caller]
pub fn assert_event(event: &Value) {
    let root: Value = serde_json::from_str(REPORT).unwrap();
    assert_eq!(check(&root, &root["$defs"]["Event"], event), Ok(()), "in {event:#}");
}

fn check(root: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    let described = apply(root, schema, value)?;
    match value.as_object().into_iter().flatten().find(|(key, _)| !described.contains(key)) {
        Some((key, _)) => Err(format!("`{key}` is not described")),
        None => Ok(()),
    }
}

/// Returns the keys of `value` that the schema describes.
fn apply<'a>(root: &Value, schema: &Value, value: &'a Value) -> Result<Vec<&'a String>, String> {
    let mut described = Vec::new();
    for (keyword, rule) in schema.as_object().unwrap() {
        let rules = || rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice).iter();
        let holds = match keyword.as_str() {
            "$schema" | "$defs" | "title" | "description" | "format" | "default" => true,
            "type" => rules().any(|name| name == type_of(value)),
            "const" | "enum" => rules().any(|allowed| allowed == value),
            "minimum" => value.as_i64().is_none_or(|number| Some(number) >= rule.as_i64()),
            "required" => rules().all(|key| value.get(key.as_str().unwrap()).is_some()),
            "items" => {
                value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .try_for_each(|item| check(root, rule, item))?;
                true
            }
            "properties" | "additionalProperties" => {
                for (key, member) in value.as_object().into_iter().flatten() {
                    if let Some(rule) =
                        if keyword == "properties" { rule.get(key) } else { Some(rule) }
                    {
                        check(root, rule, member).map_err(|why| format!("{key}: {why}"))?;
                        described.push(key);
                    }
                }
                true
            }
            "$ref" => {
                described.extend(apply(
                    root,
                    root.pointer(&rule.as_str().unwrap()[1..]).unwrap(),
                    value,
                )?);
                true
            }
            "anyOf" | "oneOf" => {
                let results: Vec<_> = rules().map(|rule| apply(root, rule, value)).collect();
                let matches = results.iter().flatten().count();
                if matches == 0 || (keyword == "oneOf" && matches > 1) {
                    return Err(format!("{keyword} gave {results:?}"));
                }
                described.extend(results.into_iter().flatten().flatten());
                true
            }
            _ => panic!("the schema has a keyword that this check does not know: {keyword}"),
        };
        if !holds {
            return Err(format!("{keyword} {rule} does not hold"));
        }
    }
    Ok(described)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[test]
fn the_report_schema_refuses_wrong_missing_and_unknown_keys() {
    let root: Value = serde_json::from_str(REPORT).unwrap();
    let failure = |error| json!({"schema": 1, "ok": false, "error": error});
    assert_document(&failure(json!({"kind": "usage", "message": "m", "hint": "h"})));
    for error in [
        json!({"kind": "nonsense", "message": "m", "hint": "h"}),
        json!({"kind": "usage", "message": 1, "hint": "h"}),
        json!({"kind": "usage", "message": "m"}),
        json!({"kind": "usage", "message": "m", "hint": "h", "extra": 1}),
    ] {
        assert!(check(&root, &root, &failure(error.clone())).is_err(), "{error}");
    }
}
