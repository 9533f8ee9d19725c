"""What the gate says about an article."""

from dataclasses import dataclass
from enum import StrEnum


class VerdictKind(StrEnum):
    NEW = "new"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DUPLICATE = "duplicate"
    REVIEW = "review"
    PENDING = "pending"
    REJECTED = "rejected"
    FILTERED = "filtered"
    WAITING = "waiting"


class Layer(StrEnum):
    URL = "url"
    HASH = "hash"
    TITLE = "title"
    NEAR = "near"


class Method(StrEnum):
    """How the near layer found a match."""

    SIMHASH = "simhash"
    SHINGLES = "shingles"
    REWRITE = "rewrite"


@dataclass(frozen=True, slots=True)
class Evidence:
    """Why one article seems to be a copy of another. If it is not `sure`, a person decides."""

    sure: bool
    similarity: float | None
    grounds: str
    sure_except_for_site: bool = False
    """It would be sure, but both are from one site, which may have meant to publish both."""
    method: Method | None = None

    def __post_init__(self) -> None:
        if self.method is Method.REWRITE and (self.sure or self.sure_except_for_site):
            raise ValueError("a rewrite is never a sure match: only a person may drop it")


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """A decision, with its grounds. The ids are those of the CMS's own rows."""

    kind: VerdictKind
    reason: str
    url: str | None = None
    layer: Layer | None = None
    article_id: int | None = None
    match_id: int | None = None
    match_url: str | None = None
    similarity: float | None = None
    method: Method | None = None

    def as_json(self) -> dict[str, str | int | float | None]:
        """Return the line that `publish --json` prints and the HTTP gate answers with."""
        return {
            "url": self.url,
            "verdict": self.kind.value,
            "layer": self.layer.value if self.layer else None,
            "method": self.method.value if self.method else None,
            "article_id": self.article_id,
            "match_id": self.match_id,
            "match_url": self.match_url,
            "similarity": self.similarity,
            "reason": self.reason,
        }
