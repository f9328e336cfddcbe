//! Turns the spans that a parser gave into edits that break a declaration.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::facts::{Declaration, Edit, Language, Span};
use crate::folder::{Folder, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Mutation {
    Rename,
    AddParameter,
    DropParameter,
    SwapParameters,
    ChangeType,
    ChangeReturn,
    MakePrivate,
    ChangeAsync,
    AddMember,
    DropMember,
    CommentOut,
    MoveToTests,
    Placeholder,
    /// `final`, `sealed` or `#[non_exhaustive]`.
    Seal,
    /// Swaps the first two variants of an enum that has no data.
    SwapVariants,
    /// Gives a class that has none a constructor with a parameter.
    AddConstructor,
}

impl Mutation {
    /// A contract lets these pass.
    pub fn is_only_for_frozen(self) -> bool {
        matches!(self, Self::Seal | Self::SwapVariants | Self::AddConstructor)
    }
}

pub struct MutationSubject<'a> {
    pub language: Language,
    pub folder: &'a Folder,
    pub path: &'a str,
    pub declaration: &'a Declaration,
}

impl MutationSubject<'_> {
    fn text(&self) -> &str {
        self.folder.text(self.path).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.slice(self.declaration.name)
    }

    pub fn source(&self) -> &str {
        self.slice(self.declaration.span)
    }

    /// The lines that it is on, from 1.
    pub fn lines(&self) -> RangeInclusive<usize> {
        let line = |offset| self.text()[..self.byte_offset(offset)].matches('\n').count() + 1;
        line(self.declaration.span.0)..=line(self.declaration.span.1)
    }

    /// The keyword before its name.
    pub fn keyword(&self) -> &str {
        self.text()[..self.byte_offset(self.declaration.name.0)]
            .split_whitespace()
            .next_back()
            .unwrap_or_default()
    }

    /// Whether outsiders can implement, extend, build or match it in full.
    pub fn is_open(&self) -> bool {
        let (source, name) = (self.source(), self.name());
        let head =
            source.split_once(&format!("{} {name}", self.keyword())).map_or("", |(head, _)| head);
        let is_closed =
            words(head).any(|it| matches!(it, "final" | "sealed" | "non_exhaustive" | "static"));
        !is_closed
            && match (self.language, self.keyword()) {
                (Language::Rust, "enum" | "trait") => !words(source).any(|it| it == "Sealed"),
                (Language::Java | Language::Csharp, "class") => {
                    source.contains(&format!("public {name}("))
                }
                (Language::Go, _) => source.contains(&format!("{name} interface")),
                (_, keyword) => keyword == "interface",
            }
    }

    /// Whether its class may still have it once it is gone: an override, or the implicit constructor.
    pub fn may_be_inherited(&self) -> bool {
        let Declaration { contract, params, body, .. } = self.declaration;
        let is_constructor = body.is_some() && contract.contains(&format!("class {}", self.name()));
        matches!(self.language, Language::Java | Language::Csharp)
            && ((is_constructor && params.is_empty())
                || words(self.source()).any(|it| matches!(it, "Override" | "override"))
                    && body.is_some()
                    && self.keyword() != "class")
    }

    fn byte_offset(&self, offset: usize) -> usize {
        if !self.language.counts_utf16() || self.text().is_ascii() {
            return offset;
        }
        let mut units = 0;
        let beyond = self.text().char_indices().find(|(_, letter)| {
            units += letter.len_utf16();
            units > offset
        });
        beyond.map_or(self.text().len(), |(at, _)| at)
    }

    fn slice(&self, (start, end): Span) -> &str {
        &self.text()[self.byte_offset(start)..self.byte_offset(end)]
    }

    /// Removes an item of a list, with the separator after it or, for a last one, before it.
    fn remove(&self, (start, end): Span) -> Edit {
        let (before, after) =
            (&self.text()[..self.byte_offset(start)], &self.text()[self.byte_offset(end)..]);
        let gap = before.len() - before.trim_end().len();
        match after.chars().next() {
            Some(',') => (start, end + 1, String::new()),
            _ if before.trim_end().ends_with(',') && after.trim_start().starts_with(')') => {
                (start - gap - 1, end, String::new())
            }
            _ => (start, end, String::new()),
        }
    }

    fn comment_out(&self) -> Edit {
        let (span, mark) =
            (self.declaration.span, if self.language == Language::Python { "# " } else { "// " });
        (
            span.0,
            span.1,
            format!("{mark}{}\n", self.slice(span).replace('\n', &format!("\n{mark}"))),
        )
    }

    fn edits(&self, mutation: Mutation, rng: &mut Rng) -> Option<Vec<Edit>> {
        let declaration = self.declaration;
        let put = |(start, end): Span, text: &str| (start, end, text.to_owned());
        Some(vec![match mutation {
            Mutation::Rename => {
                put(declaration.name, &format!("{}Renamed", self.slice(declaration.name)))
            }
            Mutation::AddParameter => declaration.add_param.clone()?,
            Mutation::DropParameter => self.remove(*rng.choice(&declaration.params)?),
            Mutation::SwapParameters => {
                let pair = rng.choice(declaration.params.windows(2))?;
                let (first, second) = (self.slice(pair[0]), self.slice(pair[1]));
                // `_` stands for any name, so moving it need not break anything.
                return (first != second && !first.starts_with('_') && !second.starts_with('_'))
                    .then(|| vec![put(pair[0], second), put(pair[1], first)]);
            }
            Mutation::ChangeType => put(*rng.choice(&declaration.types)?, "Mutant"),
            Mutation::ChangeReturn => put(declaration.result?, "Mutant"),
            Mutation::MakePrivate => declaration.hide.clone()?,
            Mutation::ChangeAsync => declaration.toggle_async.clone()?,
            Mutation::AddMember => declaration.add_member.clone()?,
            Mutation::DropMember => self.remove(*rng.choice(&declaration.members)?),
            Mutation::MoveToTests if self.language == Language::Rust => {
                put((declaration.span.0, declaration.span.0), "#[cfg(test)] ")
            }
            Mutation::CommentOut | Mutation::MoveToTests => self.comment_out(),
            Mutation::Seal
                if self.is_open()
                    && matches!(self.keyword(), "class" | "enum")
                    && !self.source().contains("abstract ") =>
            {
                let at = declaration.name.0 - self.keyword().len() - 1;
                match self.language {
                    Language::Rust => {
                        put((declaration.span.0, declaration.span.0), "#[non_exhaustive] ")
                    }
                    Language::Java => put((at, at), "final "),
                    _ => put((at, at), "sealed "),
                }
            }
            Mutation::SwapVariants
                if self.keyword() == "enum" && !declaration.contract.contains(" (") =>
            {
                let [first, second, ..] = declaration.members[..] else { return None };
                let is_plain = !self.source().contains(" = ") && declaration.types.is_empty();
                return is_plain
                    .then(|| vec![put(first, self.slice(second)), put(second, self.slice(first))]);
            }
            Mutation::AddConstructor
                if self.keyword() == "class" && self.language != Language::Python =>
            {
                let (name, end) = (self.name(), declaration.span.1 - 1);
                let constructor = match self.language {
                    Language::Typescript => "constructor(".to_owned(),
                    _ => format!(" {name}("),
                };
                let is_plain = !self.source().contains(&constructor)
                    && !["extends", "partial", "static class"]
                        .iter()
                        .any(|it| declaration.contract.contains(it));
                let param = if self.language == Language::Typescript {
                    "added: number"
                } else {
                    "int added"
                };
                return is_plain
                    .then(|| vec![put((end, end), &format!("public {constructor}{param}) {{}}"))]);
            }
            Mutation::Seal | Mutation::SwapVariants | Mutation::AddConstructor => return None,
            Mutation::Placeholder => put(declaration.body?, placeholder(self.language)),
        }])
    }

    /// The folder with the mutation made; `None` if it does not apply to this declaration.
    pub fn mutate(&self, mutation: Mutation, rng: &mut Rng) -> Option<Folder> {
        let edits = self.edits(mutation, rng)?;
        let mut text = self.text().to_owned();
        for (start, end, new) in edits.iter().rev() {
            text.replace_range(self.byte_offset(*start)..self.byte_offset(*end), new);
        }
        let mutant = self.folder.clone().with_file(self.path, text);
        Some(
            match test_path(self.language, self.path).filter(|_| mutation == Mutation::MoveToTests)
            {
                Some(path) => mutant.with_file(&path, self.text().to_owned()),
                None => mutant,
            },
        )
    }
}

fn placeholder(language: Language) -> &'static str {
    match language {
        Language::Rust => "{ todo!() }",
        Language::Typescript => "{ throw new Error('Not implemented'); }",
        Language::Python => "raise NotImplementedError",
        Language::Go => "{ panic(\"not implemented\") }",
        Language::Java => "{ throw new UnsupportedOperationException(\"not implemented\"); }",
        Language::Csharp => "{ throw new NotImplementedException(); }",
    }
}

/// Where the language keeps the tests of the file at `path`, if not in the file.
fn test_path(language: Language, path: &str) -> Option<String> {
    let (stem, extension) = path.rsplit_once('.')?;
    match language {
        Language::Rust => None,
        Language::Typescript => Some(format!("{stem}.test.{extension}")),
        Language::Python | Language::Go => Some(format!("{stem}_test.{extension}")),
        Language::Java | Language::Csharp => {
            Some(format!("test/{}", path.replace("src/main/", "")))
        }
    }
}
