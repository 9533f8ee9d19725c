import pytest

from tests.support.crew import Crew


@pytest.fixture
def crew(tmp_path, redis_server):
    with Crew(tmp_path, REDIS_URL=redis_server.url) as crew:
        yield crew
