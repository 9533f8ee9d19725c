"""A source's [filter]: which of its articles are wanted."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from freshcrawl.dedup.article import Article
from freshcrawl.messages import reasons
from freshcrawl.wording import one_line

_SHOWN_CHARS = 80  # of the words of `include`, in a reason


@dataclass(frozen=True, slots=True)
class ArticleFilter:
    """Judges an article by its date, words and length. `text` is the `text_of` its content."""

    since: date | timedelta | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    min_length: int = 0
    timezone: str | None = None

    def reason_against(self, article: Article, text: str, now: float) -> str | None:
        """Return why the article is not wanted at the Unix time `now`, or None if it is."""
        if self.is_too_old(article, now):
            assert article.published_at is not None
            return reasons.FILTERED_OLD(date=article.published_at.date().isoformat())
        if (length := length_of(text)) < self.min_length:
            return reasons.FILTERED_SHORT(n=length, limit=self.min_length)
        included, excluded = self.words_in(article.title, text)
        if excluded:
            return reasons.FILTERED_WORD(word=excluded[0])
        if self.include and not included:
            return reasons.FILTERED_NO_WORD(words=one_line(", ".join(self.include), _SHOWN_CHARS))
        return None

    def is_too_old(self, article: Article, now: float) -> bool:
        moment = article.published_at
        if moment is None or self.since is None:
            return False
        zone = ZoneInfo(self.timezone) if self.timezone else moment.tzinfo or UTC
        moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        if isinstance(self.since, timedelta):
            return moment.timestamp() < now - self.since.total_seconds()
        first = datetime.combine(self.since, time(), zone)
        return moment.timestamp() < first.timestamp()

    def words_in(self, title: str, text: str) -> tuple[list[str], list[str]]:
        """Return the words of `include` and those of `exclude` that the article has."""
        if not (self.include or self.exclude):
            return [], []
        from freshcrawl.dedup.normalise import searchable, searchable_word  # they need NumPy

        whole = searchable(f"{title}\n{text}")
        return (
            [word for word in self.include if searchable_word(word) in whole],
            [word for word in self.exclude if searchable_word(word) in whole],
        )


def length_of(text: str) -> int:
    """Return the number of characters, where a run of white space counts as one."""
    return len(" ".join(text.split()))
