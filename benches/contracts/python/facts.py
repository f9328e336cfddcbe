"""Facts about Python, from `ast`. ../facts.rs gives the format."""

import ast
import copy
import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

Span = tuple[int, int]
Facts = dict[str, object]
Function = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr | ast.arg

ENUMS = {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
RECORDS = {"dataclass", "NamedTuple", "TypedDict", "BaseModel"}


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.startswith("__") and name.endswith("__"))


def last_names(nodes: list[ast.expr]) -> set[str]:
    """The last segment of each decorator or base."""
    texts = (ast.unparse(node).split("(")[0].split("[")[0] for node in nodes)
    return {text.rsplit(".", 1)[-1] for text in texts}


def flatten(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a scope, with those under `if` and `try`."""
    for node in body:
        if isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test):
            yield from flatten(node.body + node.orelse)
        elif isinstance(node, ast.Try):
            handlers = [line for handler in node.handlers for line in handler.body]
            yield from flatten(node.body + handlers + node.orelse)
        else:
            yield node


def bound_names(node: ast.stmt) -> list[str]:
    if isinstance(node, Function | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.ImportFrom):
        return [alias.asname or alias.name for alias in node.names]
    if isinstance(node, ast.AnnAssign):
        return [ast.unparse(node.target)]
    if isinstance(node, ast.Assign | ast.Delete):
        return [ast.unparse(target) for target in node.targets]
    return []


def is_placeholder(node: Function) -> bool:
    body = node.body[1:] if ast.get_docstring(node) is not None else node.body
    last = ast.unparse(body[-1]) if body else "pass"
    if last == "pass":
        return len(body) <= 1 and node.returns is not None
    return last == "..." or last.startswith("raise NotImplementedError")


def signature(node: ast.stmt) -> ast.stmt:
    """A function without its body, or a field as it is."""
    if not isinstance(node, Function):
        return node
    bare = copy.copy(node)
    bare.body = [ast.Expr(ast.Constant(...))]
    return bare


def with_body(owner: ast.ClassDef, body: list[ast.stmt]) -> ast.ClassDef:
    bare = copy.copy(owner)
    bare.body = body or [ast.Expr(ast.Constant(...))]
    return bare


class Reader:
    def __init__(self, text: str, module: ast.Module) -> None:
        self.data = text.encode()
        guards = (node for node in ast.walk(module) if isinstance(node, ast.If))
        self.never_run = {
            inner
            for guard in guards
            if ast.unparse(guard.test).rsplit(".")[-1] == "TYPE_CHECKING"
            and isinstance(guard.test, ast.Name | ast.Attribute)
            for statement in guard.body
            for inner in ast.walk(statement)
        }
        lengths = (len(line) for line in self.data.splitlines(keepends=True))
        self.line_starts = [0, *accumulate(lengths)]

    def span(self, node: Located) -> Span:
        start = self.line_starts[node.lineno - 1] + node.col_offset
        end = self.line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        if isinstance(node, Function | ast.ClassDef) and node.decorator_list:
            start = self.data.rindex(b"@", 0, self.span(node.decorator_list[0])[0])
        return start, end

    def keyword(self, node: ast.stmt) -> int:
        return self.line_starts[node.lineno - 1] + node.col_offset

    def scope(
        self, body: list[ast.stmt], owners: list[ast.ClassDef]
    ) -> Iterator[Facts]:
        nodes = list(flatten(body))
        bindings = Counter(name for node in nodes for name in bound_names(node))
        for node in nodes:
            for name in bound_names(node)[:1]:
                if not name.isidentifier() or not is_public(name):
                    continue
                namesakes = (
                    [other for other in nodes if name in bound_names(other)]
                    if bindings[name] > 1
                    else [node]
                )
                yield from self.declaration(node, name, namesakes, owners)

    def declaration(
        self,
        node: ast.stmt,
        name: str,
        namesakes: list[ast.stmt],
        owners: list[ast.ClassDef],
    ) -> Iterator[Facts]:
        shown: list[ast.stmt]
        if isinstance(node, Function):
            marks = last_names(node.decorator_list)
            is_piece = bool(marks & {"overload", "property", "setter", "deleter"})
            if not is_piece and not all(
                isinstance(other, Function) for other in namesakes
            ):
                return
            # Variants under `if` are one declaration, so the contract has them all.
            variants = [
                other for other in namesakes if other.col_offset > 4 * len(owners)
            ]
            if not is_piece and node not in variants and node is not namesakes[-1]:
                return
            shown = [
                signature(one) for one in (variants if node in variants else [node])
            ]
            facts = self.function(node, owners)
            # Overloads and variants stand or fall with their implementations.
            functions = [other for other in namesakes if isinstance(other, Function)]
            facts["placeholder"] = any(
                self.function(other, owners)["placeholder"] for other in functions
            )
            # An implementation's signature can be wide enough to cover an overload's.
            facts["twinned"] = len(namesakes) > 1 and (
                not is_piece or "overload" in marks
            )
        elif len(namesakes) > 1:
            return
        elif isinstance(node, ast.ClassDef):
            facts, members = self.members(node)
            shown = [with_body(node, members)]
            yield from self.scope(node.body, [*owners, node])
        elif isinstance(node, ast.AnnAssign) and not name.startswith("_"):
            facts, shown = {"types": [self.span(node.annotation)]}, [node]
            facts["twinned"] = bool(owners) and f"self.{name}".encode() in self.data
        else:
            return
        for owner in reversed(owners):
            shown = [with_body(owner, [*shown, ast.Expr(ast.Constant(...))])]
        keyword = (
            b"def "
            if isinstance(node, Function)
            else b"class "
            if isinstance(node, ast.ClassDef)
            else b""
        )
        at = self.data.index(
            name.encode(), self.data.index(keyword, self.keyword(node)) + len(keyword)
        )
        yield facts | {
            "contract": "\n".join(ast.unparse(one) for one in shown),
            "span": self.span(node),
            "name": (at, at + len(name.encode())),
            "hide": (at, at, "_"),
        }

    def function(self, node: Function, owners: list[ast.ClassDef]) -> Facts:
        arguments = node.args
        positional = arguments.posonlyargs + arguments.args
        padding = [None] * (len(positional) - len(arguments.defaults))
        defaults = [*padding, *arguments.defaults, *arguments.kw_defaults]
        named = positional + arguments.kwonlyargs
        start = self.keyword(node)
        opening = self.data.index(b"(", start) + 1
        is_async = isinstance(node, ast.AsyncFunctionDef)
        marks = last_names(node.decorator_list).union(
            *(last_names(owner.bases) for owner in owners)
        )
        is_abstract = (
            bool(marks & {"abstractmethod", "abstractproperty", "overload", "Protocol"})
            or node in self.never_run
        )
        return {
            "placeholder": is_placeholder(node) and not is_abstract,
            "params": [
                (self.span(name)[0], self.span(default or name)[1])
                for name, default in zip(named, defaults, strict=True)
            ],
            "add_param": (opening, opening, "added, "),
            "types": [self.span(name.annotation) for name in named if name.annotation],
            "result": node.returns and self.span(node.returns),
            "toggle_async": (start, start + 6, "")
            if is_async
            else (start, start, "async "),
            "body": None
            if is_abstract
            else (self.span(node.body[0])[0], self.span(node)[1]),
        }

    def members(self, node: ast.ClassDef) -> tuple[Facts, list[ast.stmt]]:
        """The closed list of a record, enum or protocol."""
        marks = last_names(node.bases + node.decorator_list)
        kinds: tuple[type[ast.stmt], ...]
        if "Protocol" in marks:
            kinds = (ast.AnnAssign, ast.Assign, ast.FunctionDef, ast.AsyncFunctionDef)
        else:
            kinds = (
                (ast.Assign,)
                if marks & ENUMS
                else (ast.AnnAssign,)
                if marks & RECORDS
                else ()
            )
        members = [
            member
            for member in flatten(node.body)
            if isinstance(member, kinds) and not bound_names(member)[0].startswith("_")
        ]
        if not members:
            return {}, []
        members += [
            member
            for member in node.body
            if isinstance(member, Function)
            and "Protocol" in marks
            and member.name.endswith("__")
        ]
        first = self.span(members[0])[0]
        added = "MUTANT = 0" if marks & ENUMS else "mutant: int"
        names = Counter(
            bound_names(member)[0]
            for member in flatten(node.body)
            if bound_names(member)
        )
        unique = [
            member
            for member in members
            if names[bound_names(member)[0]] == 1
            and f"self.{bound_names(member)[0]}".encode() not in self.data
        ]
        facts: Facts = {
            "members": [self.span(member) for member in unique],
            "add_member": (first, first, added + "\n" + " " * members[0].col_offset),
        }
        return facts, [signature(member) for member in members]


def main() -> None:
    files = []
    for file in json.load(sys.stdin):
        try:
            module = ast.parse(file["text"])
        except SyntaxError as error:
            print(f"skipped {file['path']}: {error}", file=sys.stderr)
            continue
        declarations = list(Reader(file["text"], module).scope(module.body, []))
        files.append({"path": file["path"], "declarations": declarations})
    json.dump(files, sys.stdout)


if __name__ == "__main__":
    main()
