//! Turns the written form into a [`Plan`], refusing what could not be carried out.

use std::collections::BTreeMap;
use std::time::Duration;

use super::source::Source;
use super::written::{self, At, List, Rounds, Text, Timeout};
use crate::plan::error::Problem;
use crate::plan::pattern::{self, MAX_RULES, composed, fold_path};
use crate::plan::{ContractSpec, Isolation, Patterns, Plan, Regenerate, Slice, name};

const MAX_SLICES: usize = 256;
const MAX_TIMEOUT_DAYS: u64 = 365;

pub(super) fn plan(
    written: written::Plan,
    source: &Source,
    default_name: &str,
) -> Result<Plan, Problem> {
    let slices = items(written.slice);
    let names = slice_names(&slices)?;
    let after_offsets = Vec::from_iter(slices.iter().map(|At(_, slice)| {
        let first = slice.after.as_ref().and_then(|list| list.0.first());
        first.map(|At(offset, _)| *offset)
    }));
    let mut reader = Reader { source, names: names.iter().map(String::as_str).collect(), rules: 0 };
    let name = written.name.as_ref().map(checked_name).transpose()?;
    let plan = Plan {
        name: name.unwrap_or_else(|| default_name.to_owned()),
        context: written.context,
        setup: optional_text("setup", written.setup)?,
        verify: optional_text("verify", written.verify)?,
        command: optional_text("command", written.command)?,
        rounds: written.rounds.map(rounds).transpose()?,
        timeout: written.timeout.map(timeout).transpose()?,
        history: written.history.unwrap_or_default(),
        shared: reader.patterns(&items(written.shared))?,
        append: reader.patterns(&items(written.append))?,
        regenerate: reader.regenerate(written.regenerate.unwrap_or_default())?,
        frozen: reader.patterns(&items(written.frozen))?,
        contracts: reader.contracts(written.contracts.unwrap_or_default())?,
        isolation: isolation(written.confine, written.writable, written.teardown)?,
        slices: (slices.into_iter().zip(&names))
            .map(|(At(_, slice), name)| reader.slice(slice, name))
            .collect::<Result<_, _>>()?,
        file: Default::default(),
    };
    for (name, offset) in names.iter().zip(after_offsets) {
        if let Some((cycle, offset)) = plan.cycle_through(name).zip(offset) {
            let message = format!("no slice can start: `{}`", cycle.join("` is after `"));
            let hint = "change one `after` to `uses`, which lets slices rely on each other";
            return Err(Problem::new(message).hint(hint).at(offset));
        }
    }
    Ok(plan)
}

struct Reader<'a> {
    source: &'a Source,
    names: Vec<&'a str>,
    /// How many patterns the plan has so far.
    rules: usize,
}

impl Reader<'_> {
    fn slice(&mut self, written: written::Slice, name: &str) -> Result<Slice, Problem> {
        let At(offset, List(files)) = written.files;
        if files.is_empty() {
            let problem = Problem::new(format!("slice `{name}` owns no files")).at(offset);
            return Err(problem.hint("list the paths that it may change, as in [\"src/store/\"]"));
        }
        Ok(Slice {
            name: name.to_owned(),
            files: self.patterns(&files)?,
            task: written.task,
            verify: optional_text("verify", written.verify)?,
            command: optional_text("command", written.command)?,
            message: optional_text("message", written.message)?,
            optional: written.optional.unwrap_or_default(),
            rounds: written.rounds.map(rounds).transpose()?,
            timeout: written.timeout.map(timeout).transpose()?,
            after: self.other_slices(name, "after", items(written.after))?,
            uses: self.other_slices(name, "uses", items(written.uses))?,
            contracts: self.contracts(written.contracts.unwrap_or_default())?,
            removes_tests: written.removes_tests.unwrap_or_default(),
            isolation: isolation(written.confine, written.writable, written.teardown)?,
        })
    }

    fn other_slices(&self, own: &str, key: &str, list: Vec<Text>) -> Result<Vec<String>, Problem> {
        let mut others = Vec::new();
        for At(offset, other) in list {
            let other = composed(other.trim()).into_owned();
            if other == own {
                let problem = Problem::new(format!("slice `{own}` names itself in `{key}`"));
                return Err(problem.hint(format!("remove {own:?} from the list")).at(offset));
            } else if !self.names.contains(&other.as_str()) {
                let problem = Problem::new(format!("`{key}` names `{other}`, which is no slice"));
                return Err(problem
                    .hint(name::suggestion(&other, "slices", &self.names))
                    .at(offset));
            } else if !others.contains(&other) {
                others.push(other);
            }
        }
        Ok(others)
    }

    fn patterns(&mut self, written: &[Text]) -> Result<Patterns, Problem> {
        let mut list = pattern::Builder::default();
        for At(offset, pattern) in written {
            self.rules += list.push(pattern).map_err(|problem| problem.at(*offset))?;
            if self.rules > MAX_RULES {
                let problem = Problem::new(format!("the plan has more than {MAX_RULES} patterns"));
                return Err(problem.hint("name folders instead of their files").at(*offset));
            }
        }
        list.finish().map_err(|problem| problem.at(written[0].0))
    }

    fn regenerate(&mut self, written: BTreeMap<Text, Text>) -> Result<Vec<Regenerate>, Problem> {
        let entry = |(key, command)| {
            Ok(Regenerate { files: self.key(key)?, command: text("regenerate", command)? })
        };
        written.into_iter().map(entry).collect()
    }

    fn contracts(
        &mut self,
        written: BTreeMap<Text, At<written::Contract>>,
    ) -> Result<Vec<ContractSpec>, Problem> {
        let entries = written.into_iter();
        entries.map(|(key, value)| self.contract(key, value)).collect()
    }

    fn contract(
        &mut self,
        key: Text,
        At(offset, value): At<written::Contract>,
    ) -> Result<ContractSpec, Problem> {
        let files = self.key(key)?;
        let (At(quote, body), is_text) = match value {
            written::Contract::Declarations(body) => (At(offset, body), false),
            written::Contract::Plain(plain) => (plain.text, true),
        };
        let spec = ContractSpec {
            key: files.as_slice()[0].clone(),
            files,
            body,
            is_text,
            line: self.source.line(self.source.offset_in_string(quote, 1)),
        };
        spec.compile().map_err(|error| Problem {
            offset: Some(self.source.offset_in_string(quote, error.line)),
            message: format!("in the contract for {}: {}", spec.key, error.message),
            hint: error.hint,
        })?;
        Ok(spec)
    }

    /// The pattern that is a key in `contracts` or `regenerate`.
    fn key(&mut self, key: Text) -> Result<Patterns, Problem> {
        let At(offset, word) = &key;
        if word.bytes().all(|byte| byte.is_ascii_lowercase())
            && let Some(home) = written::home_of(word)
        {
            let problem = Problem::new(format!("`{word}` is written where a path belongs"));
            let hint = format!("{home}; if it is a path, write \"./{word}\"");
            return Err(problem.hint(hint).at(*offset));
        }
        self.patterns(&[key])
    }
}

