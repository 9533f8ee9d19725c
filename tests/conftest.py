from hypothesis import settings

# Seeded and quick: the same examples on every machine, and no verdict that depends on speed.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = [
    "tests.support.databases",
    "tests.support.project",
    "tests.support.redis",
    "tests.support.gates",
    "tests.support.slow",
]
