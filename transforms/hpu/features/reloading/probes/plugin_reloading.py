"""An engine that started with dummy weights is right after it has reloaded them."""

from ....verify.serving.probing import expect_served


def probe() -> None:
    expect_served("reload_weights")
