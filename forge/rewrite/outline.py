"""A module without the bodies of its functions, which parses several times faster."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

_FUNCTION = re.compile(
    rb"""
    \n(?P<indent>[ ]*) (?P<name> (?:async[ ])? def[ ]\w+ )
    (?P<signature> (?: [^\n]* \n (?=(?P=indent)[ )\]]) )*?  [^\n\#]* :\n )
    (?P<body> (?: (?P=indent)[ ][^\n]*\n | \n )+ )
    """,
    re.VERBOSE,
)


def outline(source: bytes, keeps: Callable[[bytes], bool], *, signatures: bool = True) -> bytes:
    """Lines and columns stay true. A function in another layout than the usual stays whole."""
    pieces, position = [], 0
    for function in _functions(source):
        signature, body = function["signature"], function["body"]
        if not keeps(function[0]):
            signature = signature if signatures else b"():" + b"\n" * signature.count(b"\n")
            body = function["indent"] + b" pass" + b"\n" * body.count(b"\n")
        pieces += [source[position : function.end("name")], signature, body]
        position = function.end()
    return b"".join([*pieces, source[position:]])


def outline_with(source: bytes, words: Iterable[str]) -> bytes:
    """The functions that hold one of these words stay whole."""
    needles = [word.encode() for word in words]
    return outline(source, lambda code: any(needle in code for needle in needles))


@lru_cache(maxsize=256)
def _functions(source: bytes) -> list[re.Match[bytes]]:
    found, position = [], 0
    while function := _FUNCTION.search(source, max(position - 1, 0)):
        body = function["body"]
        if body.count(b'"""') % 2 or body.count(b"'''") % 2:  # it was cut inside a string
            return []
        found.append(function)
        position = function.end()
    return found
