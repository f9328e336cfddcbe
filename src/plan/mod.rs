//! The plan: which slices there are, what each owns, and the contracts between them.
//!
//! Nothing here knows git. What people write is read by [`Plan::load`] and its siblings.

mod error;
mod name;
mod order;
mod overlap;
mod pattern;
mod read;
mod starter;
pub(crate) mod stored;

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{Contract, ContractError};
pub use error::PlanError;
pub(crate) use name::{attempt_name, made_valid, nearest, split_attempt};
pub use overlap::Overlap;
pub(crate) use pattern::{Patterns, fold_path};
pub use starter::STARTER;
pub(crate) use starter::starter_for;

/// The plans that need no naming, in order of preference.
pub const DEFAULT_FILES: [&str; 2] = ["slices.toml", "slices.json"];

/// A validated plan.
///
/// ```
/// use slicetree::plan::Plan;
///
/// let plan = Plan::from_toml(
///     r#"
///     slice = [
///         { name = "store", files = "src/store/" },
///         { name = "tests", files = "**/*.test.ts" },
///     ]
///     "#,
/// )?;
/// assert_eq!(plan.owners(b"src/store/tasks.ts")[0].name, "store");
/// assert_eq!(plan.overlaps(&|_| false)?[0].example, "src/store/example.test.ts");
/// # Ok::<(), slicetree::plan::PlanError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The name of the run.
    pub(crate) name: String,
    /// What every implementer should know.
    pub(crate) context: Option<String>,
    /// The command that prepares each new worktree.
    pub(crate) setup: Option<SetupCommand>,
    /// The command that tests the merged result.
    pub(crate) verify: Option<String>,
    /// The implementer of slices that name none.
    pub(crate) command: Option<String>,
    /// How many tries a slice gets, unless it says otherwise.
    pub(crate) rounds: Option<u32>,
    /// How long a command may take, unless the slice says otherwise.
    pub(crate) timeout: Option<Duration>,
    /// The shape of the landed commits.
    pub(crate) history: History,
    /// Paths that any slice may touch.
    pub(crate) shared: Patterns,
    /// Shared paths in which insertions at one spot are all kept.
    pub(crate) append: Patterns,
    /// Shared paths that are rebuilt on the merged tree, in the order written.
    pub(crate) regenerate: Vec<Regenerate>,
    /// Paths whose public declarations must survive unchanged.
    pub(crate) frozen: Patterns,
    /// Contracts that belong to no one slice.
    pub(crate) contracts: Vec<ContractSpec>,
    pub(crate) isolation: Isolation,
    /// The slices, in the order written.
    pub(crate) slices: Vec<Slice>,
    pub(crate) file: PlanFile,
}

/// The file that a plan was read from, which makes no difference to what the plan says.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlanFile(pub Option<PathBuf>);

impl PartialEq for PlanFile {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// One implementer's share of the work.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// Safe as a file name, a ref component and a command-line argument.
    pub name: String,
    /// What it owns.
    pub(crate) files: Patterns,
    /// What the implementer is asked to do.
    pub(crate) task: Option<String>,
    /// The command that tests its work.
    pub(crate) verify: Option<String>,
    /// Its implementer.
    pub(crate) command: Option<String>,
    /// If several compete: the implementer of each, where that is not the slice's.
    pub(crate) attempts: Vec<Option<String>>,
    /// The command that rates its work.
    pub(crate) score: Option<String>,
    /// Replaces the plan's. An empty one is none.
    pub(crate) setup: Option<SetupCommand>,
    /// The message of its landed commit.
    pub(crate) message: Option<String>,
    /// Whether it may end with no change.
    pub(crate) optional: bool,
    /// How many tries it gets.
    pub(crate) rounds: Option<u32>,
    /// How long its command may take.
    pub(crate) timeout: Option<Duration>,
    /// The slices whose results it starts from.
    pub(crate) after: Vec<String>,
    /// The slices whose contracts it relies on while they are being written.
    pub(crate) uses: Vec<String>,
    /// What it must provide.
    pub(crate) contracts: Vec<ContractSpec>,
    /// Whether it may delete or skip existing tests.
    pub(crate) removes_tests: bool,
    pub(crate) isolation: Isolation,
}

/// The command that prepares a worktree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "stored::StoredSetup")]
pub(crate) struct SetupCommand {
    pub(crate) run: String,
    /// The only files that it depends on. With none, it depends on all.
    pub(crate) inputs: Patterns,
    /// All that it makes.
    pub(crate) outputs: Patterns,
}

/// How the commands in a worktree are kept from everything else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Isolation {
    pub(crate) confine: Option<bool>,
    /// Paths that they may write all the same, from the top of the user's checkout.
    pub(crate) writable: Vec<String>,
    /// The command that undoes `setup`.
    pub(crate) teardown: Option<String>,
}

/// The shape of the landed commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum History {
    /// One commit for each changed slice.
    #[default]
    Squash,
    /// The implementers' own commits, joined by merges.
    Merge,
}

