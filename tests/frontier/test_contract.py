"""What every frontier must do, whatever it is stored in."""

from array import array
from dataclasses import replace

import pytest

from freshcrawl.frontier.counts import Counts, HourlyCounts, PageCounts
from freshcrawl.frontier.page import (
    NEVER,
    LastFetch,
    Outcome,
    Outlinks,
    PageKind,
    PageRecord,
    PlanUpdate,
    Validators,
    page_id,
)
from freshcrawl.frontier.queue import (
    Host,
    HostLimits,
    Lane,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)
from freshcrawl.messages.problems import HTTP_STATUS, ROBOTS_UNREADABLE

FAST = HostLimits(0, 100)
LEASE_SECONDS = 30


def page(name, host="a.example", source="news", **fields):
    return PageRecord(page_id(source, f"{host}/{name}"), source, f"https://{host}/{name}", **fields)


def lease_request(limit=100, limits=FAST, **fields):
    return LeaseRequest({"news": limits}, limit, **fields)


def names(batch):
    return [lease.page.url.rpartition("/")[2] for lease in batch.leases]


def fetch_all(frontier, due):
    """Lease whatever is queued and record it as fetched now."""
    for lease in frontier.lease(lease_request(1000, HostLimits(0, 1000))).leases:
        visited = replace(lease.page, due=due, tried_at=frontier.now())
        assert frontier.record(lease, VisitResult(visited))


def waiting(frontier, by=NEVER):
    return [each for batch in frontier.waiting("news", by, 100) for each in batch]


@pytest.fixture
def worker(connect):
    def join(job="job"):
        frontier = connect()
        frontier.join(job, LEASE_SECONDS)
        return frontier

    return join


@pytest.fixture
def frontier(worker):
    return worker()


def test_pages_are_leased_by_lane_then_priority_across_hosts(frontier):
    frontier.add([page("low", weight=1), page("high", "b.example", weight=9)], Lane.FREE)
    frontier.add([page("middle", weight=5)], Lane.FREE)
    frontier.add([page("start", weight=0.1)], Lane.URGENT)
    assert names(frontier.lease(lease_request())) == ["start", "high", "middle", "low"]


def test_the_request_chooses_the_lanes_their_order_and_the_sources(frontier):
    frontier.add([page("new"), page("other", source="blog")], Lane.FREE)
    frontier.add([page("due")], Lane.DUE)
    frontier.add([page("start")], Lane.URGENT)
    assert names(frontier.lease(lease_request(lanes=(Lane.DUE, Lane.FREE)))) == ["due", "new"]


def test_a_leased_page_goes_to_nobody_else(frontier, worker):
    frontier.add([page("one"), page("two")], Lane.FREE)
    mine, theirs = frontier.lease(lease_request(1)), worker().lease(lease_request())
    assert sorted(names(mine) + names(theirs)) == ["one", "two"]


def test_every_field_of_a_result_is_kept(frontier, connect, clock):
    frontier.add([page("新闻", request='{"callback":"解析"}', depth=3, weight=0.25)], Lane.FREE)
    (lease,) = frontier.lease(lease_request()).leases
    validators = Validators(lease.page.url, 'W/"\xe9"', "odd date", "ab", 12)
    visited = replace(
        lease.page,
        kind=PageKind.ARTICLE,
        due=clock.time + 0.123456,
        tried_at=clock.time,
        outcome=Outcome.CHANGED,
        problem="why",
        failures=2,
        referrer="https://a.example/",
        last_fetch=LastFetch((validators,), "stamp", "digest", "sketch", clock.time, 4, False),
        history=bytes(range(256)),
        first_fetched_at=5.0,
        changes=(6.5, 7.5),
        prominent={"title": "标题"},
    )
    links = Outlinks(array("q", [2**63 - 1, 1]), array("d", [0, 17.5]), array("I", [2**32 - 1, 0]))
    assert frontier.record(lease, VisitResult(visited, links, [page("found")]))
    reader = connect()
    assert reader.pages([visited.id, 404]) == [visited]
    assert reader.links(visited.id) == links
    assert names(frontier.lease(lease_request())) == ["found"]


