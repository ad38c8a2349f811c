"""Parse Python with the interpreter's own parser. Nothing is run."""

import ast
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice
from typing import Any

from .errors import ForgeError

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def parse(source: bytes, path: str) -> ast.Module:
    with reading(path):
        tree: ast.Module = compile_quietly(source, path, ast.PyCF_ONLY_AST)
    return tree


def compile_quietly(source: bytes | ast.Module, path: str, flags: int = 0) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(source, path, "exec", flags, dont_inherit=True)


def encoding_of(source: bytes) -> str:
    head = b"".join(islice(BytesIO(source), 2))  # it is declared in the first two lines
    return tokenize.detect_encoding(iter(head.splitlines(keepends=True)).__next__)[0]


@contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except UNPARSABLE as error:
        cause = str(error) or "it is nested too deeply"
        raise ForgeError(
            f"{path} does not parse: {cause}. Restore the file; if its syntax is newer "
            "than this Python, run forge with a newer one."
        ) from error
