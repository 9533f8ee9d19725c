import random

from freshcrawl.extract.base import Doubt
from freshcrawl.extract.site import PageFacts, SiteEvidence


def kept(pages, listed=()):
    """Return the doubtful pages that are kept, which must be the same in every order."""
    results = []
    for seed in range(5):
        evidence, paths = SiteEvidence(), list(pages)
        for id in random.Random(seed).sample(range(len(paths)), len(paths)):
            facts = pages[paths[id]]
            facts = facts._replace(content_hash=facts.content_hash or id, title_hash=id)
            evidence.add(id, f"https://a.example{paths[id]}", facts)
        evidence.listed.update(map(paths.index, listed))
        results.append({paths[id] for id, is_kept in evidence.verdicts().items() if is_kept})
    assert results == results[:1] * 5
    return results[0]


def several(count, path, facts):
    return {path.format("x" * (n + 1)): facts for n in range(count)}


POSTS = several(3, "/posts/{}/", PageFacts(is_dated=True))
UNDATED, THIN = PageFacts(doubt=Doubt.UNDATED), PageFacts(doubt=Doubt.THIN)
OTHERS = {"/about/": PageFacts(doubt=Doubt.STANDING), "/team/": UNDATED, "/posts/old/": UNDATED}


def test_among_dated_posts_only_their_family_and_a_feed_keep_an_undated_page():
    assert kept(POSTS | OTHERS) == {"/posts/old/"}
    assert kept(POSTS | OTHERS, listed=["/team/", "/about/"]) == {"/posts/old/", "/team/"}


def test_a_manual_keeps_every_page_even_if_a_few_have_dates():
    manual = several(15, "/guide/{}.html", UNDATED) | OTHERS
    assert kept(OTHERS) == set(OTHERS)
    assert kept(POSTS | manual) == set(manual)


def test_a_manual_beside_a_blog_is_kept():
    manual = several(21, "/guide/{}.html", UNDATED)
    blog = several(30, "/posts/{}/", PageFacts(is_dated=True))
    assert kept(blog | manual | OTHERS) == {*manual, "/posts/old/"}


def test_a_thin_page_is_a_post_in_a_family_of_posts():
    assert kept(POSTS | {"/posts/photo/": THIN, "/gallery/": THIN}) == {"/posts/photo/"}
    assert "/posts/photo/" in kept(several(2, "/posts/{}/", UNDATED) | {"/posts/photo/": THIN})


def test_a_text_under_three_titles_is_the_sites_own():
    facts = PageFacts(True, Doubt.DETACHED, content_hash=999)
    assert len(kept(several(2, "/video/{}/", facts))) == 2
    assert kept(several(3, "/video/{}/", facts)) == set()