def test_links_stay_unless_the_result_has_some(frontier, clock):
    one = page("one")
    frontier.add([one], Lane.FREE)
    for links, kept in [(Outlinks.to(7), [7]), (None, [7]), (Outlinks(), [])]:
        frontier.enqueue([QueueEntry(one.id, Lane.DUE, 1)], NEVER)
        (lease,) = frontier.lease(lease_request()).leases
        frontier.record(lease, VisitResult(one, links))
        assert list(frontier.links(one.id).ids) == kept


def test_adding_a_known_page_only_renews_how_to_ask_for_it(frontier, clock):
    frontier.add([page("one", depth=2, request="old")], Lane.FREE)
    fetch_all(frontier, due=clock.time + 60)
    frontier.add([page("one", depth=0, request="new")], Lane.FREE)
    frontier.add([page("one", depth=5, request="new")], Lane.FREE)
    (known,) = waiting(frontier)
    assert (known.depth, known.request, known.due) == (0, "new", clock.time + 60)
    assert not frontier.lease(lease_request()).leases
    assert frontier.missing([known.id, 1, 2**63 - 1]) == {1, 2**63 - 1}


def test_a_moved_page_hands_its_links_to_a_new_successor_only(frontier, clock):
    frontier.add([page("old", weight=2), page("older")], Lane.FREE)
    successor = page("new", due=clock.time + 5, tried_at=clock.time)
    for lease, link in zip(frontier.lease(lease_request()).leases, (7, 8), strict=True):
        result = VisitResult(replace(lease.page, due=NEVER), Outlinks.to(link), successor=successor)
        frontier.record(lease, result)
        assert frontier.links(lease.page.id) == Outlinks.to(successor.id)
    assert waiting(frontier) == [successor]
    assert frontier.links(successor.id) == Outlinks.to(7)


def test_waiting_pages_come_soonest_first_and_can_be_queued_batch_by_batch(frontier, clock):
    for number in range(7):
        frontier.add([page(f"p{number}")], Lane.FREE)
        fetch_all(frontier, due=clock.time + (10 if number < 4 else 100 - number))
    seen = []
    for batch in frontier.waiting("news", clock.time + 95, 2):
        assert len(batch) <= 2
        seen += [each.due - clock.time for each in batch]
        frontier.enqueue([QueueEntry(batch[0].id, Lane.DUE, 1)], NEVER)
    assert seen == [10, 10, 10, 10, 94, 95]
    assert len(waiting(frontier)) == 4


def test_a_page_tried_since_the_job_began_is_not_queued_again(frontier, clock):
    frontier.add([page("one")], Lane.FREE)
    fetch_all(frontier, due=0)
    queue_entries = [QueueEntry(page("one").id, Lane.FREE, 1), QueueEntry(404, Lane.FREE, 1)]
    frontier.enqueue(queue_entries, tried_before=clock.time)
    assert not frontier.lease(lease_request()).leases
    frontier.enqueue(queue_entries, tried_before=clock.time + 1)
    assert names(frontier.lease(lease_request())) == ["one"]
    frontier.enqueue(queue_entries, tried_before=clock.time + 1)
    assert not frontier.lease(lease_request()).leases


def test_a_queued_page_moves_only_to_a_lower_lane(frontier):
    frontier.add([page("one")], Lane.DUE)
    for lane in (Lane.URGENT, Lane.FREE):
        frontier.enqueue([QueueEntry(page("one").id, lane, 1)], NEVER)
    assert frontier.queued("news", 5) == [(page("one"), Lane.URGENT)]
    batch = frontier.lease(lease_request(bucket=TokenBucket("job", 1, 1)))
    assert [lease.lane for lease in batch.leases] == [Lane.URGENT]
    assert batch.token_in is None


def test_a_retired_page_waits_for_nothing_but_can_be_queued(frontier):
    frontier.add([page("one")], Lane.FREE)
    fetch_all(frontier, due=NEVER)
    assert waiting(frontier) == []
    frontier.enqueue([QueueEntry(page("one").id, Lane.URGENT, 1)], NEVER)
    assert names(frontier.lease(lease_request())) == ["one"]


