"""Runs candidate files against an intent's examples, inside the sandbox.

Reads job.json and prints a JSON line for each candidate: null if it passed, else
why not. Each candidate gets a process of its own, forked from this one.
"""

# Running other code, and surviving whatever it raises, is this file's job.
# ruff: noqa: S102, BLE001

from __future__ import annotations

import ast
import builtins
import contextlib
import dis
import doctest
import io
import json
import math
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, NoReturn

IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
SPELLINGS = {"true": True, "false": False, "null": None}
NOTHING = object()


class Failure(Exception):
    """A candidate's failure, worded for the user."""


class Unavailable:
    """Stands for a name whose import or definition failed, until it is used."""

    def __init__(self, why: str) -> None:
        self._why = why

    def __getattr__(self, _: str) -> NoReturn:
        self()

    def __call__(self, *_: object, **__: object) -> NoReturn:
        raise NameError(self._why)


def brief(text: str) -> str:
    return text if len(text) <= 200 else text[:200] + "…"


def describe(error: BaseException) -> str:
    return brief(f"{type(error).__name__}: {error}".rstrip(": "))


def globals_read(code: CodeType) -> set[str]:
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    names = {op.argval for op in dis.get_instructions(code) if op.opname in loads}
    nested = (c for c in code.co_consts if isinstance(c, CodeType))
    return names.union(*map(globals_read, nested))


def is_import(node: ast.stmt) -> bool:
    if isinstance(node, ast.Try):
        return all(map(is_import, node.body))
    return isinstance(node, IMPORTS)


def names_defined(node: ast.stmt) -> set[str]:
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, IMPORTS):
        return {(alias.asname or alias.name).split(".")[0] for alias in node.names}
    if not isinstance(node, (ast.Assign, ast.AnnAssign)):
        return set()
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    parts = (part for target in targets for part in ast.walk(target))
    return {part.id for part in parts if isinstance(part, ast.Name)}


def load(source: str, needed: set[str], scope: dict[str, Any]) -> None:
    """Runs the imports and definitions.

    An assignment counts as a definition only if the examples come to read it.
    """
    statements = []
    flags = 0
    try:
        for node in ast.parse(source).body:
            if is_import(node) or names_defined(node):
                code = compile(ast.Module([node], []), "<file>", "exec", flags, True)
                flags = code.co_flags & annotations.compiler_flag
                statements.append((node, names_defined(node), code))
    except SyntaxError as error:
        where = f"line {error.lineno}: {error.msg}"
        raise Failure(f"the file does not parse ({where})") from None

    size = -1
    while size != len(needed):
        size = len(needed)
        reads = (globals_read(code) for _, names, code in statements if names & needed)
        needed = needed.union(*reads)

    for node, names, code in statements:
        if is_import(node) or isinstance(node, DEFINITIONS) or names & needed:
            try:
                exec(code, scope)
            except Exception as error:
                why = f"line {node.lineno} raised {describe(error)}"
                for name in names:
                    scope.setdefault(name, Unavailable(f"no `{name}`, since {why}"))


def expression(source: str, scope: dict[str, Any]) -> CodeType | None:
    """Compiles an expression, unless it is prose or a formula such as `f(n)`."""
    try:
        code = compile(source, "<example>", "eval", dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    return code if globals_read(code) <= {*scope, *vars(builtins)} else None


def leading_value(text: str, scope: dict[str, Any]) -> object:
    """The value of the longest expression that the text starts with."""
    scope = {**SPELLINGS, **scope}
    cuts = [cut.start() for cut in re.finditer(r"[\s,;`]|\.(?!\w)|\Z", text)]
    for cut in reversed(cuts):
        code = expression(text[:cut].rstrip(", "), scope)
        if code and not re.match(r"\s*[+*/%]", text[cut:]):
            with contextlib.suppress(Exception):
                value = eval(code, scope)
                # Words such as "list" and "all" are prose, not Python's built-ins.
                if not callable(value) or text[:cut] == text:
                    return value
    return NOTHING


def same(got: Any, want: Any) -> bool:
    if isinstance(want, float) and isinstance(got, (int, float)):
        return math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-12)
    if isinstance(want, (list, tuple)) and isinstance(got, type(want)):
        return len(got) == len(want) and all(map(same, got, want))
    return bool(got == want)


def expect_error(run: Callable[[], object], source: str, name: str) -> None:
    try:
        run()
    except Exception as error:
        if name in (kind.__name__ for kind in type(error).__mro__):
            return
        raise
    raise Failure(f"`{source}` raised nothing, expected {name}")


