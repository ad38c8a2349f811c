"""A small vLLM in two releases, and a plugin that copies from the first."""

from dataclasses import replace

from forge import Companion, Distribution, LoadedClass, Target, Transform
from forge.carrying import Releases
from forge.plan import make_plan
from forge.sources import read_path
from forge_transforms.hpu.rules.guards import on_gaudi
from tests.support.trees import tidy
from tests.support.wheels import FILES, make_wheel

OWN, LATER = "0.25.0", "0.25.1"
VLLM = {
    "vllm/layers.py": """
        from vllm import ops, tools
        from vllm.platforms import current_platform

        def clamp(x):
            return min(x, 9)

        def load(weights):
            return list(weights)

        class Operator:
            def forward_oot(self, x):
                return self.forward_native(x)

        class Norm(Operator):
            def __init__(self, size):
                self.size = size

            def forward_native(self, x):
                scaled = clamp(x) * self.factor
                return ops.root(scaled) + tools.unrelated()

            @property
            def factor(self):
                return 2

            def save(self, folder):
                return self.name(folder)

            def name(self, folder):
                return folder + ".bin"

            def inherited(self):
                return 1

            def hook(self, x):
                raise NotImplementedError

        class Scheme:
            def apply(self, x):
                return x + 3
    """,
    "vllm/ops.py": "def root(x):\n    return x ** 0.5\n",
    "vllm/tools.py": "def unrelated():\n    return 0\n",
    "vllm/platforms.py": "current_platform = None\n",
    "vllm/workers/base.py": """
        class Base:
            def step(self, work):
                raise NotImplementedError

            def ping(self):
                return "pong"

            def probe(self):
                return "cannot"

            def resize(self):
                raise NotImplementedError
    """,
    "vllm/workers/gpu.py": "class Gpu:\n    def probe(self): ...\n",
    "vllm/executor.py": """
        class Executor:
            def start(self, kind):
                settings = dict(rank=0, is_driver=True)
                self.worker = kind(**settings)
                self.rpc("step", args=(1,))
                self.rpc("never_answered")
    """,
}
PLUGIN = {
    "vllm_gaudi/__init__.py": "",
    "vllm_gaudi/layers.py": """
        from vllm import layers
        from vllm.layers import Norm

        class FastNorm(Norm):
            def __init__(self, size):
                super().__init__(size)

            def forward_oot(self, x):
                return x

            def save(self, folder):
                return super().save(folder)

            def hook(self, x): ...

            def own(self): ...

        class FastScheme:
            def apply(self, x):
                return x

        def fast_load(weights):
            return weights

        layers.load = fast_load
    """,
    "vllm_gaudi/worker.py": """
        from vllm.workers.base import Base

        class Worker(Base):
            def __init__(self, rank, is_driver): ...

            def step(self, work): ...
    """,
}


def _refuse(context):
    context.refuse("layers", "Not ported.")
    context.not_needed("It only refuses.")


def _port(context):
    context.add("vllm_gaudi/ported.py", "PORTED = True\n")


COMPANION = Companion(
    name="vllm-gaudi",
    package="vllm_gaudi",
    brings="everything",
    transforms=(
        Transform(id="refuse", summary="", files=("*",), rewrite=_refuse),
        Transform(id="port", summary="", files=("*",), rewrite=_port),
        Transform(id="idle", summary="", files=("*",), rewrite=lambda it: it.not_needed("No.")),
    ),
    features={"layers": ("vllm_gaudi.layers",)},
    loaded_classes=(
        LoadedClass(
            name="vllm_gaudi.worker.Worker",
            files=("vllm/executor.py",),
            held_in=("self.worker",),
            made_by="kind",
            made_with="is_driver",
            forwarders=("rpc",),
        ),
    ),
    copies={"vllm_gaudi.layers.FastScheme": ("vllm.layers.Scheme",)},
    shared_code=("vllm.ops",),
    on_its_device=on_gaudi,
)
MAIN = Distribution(name="vllm", package="vllm", transforms=())


def vllm_wheel(folder, version, *edits, **files):
    """Each two of the edits are a text that is replaced wherever it stands, and the new one."""
    texts = {path: tidy(code) for path, code in VLLM.items()}
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert any(old in text for text in texts.values()), old
        texts = {path: text.replace(old, new) for path, text in texts.items()}
    texts |= {f"vllm/{name}.py": code for name, code in files.items()}
    return make_wheel(folder, FILES | {p: it.encode() for p, it in texts.items()}, version=version)


def plugin_wheel(folder):
    files = {path: tidy(code).encode() for path, code in PLUGIN.items()}
    return make_wheel(folder, files, name="vllm_gaudi", version=OWN, requires=[])


def plan(folder, *edits, version=LATER, selected=(), own_at_hand=True, **companion):
    companion = replace(COMPANION, **companion)
    target = Target(
        name="toy", label="toy", default_release=OWN, distribution=MAIN, companion=companion
    )
    own = str(vllm_wheel(folder / "own", OWN)) if own_at_hand else None
    main = read_path(vllm_wheel(folder, version, *edits), MAIN)
    plugin = read_path(plugin_wheel(folder), companion)
    return make_plan(target, main, plugin, selected, "toy", Releases(MAIN, named=own))
