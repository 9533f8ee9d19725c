"""The sources: their health, their rules, and crawling or pausing one."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from starlette.responses import Response

from freshcrawl.config.seeds import find_source, source_files
from freshcrawl.errors import ConfigError
from freshcrawl.gate.maintenance.verdicts import search
from freshcrawl.monitor.report import SourceReport, set_paused, source_reports
from freshcrawl.textfiles import read_text
from freshcrawl.web.console import editing, rules
from freshcrawl.web.console.call import Call, Refusal
from freshcrawl.web.console.rendering import link
from freshcrawl.web.console.tasks import TaskKind
from freshcrawl.web.console.views.adding import address_in

_SITE_PREFIX = "site:"  # of a source that `crawl site` made
_LATEST_ARTICLES = 5


def show_all(call: Call) -> Response:
    reports = source_reports(call.frontier, call.config.seeds)
    return call.render("sources.html", reports=reports)


def show(call: Call) -> Response:
    return _page(call)


def _page(call: Call, status: int = 200, **typed: object) -> Response:
    """Show a source. `typed` is what a form sent with a mistake, and replaces what is stored."""
    report, latest = _report(call), []
    with call.if_available():
        latest = search(call.gate, source=report.name, limit=_LATEST_ARTICLES)
    file, text, values = _file(call), None, None
    with suppress(ConfigError):  # a mistake in the file is among the findings
        text = read_text(file, editing.MAX_FILE_BYTES) if file else None
        if file and file.suffix.lower() == ".toml":
            values = _stored_values(call)
    shown = {"text": text, "values": values, "mistake": None, "mistake_in": None} | typed
    return call.render(
        "source.html",
        status,
        report=report,
        latest=latest,
        file=file,
        file_version=editing.version_of(text or ""),
        groups=rules.GROUPS,
        **shown,
    )


def _report(call: Call) -> SourceReport:
    for report in source_reports(call.frontier, call.config.seeds):
        if report.name == call.text("name"):
            return report
    raise Refusal(404, "no_source")


def _file(call: Call) -> Path | None:
    """A name is only ever looked up among the folder's files, so it cannot lead out of it."""
    files = source_files(call.config.seeds_dir).get(call.text("name"), [])
    return call.config.seeds_dir / files[0].name if files else None


def _stored_values(call: Call) -> dict[str, editing.Value]:
    return rules.values_of(find_source(call.config.seeds, call.text("name")), call.config.dedup)


def save_rules(call: Call) -> Response:
    typed = rules.typed_in(call.given)

    def edited(file: Path) -> str:
        stored = _stored_values(call)
        changes = {key: value for key, value in typed.items() if value != stored[key]}
        return editing.with_changes(read_text(file, editing.MAX_FILE_BYTES), changes)

    return _save(call, edited, mistake_in="rules", values=typed)


def save_file(call: Call) -> Response:
    text = call.given.get("text", "").replace("\r\n", "\n")
    return _save(call, lambda file: text, mistake_in="file", text=text)


def _save(call: Call, edited: Callable[[Path], str], **typed: object) -> Response:
    name, file = call.text("name"), _file(call)
    if file is None:
        raise Refusal(404, "no_source")
    try:
        editing.replace_file(name, file, edited(file), call.text("version"))
    except ConfigError as error:
        return _page(call, 422, mistake=str(error), **typed)
    return call.redirect(link("/source", name=name), "saved")


def crawl(call: Call) -> Response:
    report = _report(call)
    spider = [report.name]
    if report.name.startswith(_SITE_PREFIX) and report.start_urls and not report.has_file:
        spider = ["site", "-a", f"url={report.start_urls[0]}"]
    return call.start(TaskKind.CRAWL, report.name, "crawl", *spider, source=report.name)


def pause(call: Call) -> Response:
    paused = bool(call.text("paused"))
    set_paused(call.frontier, call.config.seeds, call.text("name"), paused)
    return call.redirect(call.back, "paused" if paused else "resumed")


def preview(call: Call) -> Response:
    url, name = address_in(call), call.text("name")
    its_rules = [] if name.startswith(_SITE_PREFIX) else [f"--source={name}"]
    return call.start(TaskKind.PREVIEW, url, "preview", url, "--json", *its_rules, source=name)
