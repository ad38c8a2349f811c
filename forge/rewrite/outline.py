"""A module without the bodies of its functions, which parses several times faster."""

import re
from collections.abc import Callable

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
    while function := _FUNCTION.search(source, max(position - 1, 0)):
        signature, body = function["signature"], function["body"]
        if body.count(b'"""') % 2 or body.count(b"'''") % 2:  # it was cut inside a string
            return source
        if not keeps(function[0]):
            signature = signature if signatures else b"():" + b"\n" * signature.count(b"\n")
            body = function["indent"] + b" pass" + b"\n" * body.count(b"\n")
        pieces += [source[position : function.end("name")], signature, body]
        position = function.end()
    return b"".join([*pieces, source[position:]])
