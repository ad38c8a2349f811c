"""Give back what `forge install` has replaced."""

from .. import manifest
from .changes import Changes
from .transaction import Transaction


def restore(transaction: Transaction, dry_run: bool) -> Changes:
    changes, target = Changes(transaction), transaction.target
    holdings = [changes.holding(name) for name in transaction.store.state().slots]
    # pip chose a newer install's requirements by what was there, so those stay with it.
    is_superseded = any(it.stale and it.name == target.distribution.name for it in holdings)
    plugin = target.companion and target.companion.name
    returning = [it for it in holdings if it.slot and (it.name == plugin or not is_superseded)]
    for holding in holdings:
        if holding in returning:
            changes.announce_return(holding)
        elif holding.stale:
            transaction.warn(
                f"{holding.name} was reinstalled after `forge install`, so it stays as it is."
            )
        else:
            transaction.warn(f"{holding.name} stays too, as that install may need it.")
    main = transaction.places.found(target.distribution.name)
    if not holdings and main and (main / manifest.NAME).is_file():
        transaction.warn(
            f"{main} is forged, but `forge install` did not put it into this environment, so "
            "nothing is kept. Reinstall the stock packages with pip."
        )
    if not dry_run:
        for holding in holdings:
            if holding in returning:
                changes.give_back(holding)
            else:
                changes.forget(holding, holding.stale or holding.slot)
        changes.carry_out()
    return changes