def test_a_released_page_keeps_its_place(frontier):
    frontier.add([page("high", weight=2), page("low")], Lane.FREE)
    (lease,) = frontier.lease(lease_request(1)).leases
    frontier.release(lease)
    assert not frontier.record(lease, VisitResult(lease.page))
    assert names(frontier.lease(lease_request())) == ["high", "low"]


def test_closing_gives_leases_back_at_once(frontier, worker):
    frontier.add([page("one")], Lane.FREE)
    other = worker()
    other.lease(lease_request())
    other.close()
    assert names(frontier.lease(lease_request())) == ["one"]


def test_a_silent_workers_pages_go_to_others_and_it_cannot_record_late(frontier, worker, clock):
    frontier.add([page("one")], Lane.FREE)
    late = worker()
    (stale,) = late.lease(lease_request()).leases
    clock.time += LEASE_SECONDS - 1
    assert frontier.heartbeat()
    batch = frontier.lease(lease_request())
    assert batch.busy and not batch.leases
    clock.time += 2
    assert frontier.heartbeat()
    (fresh,) = frontier.lease(lease_request()).leases
    assert not late.record(stale, VisitResult(stale.page, Outlinks.to(1), [page("found")]))
    late.release(stale)
    assert frontier.missing([page("found").id])
    assert frontier.record(fresh, VisitResult(fresh.page))
    assert not frontier.lease(lease_request()).busy


def test_a_lost_worker_gets_nothing_until_it_joins_again(frontier, worker, clock):
    late = worker()
    clock.time += LEASE_SECONDS + 1
    frontier.heartbeat()
    frontier.add([page("one")], Lane.FREE)
    batch = late.lease(lease_request())
    assert batch.busy and not batch.leases
    assert not late.try_lock("plan") and frontier.try_lock("plan")
    assert not late.heartbeat()
    late.join("job", LEASE_SECONDS)
    assert names(late.lease(lease_request())) == ["one"]


def test_heartbeats_keep_a_lease_for_as_long_as_the_work_takes(frontier, worker, clock):
    frontier.add([page("one")], Lane.FREE)
    other = worker()
    (lease,) = frontier.lease(lease_request()).leases
    for _ in range(5):
        clock.time += LEASE_SECONDS / 2
        assert frontier.heartbeat() and other.heartbeat()
    assert not other.lease(lease_request()).leases
    assert frontier.record(lease, VisitResult(lease.page))


def test_a_worker_joins_a_running_job_and_otherwise_begins_one(connect, clock):
    first, began = connect(), clock.time
    assert first.join("all", LEASE_SECONDS) == began
    clock.time += 5
    second = connect()
    assert second.join("all", LEASE_SECONDS) == began
    assert connect().join("due", LEASE_SECONDS) == began + 5
    first.close()
    second.close()
    assert connect().join("all", LEASE_SECONDS) == began + 5


def test_one_live_worker_at_a_time_holds_a_lock(frontier, worker, clock):
    other = worker()
    assert frontier.try_lock("plan") and frontier.try_lock("plan")
    other.unlock("plan")
    assert not other.try_lock("plan")
    frontier.unlock("plan")
    assert other.try_lock("plan")
    clock.time += LEASE_SECONDS + 1
    frontier.heartbeat()
    assert frontier.try_lock("plan")


def test_a_hosts_concurrency_holds_across_workers_and_spares_other_hosts(frontier, worker):
    frontier.add([page(f"p{number}", weight=9) for number in range(5)], Lane.FREE)
    mine = frontier.lease(lease_request(limits=HostLimits(0, 2))).leases
    assert len(mine) == 2
    frontier.add([page("elsewhere", "b.example")], Lane.FREE)
    other = worker()
    assert names(other.lease(lease_request(limits=HostLimits(0, 2)))) == ["elsewhere"]
    frontier.record(mine[0], VisitResult(mine[0].page))
    assert len(other.lease(lease_request(limits=HostLimits(0, 2))).leases) == 1


