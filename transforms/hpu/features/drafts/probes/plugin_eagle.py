"""EAGLE drafts for a prompt whose last chunk is one token."""

from ....verify.serving.probing import expect_served


def probe() -> None:
    expect_served("EAGLE: chunks")
