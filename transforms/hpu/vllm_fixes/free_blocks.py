"""vLLM sorts freed blocks for the prefix cache on every step, even with that cache off."""

import ast

from forge import Context, Editor, Example, Transform, syntax

POOL = "vllm/v1/core/block_pool.py"
SORTED = "blocks sorted into two lists, then one prepend_n and one append_n"


def rewrite(context: Context) -> None:
    file = context.file(POOL)
    method = file.function("BlockPool.free_blocks")
    append = file.one("$queue.append_n($last)", method)
    queue = ast.unparse(file.value(append["queue"]))
    operations = [
        call.node
        for call in file.find("$owner.$_($*_)", method)
        if ast.unparse(file.value(call["owner"])) == queue and _acts(file, call.node)
    ]
    _expect_no_more(file, method, queue)
    if _are_alternatives(file, operations):
        context.not_needed("free_blocks makes one operation on the queue")
        return

    prepend = file.one("$_.prepend_n($first)", method)
    if len(operations) != 2 or prepend.node not in operations:
        raise file.drift(method, SORTED)
    lists = {"first": prepend["first"], "last": append["last"]}
    branch = "if $test:\n    ${}.append($block)\nelse:\n    ${}.append($block)"
    to_first, to_last = (
        file.find(branch.format(*order), method, **lists) for order in (lists, reversed(lists))
    )
    if len(to_first + to_last) != 1 or not syntax.is_pure(
        (sort := (to_first + to_last)[0])["test"]
    ):
        raise file.drift(method, SORTED)
    for use in file.find("$first", method, first=lists["first"]):
        is_tested = getattr(use.statement, "body", None) == [prepend.statement]
        is_counted = file.find("len($_)", file.parent(use.node)) and not isinstance(
            use.statement, ast.If
        )
        is_known = (
            is_counted
            or use.statement is prepend.statement
            or sort.node in file.ancestors(use.node)
        )
        is_read = isinstance(use.node.ctx, ast.Load) and not file.is_logged(use.node)
        if is_read and not (is_known or is_tested):
            raise file.drift(use.node, "a list that only one branch fills, for prepend_n")

    if context.signature(f"{file.name}.BlockPool.enable_caching"):
        raise file.drift(method, "enable_caching to be a value", "a method")
    flag = file.new_name("sort_blocks")
    context.needs(f"{file.name}.BlockPool", "enable_caching")
    code = "$flag = $pool.enable_caching or not $device.is_hpu()"
    file.insert_first(method, code, flag=flag, pool=syntax.parameters(method)[0])
    file.replace(sort["test"], "$flag and $_" if to_first else "not $flag or $_", flag=flag)
    file.replace(prepend.statement, "if $flag:\n    $_", flag=flag)


def _acts(file: Editor, call: ast.Call) -> bool:
    return not (syntax.is_pure(call) or file.is_logged(call))


def _are_alternatives(file: Editor, operations: list[ast.Call]) -> bool:
    """Whether a run of the method makes at most one of them."""
    if any(
        isinstance(outer, ast.For | ast.While) for c in operations for outer in file.ancestors(c)
    ):
        return False
    statements = [file.statement(call) for call in operations]
    choice = file.parent(statements[0])
    is_either = isinstance(choice, ast.If) and statements == [*choice.body, *choice.orelse]
    return len(statements) == 1 or (is_either and len(statements) == 2 and bool(choice.orelse))  # type: ignore[attr-defined]


def _expect_no_more(file: Editor, method: ast.FunctionDef, queue: str) -> None:
    """The method must not reach the queue through another function."""
    for call in file.find("$called($*arguments)", method):
        if not _acts(file, call.node):
            continue
        is_handed = queue in (ast.unparse(file.value(value)) for value in call["arguments"])
        name = syntax.word_of(call["called"])
        others = [f for f in file.near(ast.FunctionDef, f"def {name}(") if f.name == name]
        if is_handed or any(queue in ast.unparse(other) for other in others if other is not method):
            raise file.drift(call.node, "every operation on the queue in free_blocks itself")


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
                enable_caching = True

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
                enable_caching = True

                def free_blocks(self, blocks):
                    sort_blocks = self.enable_caching or not forge_device.is_hpu()
                    cold, warm = [], []
                    for block in blocks:
                        if sort_blocks and not block.block_hash:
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
