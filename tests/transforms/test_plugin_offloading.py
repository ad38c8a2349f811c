from types import SimpleNamespace as Object

import pytest

from forge import Status
from forge_transforms.hpu.features.offloading.plugin_offloading import TRANSFORM
from forge_transforms.hpu.features.offloading.runtime import connectors
from tests.support.toy_plugin import assert_drifts, forged, on_an_older_tag

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def reasons(name, is_hybrid=False, **settings):
    config = Object(
        kv_transfer_config=Object(kv_connector=name, kv_connector_extra_config=settings),
        ec_transfer_config=None,
        cache_config=Object(kv_offloading_size=None),
        model_config=Object(is_hybrid=is_hybrid, runner_type="generate"),
    )
    return " ".join(connectors.against(config))


def test_an_older_tag_keeps_its_own_code():
    assert on_an_older_tag(TRANSFORM) is Status.NOT_NEEDED


def test_every_step_reports_its_copies():
    text = forged(TRANSFORM)
    assert "self.done = self._report(sent, received)" in text
    assert [it for it in ("as_decodes", "kv_connector_no_forward") if it in text] == []


def test_a_report_of_another_form_is_drift():
    assert_drifts(TRANSFORM, "finished_recving=", "received=", "KVConnectorOutput")


def test_offloading_is_taken_alone_or_among_others():
    inner = [{"kv_connector": "OffloadingConnector"}]
    assert reasons("OffloadingConnector") == reasons("MultiConnector", connectors=inner) == ""


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [
        ("MooncakeConnector", {}, "MooncakeConnector"),
        ("MultiConnector", {"connectors": [{"kv_connector": "Example"}]}, "Example"),
        ("OffloadingConnector", {"spec_name": "TieringOffloadingSpec"}, "TieringOffloadingSpec"),
        ("OffloadingConnector", {"is_hybrid": True}, "with states"),
    ],
)
def test_others_are_refused_by_name(name, settings, named):
    assert named in reasons(name, **settings)
