"""A request finds its blocks on the host while another decodes."""

from ....verify.serving.probing import expect_served


def probe() -> None:
    expect_served("offloading")
