"""Generated sources: the result compiles, other bytes stay, and a second run changes nothing."""

import re

from hypothesis import given
from hypothesis import strategies as st

from forge import Status
from forge_transforms.hpu import TARGET
from tests.support.generated import seeded
from tests.support.trees import rewritten, workspace

PATH = "vllm/v1/sample/a.py"
TRANSFORMS = [TARGET.transform(id) for id in ("empty-cache", "batched-count")]
# Markers: «» is what goes, ⟦⟧ is what comes, → is one indent.
CALL = "«torch.accelerator.empty_cache»⟦forge_memory.release_cache⟧()"
FRAGMENTS = [
    CALL,
    f"naïve = 'é'; {CALL}  # torch.accelerator.empty_cache()",
    f"if x: {CALL}; y = 1",
    f"for _ in x: {CALL}\nelse: pass",
    f'text = """é\n  torch.accelerator.empty_cache()\n\t"""; {CALL}',
    f"try:\n→{CALL}\nexcept E :\n→pass",
    f"x = [\n 1,\n      {CALL},\n]",
    f"x = 1 + \\\n  {CALL}",
    f"class K:\n→async def f(self):\n→→return lambda: {CALL}",
    f"\f\nif x:\n\f→{CALL}",
    f"x = {' '.join([chr(39) * 2] * 600)}; {CALL}",
    "x   =  ( 'ü' , )   # untouched ",
    'def g(x):\n→"""é\n# no comment"""\n'
    "«→torch._dynamo.mark_dynamic(x,\n 0)\n»→batched_count_greater_than(x)",
    "def h(x): é = 1; «torch._dynamo.mark_dynamic(x, 0); »batched_count_greater_than(x)",
]
FUNCTION = "«@torch.compile(\n  dynamic=True)  # é\n»def batched_count_greater_than(x): return x"
HEADERS = {
    "": "utf-8",
    "#!/usr/bin/env python\n": "utf-8-sig",
    "# coding: latin-1\n": "latin-1",
    "\n# -*- coding: cp1252 -*-\n": "cp1252",
    "#!/usr/bin/env python\n# coding=utf-8\n# é\n": "utf-8",
}


@st.composite
def sources(draw):
    header = draw(st.sampled_from(list(HEADERS)))
    parts = draw(st.lists(st.sampled_from(FRAGMENTS), max_size=6))
    text = (
        f"{header}⟦# Modified by forge: batched-count, empty-cache\n⟧"
        + draw(st.sampled_from(["", '"""Dóc."""\n', "\n\n"]))
        + "import torch\n⟦from vllm._forge import memory as forge_memory\n⟧"
        + "\n".join([FUNCTION, *parts, "batched_count_greater_than(torch.ones(1))", CALL])
        + draw(st.sampled_from(["", "\n", "\n\n"]))
    )
    text = text.replace("→", draw(st.sampled_from(["\t", "  ", "    "])))
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    before = re.sub("⟦[^⟧]*⟧|[«»]", "", text)
    after = re.sub("«[^»]*»|[⟦⟧]", "", text)
    return before.encode(HEADERS[header]), after.encode(HEADERS[header])


@seeded(150)
@given(sources())
def test_only_the_edited_bytes_change(case):
    before, expected = case
    outcomes, changes = rewritten(workspace({PATH: before}), TRANSFORMS, gated=True)
    assert changes.get(PATH) == expected, outcomes
    compile(expected, PATH, "exec")
    again, changes = rewritten(workspace(changes), TRANSFORMS, applied_before=outcomes)
    assert changes == {}
    assert {outcome.status for outcome in again.values()} == {Status.ALREADY_APPLIED}
