"""What a later vLLM may ask of a worker on a user's request, and Intel's cannot do."""

from typing import NoReturn

from ....runtime.plugin.runner import Worker


class RefusesCalls(Worker):
    def checkpoint_prepare(self) -> NoReturn:
        _refuse("a checkpoint of the engine")

    def checkpoint_restore(self, *_: object) -> NoReturn:
        _refuse("a checkpoint of the engine")

    def discard(self, tags: tuple[str, ...]) -> NoReturn:
        _refuse("releasing the KV cache alone")

    def compute_weight_checksums(self) -> NoReturn:
        _refuse("checksums of the weights")

    def reset_weights(self) -> NoReturn:
        _refuse("resetting the weights")

    def shutdown_weight_transfer_engine(self) -> NoReturn:
        _refuse("transferring weights from a trainer")


def _refuse(feature: str) -> NoReturn:
    raise NotImplementedError(f"Not supported on Gaudi: {feature}.")
