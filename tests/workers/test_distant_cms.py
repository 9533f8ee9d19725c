"""A crawl into a CMS that is far away."""

import pytest

from tests.support.crew import Crew
from tests.support.farm import Farm
from tests.support.link import Link

STORIES = 100


@pytest.mark.slow
def test_fetching_goes_on_while_a_batch_gathers_and_stays_polite(mariadb, mariadb_url, tmp_path):
    with (
        Farm(2, STORIES, latency=0.01, copies=True) as farm,
        Link(mariadb.port, round_trip=0.01) as link,
        Crew(tmp_path, FRESHCRAWL_CMS_URL=link.url_for(mariadb_url)) as crew,
    ):
        commits = []
        link.on_request = lambda data: commits.extend([data] * (b"COMMIT" in data))
        farm.write_source(tmp_path)
        crew.finish(crew.start(CONCURRENT_REQUESTS_PER_DOMAIN=1))
        assert len(commits) < STORIES / 2  # which two requests at a time could not reach alone
        assert crew.stories() == list(range(STORIES))
    assert max(hit.concurrency for hit in farm.hits) == 1
    assert set(farm.fetches().values()) == {1}