def test_a_host_that_another_source_fills_is_worth_waiting_for(frontier):
    frontier.add([page("one"), page("two", source="blog")], Lane.FREE)
    frontier.lease(LeaseRequest({"blog": HostLimits(0, 1)}, 5))
    batch = frontier.lease(lease_request(limits=HostLimits(0, 1)))
    assert batch.busy and not batch.leases


@pytest.mark.parametrize(("delay", "crawl_delay"), [(10, 0), (0, 10), (2, 10)])
def test_a_hosts_delay_holds_across_workers(frontier, worker, clock, delay, crawl_delay):
    frontier.update_host("a.example", crawl_delay=crawl_delay)
    frontier.add([page("one"), page("two")], Lane.FREE)
    slow, other = lease_request(limits=HostLimits(delay, 8)), worker()
    batch = frontier.lease(slow)
    assert (len(batch.leases), batch.ready_in) == (1, 10)
    clock.time += 4
    assert other.lease(slow).ready_in == 6
    clock.time += 6
    batch = other.lease(slow)
    assert (len(batch.leases), batch.ready_in) == (1, None)


def test_turns_are_spaced_and_put_off_the_next_lease(frontier, worker, clock):
    other = worker()
    assert [each.take_turn("a.example", 3) for each in (frontier, other, frontier)] == [0, 3, 6]
    frontier.add([page("one")], Lane.FREE)
    assert frontier.lease(lease_request(limits=HostLimits(3, 8))).ready_in == 9
    frontier.update_host("b.example", retry_after_until=clock.time + 20)
    assert frontier.take_turn("b.example", 0) == 20


@pytest.mark.parametrize("field", ["retry_after_until", "backoff_until"])
def test_a_paused_host_is_not_leased_until_its_time(frontier, clock, field):
    frontier.add([page("one")], Lane.URGENT)
    frontier.update_host("a.example", **{field: clock.time + 20})
    batch = frontier.lease(lease_request())
    assert (batch.leases, batch.paused_for, batch.ready_in, batch.busy) == ([], 20, None, False)
    clock.time += 20
    assert names(frontier.lease(lease_request())) == ["one"]


def test_host_fields_are_kept_apart(frontier):
    frontier.add([page("one", "plain.example")], Lane.FREE)
    frontier.update_host("a.example", unreliable_304=True)
    frontier.update_host("a.example", crawl_delay=1.5)
    assert frontier.host("a.example") == Host("a.example", crawl_delay=1.5, unreliable_304=True)
    assert frontier.host("new.example") == Host("new.example")
    assert list(frontier.hosts()) == [frontier.host("a.example")]


def test_workers_share_one_token_bucket_which_only_revisits_spend(frontier, worker, clock):
    paid = lease_request(bucket=TokenBucket("job", per_second=0.5, burst=3, initial=1))
    frontier.add([page(f"p{number}", weight=number) for number in range(9)], Lane.DUE)
    frontier.add([page("new")], Lane.FREE)
    batch = frontier.lease(paid)
    assert (names(batch), batch.token_in) == (["new", "p8"], 2)
    other = worker()
    clock.time += 5
    assert names(other.lease(paid)) == ["p7", "p6"]
    assert frontier.tokens_left(paid.bucket) == 0.5
    clock.time += 20
    assert names(frontier.lease(paid)) == ["p5", "p4", "p3"]


