"""These tests start other programs: pip, uv, Chromium, other Pythons."""

from tests.forge.conftest import out, wheel  # noqa: F401
