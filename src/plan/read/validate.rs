//! Turns the written form into a [`Plan`], refusing what could not be carried out.

use std::collections::BTreeMap;
use std::time::Duration;

use super::source::Source;
use super::values::{At, List, Text, TextOr};
use super::written::{self, Attempts, PlainMatch, Rounds, Timeout};
use crate::plan::error::Problem;
use crate::plan::pattern::{self, MAX_RULES, composed, fold_path};
use crate::plan::{ContractSpec, Isolation, Patterns, Plan, Regenerate, SetupCommand, Slice, name};

const MAX_SLICES: usize = 256;
const MAX_ATTEMPTS: usize = 16;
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
        setup: written.setup.map(|it| reader.setup(it)).transpose()?,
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
        let (command, attempts) = implementers(written.command, written.attempts)?;
        Ok(Slice {
            name: name.to_owned(),
            files: self.patterns(&files)?,
            task: written.task,
            verify: optional_text("verify", written.verify)?,
            command,
            attempts,
            score: optional_text("score", written.score)?,
            setup: match written.setup {
                Some(At(_, TextOr::Text(none))) if none.trim().is_empty() => {
                    Some(SetupCommand::default())
                }
                setup => setup.map(|it| self.setup(it)).transpose()?,
            },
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

    fn setup(
        &mut self,
        At(offset, written): At<TextOr<written::Setup>>,
    ) -> Result<SetupCommand, Problem> {
        Ok(match written {
            TextOr::Text(run) => {
                SetupCommand { run: text("setup", At(offset, run))?, ..Default::default() }
            }
            TextOr::Long(table) => SetupCommand {
                run: text("run", table.run)?,
                inputs: self.inputs(table.inputs)?,
                outputs: self.patterns(&items(table.outputs))?,
            },
        })
    }

    fn inputs(&mut self, At(offset, List(inputs)): At<List<Text>>) -> Result<Patterns, Problem> {
        if inputs.is_empty() {
            let hint = "list the files that the command depends on, such as the lock file";
            return Err(Problem::new("`inputs` is empty").hint(hint).at(offset));
        }
        self.patterns(&inputs)
    }

    fn regenerate(
        &mut self,
        written: BTreeMap<Text, At<TextOr<written::Regenerate>>>,
    ) -> Result<Vec<Regenerate>, Problem> {
        let entry = |(key, At(offset, value)): (_, At<TextOr<written::Regenerate>>)| {
            let files = self.key(key)?;
            let (command, inputs) = match value {
                TextOr::Text(run) => (At(offset, run), Patterns::default()),
                TextOr::Long(table) => (table.run, self.inputs(table.inputs)?),
            };
            Ok(Regenerate { files, command: text("regenerate", command)?, inputs })
        };
        written.into_iter().map(entry).collect()
    }

    fn contracts(
        &mut self,
        written: BTreeMap<Text, At<TextOr<PlainMatch>>>,
    ) -> Result<Vec<ContractSpec>, Problem> {
        let entries = written.into_iter();
        entries.map(|(key, value)| self.contract(key, value)).collect()
    }

    fn contract(
        &mut self,
        key: Text,
        At(offset, value): At<TextOr<PlainMatch>>,
    ) -> Result<ContractSpec, Problem> {
        let files = self.key(key)?;
        let (At(quote, body), is_text) = match value {
            TextOr::Text(body) => (At(offset, body), false),
            TextOr::Long(plain) => (plain.text, true),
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

/// A slice's own command, and its attempts if it has several.
fn implementers(
    command: Option<At<TextOr<Vec<Text>>>>,
    attempts: Option<At<Attempts>>,
) -> Result<(Option<String>, Vec<Option<String>>), Problem> {
    let asked = attempts.map(|At(offset, Attempts::Count(count))| (offset, count));
    let (commands, listed) = match command {
        Some(At(offset, TextOr::Long(list))) => {
            let count = list.len();
            (list, Some((offset, count)))
        }
        Some(At(offset, TextOr::Text(one))) => (vec![At(offset, one)], None),
        None => (Vec::new(), None),
    };
    let (offset, count) = asked.or(listed).unwrap_or((0, 1));
    if !(1..=MAX_ATTEMPTS).contains(&count) {
        let problem = Problem::new(format!("a slice has from 1 to {MAX_ATTEMPTS} attempts"));
        return Err(problem.hint("1 means that nobody competes").at(offset));
    } else if let Some((_, listed)) = listed.filter(|(_, listed)| *listed != count) {
        let problem = Problem::new(format!("`attempts` is {count}, but `command` lists {listed}"));
        return Err(problem.hint("remove `attempts`: the list says how many").at(offset));
    }
    let commands: Vec<_> =
        commands.into_iter().map(|it| text("command", it)).collect::<Result<_, _>>()?;
    let attempts = (0..count).filter(|_| count > 1).map(|at| commands.get(at).cloned());
    Ok((commands.first().cloned(), attempts.collect()))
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
