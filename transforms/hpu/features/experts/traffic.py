"""An engine for random traffic over a mixture of experts."""

from ...verify.serving.engine import Engine

ENGINES = {"experts": Engine(model="experts")}
