"""Describe this interpreter without importing vLLM: `_survey FILE [--card]`."""

import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from ._card import acquire
from ._results import write


def distribution(name: str) -> dict[str, str | None] | None:
    spec = find_spec(name)
    imported = spec.origin if spec else None
    # A checkout's leftover egg-info has no RECORD, and can come before what is installed.
    for installed in metadata.distributions(name=name):
        for file in installed.files or ():
            if file.name == "RECORD" and file.parent.suffix == ".dist-info":
                info = str(Path(str(file.locate())).parent)
                return {"version": installed.version, "info": info, "imported": imported}
    return {"version": None, "info": None, "imported": imported} if imported else None


def main(results: Path, on_card: bool) -> None:
    names = ("vllm", "vllm_gaudi", "torch", "habana_torch_plugin")
    write(
        results,
        "survey",
        python=sys.version.split()[0],
        distributions={name: distribution(name) for name in names},
        cuda_torch=any(map(_is_cuda_library, _torch_files())),
    )
    if on_card:
        why = acquire()
        write(results, "card", result="cannot-run" if why else "passed", detail=why or "")


def _torch_files() -> list[Path]:
    spec = find_spec("torch")
    return list(Path(spec.origin).parent.glob("lib/*")) if spec and spec.origin else []


def _is_cuda_library(path: Path) -> bool:
    return path.name.startswith("libtorch_cuda")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--card" in sys.argv)
