"""The transform on a toy with upstream's names, whose fingerprints count as known here."""

import pytest

from forge import Status
from forge_transforms.hpu.vllm_fixes import logit_bias
from forge_transforms.hpu.vllm_fixes.logit_bias import BUFFER_FILE, KERNEL_FILE, TRANSFORM
from tests.support.trees import apply, assert_drifts, assert_rewrites, fingerprint, tidy

KERNEL = tidy("""
    import toy


    class LogitBiasState:
        def apply(self, scores, step):
            if not self.use_logit_bias[step.on_host].any():
                return scores
            apply_logit_bias(scores, step.slots, step.pos, self.table)
            return scores


    @toy.jit
    def _bias_kernel(scores, table):
        scores += table


    def apply_logit_bias(scores, slots, pos, table):
        _bias_kernel[1](scores, table)
""")
WRITES = tidy("""


    class StagedWriteTensor:
        def stage_write(self, values):
            self.staged += values

        def stage_write_elem(self, value):
            self.staged += [value]

        def apply_write(self):
            _apply_write_kernel[1](self.gpu, self.staged)


    def _apply_write_kernel(gpu, staged):
        gpu[:] = staged
""")
BUFFERS = TRANSFORM.example.before + "\n" + WRITES
FILES = {KERNEL_FILE: KERNEL, BUFFER_FILE: BUFFERS}


@pytest.fixture(autouse=True)
def know(monkeypatch):
    def know(kernel, lookahead=1, restores=False):
        def of(name):
            return fingerprint(kernel, name, KERNEL_FILE)

        writes = {name: {fingerprint(BUFFERS, name)} for name in logit_bias.STAGED_WRITES}
        monkeypatch.setattr(logit_bias, "LOOKAHEAD_BY_KERNEL", {of("_bias_kernel"): lookahead})
        monkeypatch.setattr(logit_bias, "RESTORES_BY_LAUNCHER", {of("apply_logit_bias"): restores})
        monkeypatch.setattr(logit_bias, "LAUNCHING_METHODS", {of("LogitBiasState.apply")})
        monkeypatch.setattr(logit_bias, "BUFFERS", {fingerprint(BUFFERS, "UvaBuffer.__init__")})
        monkeypatch.setattr(logit_bias, "STAGED_WRITES", writes)
        monkeypatch.setattr(logit_bias, "TABLES", {"StagedWriteTensor": ()})

    know(KERNEL)
    return know


def changed(path, old, new):
    assert old in FILES[path]
    return FILES | {path: FILES[path].replace(old, new)}


def test_the_state_and_the_launcher_each_get_a_gaudi_path():
    after = """
        import toy
        from vllm._forge import device as forge_device
        from vllm._forge.sampling import logit_bias as forge_logit_bias


        class LogitBiasState:
            def apply(self, scores, step):
                if not self.use_logit_bias[step.on_host].any():
                    return scores
                if forge_device.is_hpu():
                    forge_logit_bias.apply_state(
                        self,
                        scores,
                        step.slots,
                        step.on_host,
                        step.pos,
                        lookahead=1,
                    )
                    return scores
                apply_logit_bias(scores, step.slots, step.pos, self.table)
                return scores


        @toy.jit
        def _bias_kernel(scores, table):
            scores += table


        def apply_logit_bias(scores, slots, pos, table):
            if forge_device.is_hpu():
                forge_logit_bias.apply_tables(
                    scores,
                    slots,
                    pos,
                    table,
                    lookahead=1,
                )
                return
            _bias_kernel[1](scores, table)
    """
    assert_rewrites(TRANSFORM, KERNEL_FILE, KERNEL, after, others=FILES)


def test_buffers_are_copied_and_writes_scattered():
    guard = (
        "        if forge_device.is_hpu():\n"
        "            forge_buffers.apply_write_in_torch(self)\n"
        "            return\n"
    )
    writes = WRITES.replace("def apply_write(self):\n", f"def apply_write(self):\n{guard}")
    after = TRANSFORM.example.after + "\n" + writes
    assert_rewrites(TRANSFORM, BUFFER_FILE, BUFFERS, after, others=FILES)


def test_the_kernel_decides_the_lookahead(know):
    know(KERNEL, lookahead=0)
    assert apply(TRANSFORM, FILES)[1][KERNEL_FILE].count("lookahead=0") == 2


def test_restore_flags_are_passed_only_when_asked_for(know):
    old = "pos, table):"
    files = changed(
        KERNEL_FILE, old, "pos, restore_when_all_masked, table, check_all_masked_rows):"
    )
    know(files[KERNEL_FILE], restores=True)
    words = " ".join(apply(TRANSFORM, files)[1][KERNEL_FILE].split())
    assert "pos, table, restore=restore_when_all_masked if check_all_masked_rows else None" in words


def test_upstreams_own_fallback_for_buffers_is_left_alone():
    files = changed(BUFFER_FILE, "= UvaBuffer(", "= (UvaBuffer if has() else NonUvaBuffer)(")
    files[BUFFER_FILE] += "\nclass NonUvaBuffer: ...\n"
    assert "init_copied_buffer" in apply(TRANSFORM, files)[1][BUFFER_FILE]

    imported = "from vllm.utils.platform_utils import is_uva_available as has\n"
    outcome, texts = apply(TRANSFORM, files | {BUFFER_FILE: imported + files[BUFFER_FILE]})
    assert outcome.status is Status.APPLIED
    assert "init_copied_buffer" not in texts[BUFFER_FILE]
    assert "apply_write_in_torch" in texts[BUFFER_FILE]


def test_comments_docstrings_and_layout_are_no_drift():
    files = changed(KERNEL_FILE, "scores += table", '"Add."\n    # in place\n    scores += (table)')
    assert apply(TRANSFORM, files)[0].status is Status.APPLIED


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (KERNEL_FILE, "scores += table", "scores -= table", "_bias_kernel that has been ported"),
        (KERNEL_FILE, "_bias_kernel", "_kernel", "one definition of _bias_kernel"),
        (KERNEL_FILE, "[1](scores, table)", "[1](table, scores)", "apply_logit_bias that has been"),
        (KERNEL_FILE, "self.table", "self.other", "apply that has been ported"),
        (KERNEL_FILE, "  apply_logit_bias(", "  print(", "a call of apply_logit_bias"),
        (KERNEL_FILE, "  apply_logit_bias(", "  _ = apply_logit_bias(", "apply that has been"),
        (BUFFER_FILE, "gpu[:] = staged", "gpu[:] += staged", "_apply_write_kernel that has been"),
        (BUFFER_FILE, "self.staged += values", "self.queue += values", "stage_write that has been"),
        (BUFFER_FILE, "self.np, self.uva", "self.np, self.view", "__init__ that has been"),
        (BUFFER_FILE, "return self.buffer.uva", "return self.view()", "a use of the buffer's"),
    ],
)
def test_drift(path, old, new, expected):
    assert_drifts(TRANSFORM, changed(path, old, new), expected)


@pytest.mark.parametrize("kept", FILES)
def test_a_moved_file_is_drift(kept):
    assert_drifts(TRANSFORM, {kept: FILES[kept]}, "this file")
