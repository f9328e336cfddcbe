//! Calls that one side wrote for parameters that the other side has shifted.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::flaws::Touched;
use super::language::Shape;
use super::list::{Element, List};
use super::names::mentions;
use super::order::Rank;
use super::source::{Difference, Source};

/// What a call must know of a function.
struct Signature {
    bytes: Range<usize>,
    /// The names of the parameters that can be passed by position, and of all.
    positional: Vec<Vec<u8>>,
    all: Vec<Vec<u8>>,
    required: usize,
    takes_more: bool,
}

impl Signature {
    fn of(list: &List<'_>) -> Self {
        let (positional, all) = Default::default();
        let mut this =
            Self { bytes: list.span.clone(), positional, all, required: 0, takes_more: false };
        let is_receiver = |it: &&Element<'_>| {
            ["self", "cls", "this"].iter().any(|word| {
                mentions(it.text().split_str(":").next().unwrap_or_default(), word.as_bytes())
                    .next()
                    .is_some()
            })
        };
        for element in list.code().skip_while(is_receiver).filter(|it| it.text() != b"/") {
            let rank = element.rank(Shape::Parameters);
            let name =
                element.names(Shape::Parameters).first().map_or(element.text(), |it| it.text);
            // Go gives several names one type.
            let count = element.node.map_or(1, |it| {
                it.children_by_field_name("name", &mut it.walk())
                    .filter(|it| it.is_named())
                    .count()
                    .max(1)
            });
            this.takes_more |= rank >= Rank::Star;
            this.required += if rank == Rank::Plain { count } else { 0 };
            this.positional.extend(std::iter::repeat_n(
                name.to_vec(),
                if this.takes_more { 0 } else { count },
            ));
            this.all.push(name.into());
        }
        this
    }
}

/// A function whose parameters are not in the result as one side knows them.
pub(super) struct Shift {
    pub callee: String,
    /// Its parameters in the result.
    pub bytes: Range<usize>,
    known: Signature,
    /// How many arguments can still be passed by position.
    unmoved: usize,
    required: usize,
}

pub(super) fn shifts(side: &Source, merged: &Source, difference: &Difference) -> Vec<Shift> {
    let [known, mut now] = [(side, 0), (merged, 1)].map(|(source, version)| {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        Touched::new(source, difference.bytes(version)).walk(source, |list, _| {
            if list.shape == Shape::Parameters {
                found
                    .entry(source.declarations_at(&list.span))
                    .or_default()
                    .push(Signature::of(list));
            }
        });
        found.values_mut().for_each(|it| it.sort_by_key(|it| it.bytes.start));
        found
    });
    let mut shifts = Vec::new();
    for (names, known) in known {
        // Overloads, or a method's receiver and its parameters, are paired in their order.
        let Some(now) = now.remove(&names).filter(|now| now.len() == known.len()) else { continue };
        let Some(callee) = names.iter().rfind(|it| !side.language.rules.constructors.contains(it))
        else {
            continue;
        };
        for (known, now) in known.into_iter().zip(now) {
            let has_moved =
                |(at, name)| now.positional.get(at) != Some(name) && now.all.contains(name);
            let unmoved = known.positional.iter().enumerate().position(has_moved);
            // What went to `*args` may now fill a new parameter.
            let unmoved = unmoved
                .or((now.positional.len() > known.positional.len())
                    .then_some(known.positional.len()));
            if unmoved.is_some() || now.required > known.required {
                let (callee, unmoved) = (callee.clone(), unmoved.unwrap_or(usize::MAX));
                shifts.push(Shift {
                    callee,
                    bytes: now.bytes,
                    known,
                    unmoved,
                    required: now.required,
                });
            }
        }
    }
    shifts
}

impl Shift {
    /// A call in `source` that fitted the function and no longer does, if `counts` its text.
    pub fn broken_call(
        &self,
        source: &Source,
        counts: impl Fn(&[u8]) -> bool,
    ) -> Option<Range<usize>> {
        mentions(&source.text, self.callee.as_bytes()).find_map(|start| {
            let bracket = start + self.callee.len();
            let node = source.root().descendant_for_byte_range(bracket, bracket + 1)?.parent()?;
            let arguments = Element::of(source, node);
            if arguments.shape() != Some(Shape::Arguments) || node.start_byte() != bracket {
                return None;
            }
            let list = List::of(&arguments);
            let positional = list.code().filter(|it| !it.is_keyed(Shape::Arguments)).count();
            let (count, known) = (list.code().count(), &self.known);
            let fitted = count >= known.required
                && (known.takes_more || positional <= known.positional.len());
            let is_broken = fitted && (positional > self.unmoved || count < self.required);
            Some(start..node.end_byte())
                .filter(|call| is_broken && counts(&source.text[call.clone()]))
        })
    }
}