def test_a_revision_moves_due_times_and_priorities_unless_the_page_moved_on(frontier, clock):
    frontier.add([page("retired")], Lane.FREE)
    fetch_all(frontier, due=NEVER)
    frontier.add([page("planned"), page("refetched")], Lane.FREE)
    fetch_all(frontier, due=500)
    frontier.add([page("first", weight=2), page("second")], Lane.FREE)
    frontier.update_plan(
        "news",
        [
            PlanUpdate(page("planned").id, clock.time, 3, 900, 0),
            PlanUpdate(page("refetched").id, clock.time - 1, 4, 900, 0),
            PlanUpdate(page("retired").id, clock.time, 1, 900, 0),
            PlanUpdate(page("second").id, 0, 7, 0, 7),
        ],
    )
    assert [(each.weight, each.due) for each in waiting(frontier)] == [(4, 500), (3, 900)]
    second, first = frontier.lease(lease_request()).leases
    assert (second.page.weight, first.page.weight) == (7, 2)
    frontier.update_plan("news", [PlanUpdate(first.page.id, 0, 8, 0, 8)])
    frontier.record(first, VisitResult(first.page))
    assert frontier.pages([first.page.id])[0].weight == 8


def test_a_source_can_be_read_whole(frontier):
    pages = [page(f"tech/{number}") for number in range(5100)]
    frontier.add([*pages, page("other", source="blog")], Lane.FREE)
    (lease,) = frontier.lease(lease_request(1)).leases
    frontier.record(lease, VisitResult(lease.page, Outlinks.to(1, 2)))
    assert sorted(each.id for each in frontier.scan("news")) == sorted(each.id for each in pages)
    rows = [row for batch in frontier.plan_rows("news") for row in batch]
    assert len({row.id for row in rows}) == len(rows) == 5100
    assert rows[0][1:] == ("a.example/tech", "unknown", 0, 1, 0, 0, 0, None)
    graph = [edge for batch in frontier.graph("news") for edge in batch]
    assert graph == [(lease.page.id, b"\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0")]


def test_the_page_counts_follows_every_page(frontier):
    frontier.add([page(name) for name in "abcd"], Lane.FREE)
    changes = [{"kind": PageKind.ARTICLE}, {"failures": 1}, {"failures": 5, "due": NEVER}]
    leases = frontier.lease(lease_request(3)).leases
    for lease, change in zip(leases, changes, strict=True):
        frontier.record(lease, VisitResult(replace(lease.page, **change)))
    assert frontier.page_counts() == {
        "news": PageCounts(4, articles=1, queued=1, failing=1, retired=1)
    }
    frontier.enqueue([QueueEntry(lease.page.id, Lane.URGENT, 1) for lease in leases], NEVER)
    for lease in frontier.lease(lease_request()).leases:
        frontier.record(
            lease, VisitResult(replace(lease.page, kind=PageKind.LIST, failures=0, due=1))
        )
    assert frontier.page_counts() == {"news": PageCounts(4)}


def test_restored_pages_take_up_where_they_were(frontier):
    frontier.add([page("fetched")], Lane.FREE)
    fetched = page("fetched", tried_at=5, due=9, kind=PageKind.ARTICLE, history=b"\0h")
    pages = [(fetched, Outlinks.to(3)), (page("new"), Outlinks())]
    frontier.restore([*pages, (page("retired", tried_at=5, due=NEVER), Outlinks())])
    frontier.restore(pages)
    assert (waiting(frontier), frontier.links(fetched.id)) == ([fetched], Outlinks.to(3))
    assert frontier.page_counts() == {"news": PageCounts(3, articles=1, queued=1, retired=1)}
    assert names(frontier.lease(lease_request())) == ["new"]


def test_a_removed_source_leaves_nothing_and_spares_the_others(frontier):
    fetched = page("fetched", tried_at=5, due=9)
    frontier.restore([(fetched, Outlinks.to(3))])
    frontier.add([*(page(n) for n in range(1100)), page("other", source="blog")], Lane.FREE)
    for source in ("news", "blog"):
        frontier.add_hourly_counts(HourlyCounts(source, 3600, Counts(new=1)))
    [lease] = frontier.lease(lease_request(1)).leases
    frontier.remove_source("news")
    assert not frontier.record(lease, VisitResult(lease.page))
    assert frontier.page_counts() == {"blog": PageCounts(1, queued=1)}
    assert [each.source for each in frontier.hourly_counts(0)] == ["blog"]
    assert (waiting(frontier), frontier.links(fetched.id)) == ([], Outlinks())
    assert names(frontier.lease(LeaseRequest({"news": FAST, "blog": FAST}, 9))) == ["other"]


