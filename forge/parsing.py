"""Parse Python with the interpreter's own parser. Nothing is run."""

import ast
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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


class Source:
    """A module's text with its own line ends, and the way back into its encoding."""

    def __init__(self, data: bytes) -> None:
        self.encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
        self.text = data.decode(self.encoding)

    def encode(self, utf8: bytes) -> bytes:
        return utf8.decode().encode(self.encoding)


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
