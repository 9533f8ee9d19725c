"""The project's defaults. docs/reference.md describes them, and how to override each."""

from freshcrawl import __version__

FRESHCRAWL_DATA_DIR = "var"
FRESHCRAWL_SEEDS_DIR = "seeds"
FRESHCRAWL_CMS_URL = None
FRESHCRAWL_CMS_PROFILE = "article"
FRESHCRAWL_CMS_PREFIX = None
FRESHCRAWL_DEDUP = None
FRESHCRAWL_POLICY = "default"
FRESHCRAWL_BUDGET = None
FRESHCRAWL_RANK = "pagerank"
FRESHCRAWL_HOT_WORDS = None
FRESHCRAWL_LEASE_SECONDS = 30
FRESHCRAWL_ALLOW_PRIVATE = None
FRESHCRAWL_IMAGES_URL = None
FRESHCRAWL_TOKEN = None

BOT_NAME = "freshcrawl"
COMMANDS_MODULE = "freshcrawl.commands"
USER_AGENT = f"freshcrawl/{__version__}"
LOG_LEVEL = "INFO"
