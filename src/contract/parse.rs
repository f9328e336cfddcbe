//! Reads a contract, and says where and why one cannot be read.

use std::sync::Arc;

use super::completion::mark_ellipses;
use super::decl_ref::{DeclRef, ParsedFile};
use super::lang::{self, FileRole, Language, ParseDepth};
use super::model::{DeclStatus, Kind, Module};

/// What a plan promises about the files that one key selects.
#[derive(Clone)]
pub struct Contract {
    pub(super) key: String,
    pub(super) body: ContractBody,
}

#[derive(Clone)]
pub(super) enum ContractBody {
    Text(String),
    /// The declarations, in each language that the key allows and that can read them.
    Declarations(Vec<DeclRef>),
}

impl std::fmt::Debug for Contract {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Contract").field("key", &self.key).finish_non_exhaustive()
    }
}

/// Why a contract, or a file asked for its signatures, cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ContractError {
    /// The line within the text, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub hint: Option<String>,
}

impl ContractError {
    pub(super) fn new(line: usize, message: String) -> Self {
        Self { line, message, hint: None }
    }

    fn unknown_language(path: &str) -> Self {
        let message = format!(
            "`{path}` is not in a language whose declarations can be checked ({})",
            lang::names()
        );
        Self::new(1, message).hint(
            "for a plain match write `{ text = \"…\" }`; if it is a directory, end it with `/`",
        )
    }

    /// For a contract that parses in none of the languages that were tried.
    fn no_language_fits(line: usize) -> Self {
        let message = match lang::missing_features().as_slice() {
            [] => format!(
                "this is not a list of declarations in any known language ({})",
                lang::names()
            ),
            missing => format!(
                "this is not a list of declarations in any language that this build can parse; \
                 slicetree was built without these Cargo features: `{}`",
                missing.join("`, `")
            ),
        };
        Self::new(line, message)
            .hint("name a file or an extension in the key to see the error for that language")
    }

    fn hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.to_owned()), ..self }
    }
}

impl Contract {
    /// Reads declarations, with or without bodies.
    ///
    /// `key` is a file, directory or glob. If it does not tell the language, the text must parse
    /// in at least one, and the files that the key selects decide.
    ///
    /// ```
    /// use slicetree::contract::Contract;
    ///
    /// assert!(Contract::parse("src/store.rs", "pub fn add(title: &str) -> Id").is_ok());
    /// assert_eq!(Contract::parse("src/store.rs", "\npub fn add(title: ) -> Id").unwrap_err().line, 2);
    /// ```
    pub fn parse(key: &str, declarations: &str) -> Result<Self, ContractError> {
        let names_language = lang::for_path(key).is_some() || has_file_extension(key);
        let mut languages =
            if names_language { vec![language_of(key)?] } else { lang::ALL.to_vec() };
        languages.retain(|language| language.grammar().is_some());
        let text = dedent(declarations);
        let mut parses = Vec::<DeclRef>::new();
        let mut errors = Vec::new();
        for language in languages {
            if parses.iter().any(|parsed| parsed.language().rules().name == language.rules().name) {
                continue;
            }
            match parse_in(language, &text) {
                Ok(module) => parses.push(DeclRef::root(ParsedFile {
                    path: String::new(),
                    language,
                    module: Arc::new(module),
                })),
                Err(error) => errors.push(error),
            }
        }
        if !parses.is_empty() {
            return Ok(Self { key: key.to_owned(), body: ContractBody::Declarations(parses) });
        }
        // The language that read furthest is most likely the one that was meant.
        Err(match errors.into_iter().rev().max_by_key(|error| error.line) {
            Some(error) if names_language => error,
            furthest => ContractError::no_language_fits(furthest.map_or(1, |error| error.line)),
        })
    }

    /// A contract that some selected file contains `text`, white space aside.
    pub fn text(key: &str, text: &str) -> Result<Self, ContractError> {
        if text.trim().is_empty() {
            return Err(ContractError::new(1, "the text to match is empty".to_owned()));
        }
        Ok(Self { key: key.to_owned(), body: ContractBody::Text(text.trim().to_owned()) })
    }
}

/// The language of a path, if it has one that this build can parse.
pub(super) fn language_of(path: &str) -> Result<&'static dyn Language, ContractError> {
    let language = lang::for_path(path).ok_or_else(|| ContractError::unknown_language(path))?;
    match lang::why_unavailable(language) {
        Some(why) => Err(ContractError::new(1, format!("`{path}` cannot be checked: {why}"))
            .hint(&format!("build slicetree with `--features {}`", language.rules().feature))),
        None => Ok(language),
    }
}

/// Tells `schema.sql` from a directory such as `Acme.Core` or `.github`.
fn has_file_extension(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or(key);
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty()
            && extension.starts_with(|letter: char| letter.is_ascii_lowercase())
            && extension.chars().all(|letter| letter.is_ascii_alphanumeric())
    })
}

/// Takes away the indentation that the plan's layout gave to every line.
fn dedent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    text.lines().flat_map(|line| [&line[margin.min(indent(line))..], "\n"]).collect()
}

fn parse_in(language: &dyn Language, text: &str) -> Result<Module, ContractError> {
    let marked = if language.rules().has_ellipsis {
        text.to_owned()
    } else {
        mark_ellipses(text, language.rules().lexical_style)
    };
    // Completion is a heuristic that could break valid source, so it is used only if parsing fails.
    let mut module = lang::parse_module(language, &marked, FileRole::Contract, ParseDepth::Full);
    if module.root.first_syntax_error().is_some() {
        module = lang::parse_module(
            language,
            &language.complete_contract(&marked),
            FileRole::Contract,
            ParseDepth::Full,
        );
    }
    let hint = format!(
        "write declarations, bodies optional, such as `{}`",
        language.rules().example_contract
    );
    if let Some(error) = module.root.first_syntax_error() {
        let line = if let DeclStatus::SyntaxError(line) = error.status { line } else { error.line };
        let line = line.clamp(1, text.lines().count().max(1));
        let source = text.lines().nth(line - 1).unwrap_or_default().trim();
        let message =
            format!("cannot read `{source}` as a declaration in {}", language.rules().name);
        return Err(ContractError::new(line, message).hint(&hint));
    }
    let is_requirement = |decl: &super::model::Decl| {
        !decl.implied && (decl.kind != Kind::Reexport || decl.visibility.is_public())
    };
    if !module.root.members.iter().any(is_requirement) {
        return Err(ContractError::new(1, "the contract declares nothing".to_owned()).hint(&hint));
    }
    Ok(module)
}
