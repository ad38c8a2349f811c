"""Which of the operators that the simulator has counted are not in docs/operators.md."""

import re
from pathlib import Path

TABLE = Path(__file__).parents[2] / "docs" / "operators.md"


def entry(operator):
    """Its name and the type of its values, as the table has them."""
    name = operator.name.partition("::")[2].partition(".")[0].removesuffix("_")
    values = operator.outputs if name == "where" else operator.inputs or operator.outputs
    return name, str(values[0].dtype).removeprefix("torch.").replace("int64", "int32")


def unknown(entries):
    rows = re.findall(r"(?m)^\| (`.*`) \| ([\w, ]+) \| .+ \|$", TABLE.read_text())
    known = {
        (name, dtype)
        for names, dtypes in rows
        for name in re.findall(r"`(\w+)`", names)
        for dtype in dtypes.split(", ")
    }
    return sorted({*entries} - known)
