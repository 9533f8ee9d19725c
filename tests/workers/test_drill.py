import pytest

from benchmarks.drill import FAULTS, drill


@pytest.mark.slow
def test_every_article_is_stored_once_through_each_kind_of_fault(tmp_path):
    report = drill(tmp_path, articles=300, faults=len(FAULTS), workers=2, seed=1)
    assert (report.rows, report.lost, report.repeated, report.damaged) == (300, [], [], [])
    assert report.late_faults == 0
