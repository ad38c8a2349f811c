"""A LoRA adapter that a request brings along is loaded in a step, and may be loaded in part."""

import ast

from forge import Context, Editor, Example, Transform

ENGINE = "vllm/v1/engine/llm_engine.py"
ASYNC_ENGINE = "vllm/v1/engine/async_llm.py"
MANAGER = "vllm/lora/model_manager.py"

_ARGUMENTS = "self.add_lora, $request.lora_request, self._loaded_adapters"
_REFUSE = """
raise ValueError(
    "The adapter has weights for " + ", ".join(sorted($names)) + ", which would be ignored. "
    "Start with --enable-lora-embedding-modules."
)
"""


def _load_first(file: Editor, kind: str, method: ast.stmt, code: str) -> None:
    file.insert_first(file.function(f"{kind}.__init__"), "self._loaded_adapters = set()")
    file.one("self.input_processor.assign_request_id($request)", method).insert_before(code)


def _refuse_ignored_weights(context: Context) -> None:
    for file in context.files("def warn_disabled_embedding_modules"):
        method = file.function("LoRAModelManager.warn_disabled_embedding_modules")
        warning = file.one("if $names:\n    $_.warning_once($*_)", method)
        assert isinstance(warning.node, ast.If)
        file.replace(warning.node.body[0], _REFUSE, names=ast.unparse(warning["names"]))


def rewrite(context: Context) -> None:
    file, code = context.file(ENGINE), f"$adapter_checks.load({_ARGUMENTS})"
    _load_first(file, "LLMEngine", file.function("LLMEngine.add_request"), code)
    file, code = context.file(ASYNC_ENGINE), f"await $adapter_checks.load_async({_ARGUMENTS})"
    _load_first(file, "AsyncLLM", file.coroutine("add_request"), code)
    _refuse_ignored_weights(context)


TRANSFORM = Transform(
    id="adapter-checks",
    summary="Refuse a request whose LoRA adapter does not load, or would not be applied whole",
    fault=(
        "A `LoRARequest` with a broken folder ends the engine. From 0.35.0 on, an adapter's "
        "weights for the embeddings are ignored with a warning."
    ),
    why="An adapter that was never added is first loaded during a step.",
    change=(
        "With the forged plugin, the engine loads it before it takes the first request. Weights "
        "that would be ignored are an error that names the flag."
    ),
    retire="When a failed load costs vLLM only that request, and it drops no weights.",
    example=Example(
        path=ENGINE,
        before="""
            from vllm.logger import init_logger


            class LLMEngine:
                def __init__(self, processor):
                    self.input_processor = processor

                def add_request(self, it):
                    self.input_processor.assign_request_id(it)
        """,
        after="""
            from vllm.logger import init_logger
            from vllm._forge import adapter_checks as forge_adapter_checks


            class LLMEngine:
                def __init__(self, processor):
                    self._loaded_adapters = set()
                    self.input_processor = processor

                def add_request(self, it):
                    forge_adapter_checks.load(self.add_lora, it.lora_request, self._loaded_adapters)
                    self.input_processor.assign_request_id(it)
        """,
    ),
    files=(ENGINE, ASYNC_ENGINE, MANAGER),
    rewrite=rewrite,
)
