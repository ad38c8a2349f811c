"""The KV connectors make CUDA streams and events, and wait on them.

Gaudi is asynchronous too, so a wait cannot just be dropped. A file's streams and events are one
group: they move to Gaudi's module together, or stay together.
"""

import ast
import posixpath

from forge import Context, Drift, Editor, Example, Transform

from ..rules.files import is_vendor_code
from ..rules.guards import is_guarded

CONNECTORS = "vllm/distributed/kv_transfer/"
SCOPE = (CONNECTORS, "/simple_kv_offload/", "hf3fs")
ROUTES = {
    "torch.cuda.Stream": "cuda.Stream",
    "torch.cuda.Event": "cuda.Event",
    "torch.cuda.streams.Stream": "cuda.Stream",
    "torch.cuda.streams.Event": "cuda.Event",
    "torch.cuda.stream": "cuda.stream",
    "torch.cuda.current_stream": "cuda.current_stream",
    "torch.accelerator.current_stream": "accelerator.current_stream",
    "torch.Stream": "generic.Stream",
    "torch.Event": "generic.Event",
}
STREAM_TYPES = [name for name in ROUTES if name.endswith(".Stream")]
CUDA_ONLY_MEMBERS = (
    "cuda_stream",
    "priority_range",
    "interprocess",
    "ipc_handle",
    "from_ipc_handle",
    "create_ipc_event",
)
CUDA_ONLY_FUNCTIONS = (
    "torch.cuda.set_stream",
    "torch.cuda.default_stream",
    "torch.cuda.ExternalStream",
    "torch.accelerator.set_stream",
    "vllm.utils.torch_utils.current_stream",
)


def rewrite(context: Context) -> None:
    if not context.exists(f"{CONNECTORS}*"):
        raise Drift(CONNECTORS, None, "the KV connectors in this folder", "no such folder")
    # The HF3FS client is where the fault was seen, so it is followed wherever it moves.
    clients = {file.path for file in context.files("class Hf3fsClient")}
    files = list(context.files(unless=lambda path: path not in clients and not _in_scope(path)))
    obstacles = {file.path: found for file in files if (found := _obstacle(file))}
    by_folder = {posixpath.dirname(path): found for path, found in obstacles.items()}
    for file in files:
        shared = by_folder.get(posixpath.dirname(file.path)) if _is_given_streams(file) else None
        uses = [
            u for u in file.uses(*ROUTES) if not (_is_annotation(file, u) or is_guarded(file, u))
        ]
        if obstacle := obstacles.get(file.path, shared):
            for use in uses:
                reason = f"its group needs {obstacle}, which has no equivalent on Gaudi"
                file.leave(use, reason, feature="some KV connectors")
        else:
            _route(context, file, uses)
    context.not_needed("the KV connectors hold no stream group that can be rewritten")


def _in_scope(path: str) -> bool:
    return any(folder in path for folder in SCOPE) and not is_vendor_code(path)


def _route(context: Context, file: Editor, uses: list[ast.expr]) -> None:
    own_streams = set()
    for use in uses:
        call = file.call_of(use)
        if call is None:
            context.report(file.drift(use, "a direct call"))
            continue
        spelling, name = ROUTES[str(file.resolve(use))].split(".")
        routed = f"{file.runtime('streams')}.{spelling}"
        match file.parent(call):
            case ast.Attribute(attr="wait_event") as wait if _is_plain_wait(file, call, wait):
                file.replace(wait, f"{routed}.wait_for")
                continue
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if name == "Stream":
                own_streams.add(ast.unparse(target))
        file.replace(use, f"{routed}.{name}")
    for block in file.near(ast.With, "with") if own_streams else ():
        for item in block.items:
            if (stream := ast.unparse(item.context_expr)) in own_streams:
                file.replace(item.context_expr, f"{file.runtime('streams')}.entered({stream})")


def _is_plain_wait(file: Editor, stream: ast.Call, wait: ast.Attribute) -> bool:
    is_current = str(file.resolve(stream.func)).endswith(".current_stream")
    return is_current and not (stream.args or stream.keywords) and bool(file.call_of(wait))


def _obstacle(file: Editor) -> str | None:
    members = [
        (node, name)
        for node in file.near(ast.AST, *CUDA_ONLY_MEMBERS)
        if (name := getattr(node, "attr", getattr(node, "arg", None))) in CUDA_ONLY_MEMBERS
    ]
    functions = [(use, file.resolve(use)) for use in file.uses(*CUDA_ONLY_FUNCTIONS)]
    return next((name for node, name in members + functions if not is_guarded(file, node)), None)


def _is_given_streams(file: Editor) -> bool:
    """Then it belongs to the group of the neighbour that makes them."""
    return any(file.enclosing(use, ast.arg) for use in file.uses(*STREAM_TYPES))


def _is_annotation(file: Editor, node: ast.AST) -> bool:
    for outer in file.ancestors(node):
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return True
        node = outer
    return False


TRANSFORM = Transform(
    id="cuda-streams",
    summary="Make the KV connectors use Gaudi's streams and events",
    fault=(
        "The HF3FS mock client logs `Batch write error` and returns -1 for every write. Other KV "
        "connectors fail where they make a CUDA stream or event."
    ),
    why="They name `torch.cuda` directly. Gaudi is asynchronous too, so the waits must stay.",
    change=(
        "On Gaudi, streams, events and waits come from `torch.hpu`. A group that needs a raw CUDA "
        "handle, stream priorities or an interprocess event is left whole, and reported."
    ),
    retire="When the connectors take their streams from the platform.",
    example=Example(
        path="vllm/distributed/kv_transfer/client.py",
        before="""
            import torch


            def save(page, written):
                torch.cuda.current_stream().wait_event(written)
                with torch.cuda.stream(torch.cuda.Stream()):
                    return page.cpu()
        """,
        after="""
            import torch
            from vllm._forge import streams as forge_streams


            def save(page, written):
                forge_streams.cuda.wait_for(written)
                with forge_streams.cuda.stream(forge_streams.cuda.Stream()):
                    return page.cpu()
        """,
    ),
    files=("vllm/*",),
    triggers=(
        *(".cuda", ".accelerator", "torch.Stream", "torch.Event"),
        *("from torch import", "import torch as"),
    ),
    rewrite=rewrite,
)
