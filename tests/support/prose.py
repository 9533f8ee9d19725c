"""Made-up articles, and the ways in which sites copy them. One seed always gives one text."""

import random

from freshcrawl.dedup.article import Article

_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
_HAN = (
    "的是在不了有和人这中大为上个国我以要他时来用们生到作地于出就分对成会可主发年动同工也能下过"
    "子说产种面而方后多定行学法所民得经之进着等部度家电力里如水化高自理起小物现实加量都体制机当"
    "使点从业本去把性好应开它合还因由其些然前外天政日那社义事平形相全表间样与关各重新线内数正心"
)


def word(chance, chinese=False):
    return "".join(chance.choices(_HAN if chinese else _SYLLABLES, k=chance.choice((2, 2, 3))))


def paragraphs(seed, count=5, words=40, chinese=False):
    chance = random.Random(f"text {seed}")
    return [
        " ".join(word(chance, chinese) for _ in range(words)) + ("。" if chinese else ".")
        for _ in range(count)
    ]


def html(lines):
    return "\n".join(f"<p>{line}</p>" for line in lines)


def text(seed, **shape):
    return html(paragraphs(seed, **shape))


def reworded(seed, share=0.1, way=0, **shape):
    """Return the text of `seed` with a share of its words replaced."""
    chance = random.Random(f"rewording {seed} {way}")
    chinese = shape.get("chinese", False)
    return html(
        " ".join(word(chance, chinese) if chance.random() < share else w for w in line.split())
        for line in paragraphs(seed, **shape)
    )


def title(seed):
    chance = random.Random(f"title {seed}")
    return " ".join(word(chance) for _ in range(4)).capitalize()


def article(seed, site="origin", **changes):
    """Return article number `seed` as `site` has it."""
    given = {"title": title(seed), "content": text(seed), "url": f"https://{site}.example/{seed}"}
    return Article(**given | changes)


def retold(seed):
    """Return an article that keeps every second word of the original, and so no shingle."""
    chance = random.Random(seed)
    lines = (
        " ".join(word(chance) if n % 2 else w for n, w in enumerate(line.split()))
        for line in paragraphs(seed)
    )
    return article(seed, "mirror", title="Retold", content=html(lines))


def report(seed):
    """Return a daily report in which only the numbers depend on `seed`."""
    chance = random.Random(f"report {seed}")
    return html(
        " ".join(
            f"{w} {chance.randrange(10_000)}" if n % 15 == 7 else w
            for n, w in enumerate(line.split())
        )
        for line in paragraphs("report")
    )
