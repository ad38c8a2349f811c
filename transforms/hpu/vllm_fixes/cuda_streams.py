"""The KV connectors make CUDA streams and events, and wait on them.

Gaudi is asynchronous too, so a wait cannot just be dropped. A file's streams and events are one
group: they move to Gaudi's module together, or stay together.
"""

import ast
import posixpath

from forge import Context, Drift, Editor, Example, Transform

from ..rules.calls import callees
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
WAITS = ("$_.wait_event($_)", "$_.wait_for($_)", "$_.synchronize()", "$_.wait($*_)")
EVENT_OPTIONS = {"enable_timing", "device", "blocking"}
CUDA_ONLY_MEMBERS = (
    *("cuda_stream", "priority_range", "interprocess"),
    *("ipc_handle", "from_ipc_handle", "create_ipc_event"),
)
CUDA_ONLY_FUNCTIONS = (
    *("torch.cuda.set_stream", "torch.cuda.default_stream", "torch.cuda.ExternalStream"),
    *("torch.cuda.StreamContext", "torch.accelerator.set_stream"),
    *("vllm.utils.torch_utils.current_stream", "vllm.utils.torch_utils.aux_stream"),
)
# The groups that are known to need one of those. Any other that does is drift.
CUDA_ONLY_FEATURES = {
    "/lmcache_mp_connector.py": "the LMCache multi-process connector",
    "/p2p/": "the P2P NCCL connector",
    "/simple_kv_offload/": "simple KV offloading",
    "/hf3fs_client.py": "HF3FS with a real file system",
    "/hisparse/": "the HiSparse connector",
}


def rewrite(context: Context) -> None:
    if not context.exists(f"{CONNECTORS}*"):
        raise Drift(CONNECTORS, None, "the KV connectors in this folder", "no such folder")
    # The HF3FS client is where the fault was seen, so it is followed wherever it moves.
    clients = list(context.files("class Hf3fsClient"))
    files = [*dict.fromkeys([*context.files(unless=lambda path: not _in_scope(path)), *clients])]
    obstacles = {file.path: found for file in files if (found := _obstacle(file))}
    by_folder = {posixpath.dirname(path): found for path, found in obstacles.items()}
    for file in files:
        shared = by_folder.get(posixpath.dirname(file.path)) if _is_given_streams(file) else None
        if obstacle := obstacles.get(file.path, shared):
            _leave(context, file, obstacle)
        else:
            _route(context, file)
            if file in clients:
                _expect_wait(context, file)
            if file in clients or _uses(file):
                _expect_none_outside(context, file)
    context.not_needed("the KV connectors hold no stream group that can be rewritten")


def _in_scope(path: str) -> bool:
    return any(folder in path for folder in SCOPE) and not is_vendor_code(path)


def _uses(file: Editor) -> list[ast.expr]:
    return [u for u in file.uses(*ROUTES) if not (_is_type_hint(file, u) or is_guarded(file, u))]


def _is_type_hint(file: Editor, use: ast.expr) -> bool:
    match file.parent(use):
        case ast.Subscript() | ast.BinOp(op=ast.BitOr()) if not file.enclosing(use, ast.Call):
            return True
        case ast.Call(cast, [first, _]) if first is use and file.resolve(cast) == "typing.cast":
            return True
    return file.is_annotation(use)


def _leave(context: Context, file: Editor, obstacle: str) -> None:
    feature = next((f for part, f in CUDA_ONLY_FEATURES.items() if part in file.path), None)
    for use in _uses(file) + ([] if feature else file.uses(*CUDA_ONLY_FUNCTIONS)):
        if feature:
            reason = f"its group needs {obstacle}, which has no equivalent on Gaudi"
            file.leave(use, reason, feature=feature)
        else:
            context.report(file.drift(use, "streams that Gaudi has", f"a need of {obstacle}"))


def _route(context: Context, file: Editor) -> None:
    own_streams = set()
    for use in _uses(file):
        spelling, name = ROUTES[str(file.resolve(use))].split(".")
        call = file.call_of(use)
        if call is None:
            context.report(file.drift(use, "a direct call"))
        elif name == "Event" and (call.args or {k.arg for k in call.keywords} - EVENT_OPTIONS):
            context.report(file.drift(call, "an event with options that Gaudi's takes, by name"))
        elif name == "current_stream" and file.find(
            "$_().wait_event($_)", file.parent(file.parent(call))
        ):
            file.replace(file.parent(call), "$streams.$spelling.wait_for", spelling=spelling)  # type: ignore[arg-type]
        else:
            file.replace(use, "$streams.$spelling.$name", spelling=spelling, name=name)
            if name == "Stream":
                stored = file.find("$stream = $_", file.statement(call))
                own_streams |= {ast.unparse(call), *(ast.unparse(s["stream"]) for s in stored)}
    for block in file.near(ast.With, "with") if own_streams else ():
        for entered in (item.context_expr for item in block.items):
            if own_streams & {ast.unparse(entered), ast.unparse(file.value(entered))}:
                file.replace(entered, "$streams.entered($_)")


def _expect_wait(context: Context, file: Editor) -> None:
    """The client's write must wait for its event, here and in a way that Gaudi takes too."""
    for write in (f for f in file.near(ast.FunctionDef, "batch_write") if f.name == "batch_write"):
        own = callees(
            context, file, write, holding=["event"], unless=lambda path: path != file.path
        )
        functions = [write, *(function for _, function in own)]
        waits = [wait for form in WAITS for f in functions for wait in file.find(form, f)]
        on_cuda = file.calls("torch.cuda.synchronize")
        if all(wait.node in on_cuda or is_guarded(file, wait.node) for wait in waits):
            context.report(file.drift(write, "a wait for the event in batch_write", "none"))


def _expect_none_outside(context: Context, file: Editor) -> None:
    """A helper in another folder may serve other code too, so it is not just rewritten."""
    words = [".Stream(", ".Event(", "stream("]
    for other, helper in callees(context, file, file.tree, holding=words, unless=_in_scope):
        for use in (use for use in _uses(other) if helper in other.ancestors(use)):
            context.report(
                other.drift(use, f"the streams of {file.path} in the connectors' folder")
            )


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
    is_known = any(part in file.path for part in CUDA_ONLY_FEATURES)
    return is_known and any(file.enclosing(use, ast.arg) for use in file.uses(*STREAM_TYPES))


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
        *("from torch import", "import torch as", "current_stream", "aux_stream"),
    ),
    rewrite=rewrite,
)
