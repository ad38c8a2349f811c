"""Remove the imports that edits have left unused. It comes last, when all of them are known."""

from collections.abc import Collection

from .draft import Draft, spliced
from .editor import Editor
from .outcome import Outcome, Status
from .runtime import Runtime


def pruned(path: str, data: bytes, erased: Collection[str], runtime: Runtime) -> Draft:
    """`erased` has the words of the code that was taken away."""
    file = Editor(path, data, runtime)
    file.outcome = Outcome("", Status.APPLIED)
    file.drop_unused_imports(erased)
    file.draft.after = file.source.encode(spliced(file.text, file.draft.edits))
    return file.draft
