"""Give back what `forge install` has replaced."""

from .. import manifest
from ..sources.checks import some
from .changes import Changes
from .transaction import Transaction


def restore(transaction: Transaction, dry_run: bool) -> Changes:
    changes, target = Changes(transaction), transaction.target
    holdings = changes.holdings()
    returning = [holding for holding in holdings if holding.slot]
    for holding in returning:
        changes.announce_return(holding)
    if stale := [holding.name for holding in holdings if holding.stale]:
        transaction.warn(
            f"Not restored, as that would undo an install made since forge's: {', '.join(stale)}."
        )
    main = transaction.places.found(target.distribution.name)
    if not holdings and main and (main / manifest.NAME).is_file():
        transaction.warn(
            f"{main} is forged, but `forge install` did not put it into this environment, so "
            "nothing is kept. Reinstall the stock packages with pip."
        )
    if strangers := transaction.store.strangers():
        transaction.warn(f"Left in place, as forge did not write it: {some(map(str, strangers))}.")
    if not dry_run:
        changes.forget_stale()
        for holding in returning:
            changes.give_back(holding)
        changes.carry_out()
    return changes
