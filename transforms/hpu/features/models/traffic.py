"""An engine for random traffic through the Transformers backend."""

from ...verify.serving.engine import Engine

ENGINES = {"transformers": Engine({"model_impl": "transformers"})}
