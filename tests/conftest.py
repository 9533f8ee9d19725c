import gc
import os

from hypothesis import settings

# With Python's default of 700, the collector scans all the imported libraries very often.
gc.set_threshold(50_000)

# The commands follow the locale, and the tests read their English.
os.environ["LANGUAGE"] = "en"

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
