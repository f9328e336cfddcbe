//! One plain path or glob, with its braces already expanded.

use std::sync::OnceLock;

use globset::GlobBuilder;
use regex_automata::meta::Regex;

const WILDCARDS: [char; 2] = ['*', '?'];

#[derive(Clone)]
pub(in crate::plan) struct Rule {
    text: String,
    /// Which pattern of its list it came from.
    pub pattern_index: usize,
    /// The lengths of the text before the first wildcard and after the last, if it has any.
    literal_lengths: Option<(usize, usize)>,
    compiled: OnceLock<Regex>,
}

/// Which paths a plain rule stands for. It makes no difference to a glob.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::plan) enum PathKind {
    File,
    Directory,
    Either,
}

impl Rule {
    pub fn new(mut text: String, pattern_index: usize) -> Self {
        let first = text.find(WILDCARDS);
        if first.is_some() && text.ends_with('/') {
            text.push_str("**");
        }
        let literal_ends = first.zip(text.rfind(WILDCARDS)).map(|(first, last)| {
            // `**/` can stand for nothing, slash included.
            (first, text[last + 1..].trim_start_matches('/').len())
        });
        Self { text, pattern_index, literal_lengths: literal_ends, compiled: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_plain(&self) -> bool {
        self.literal_lengths.is_none()
    }

    /// The deepest path that every match is at or below.
    pub fn base_path(&self) -> &str {
        match self.literal_ends() {
            Some((head, _)) => &head[..head.rfind('/').unwrap_or(0)],
            None => self.text.trim_end_matches('/'),
        }
    }

    /// The text that every match of a glob starts with, and the text that it ends with.
    pub fn literal_ends(&self) -> Option<(&str, &str)> {
        let (head, tail) = self.literal_lengths?;
        Some((&self.text[..head], &self.text[self.text.len() - tail..]))
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let Some((head, tail)) = self.literal_ends() else {
            let rest = path.strip_prefix(self.base_path().as_bytes());
            return matches!(rest, Some([] | [b'/', ..]));
        };
        let compile = || {
            let any_bytes = regex_automata::util::syntax::Config::new().utf8(false);
            let regex = Regex::builder().syntax(any_bytes).build(&self.regex(PathKind::Either));
            regex.expect("a pattern of bounded length compiles")
        };
        path.starts_with(head.as_bytes())
            && path.ends_with(tail.as_bytes())
            && self.compiled.get_or_init(compile).is_match(path)
    }

    /// Whether a match could lie below `dir`, which is at or below the base path.
    pub fn may_match_below(&self, dir: &[u8]) -> bool {
        let depth = |path: &[u8]| path.iter().filter(|&&byte| byte == b'/').count();
        self.is_plain()
            || dir.is_empty()
            || self.text.contains("**")
            || depth(dir) < depth(self.text.as_bytes())
    }

    /// Whether this `!` rule applies to `include`. It applies wherever it stands in the list,
    /// except to a later plain path inside it, which can only be meant to include that path again.
    pub fn applies_to(&self, include: &Self) -> bool {
        let is_included_again = include.pattern_index > self.pattern_index
            && include.is_plain()
            && self.matches(include.base_path().as_bytes());
        !is_included_again
    }

    /// An anchored regular expression over bytes. Matching and the comparison of patterns both
    /// start from it, so they cannot disagree.
    pub fn regex(&self, path_kind: PathKind) -> String {
        let glob = match (self.is_plain(), path_kind) {
            (true, PathKind::File) => escape(self.base_path()),
            (true, PathKind::Directory) => escape(self.base_path()) + "/**",
            (true, PathKind::Either) => escape(self.base_path()) + "{/**,}",
            (false, _) => escape(&self.text),
        };
        let glob = GlobBuilder::new(&glob)
            .literal_separator(true)
            .backslash_escape(true)
            .empty_alternates(true)
            .build()
            .expect("all but the wildcards is escaped");
        // globset's `?` is one byte, which would miss an accented letter. Its `*` is left as it is.
        let regex = glob.regex().replace("[^/]", "(?u:[^/])");
        format!("(?s){}", regex.replace("(?u:[^/])*", "[^/]*"))
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, '[' | ']' | '{' | '}') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
