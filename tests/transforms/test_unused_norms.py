import torch

from forge import Status
from forge_transforms.hpu.runtime import unused_norms
from forge_transforms.hpu.vllm_fixes.unused_norms import LOADER, TRANSFORM
from tests.support.trees import apply


def test_a_loader_that_tracks_its_weights_another_way_is_drift():
    assert (
        apply(TRANSFORM, {LOADER: "wanted = set(model.state_dict())"})[0].status is Status.DRIFTED
    )


def test_only_a_layer_that_reads_anothers_cache_spares_its_norm():
    model = torch.nn.ModuleDict({"writer": torch.nn.Module(), "reader": torch.nn.Module()})
    model["writer"].is_kv_shared_layer, model["reader"].is_kv_shared_layer = False, True
    assert unused_norms.of(model) == {"reader.k_norm.weight"}