fn items<T>(list: Option<List<T>>) -> Vec<T> {
    list.map_or_else(Vec::new, |list| list.0)
}

fn checked_name(At(offset, name): &Text) -> Result<String, Problem> {
    name::checked(name.trim()).map_err(|problem| problem.at(*offset))
}

fn slice_names(slices: &[At<written::Slice>]) -> Result<Vec<String>, Problem> {
    if slices.is_empty() {
        let problem = Problem::new("the plan has no slices");
        return Err(problem.hint("add a `slice` with a `name` and `files`"));
    }
    if let Some(At(offset, _)) = slices.get(MAX_SLICES) {
        let problem = Problem::new(format!("the plan has more than {MAX_SLICES} slices"));
        return Err(problem.hint("split it into several plans").at(*offset));
    }
    let mut names = Vec::new();
    let mut folded = BTreeMap::new();
    for At(_, slice) in slices {
        let name = checked_name(&slice.name)?;
        if let Some(twin) = folded.insert(fold_path(name.as_bytes()), name.clone()) {
            let message = match twin == name {
                true => format!("two slices are called `{name}`"),
                false => format!("the slices `{twin}` and `{name}` differ only in letter case"),
            };
            let hint = "rename one: each slice needs a folder and a branch of its own";
            return Err(Problem::new(message).hint(hint).at(slice.name.0));
        }
        names.push(name);
    }
    Ok(names)
}

/// Refuses a blank, since an empty command would pass without checking anything.
fn text(key: &str, At(offset, text): Text) -> Result<String, Problem> {
    if text.trim().is_empty() {
        let problem = Problem::new(format!("`{key}` is empty"));
        return Err(problem.hint("fill it in, or remove the key").at(offset));
    }
    Ok(text)
}

fn optional_text(key: &str, written: Option<Text>) -> Result<Option<String>, Problem> {
    written.map(|written| text(key, written)).transpose()
}

fn isolation(
    confine: Option<bool>,
    writable: Option<List<Text>>,
    teardown: Option<Text>,
) -> Result<Isolation, Problem> {
    let path = |written: Text| {
        if written.1.contains(['*', '?', '\0']) || written.1.starts_with(['!', '~']) {
            let problem = Problem::new("`writable` takes plain paths, not patterns or `~`");
            return Err(problem.hint("name a file or folder, as in \".cache/\"").at(written.0));
        }
        Ok(text("writable", written)?.trim().to_owned())
    };
    let writable = items(writable).into_iter().map(path).collect::<Result<_, _>>()?;
    Ok(Isolation { confine, writable, teardown: optional_text("teardown", teardown)? })
}

fn rounds(At(offset, Rounds::Count(count)): At<Rounds>) -> Result<u32, Problem> {
    let problem = || Problem::new("`rounds` must be at least 1").hint("1 means no second try");
    (count > 0).then_some(count).ok_or_else(|| problem().at(offset))
}

fn timeout(At(offset, written): At<Timeout>) -> Result<Duration, Problem> {
    let seconds = |seconds| Duration::try_from_secs_f64(seconds).ok();
    let duration = match written {
        Timeout::Seconds(number) => seconds(number),
        Timeout::Words(words) => match words.trim().parse() {
            Ok(number) => seconds(number),
            // To humantime, `10M` is ten months.
            Err(_) => humantime::parse_duration(&words.trim().to_lowercase()).ok(),
        },
    };
    let is_usable =
        |time: &Duration| !time.is_zero() && time.as_secs() <= MAX_TIMEOUT_DAYS * 86_400;
    duration.filter(is_usable).ok_or_else(|| {
        Problem::new(format!("`timeout` must be a time above zero, up to {MAX_TIMEOUT_DAYS} days"))
            .hint("write \"90s\", \"10m\", \"1h 30m\" or a number of seconds")
            .at(offset)
    })
}
