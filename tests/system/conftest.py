"""These tests start other programs: pip, uv, Chromium, other Pythons."""

from tests.forge.conftest import out, wheel  # noqa: F401
from tests.support.forging import bare, env, wheels  # noqa: F401
