import pytest

from forge import Editor


@pytest.fixture
def all_code_is_known(monkeypatch):
    """Fingerprints are those of real releases, which no small case has."""
    monkeypatch.setattr(Editor, "recognise", lambda file, code, known, expected: min(known))
