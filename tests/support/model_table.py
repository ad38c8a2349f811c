"""Judge a twin of each architecture in vLLM's registry, and write the manual's tables.

    python -m tests.support.model_table [NAME...]

FORGE_TEST_PLUGIN_WHEEL must be set. A run that was stopped goes on where it was. With names, only
the architectures that start so are judged, anew, and nothing is written.
"""

import json
import re
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST
from tests.support.families import FAMILIES, VISION, config
from tests.support.releases import CACHE, ROOT
from tests.support.traffic import pair, variables
from tests.support.twins import judged
from tests.support.verifying import simulate_script

PAGE = ROOT / "docs" / "architectures.md"
START = "<!-- Written by `python -m tests.support.model_table`. -->"
RELEASES = DEFAULT, NEWEST
RESULTS = "right", "refused", "wrong", "cannot-judge"
_PUBLISHED = {it["architectures"][0]: it for it in reversed((FAMILIES | VISION).values())}
# What published configs have and transformers' defaults lack.
_BIASED = {"scoring_func": "sigmoid", "topk_method": "noaux_tc"}


def _axes(*sections, **text):
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [*sections]}
    return {"text_config": {"rope_parameters": rope, **text}}


_COMPLETED = {
    "cohere2_vision": {"text_config": {"logit_scale": 1.0}},
    "gemma4_unified": {"vision_config": {}},
    "glm4v": _axes(8, 12, 12, partial_rotary_factor=0.5, attention_bias=True),
    "glm4v_moe": _axes(8, 12, 12, head_dim=128, use_qk_norm=False),
    "glm_ocr": _axes(16, 24, 24, head_dim=128, partial_rotary_factor=1.0),
    "minicpm_ocr": {"text_config": {"tie_word_embeddings": True}},
    "paddleocr_vl": _axes(16, 24, 24),
    "qwen2_vl": _axes(16, 24, 24),
    "afmoe": {"score_func": "sigmoid", "route_norm": True, "n_group": 1, "topk_group": 1},
    "deepseek_v32": _BIASED,
    "glm4_moe": {"head_dim": 128},
    "glm4_moe_lite": {**_BIASED, "first_k_dense_replace": 1},
    "glm_moe_dsa": _BIASED,
    "hy_v3": {
        "first_k_dense_replace": 1,
        "expert_hidden_dim": 1536,
        "route_norm": True,
        "qk_norm": True,
    },
    "longcat_flash": {
        "zero_expert_type": "identity",
        "mla_scale_q_lora": True,
        "mla_scale_kv_lora": True,
    },
    "minimax_m3_vl": {
        "vision_config": {
            "img_token_compression_config": {"spatial_merge_size": 2, "temporal_patch_size": 2}
        },
    },
    "nemotron": {"num_key_value_heads": 8},
    "phimoe": {"lm_head_bias": True, "attention_bias": True},
}


def judge_all(release, only=()):
    env = pair("forged", release)
    groups = simulate_script(env, "architectures.py")
    kinds = groups["text"] | groups["vision"]
    names = sorted(it for it in kinds if not only or it.startswith(tuple(only)))
    # These two name all the code that a verdict depends on.
    code = re.search(r"probes/(\w+).*probes/(\w+)", variables(env)["PYTHONPATH"]).groups()
    folder = CACHE / "twins" / "-".join([env.root.name, *code])
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names, start=1):
        path = folder / name
        if only or not path.exists():
            default = config(kinds[name], name, **_COMPLETED.get(kinds[name], {}))
            check = judged(env, _PUBLISHED.get(name, default))
            path.write_text(json.dumps(check))
        check = json.loads(path.read_text())
        print(f"{release} {number}/{len(names)} {name}: {check['result']}: {check['detail']:.200}")
        sys.stdout.flush()
    checks = {name: json.loads((folder / name).read_text()) for name in names}
    return {group: {it: checks[it] for it in own if it in checks} for group, own in groups.items()}


def table(by_release):
    counts = [Counter(it["result"] for it in checks.values()) for checks in by_release]
    lines = [_row("", *RELEASES), _row(*["---"] * 3)]
    lines += [_row(result, *(str(it[result]) for it in counts)) for result in RESULTS]
    lines += ["", _row("architecture", *RELEASES, "why"), _row(*["---"] * 4)]
    for name in sorted({name for checks in by_release for name in checks}, key=str.lower):
        checks = [it.get(name, {"result": ""}) for it in by_release]
        reasons = {_reason(it): None for it in checks if it["result"] not in ("right", "")}
        lines.append(_row(f"`{name}`", *(it["result"] for it in checks), "; ".join(reasons)))
    return "\n".join(lines)


def _reason(check):
    """Its first sentence, less what all have in common."""
    said = re.sub(r"^(\w+Error: )?(This model is not supported on Gaudi: )?", "", check["detail"])
    said = re.sub(r"\d+ validation errors? for \w+ Value error, ", "", said)
    return re.split(r"\.\s|\.$", said)[0][:140].replace("|", "/").replace("<", "&lt;")


def _row(*cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    only = sys.argv[1:]
    with ProcessPoolExecutor(len(RELEASES)) as pool:
        by_release = [*pool.map(partial(judge_all, only=only), RELEASES)]
    if not only:
        introduction = PAGE.read_text().partition(START)[0]
        tables = [
            f"## {title}\n\n{table([it[group] for it in by_release])}\n"
            for group, title in {"text": "Text", "vision": "Images and text"}.items()
        ]
        PAGE.write_text("\n".join([f"{introduction}{START}\n", *tables]))
