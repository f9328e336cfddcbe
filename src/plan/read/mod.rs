//! Reads a plan as people write it. Both formats become one tree that remembers positions
//! (`tree`), which fills the written form (`written`), which is then checked (`validate`).

mod deserialize;
mod source;
#[cfg(test)]
mod tests;
mod tree;
mod validate;
mod values;
mod written;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

use super::error::{PlanError, Problem};
use super::{Plan, PlanFile, name};
use source::Source;
use tree::Node;

const MAX_BYTES: usize = 4 << 20;

type Format = fn(&str) -> Result<Node, Problem>;

impl Plan {
    /// Reads a file: JSON if its name ends in `.json`, and TOML otherwise.
    ///
    /// The file's stem names the run, unless the plan does.
    pub fn load(path: &Path) -> Result<Self, PlanError> {
        let format = match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => Node::from_json,
            _ => Node::from_toml,
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let bytes = File::open(path).and_then(read_bounded).map_err(unreadable);
        let plan = bytes.and_then(|bytes| parse(&bytes, format, &name::made_valid(&stem)));
        let file = PlanFile(std::path::absolute(path).ok());
        let plan = plan.map(|plan| Self { file, ..plan });
        plan.map_err(|error| PlanError { file: Some(path.to_owned()), ..error })
    }

    /// Reads JSON from a stream, such as standard input.
    pub fn from_reader(json: impl Read) -> Result<Self, PlanError> {
        let bytes = read_bounded(json).map_err(unreadable)?;
        parse(&bytes, Node::from_json, name::DEFAULT)
    }

    /// Reads a plan in TOML. Unless it has a `name`, the run is called `slices`.
    pub fn from_toml(text: &str) -> Result<Self, PlanError> {
        parse(text.as_bytes(), Node::from_toml, name::DEFAULT)
    }

    /// Reads a plan in JSON. Unless it has a `name`, the run is called `slices`.
    pub fn from_json(text: &str) -> Result<Self, PlanError> {
        Self::from_reader(text.as_bytes())
    }

    /// The JSON Schema of a plan as people write it, in either format.
    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(written::Plan).to_value()
    }
}

/// Stops just past the limit, so that an endless stream is refused too.
fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(error: io::Error) -> PlanError {
    PlanError::from(match error.kind() {
        io::ErrorKind::NotFound => {
            Problem::new("no such plan").hint("`slicetree init` writes one to start from")
        }
        _ => Problem::new(format!("cannot read the plan: {error}")),
    })
}

fn parse(bytes: &[u8], format: Format, default_name: &str) -> Result<Plan, PlanError> {
    if bytes.len() > MAX_BYTES {
        let problem = Problem::new(format!("the plan is larger than {} MiB", MAX_BYTES >> 20));
        return Err(problem.hint("keep long texts in files, and name them in `task`").into());
    }
    let source = Source::new(bytes)?;
    format(source.text())
        .and_then(|tree| written::Plan::deserialize(&tree))
        .and_then(|written| validate::plan(written, &source, default_name))
        .map_err(|problem| source.locate(problem))
}
