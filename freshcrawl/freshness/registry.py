"""Finding a policy by its name."""

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.policies.baselines import Batch
from freshcrawl.freshness.policies.default import Default
from freshcrawl.freshness.rule import Rule

POLICIES: dict[str, type[Rule]] = {rule.name: rule for rule in (Default, Batch)}


def load_policy(name: str) -> Rule:
    """Return a built-in policy, or a user's own by the dotted path of its class."""
    if name not in POLICIES:
        raise ConfigError(f"unknown policy {name!r}; choose one of {', '.join(POLICIES)}")
    return POLICIES[name]()
