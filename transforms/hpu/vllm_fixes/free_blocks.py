"""vLLM sorts freed blocks for the prefix cache on every step, even with that cache off."""

import ast

from forge import Context, Editor, Example, Transform, syntax

POOL = "vllm/v1/core/block_pool.py"


def rewrite(context: Context) -> None:
    file = context.file(POOL)
    method = file.function("BlockPool.free_blocks")
    if file.uses_runtime(method, "device"):
        return
    prepends, appends = _calls(method, "prepend_n"), _calls(method, "append_n")
    sorts = [
        branch for branch in syntax.find(method, ast.If) if "block_hash" in ast.unparse(branch.test)
    ]
    always = [s for s in syntax.body(method) if isinstance(s, ast.Expr) and s.value in prepends]
    if appends and not always and "block_hash" not in map(_attribute, ast.walk(method)):
        context.not_needed("free_blocks makes one operation on the queue")
    elif len(sorts) == len(always) == len(prepends) == len(appends) == 1:
        _expect_filling(file, sorts[0].body, prepends[0])
        _expect_filling(file, sorts[0].orelse, appends[0])
        _skip_sorting(file, method, sorts[0].test, always[0])
    else:
        raise file.drift(method, "blocks sorted by hash, then one prepend_n and one append_n")


def _skip_sorting(file: Editor, method: ast.FunctionDef, test: ast.expr, prepend: ast.stmt) -> None:
    pool, device = syntax.parameters(method)[0], file.runtime("device")
    file.insert_first(method, f"sort_blocks = {pool}.enable_caching or not {device}.is_hpu()")
    file.replace(test, f"sort_blocks and ({file.code(test)})")
    file.remove(prepend)
    file.insert_after(prepend, f"if sort_blocks:\n    {ast.unparse(prepend)}")


def _expect_filling(file: Editor, branch: list[ast.stmt], call: ast.Call) -> None:
    lists = [ast.unparse(argument) for argument in call.args]
    match branch:
        case [ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append")))] if [name] == lists:
            return
    raise file.drift(call, "a list that one branch of the test on block_hash fills")


def _calls(method: ast.FunctionDef, name: str) -> list[ast.Call]:
    return [call for call in syntax.find(method, ast.Call) if _attribute(call.func) == name]


def _attribute(node: ast.AST) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else None


TRANSFORM = Transform(
    id="free-blocks",
    summary="Free KV blocks with one queue operation when prefix caching is off",
    fault="No error: host work on every decode step, which Intel's plugin patches away.",
    why="Freed blocks are sorted for the prefix cache and queued at both ends, even with it off.",
    change=(
        "On Gaudi, without prefix caching, all go to the end of the queue at once, in the order "
        "that the plugin's patch gives. This replaces that patch; no speed-up was measured here."
    ),
    retire="When Intel's plugin drops its own patch of `free_blocks`.",
    example=Example(
        path=POOL,
        before="""
            import time


            class BlockPool:
                def free_blocks(self, blocks):
                    cold, warm = [], []
                    for block in blocks:
                        if not block.block_hash:
                            cold.append(block)
                        else:
                            warm.append(block)
                    self.queue.prepend_n(cold)
                    self.queue.append_n(warm)
        """,
        after="""
            import time
            from vllm._forge import device as forge_device


            class BlockPool:
                def free_blocks(self, blocks):
                    sort_blocks = self.enable_caching or not forge_device.is_hpu()
                    cold, warm = [], []
                    for block in blocks:
                        if sort_blocks and (not block.block_hash):
                            cold.append(block)
                        else:
                            warm.append(block)
                    if sort_blocks:
                        self.queue.prepend_n(cold)
                    self.queue.append_n(warm)
        """,
    ),
    files=(POOL,),
    triggers=("free_blocks",),
    rewrite=rewrite,
)
