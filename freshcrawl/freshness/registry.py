"""Finding a policy by its name."""

import pkgutil

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.policies.adaptive import Cmiu, Nutch, Tianwang, Tracker
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policies.batch import Batch
from freshcrawl.freshness.policies.default import Default
from freshcrawl.freshness.policies.estimated import (
    Cai,
    Chile,
    ChoGarciaMolina,
    LastModified,
    MaximumLikelihood,
)
from freshcrawl.freshness.policies.own import Own
from freshcrawl.freshness.policies.sampling import Sampling
from freshcrawl.freshness.policy import Policy
from freshcrawl.wording import one_line

_BUILT_IN = (
    Default, Batch, ChoGarciaMolina, MaximumLikelihood, LastModified, Tracker, Cmiu, Cai, Chile,
    Sampling, Tianwang, Nutch,
)  # fmt: skip
POLICIES: dict[str, type[BasePolicy]] = {rule.name: rule for rule in _BUILT_IN}
_CHOICES = f"choose from {', '.join(POLICIES)}, or name a class of your own as module.Class"


def load_policy(name: str) -> BasePolicy:
    """Return a built-in policy, or a user's own by the dotted path of its class."""
    name = name.strip()
    if rule := POLICIES.get(name.lower().replace("_", "-")):
        return rule()
    if "." not in name and ":" not in name:
        raise ConfigError(f"unknown policy {one_line(name, 80)!r}; {_CHOICES}")
    try:
        found = pkgutil.resolve_name(name)
        policy = found() if isinstance(found, type) and issubclass(found, Policy) else None
    except Exception as error:  # importing runs the user's code
        raise ConfigError(
            f"cannot load the policy {one_line(name, 80)!r} ({one_line(str(error))}); "
            f"{_CHOICES} and put its folder on PYTHONPATH"
        ) from None
    if isinstance(policy, BasePolicy):
        return policy
    if policy is None or type(policy).interval is Policy.interval:
        raise ConfigError(
            f"policy {name}: should be a subclass of freshcrawl.freshness.policy.Policy "
            "with an interval() method"
        )
    return Own(name, policy)
