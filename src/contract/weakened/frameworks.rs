//! What the usual test frameworks of each language take for a test, and for a skip.
//!
//! The patterns match code without comments, with `""` for each string, and with a space only
//! between two words. A header is a definition with its attributes, or a call, up to its body.

use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::contract::lang::{self, Language};
use crate::contract::paths::file_name;

pub struct Framework {
    /// The language, by its Cargo feature.
    pub feature: &'static str,
    /// Whether a runner may collect the file at this path.
    pub collects: fn(&str) -> bool,
    /// Whether every usual runner collects a file with this name, less its extension.
    pub is_usual_name: fn(&str) -> bool,
    /// A file with none of these is not parsed.
    pub telltales: &'static [&'static str],
    /// The node kinds that can be a test or a suite, or hold code or data that a test names.
    pub blocks: &'static [&'static str],
    /// Matches two lines: the header of the enclosing block, then that of a test.
    pub test: Pattern,
    /// As `test`, for what may be a project's own way to write one.
    pub custom_test: Pattern,
    /// The header of a test or suite that is skipped whatever the machine.
    pub skipped: Pattern,
    /// A statement that skips the test, suite or file that it stands directly in.
    pub skips: Pattern,
    /// The header of what runs before each test of its suite, so that a skip in it skips them all.
    pub setup: Pattern,
    /// The header of a test or suite that leaves the others out.
    pub only: Pattern,
}

/// Alternative regular expressions, compiled on first use.
pub struct Pattern(&'static [&'static str], OnceLock<Regex>);

const fn any(alternatives: &'static [&'static str]) -> Pattern {
    Pattern(alternatives, OnceLock::new())
}

impl Pattern {
    pub fn matches(&self, code: &str) -> bool {
        let compile = || {
            let ascii = syntax::Config::new().unicode(false).utf8(false);
            Regex::builder().syntax(ascii).build_many(self.0).expect("the patterns are valid")
        };
        !self.0.is_empty() && self.1.get_or_init(compile).is_match(code)
    }
}

pub fn for_path(path: &str) -> Option<(&'static dyn Language, &'static Framework)> {
    let language = lang::for_path(path)?;
    Some((language, ALL.iter().find(|framework| framework.feature == language.rules().feature)?))
}

pub fn stem(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or(file_name(path), |(stem, _)| stem)
}

/// Whether the first or last word of a name such as `a.test`, `test_a` or `ATest` says test.
pub fn is_test_name(stem: &str) -> bool {
    let mut words = stem.split(['.', '_', '-']);
    matches!(words.clone().next(), Some("test" | "tests"))
        || matches!(words.next_back(), Some("test" | "tests" | "spec" | "unittest" | "cy" | "e2e"))
        || ["Test", "Tests", "Spec"].iter().any(|end| stem.ends_with(end))
}

pub fn is_in_test_dir(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|dir| dir == "__tests__" || is_test_name(dir))
}