def test_stored_state_holds_json(frontier):
    frontier.set_state("site:a.example:81", "named:b:82", {"词": [1, None]})
    frontier.set_state("news", "gone", 1)
    frontier.set_state("news", "gone", None)
    assert frontier.get_state("news", "gone") is None
    assert list(frontier.all_state()) == [("site:a.example:81", "named:b:82", {"词": [1, None]})]


def test_hourly_counts_add_up_by_hour(frontier):
    for hour, counts in [(7200, Counts(new=1)), (3600, Counts(fetched=2)), (7200, Counts(new=3))]:
        frontier.add_hourly_counts(HourlyCounts("news", hour, counts))
    assert [entry.hour for entry in frontier.hourly_counts(0)] == [3600, 7200]
    assert frontier.hourly_counts(3601) == [HourlyCounts("news", 7200, Counts(new=4))]


def test_only_live_workers_are_counted(frontier, worker, connect, clock):
    worker()
    assert (frontier.other_workers(), connect().other_workers()) == (1, 2)
    clock.time += LEASE_SECONDS + 1
    assert frontier.other_workers() == 0


def test_many_sources_are_asked_about_in_one_call(frontier, clock):
    frontier.add([page("one"), page("two", source="blog")], Lane.FREE)
    assert frontier.next_due(["news", "blog"]) == frontier.next_due([]) == NEVER
    fetch_all(frontier, due=clock.time + 0.123456)
    assert frontier.next_due(["none", "news", "blog"]) == clock.time + 0.123456
    assert frontier.next_due(["blog"]) == NEVER
    assert (frontier.page_counts("news"), frontier.page_counts("none")) == (
        {"news": PageCounts(1)},
        {},
    )
    for source, name in [("news", "paused"), ("blog", "other"), ("unasked", "paused")]:
        frontier.set_state(source, name, True)
    assert frontier.sources_with_state(["news", "blog"], "paused") == {"news"}


@pytest.mark.parametrize("weight", [0, 0.15])
def test_hosts_with_equal_pages_take_turns(frontier, weight):
    hosts = [f"h{number}.example" for number in range(4)]
    frontier.add([page(n, host, weight=weight) for host in hosts for n in range(50)], Lane.FREE)
    served = [lease.page.url.split("/")[2] for lease in frontier.lease(lease_request(100)).leases]
    assert all(15 < served.count(host) < 35 for host in hosts)


def test_a_problem_keeps_its_code_and_plain_text_stays_as_it_is(frontier):
    coded = ROBOTS_UNREADABLE(cause=HTTP_STATUS(status="503 服务不可用" * 100))
    pages = [page("coded", problem=coded), page("plain", problem="HTTP 404 Not Found")]
    frontier.add(pages, Lane.FREE)
    read, plain = (frontier.pages([each.id])[0].problem for each in pages)
    assert (read, plain) == (coded, "HTTP 404 Not Found")
    assert (read.template, read.arguments["cause"].template) == (ROBOTS_UNREADABLE, HTTP_STATUS)


def test_waits_keep_their_length_when_the_clock_is_set_back(frontier, worker, clock):
    clock.time += 8 * 3600
    lost, bucket = worker(), TokenBucket("job", 1, 10)
    lost.add([page("a")], Lane.FREE)
    assert names(lost.lease(lease_request(limits=HostLimits(1, 1), bucket=bucket))) == ["a"]
    lost.take_turn("a.example", 1)
    lost.update_host("a.example", retry_after_until=clock.time + 5, backoff_until=clock.time - 60)
    clock.time -= 8 * 3600

    frontier.set_back(8 * 3600)

    assert frontier.take_turn("a.example", 1) == pytest.approx(5)
    assert frontier.join("job", LEASE_SECONDS) <= clock.time
    clock.time += LEASE_SECONDS + 1
    frontier.heartbeat()
    assert names(frontier.lease(lease_request(limits=HostLimits(1, 1)))) == ["a"]
    assert frontier.tokens_left(bucket) == 10
