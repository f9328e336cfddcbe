//! The text of a plan, and the conversion of an offset in it to a line and column.

use crate::plan::error::{PlanError, Problem};

/// A line longer than this, as in generated JSON, is not quoted in errors.
const MAX_QUOTED_BYTES: usize = 400;

pub(super) struct Source {
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Drops a byte order mark and carriage returns, so that neither reaches a shell command.
    pub fn new(bytes: &[u8]) -> Result<Self, PlanError> {
        let text = str::from_utf8(bytes).map_err(|error| PlanError {
            line: Some(bytes[..error.valid_up_to()].split(|&b| b == b'\n').count()),
            ..Problem::new("the plan is not UTF-8 text").hint("save it as UTF-8").into()
        })?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(after_breaks).collect();
        Ok(Self { text, line_starts })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// Where line `line` (from 1) of the string whose opening quote is at `quote` is written.
    pub fn offset_in_string(&self, quote: usize, line: usize) -> usize {
        let rest = &self.text[quote..];
        let Some(body) = rest.strip_prefix("\"\"\"").or(rest.strip_prefix("'''")) else {
            return quote;
        };
        // TOML drops a line break that directly follows the opening quotes.
        match line.saturating_sub(1) + usize::from(body.starts_with('\n')) {
            0 => quote,
            down => *self.line_starts.get(self.line(quote) - 1 + down).unwrap_or(&quote),
        }
    }

    pub fn locate(&self, problem: Problem) -> PlanError {
        let Some(offset) = problem.offset else {
            return problem.into();
        };
        // An unexpected end is shown after the last thing written, not on an empty line.
        let offset = self.text.floor_char_boundary(offset.min(self.text.trim_end().len()));
        let line = self.line(offset);
        let start = self.line_starts[line - 1];
        let quoted = self.text[start..].lines().next();
        PlanError {
            line: Some(line),
            column: Some(self.text[start..offset].chars().count() + 1),
            source_line: quoted.filter(|text| text.len() <= MAX_QUOTED_BYTES).map(Box::from),
            ..problem.into()
        }
    }
}
