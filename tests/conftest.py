pytest_plugins = ["tests.support.selecting", "tests.support.verdicts"]
