"""Each row of the tables of verdicts gives one ground, and that one exists."""

import pytest

from forge_transforms.hpu import TARGET
from forge_transforms.hpu.features.refusals.port_features import REFUSED
from forge_transforms.hpu.rules.folders import ROOT
from forge_transforms.hpu.rules.releases import PLUGIN_OF
from forge_transforms.hpu.rules.tables import read_table

TABLES = [*sorted(ROOT.glob("**/verdicts.toml")), ROOT / "porting/misfits.toml"]


@pytest.mark.parametrize("path", TABLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_rows_are_whole(path):
    ids, judged = [it.id for it in TARGET.companion.transforms], []
    for row in read_table(path)["verdicts"]:
        names, forms = row.pop("on"), row.pop("forms", {})
        ((kind, ground),) = row.items()
        is_there = {"harmless": ground.endswith("."), "ported": ground in ids}
        assert is_there.get(kind, kind == "refused" and ground in REFUSED), names
        assert forms or kind == "refused", names
        assert set(forms.values()) <= PLUGIN_OF.keys(), names
        judged += [(name, form) for name in names for form in forms]
    assert len(judged) == len(set(judged))
