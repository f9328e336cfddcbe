//! Looks for a path that some rules match and others do not, by walking their automata in step.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

use crate::plan::pattern::{PathKind, Rule};

/// The cap on one plan's comparison, in steps of one automaton over one character.
const MAX_WORK: usize = 40_000_000;
/// What it costs, in such steps, to build an automaton and to keep one joint state.
const BUILD_COST: usize = 2000;
const STATE_COST: usize = 40;

/// The comparison has used up its allowance of time or memory.
pub(super) struct TooMuchWork;

/// The paths that `rule` matches and none of `exceptions` does.
pub(super) struct PathSet<'a> {
    pub rule: &'a Rule,
    pub exceptions: Vec<&'a Rule>,
}

impl<'a> PathSet<'a> {
    pub fn whole(rule: &'a Rule) -> Self {
        let exceptions = Vec::new();
        Self { rule, exceptions }
    }
}

/// The automata built so far and the work done so far.
#[derive(Default)]
pub(super) struct PathSearch<'a> {
    automata: Vec<Automaton>,
    built: HashMap<(&'a str, PathKind), usize>,
    work: usize,
}

/// The state of the search after some prefix. Prefixes with equal states match the same endings,
/// so only the first is explored.
#[derive(PartialEq, Eq, Hash)]
struct JointState {
    states: Vec<LazyStateID>,
    last_name: LastName,
}

impl<'a> PathSearch<'a> {
    pub fn spend(&mut self, work: usize) -> Result<(), TooMuchWork> {
        self.work += work;
        (self.work <= MAX_WORK).then_some(()).ok_or(TooMuchWork)
    }

    /// The shortest path that git could hold, that all of `wanted` match, outside all of `avoided`.
    pub fn shortest_path(
        &mut self,
        wanted: &[(&'a Rule, PathKind)],
        avoided: &[PathSet<'a>],
    ) -> Result<Option<String>, TooMuchWork> {
        let unwanted =
            avoided.iter().flat_map(|set| [&set.rule].into_iter().chain(&set.exceptions));
        let mut rules = wanted.to_vec();
        rules.extend(unwanted.map(|&rule| (rule, PathKind::Either)));
        let letters = alphabet(&rules);
        let built = rules.iter().map(|&(rule, path_kind)| self.automaton(rule, path_kind));
        let ids: Vec<usize> = built.collect::<Result<_, _>>()?;

        let start = Rc::new(JointState {
            states: ids.iter().map(|&id| self.automata[id].start).collect(),
            last_name: LastName::Empty,
        });
        let mut seen = HashSet::from([Rc::clone(&start)]);
        let mut pending = VecDeque::from([(start, String::new())]);
        let mut next = JointState { states: Vec::new(), last_name: LastName::Empty };
        while let Some((joint, path)) = pending.pop_front() {
            self.spend(STATE_COST + path.len() + letters.len() * ids.len())?;
            let states = || ids.iter().copied().zip(joint.states.iter().copied());
            if joint.last_name.is_valid() {
                let accepted = states().map(|(id, state)| self.automata[id].accepts(state));
                let accepted: Vec<bool> = accepted.collect::<Result<_, _>>()?;
                let (inside, rest) = accepted.split_at(wanted.len());
                if !inside.contains(&false) && is_outside(avoided, rest) {
                    return Ok(Some(path));
                }
            }
            'letters: for &letter in &letters {
                let Some(name) = joint.last_name.after_char(letter) else {
                    continue;
                };
                next.last_name = name;
                next.states.clear();
                for (id, state) in states() {
                    let state = self.automata[id].step(state, letter)?;
                    if state.is_dead() && next.states.len() < wanted.len() {
                        continue 'letters;
                    }
                    next.states.push(state);
                }
                if !seen.contains(&next) {
                    let states = next.states.clone();
                    let kept = Rc::new(JointState { states, last_name: name });
                    seen.insert(Rc::clone(&kept));
                    pending.push_back((kept, format!("{path}{letter}")));
                }
            }
        }
        Ok(None)
    }

    fn automaton(&mut self, rule: &'a Rule, path_kind: PathKind) -> Result<usize, TooMuchWork> {
        let key = (rule.text(), path_kind);
        if let Some(&id) = self.built.get(&key) {
            return Ok(id);
        }
        self.spend(BUILD_COST)?;
        let id = self.automata.len();
        self.automata.push(Automaton::new(&rule.regex(path_kind))?);
        self.built.insert(key, id);
        Ok(id)
    }
}

/// `accepted` says, for each set, whether its rule matched and then whether each exception did.
fn is_outside(avoided: &[PathSet], mut accepted: &[bool]) -> bool {
    avoided.iter().all(|set| {
        let (own, rest) = accepted.split_at(1 + set.exceptions.len());
        accepted = rest;
        !own[0] || own[1..].contains(&true)
    })
}

/// One letter that no rule mentions, which represents all such characters, and then those that
/// the rules do mention.
fn alphabet(rules: &[(&Rule, PathKind)]) -> Vec<char> {
    let named = rules.iter().flat_map(|(rule, _)| rule.text().chars());
    let named: BTreeSet<char> = named.filter(|c| !"*?".contains(*c)).chain(['/']).collect();
    let mut others = ('x'..='z').chain('a'..=char::MAX);
    let other = others.find(|c| c.is_alphabetic() && !named.contains(c));
    other.into_iter().chain(named).collect()
}

/// Tracks the last name of a path, to rule out `.`, `..` and `.git`, which no git tree can hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum LastName {
    Empty,
    Dot,
    DotDot,
    DotG,
    DotGi,
    DotGit,
    Other,
}

impl LastName {
    fn is_valid(self) -> bool {
        matches!(self, Self::DotG | Self::DotGi | Self::Other)
    }

    fn after_char(self, letter: char) -> Option<Self> {
        Some(match (self, letter.to_ascii_lowercase()) {
            (_, '/') => return self.is_valid().then_some(Self::Empty),
            (Self::Empty, '.') => Self::Dot,
            (Self::Dot, '.') => Self::DotDot,
            (Self::Dot, 'g') => Self::DotG,
            (Self::DotG, 'i') => Self::DotGi,
            (Self::DotGi, 't') => Self::DotGit,
            _ => Self::Other,
        })
    }
}

/// A deterministic automaton whose states are made as they are reached.
struct Automaton {
    dfa: DFA,
    cache: Cache,
    start: LazyStateID,
}

impl Automaton {
    fn new(regex: &str) -> Result<Self, TooMuchWork> {
        // A full cache must fail, because clearing it would change what the states seen so far
        // mean.
        let config = DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder()
            .configure(config)
            .syntax(syntax::Config::new().utf8(false))
            .build(regex)
            .map_err(|_| TooMuchWork)?;
        let mut cache = dfa.create_cache();
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let start = dfa.start_state(&mut cache, &anchored).map_err(|_| TooMuchWork)?;
        Ok(Self { dfa, cache, start })
    }

    fn step(&mut self, state: LazyStateID, letter: char) -> Result<LazyStateID, TooMuchWork> {
        let next = |state, byte| self.dfa.next_state(&mut self.cache, state, byte);
        let stepped = letter.encode_utf8(&mut [0; 4]).bytes().try_fold(state, next);
        stepped.map_err(|_| TooMuchWork)
    }

    fn accepts(&mut self, state: LazyStateID) -> Result<bool, TooMuchWork> {
        let end = self.dfa.next_eoi_state(&mut self.cache, state);
        end.map(|end| end.is_match()).map_err(|_| TooMuchWork)
    }
}