/// Generated files and the command that rebuilds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Regenerate {
    /// The generated files.
    pub(crate) files: Patterns,
    /// The shell command that writes them.
    pub(crate) command: String,
    /// The only files that they are made from. With none, it is all.
    #[serde(default)]
    pub(crate) inputs: Patterns,
}

/// A contract as the plan states it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ContractSpec {
    /// The file, directory or glob that it is about, normalised.
    pub(crate) key: String,
    /// The key, as a pattern.
    pub(crate) files: Patterns,
    /// The declarations, or the text to find.
    pub(crate) body: String,
    /// Whether it asks for a plain match.
    pub(crate) is_text: bool,
    /// The line of the plan on which the body starts.
    pub(crate) line: usize,
}

impl ContractSpec {
    /// Parses the body. Reading a plan has already shown that this succeeds.
    pub fn compile(&self) -> Result<Contract, ContractError> {
        match self.is_text {
            true => Contract::text(&self.key, &self.body),
            false => Contract::parse(&self.key, &self.body),
        }
    }
}

impl Plan {
    /// A plan whose one slice owns everything. The run and the slice are both called `name`.
    pub(crate) fn experiment(name: &str) -> Result<Self, PlanError> {
        let name = name::checked(name)?;
        let slice = serde_json::json!({ "name": name, "files": "**", "optional": true });
        let plan = Self::from_json(&serde_json::json!({ "slice": [slice] }).to_string())?;
        Ok(Self { name, ..plan })
    }

    /// The name of the run.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The slices, in the order written.
    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// The implementer of an attempt at the slice, or else the slice's, or else the plan's.
    pub(crate) fn command_of<'a>(
        &'a self,
        slice: &'a Slice,
        attempt: Option<u32>,
    ) -> Option<&'a str> {
        let own = attempt.and_then(|number| slice.attempts.get(number as usize - 1)?.as_deref());
        own.or(slice.command.as_deref()).or(self.command.as_deref())
    }

    /// The `setup` for the worktree and the verify of `slice`, or with `None` for the merged result.
    pub(crate) fn setup_of(&self, slice: Option<&str>) -> Option<&SetupCommand> {
        let own = slice.and_then(|name| self.slice(name)?.setup.as_ref());
        own.or(self.setup.as_ref()).filter(|setup| !setup.run.is_empty())
    }

    /// Whether the `teardown` of `slice` is there to undo a `setup`, rather than any command.
    pub(crate) fn tears_down_setup(&self, slice: Option<&str>) -> bool {
        let own = slice.and_then(|name| self.slice(name)?.isolation.teardown.as_ref());
        self.setup_of(slice).is_some() || self.setup.is_some() && own.is_none()
    }

    /// What holds in the worktree of `slice`, or with `None` in a scratch worktree.
    pub(crate) fn isolation_of(&self, slice: Option<&str>) -> Isolation {
        let own = slice.and_then(|name| self.slice(name)).map(|it| it.isolation.clone());
        let (own, all) = (own.unwrap_or_default(), self.isolation.clone());
        Isolation {
            confine: own.confine.or(all.confine),
            writable: [all.writable, own.writable].concat(),
            teardown: own.teardown.or(all.teardown),
        }
    }

    /// The slice of this name, typed in either Unicode form, or the one that an attempt is at.
    pub fn slice(&self, name: &str) -> Option<&Slice> {
        let name = pattern::composed(split_attempt(name).0);
        self.slices.iter().find(|slice| slice.name == name)
    }

    /// How many tries the slice gets: its own `rounds`, or the plan's, or 3.
    pub(crate) fn rounds_of(&self, slice: &Slice) -> u32 {
        slice.rounds.or(self.rounds).unwrap_or(3)
    }

    /// Whether `shared`, `append` or `regenerate` covers the path.
    pub(crate) fn is_shared(&self, path: &[u8]) -> bool {
        self.shared_lists().any(|list| list.matches(path))
    }

    pub(crate) fn is_regenerated(&self, path: &[u8]) -> bool {
        self.regenerate.iter().any(|rule| rule.files.matches(path))
    }

    /// Whether `path`, from the top of the checkout at `root`, is this plan's file or a default one.
    pub(crate) fn is_plan_file(&self, root: &Path, path: &str) -> bool {
        DEFAULT_FILES.contains(&path) || self.file.0.as_ref() == Some(&root.join(path))
    }

    /// Whether the slice owns the path, or the path is shared.
    pub(crate) fn may_touch(&self, slice: &Slice, path: &[u8]) -> bool {
        slice.files.matches(path) || self.is_shared(path)
    }

    /// The slices whose `files` cover the path, in plan order.
    pub fn owners(&self, path: &[u8]) -> Vec<&Slice> {
        let owns = |slice: &&Slice| slice.files.matches(path);
        self.slices.iter().filter(owns).collect()
    }

    fn shared_lists(&self) -> impl Iterator<Item = &Patterns> {
        let generated = self.regenerate.iter().map(|entry| &entry.files);
        [&self.shared, &self.append].into_iter().chain(generated)
    }
}
