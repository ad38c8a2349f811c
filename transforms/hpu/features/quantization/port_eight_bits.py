"""Keep the plugin's FP8 and W8A8 code working, though the 4-bit code in its file is stale."""

import ast

from forge import Context, Editor, Example, Transform

from ...porting.moves import FITS, is_outgrown

FP8_FILE = "vllm_gaudi/ops/hpu_fp8.py"
TENSORS_FILE = "vllm_gaudi/ops/hpu_compressed_tensors.py"
PACKED_CLASSES = ("HPUCompressedTensorsWNA16", "HPUMPLinearKernel")
_SCHEMES = "vllm.model_executor.layers.quantization.compressed_tensors.schemes"
_EXPERTS = "vllm.model_executor.layers.quantization.compressed_tensors.compressed_tensors_moe"
MARLIN = f"{_EXPERTS}.compressed_tensors_moe_wna16_marlin"
MARLIN_METHOD = f"{MARLIN}.CompressedTensorsWNA16MarlinMoEMethod"
MERGED = f"{_EXPERTS}.compressed_tensors_moe_wna16.CompressedTensorsWNA16MoEMethod"
FP8_EXPERTS = "vllm.model_executor.layers.quantization.fp8.Fp8MoEMethod"
_WHOLE_BLOCKS = """
# Gaudi's code knows only the checkpoint's blocks, so no card may get a part of one.
self.weight_scale_refine = None
self.moe_block_shape = self.weight_block_size
"""


def rewrite(context: Context) -> None:
    if not is_outgrown(context):
        context.not_needed(FITS)
        return
    context.each(_do_without_marlin, _drop_packed_weights, _keep_blocks_whole)


def _do_without_marlin(context: Context) -> None:
    """vLLM has merged that method for 4-bit experts into another, which is replaced too."""
    if not context.has(MARLIN):
        file = context.file(TENSORS_FILE)
        for patch in file.find(f"{MARLIN}.$_ = $_"):
            patch.remove()
        for use in file.uses(MARLIN_METHOD):
            if isinstance(use, ast.Name):
                file.replace(use, file.imported(MERGED))
        file.move_imports({MARLIN: None, MARLIN_METHOD: None})


def _drop_packed_weights(context: Context) -> None:
    """Such checkpoints are refused at start, and vLLM's side of them changes often."""
    file = context.file(TENSORS_FILE)
    for statement in file.tree.body:
        if isinstance(statement, ast.ClassDef) and statement.name in PACKED_CLASSES:
            file.remove(statement)
    for choice in file.find("$scheme = HPUCompressedTensorsWNA16($*_)"):
        _refuse_instead(file, choice.statement)
    file.move_imports({f"{_SCHEMES}.CompressedTensorsWNA16": None})
    file.remove_unused_imports()
    context.account_for(*PACKED_CLASSES)


def _refuse_instead(file: Editor, choice: ast.stmt) -> None:
    branch = file.parent(choice)
    if not (isinstance(branch, ast.If) and choice in branch.body):
        raise file.drift(choice, "a branch that chooses this scheme")
    first, *rest = branch.body
    file.replace(first, 'raise ValueError("WNA16 is not supported on Gaudi with this vLLM")')
    file.remove(*rest)


def _keep_blocks_whole(context: Context) -> None:
    """vLLM gives the experts' scales a finer grid where tensor parallelism cuts a block."""
    if context.has(f"{FP8_EXPERTS}.weight_scale_refine"):
        file = context.file(FP8_FILE)
        start = file.function("HPUFp8MoEMethod.__init__")
        file.insert_after(file.one("super().__init__($*_)", start).statement, _WHOLE_BLOCKS)
        context.needs(FP8_EXPERTS, "moe_block_shape", "weight_block_size")


TRANSFORM = Transform(
    id="port-eight-bits",
    summary="Load FP8 and W8A8 checkpoints with Gaudi's operators",
    fault="ImportError: cannot import name 'compressed_tensors_moe_wna16_marlin'",
    why=(
        "The plugin's code for 8-bit weights shares a file with that for 4-bit ones, which builds "
        "on code that vLLM has deleted. vLLM also cuts blocks of scales in a way that the plugin "
        "cannot read."
    ),
    change=(
        "The 4-bit code, which forge's own replaces, no longer stops the import. vLLM "
        "refuses experts whose blocks do not divide among the cards, as it did before."
    ),
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=TENSORS_FILE,
        before="""
            from vllm.model_executor.kernels.linear import MPLinearKernel
            from vllm.model_executor.layers.quantization.compressed_tensors import schemes


            class HPUMPLinearKernel(MPLinearKernel): ...


            class HPUCompressedTensorsW8A8Fp8(schemes.CompressedTensorsScheme): ...
        """,
        after="""
            from vllm.model_executor.layers.quantization.compressed_tensors import schemes


            class HPUCompressedTensorsW8A8Fp8(schemes.CompressedTensorsScheme): ...
        """,
    ),
    files=(FP8_FILE, TENSORS_FILE),
    requires=("port-features",),
    rewrite=rewrite,
)