pub static ALL: [Framework; 6] = [
    Framework {
        feature: "rust",
        collects: |_| true,
        is_usual_name: |_| true,
        telltales: &["test]", "test(", "test_case", "test_matrix", "test!", "tests!", "check]"],
        blocks: &[
            "function_item",
            "mod_item",
            "const_item",
            "static_item",
            "macro_definition",
            "macro_invocation",
        ],
        test: any(&[
            r"\n.*#\[(\w+::)*(\w*test|test_case|test_matrix|quickcheck)[\](].*\bfn ",
            r"^(.*\bmod \w+)?\n(#.*\])?\w*tests?!",
        ]),
        custom_test: any(&[r"^(.*\bmod \w+)?\n(#.*\])?[\w:]+!", r"\n.*#\[.*(test|apply).*\bfn "]),
        skipped: any(&[
            r"#\[(ignore\b|cfg_attr\((test|true|all\(\)),ignore\b)",
            r"#\[cfg\((all\((test,)?)?(any\(\)|false|FALSE|never|not\(test\)|not\(all\(\)\))[,)]",
        ]),
        skips: any(&[r"^#!\[cfg\((any\(\)|false|FALSE|never|not\(test\))\)"]),
        setup: any(&[]),
        only: any(&[]),
    },
    Framework {
        feature: "typescript",
        collects: |path| {
            is_test_name(stem(path)) || file_name(path).contains(".test.") || is_in_test_dir(path)
        },
        is_usual_name: is_test_name,
        telltales: &["it", "test", "specify"],
        blocks: &[
            "call_expression",
            "function_declaration",
            "variable_declarator",
            "for_in_statement",
        ],
        test: any(&[concat!(
            r"\n(Deno\.|t\w?\.)?[xf]?(it|test|specify)",
            r"(\.(only|skip|ignore|todo|fixme|fail|fails|failing|concurrent|sequential|serial))*",
            r"(\.(each|for|skipIf|runIf|if)\b.*)?\(",
        )]),
        custom_test: any(&[
            r#"\n(\w+\.)?(it[A-Z]|maybe|\w*(It|[tT]est|[sS]kip))\w*(\(.*\))?\("","#,
            r#"\n\(.*\b(it|test)\b.*\)\("","#,
        ]),
        skipped: any(&[
            r"^x(it|test|specify|describe|context)\b",
            r"^[\w.]+\.(skip|ignore|todo|fixme|fail|fails|failing)\b",
            r"^[\w.]+\.(skipIf\(true\)|runIf\(false\))",
            r#"^[\w.]+\("",\{([^{}]*,)?(skip|todo|fails):(true|"")[,}]"#,
            r#"^(it|test|specify)\(""\)$"#,
        ]),
        skips: any(&[
            r#"^(return )?((this|t\w?|ctx|context)\.)?(skip|todo)\((""|true(,"")?)?\)"#,
            r#"^test\.(skip|fixme|fail)\((true(,"")?)?\)"#,
        ]),
        setup: any(&[r"^(test\.)?before(Each|All)?\("]),
        only: any(&[
            r"^(f(it|describe)|(\w+\.)?(it|test|specify|describe|context|suite)[\w.]*\.only)\b",
            r#"^[\w.]+\("",\{([^{}]*,)?only:true"#,
        ]),
    },
    Framework {
        feature: "python",
        collects: |path| stem(path).starts_with("test") || stem(path).ends_with("_test"),
        is_usual_name: |_| true,
        telltales: &["def test"],
        blocks: &["function_definition", "class_definition", "assignment"],
        test: any(&[r"^(.*\bclass (Test|\w*(Mixin|Base)|\w+\([^)]).*)?\n.*\bdef test"]),
        custom_test: any(&[]),
        skipped: any(&[
            r#"@(\w+\.)*(skip|expectedFailure)\b"#,
            r"@(\w+\.)*xfail([ @]|\((\)|True\b|(reason|strict|raises|run)=))",
            r"@(\w+\.)*(skip[iI]f\((True|1)|skipUnless\((False|0))[,)]",
        ]),
        skips: any(&[
            r"^(pytest\.(skip|xfail)|self\.skipTest|raise (\w+\.)*SkipTest)\b",
            r"^pytestmark=.*\bmark\.(skip\b|skipif\(True\b|xfail($|[,\]]|\((\)|(reason|strict)=)))",
            r"^__test__=False",
        ]),
        setup: any(&[r"\bdef (setUp|setUpClass|setUpModule|setup_\w+)\(", r"\bautouse=True"]),
        only: any(&[]),
    },
    Framework {
        feature: "go",
        collects: |path| path.ends_with("_test.go") && !file_name(path).starts_with(['_', '.']),
        is_usual_name: |_| true,
        telltales: &["Test", "Fuzz", ".Run("],
        blocks: &["function_declaration", "method_declaration", "call_expression", "var_spec"],
        test: any(&[
            r"\nfunc (Test|Fuzz)([^a-z(][^(]*)?\(\w*\*\w+\.[TF]\)",
            r"\nfunc\([^)]*\)Test[^(]*\((\w*\*\w+\.[TC])?\)$",
            r"\n(t\.Run\(|[\w.()]+\.Run\(.*,func\((\w+\*testing\.T)?\)$)",
        ]),
        custom_test: any(&[]),
        skipped: any(&[]),
        skips: any(&[r"^\w+(\.T\(\))?\.Skip(f|Now)?\("]),
        setup: any(&[r"\)Setup(Test|Suite)\("]),
        only: any(&[]),
    },
    Framework {
        feature: "java",
        collects: |path| !path.contains("src/main/"),
        is_usual_name: |stem| {
            stem.starts_with("Test")
                || ["Test", "Tests", "TestCase", "IT"].iter().any(|end| stem.ends_with(end))
        },
        telltales: &["Test", "void test", "@Theory"],
        blocks: &["method_declaration", "class_declaration", "variable_declarator"],
        test: any(&[
            r"\n.*@(\w+\.)*(\w*Test|TestFactory|TestTemplate|Theory)\b.*\bvoid ",
            r"\n.*@(Test|TestFactory)\b.*\)$",
            r"\bextends .*\n.*\bpublic void test\w*\(\)",
            r"@Test\b.*\bclass .*\npublic void ",
        ]),
        custom_test: any(&[]),
        skipped: any(&[
            r"@(\w+\.)*(Ignore|Disabled)\b",
            r"@Test\([^)]*\benabled=false",
            r"\bprivate (static )?void ",
        ]),
        skips: any(&[
            r"^(\w+\.)*(assumeTrue\((\x22\x22,)?false[,)]|assumeFalse\((\x22\x22,)?true[,)])",
            r"^(Assumptions\.abort\(|throw new (SkipException|TestAbortedException)\b)",
        ]),
        setup: any(&[r"@Before"]),
        only: any(&[]),
    },
    Framework {
        feature: "csharp",
        collects: |_| true,
        is_usual_name: |_| true,
        telltales: &[
            "Fact]",
            "Fact(",
            "Fact,",
            "Theory",
            "[Test",
            "Test]",
            "TestMethod",
            "TestCase",
        ],
        blocks: &[
            "method_declaration",
            "class_declaration",
            "property_declaration",
            "variable_declarator",
        ],
        test: any(&[
            r"\n.*[\[,](\w+\.)*(\w*(Fact|Theory|TestMethod)|Test|TestCase(Source)?)(Attribute)?[\](,]",
        ]),
        custom_test: any(&[]),
        skipped: any(&[
            r"[\[,](\w+\.)*(Ignore|Explicit)[\](,]",
            r"(Fact|Theory|TestFixture)\(([^)]*,)?(Skip=[\w.\x22]+|Ignore=\x22\x22|Explicit=true)(\)|,(Display|Timeout))",
        ]),
        skips: any(&[r"^(Assert\.(Ignore|Inconclusive|Skip|Pass)\(|Skip\.If\(true[,)])"]),
        setup: any(&[r"\[(SetUp|OneTimeSetUp|TestInitialize|ClassInitialize)\b"]),
        only: any(&[]),
    },
];
