"""Which tests are the plugin's, which of them wait for `--every-release`, and their order."""

import inspect
from collections import Counter

import pytest

from tests.support.environments import stock_plugin
from tests.support.releases import LATER
from tests.support.traffic import VERSION

ENDS = (VERSION, LATER[-1])
# A worker takes a whole file. One of these, taken last, would leave the other worker idle.
LONGEST_FIRST = (
    *("test_serving", "test_ported_serving", "test_random_traffic", "test_ports"),
    *("test_operating", "test_plugin_sampler", "test_over_plugin"),
)


def pytest_addoption(parser):
    parser.addoption(
        "--every-release",
        action="store_true",
        help="run the plugin's tests on every release, not only on the oldest and the newest pair",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "plugin: runs over Intel's plugin; mostly set by itself")
    config.addinivalue_line("markers", "every_release: runs only with --every-release")
    config.option.loadscopereorder = False  # xdist would undo the order below


@pytest.hookimpl(tryfirst=True)  # before `-m` looks at the marks
def pytest_collection_modifyitems(config, items):
    for item in filter(_needs_plugin, items):
        item.add_marker("plugin")
        if _parameters(item).get("version", VERSION) not in ENDS:
            item.add_marker("every_release")
    if not config.getoption("every_release"):
        waiting = [item for item in items if item.get_closest_marker("every_release")]
        config.hook.pytest_deselected(items=waiting)
        items[:] = [item for item in items if not item.get_closest_marker("every_release")]

    sizes = Counter(item.path for item in items)
    ranks = {name: rank for rank, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda it: (ranks.get(it.path.stem, len(ranks)), -sizes[it.path], it.path))


def _needs_plugin(item) -> bool:
    """It leads to `stock_plugin`. Of a test of many transforms, only the plugin's cases do."""
    if item.get_closest_marker("plugin"):
        return True
    fixtures = [getattr(item.module, name, None) for name in item.fixturenames]
    if not _leads_to(stock_plugin, [item.function, *fixtures]):
        return False
    parameters = _parameters(item)
    id = parameters.get("id") or getattr(parameters.get("case"), "id", "pair")
    return id == "pair" or id.startswith(("plugin-", "port-"))


def _leads_to(goal, starts) -> bool:
    """Whether one of these functions names it, or names a function of the tests that does."""
    seen, waiting = set(), list(starts)
    while waiting:
        it = inspect.unwrap(waiting.pop())
        if inspect.isfunction(it) and it.__module__.startswith("tests.") and it not in seen:
            seen.add(it)
            waiting += map(it.__globals__.get, _names(it.__code__))
    return goal in seen


def _names(code) -> set[str]:
    return set(code.co_names).union(*map(_names, filter(inspect.iscode, code.co_consts)))


def _parameters(item) -> dict:
    return item.callspec.params if hasattr(item, "callspec") else {}
