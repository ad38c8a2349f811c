"""An engine that sleeps before each wave, and one that starts with dummy weights and reloads."""

from ...verify.serving.engine import Engine
from ...verify.serving.feature import Feature

ENGINES = {
    "sleeping": Engine({"enable_sleep_mode": True}),
    "reloaded": Engine({"load_format": "dummy"}, model="experts"),
}
FEATURES = [
    Feature("sleep mode", "sleeping", count=5, needs_newest_tag=True),
    Feature("reload_weights", "reloaded", count=5, needs_newest_tag=True),
]