def run_doctest(source: str, want: str, scope: dict[str, Any]) -> bool:
    try:
        code = compile(source + "\n", "<example>", "single", dont_inherit=True)
    except SyntaxError:
        return False
    if want.startswith("Traceback"):
        names = re.findall(r"\n(?:\w+\.)*(\w+)(?::|$)", want)
        expect_error(lambda: exec(code, scope), source, (names or ["Exception"])[0])
        return True

    vars(builtins)["_"] = None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, scope)
    got = output.getvalue()
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    value = leading_value(want, {})
    if value is NOTHING or isinstance(value, str):
        # Spaces inside a string matter, unless the example says that they don't.
        flags = flags if "+NORMALIZE_WHITESPACE" in source else doctest.ELLIPSIS
    if doctest.OutputChecker().check_output(want and want + "\n", got, flags):
        return True
    # People write "a" for 'a', and 0.3 for 0.30000000000000004.
    if value is not NOTHING and same(vars(builtins)["_"], value):
        return True
    shown = brief(got.rstrip("\n")) or "None"
    raise Failure(f"`{source}` gave {shown}, expected {want or 'None'}")


def run_assert(source: str, scope: dict[str, Any]) -> bool:
    try:
        statement = ast.parse(source).body[0]
    except SyntaxError:
        return False
    assert isinstance(statement, ast.Assert)
    test = statement.test
    code = expression(ast.unparse(test), scope)
    if not code:
        return False
    if eval(code, scope):
        return True
    detail = ""
    if isinstance(test, ast.Compare):
        left = ast.unparse(test.left)
        detail = f": `{left}` gave {brief(repr(eval(left, scope)))}"
    raise Failure(f"`{source}` failed{detail}")


def run_example(example: dict[str, str], scope: dict[str, Any]) -> bool:
    """Returns false for what turns out to be no example, and raises if it fails."""
    kind, source, want = example["kind"], example["source"], example.get("want", "")
    if kind == "doctest":
        return run_doctest(source, want, scope)
    if kind == "assert":
        return run_assert(source, scope)
    call = expression(source, scope)
    # A claim that uses nothing from the file, such as `ord("a") = 0`, is prose.
    if not call or globals_read(call).isdisjoint(scope):
        return False
    if kind == "raises":
        name = re.search(r"\b[A-Z]\w+", want)
        expect_error(lambda: eval(call, scope), source, name[0] if name else "Exception")
        return True
    value = leading_value(want, scope)
    if value is NOTHING:
        return False
    got = eval(call, scope)
    if not same(got, value):
        raise Failure(f"`{source}` gave {brief(repr(got))}, expected {value!r}")
    return True


def check(source: str, examples: list[dict[str, str]], starting: Callable[[str], None]) -> None:
    # Registered, because dataclasses and pickle look a class's module up by name.
    module = sys.modules["candidate"] = ModuleType("candidate")
    scope = vars(module)
    starting("loading the file")
    words = re.findall(r"\w+", " ".join(t for e in examples for t in e.values()))
    load(source, set(words), scope)
    ran = False
    for example in examples:
        starting(f"`{example['source']}`")
        try:
            ran |= run_example(example, scope)
        except Failure:
            raise
        except BaseException as error:
            message = f"`{example['source']}` raised {describe(error)}"
            raise Failure(message) from None
    if not ran:
        first = examples[0]["source"]
        raise Failure(f"no example can be run: `{first}` has unknown names or no value")


def check_in_child(source: str, job: dict[str, Any]) -> str | None:
    """The child logs what it is about to run, so the last line explains a death."""
    with tempfile.TemporaryFile("w+") as log:

        def say(verdict: str | None) -> None:
            print(json.dumps(verdict), file=log, flush=True)

        child = os.fork()
        if child == 0:
            try:
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                signal.setitimer(signal.ITIMER_PROF, job["cpuSeconds"])
                signal.alarm(job["wallSeconds"])
                check(source, job["examples"], say)
                say(None)
                os._exit(0)
            except Failure as failure:
                say(str(failure).encode(errors="replace").decode())
                os._exit(1)
            finally:
                os._exit(2)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        last: str | None = json.loads((log.readlines() or ['"it"'])[-1])
    if status in (-signal.SIGPROF, -signal.SIGALRM):
        return f"{last} ran past its time limit"
    return last if last is None or status == 1 else f"{last} ended the process"


def main() -> None:
    with open("job.json", encoding="utf-8") as file:
        job = json.load(file)
    for source in job["sources"]:
        verdict = check_in_child(source, job)
        print(json.dumps(verdict), flush=True)
        if verdict is None and job["firstOnly"]:
            break


if __name__ == "__main__":
    main()
