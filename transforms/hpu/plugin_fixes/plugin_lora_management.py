"""The plugin's worker and runner lack the methods by which vLLM manages LoRA adapters."""

from forge import Context, Example, Transform

from ..rules.runner import BATCH, RUNNER, RUNNER_FILE, add_methods

WORKER_FILE = "vllm_gaudi/v1/worker/hpu_worker.py"
READ_BY_HELPERS = {
    RUNNER: "lora_config lora_manager input_batch",
    BATCH: "lora_id_to_lora_request",
    "vllm.lora.worker_manager.LRUCacheWorkerLoRAManager": (
        "add_adapter remove_adapter pin_adapter list_adapters _adapter_manager"
    ),
    "vllm.lora.model_manager.LRUCacheLoRAModelManager": (
        "list_adapters _active_adapters _registered_adapters"
    ),
    "vllm.utils.cache.LRUCache": "pinned_items capacity",
}
_IN_RUNNER = """
def add_lora(self, lora_request):
    return {adapters}.add(self, lora_request)

def remove_lora(self, lora_id):
    return {adapters}.manager_of(self).remove_adapter(lora_id)

def pin_lora(self, lora_id):
    return {adapters}.manager_of(self).pin_adapter(lora_id)

def list_loras(self):
    return {adapters}.manager_of(self).list_adapters()
"""
_IN_WORKER = """
def add_lora(self, lora_request):
    return self.model_runner.add_lora(lora_request)

def remove_lora(self, lora_id):
    return self.model_runner.remove_lora(lora_id)

def pin_lora(self, lora_id):
    return self.model_runner.pin_lora(lora_id)

def list_loras(self):
    return self.model_runner.list_loras()
"""


def rewrite(context: Context) -> None:
    context.each(_in_worker, _in_runner)
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())


def _in_worker(context: Context) -> None:
    file = context.file(WORKER_FILE)
    add_methods(file, file.function("HPUWorker.get_model"), _IN_WORKER)
    context.needs("vllm_gaudi.v1.worker.hpu_worker.HPUWorker", "model_runner")


def _in_runner(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    activate = file.function("HPUModelRunner.set_active_loras")
    call = file.one("self.lora_manager.set_active_adapters($*_)", activate)
    call.insert_before("$adapters.make_room(self)")
    add_methods(file, activate, _IN_RUNNER.format(adapters=file.runtime("adapters")))


TRANSFORM = Transform(
    id="plugin-lora-management",
    summary="Load, list, pin and remove LoRA adapters through the engine",
    fault="`vllm serve --lora-modules` does not start: `add_lora` raises `NotImplementedError`.",
    why="The plugin loads an adapter only when a request brings it.",
    change=(
        "The worker and the runner get the four methods. An adapter that fails to load is removed "
        "again, and a pin gives way when a request needs the slot."
    ),
    retire="When the plugin's worker has these methods.",
    example=Example(
        path=WORKER_FILE,
        before="""
            class HPUWorker:
                def get_model(self):
                    return self.model_runner.model
        """,
        after="""
            class HPUWorker:
                def get_model(self):
                    return self.model_runner.model

                def add_lora(self, lora_request):
                    return self.model_runner.add_lora(lora_request)

                def remove_lora(self, lora_id):
                    return self.model_runner.remove_lora(lora_id)

                def pin_lora(self, lora_id):
                    return self.model_runner.pin_lora(lora_id)

                def list_loras(self):
                    return self.model_runner.list_loras()
        """,
    ),
    files=(WORKER_FILE, RUNNER_FILE),
    rewrite=rewrite,
)
