"""A tiny port that carries a package which the newer vLLM has deleted."""

from tests.support.wheels import FILES, make_wheel, write_files

TABLE = b"# Their licence.\nfrom ..memory import release\n\nSIZE = 1\n" + b"KEPT = release\n" * 20
OLDER = {**FILES, "vllm/old/__init__.py": b"", "vllm/old/table.py": TABLE}
CARRIED = "vllm_gaudi/old/table.py"
_PORT = """
from forge import Transform

def rewrite(context):
    if context.has("vllm.old"):
        return context.not_needed("vLLM still has it")
    context.carry(context.main.made_for, {"vllm.old": "vllm_gaudi.old"})
    for size in context.file("vllm_gaudi/old/table.py").find("SIZE = 1"):
        size.replace("SIZE = 2")

TRANSFORM = Transform(id="port", summary="Port", files=("vllm_gaudi/*",), rewrite=rewrite)
"""


def port_options(folder):
    return "--with", write_files(folder / "port", {"port.py": _PORT}), "--only", "port"


def older_plugin(folder):
    files = {"vllm_gaudi/__init__.py": b"", "vllm_gaudi/hpu.py": b""}
    return make_wheel(folder, files, "vllm_gaudi", "0.26.0.post1", requires=[], entry_points=b"\n")
