"""The pages about sources: their health and rules, adding one, and a background task's progress."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from starlette.responses import Response

from freshcrawl.config.login import hide_passwords, restore_passwords
from freshcrawl.config.seeds import find_source, source_files
from freshcrawl.config.source import start_url
from freshcrawl.errors import ConfigError
from freshcrawl.gate.maintenance.review import search
from freshcrawl.messages import codes_in, message_of
from freshcrawl.monitor.report import SourceReport, set_paused
from freshcrawl.textfiles import read_text
from freshcrawl.web.console import editing
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.tasks import Task, TaskKind, TaskStatus
from freshcrawl.web.console.templating import link
from freshcrawl.web.console.views.crawls import counted_reports

_SITE_PREFIX = "site:"  # of a source that `crawl site` made
_LATEST_ARTICLES = 5
_BROWSER_CODES = {"add.give_a_list", "add.needs_render"}  # the errors of `add` that advise --render


def show_sources(request: ConsoleRequest) -> Response:
    return request.render("sources.html", reports=counted_reports(request))


def show_source(request: ConsoleRequest) -> Response:
    return _source_page(request)


def _source_page(request: ConsoleRequest, status: int = 200, **typed: object) -> Response:
    """Show a source. `typed` holds the values of a form that failed, to show them again."""
    report, latest = _report(request), []
    with request.if_available():
        latest = search(request.gate, source=report.name, limit=_LATEST_ARTICLES)
    file, text, values = _file(request), None, None
    with suppress(ConfigError):  # a broken file is shown among the health problems
        text = hide_passwords(read_text(file, editing.MAX_FILE_BYTES)) if file else None
        if file and file.suffix.lower() == ".toml":
            values = _stored_values(request)
    shown = {"text": text, "values": values, "error": None, "failed_form": None} | typed
    return request.render(
        "source.html",
        status,
        report=report,
        latest=latest,
        file=file,
        file_version=editing.version_of(text or ""),
        fieldsets=editing.FIELDSETS,
        **shown,
    )


def _report(request: ConsoleRequest) -> SourceReport:
    for report in counted_reports(request, request.text("name")):
        return report
    raise RequestRefused(404, "no_source")


def _file(request: ConsoleRequest) -> Path | None:
    """A name is only ever looked up among the folder's files, so it cannot lead out of it."""
    files = source_files(request.config.seeds_dir).get(request.text("name"), [])
    return request.config.seeds_dir / files[0].name if files else None


def _stored_values(request: ConsoleRequest) -> dict[str, editing.FormValue]:
    return editing.values_of(
        find_source(request.config.seeds, request.text("name")), request.config.dedup
    )


def save_rules(request: ConsoleRequest) -> Response:
    typed = editing.typed_in(request.params)

    def edited(file: Path) -> str:
        stored = _stored_values(request)
        changes = {key: value for key, value in typed.items() if value != stored[key]}
        return editing.with_changes(read_text(file, editing.MAX_FILE_BYTES), changes)

    return _save(request, edited, failed_form="rules", values=typed)


def save_file(request: ConsoleRequest) -> Response:
    text = request.params.get("text", "").replace("\r\n", "\n")

    def edited(file: Path) -> str:
        return restore_passwords(text, read_text(file, editing.MAX_FILE_BYTES))

    return _save(request, edited, failed_form="file", text=text)


def _save(request: ConsoleRequest, edited: Callable[[Path], str], **typed: object) -> Response:
    name, file = request.text("name"), _file(request)
    if file is None:
        raise RequestRefused(404, "no_source")
    try:
        editing.replace_file(name, file, edited(file), request.text("version"))
    except ConfigError as error:
        return _source_page(request, 422, error=message_of(error), **typed)
    return request.redirect(link("/source", name=name), "saved")


def start_crawl(request: ConsoleRequest) -> Response:
    report = _report(request)
    spider = report.crawl_arguments
    return request.start_task(TaskKind.CRAWL, report.name, "crawl", *spider, source=report.name)


def pause(request: ConsoleRequest) -> Response:
    paused = bool(request.text("paused"))
    set_paused(request.frontier, request.config.seeds, request.text("name"), paused)
    return request.redirect(request.back_url, "paused" if paused else "resumed")


def start_preview(request: ConsoleRequest) -> Response:
    url, name = _form_url(request), request.text("name")
    its_rules = [] if name.startswith(_SITE_PREFIX) else [f"--source={name}"]
    return request.start_task(
        TaskKind.PREVIEW, url, "preview", url, "--json", *its_rules, source=name
    )


def _form_url(request: ConsoleRequest) -> str:
    """Return the form's URL. It begins with http, so no command can take it for an option."""
    try:
        return start_url(request.text("url"))
    except ValueError as error:
        raise ConfigError(message_of(error)) from None


def start_add(request: ConsoleRequest) -> Response:
    url = _form_url(request)
    browser = ["--render"] if request.text("render") else []
    return request.start_task(TaskKind.ADD, url, "add", url, "--dry-run", "--json", *browser)


def create_source(request: ConsoleRequest) -> Response:
    name, text = request.text("name"), request.params.get("text", "").replace("\r\n", "\n")
    try:
        editing.create_file(request.config.seeds_dir, name, text)
    except ConfigError as error:
        task = request.tasks.find(request.text("task"))
        problem = message_of(error)
        return request.render("proposal.html", 422, task=task, name=name, text=text, error=problem)
    if request.text("crawl"):
        return request.start_task(TaskKind.CRAWL, name, "crawl", name, source=name)
    return request.redirect(link("/source", name=name), "added")


def show_task(request: ConsoleRequest) -> Response:
    task = _task(request)
    if task.kind is TaskKind.ADD and task.status is TaskStatus.DONE:
        name, text = task.result["name"], task.result["text"]
        return request.render("proposal.html", task=task, name=name, text=text, error=None)
    may_need_browser = bool(codes_in(task.error) & _BROWSER_CODES)
    response = request.render("task.html", task=task, may_need_browser=may_need_browser)
    if task.is_running:
        response.headers["Refresh"] = "1" if request.localizer.now - task.began_at < 10 else "3"
    return response


def stop_task(request: ConsoleRequest) -> Response:
    task = _task(request)
    if task.is_running:
        task.stop()
    return request.redirect(link("/task", id=task.id))


def _task(request: ConsoleRequest) -> Task:
    task = request.tasks.find(request.text("id"))
    if task is None:
        raise RequestRefused(404, "no_task")
    return task
