"""The list of sources, the jobs that concern a whole source, and a background task's page."""

from starlette.responses import Response

from freshcrawl.errors import ConfigError
from freshcrawl.gate.source_counts import rows_and_waiting_by_source
from freshcrawl.messages import message_of
from freshcrawl.monitor.renaming import check_renaming, unfinished_name
from freshcrawl.monitor.report import set_paused
from freshcrawl.web.console import drafts
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.tasks import Task, TaskKind, TaskStatus
from freshcrawl.web.console.templating import link
from freshcrawl.web.console.views import adding
from freshcrawl.web.console.views.crawls import counted_reports
from freshcrawl.web.console.views.source_editing import report_of


def show_sources(request: ConsoleRequest) -> Response:
    return request.render("sources.html", reports=counted_reports(request))


def start_crawl(request: ConsoleRequest) -> Response:
    report = report_of(request)
    spider = [*report.crawl_arguments, *(["-a", "mode=all"] if request.text("all") else [])]
    return request.start_task(TaskKind.CRAWL, report.name, "crawl", *spider, source=report.name)


def pause(request: ConsoleRequest) -> Response:
    paused = bool(request.text("paused"))
    set_paused(request.frontier, request.config.seeds, request.text("name"), paused)
    return request.redirect(request.back_url, "paused" if paused else "resumed")


def show_managing(request: ConsoleRequest, status: int = 200, error: str = "") -> Response:
    """The forms that rename and remove a source."""
    report = report_of(request)
    rows, waiting = rows_and_waiting_by_source(request.gate.catalog.run).get(report.name, (0, 0))
    counts = {
        "rows": rows,
        "waiting": waiting,
        "renaming": unfinished_name(request.frontier, report.name),
    }
    return request.render("source_managing.html", status, report=report, error=error, **counts)


def start_rename(request: ConsoleRequest) -> Response:
    name, new = report_of(request).name, request.text("new_name")
    try:
        check_renaming(request.gate, request.frontier, request.config.seeds, name, new)
    except ConfigError as error:
        return show_managing(request, 422, message_of(error))
    return request.start_task(TaskKind.RENAME, name, "rename", name, new, "--json", source=name)


def start_remove(request: ConsoleRequest) -> Response:
    name = report_of(request).name
    articles = "unpublish" if request.text("articles") == "unpublish" else "keep"
    arguments = ("remove", name, f"--articles={articles}", "--apply", "--json")
    return request.start_task(TaskKind.REMOVE, name, *arguments)


def show_task(request: ConsoleRequest) -> Response:
    task = _task(request)
    if task.status in (TaskStatus.DONE, TaskStatus.FAILED) and (page := _result(request, task)):
        return page
    if not task.is_running and task.source and (draft := drafts.find(task.id, task.source)):
        form = link("/source", name=task.source, form=draft.form, draft=task.id)
        return request.redirect(f"{form}#rules")
    response = request.render("task.html", task=task)
    if task.is_running:
        response.headers["Refresh"] = "1" if request.localizer.now - task.began_at < 10 else "3"
    return response


def _result(request: ConsoleRequest, task: Task) -> Response | None:
    """Return the page that follows a task, if its kind has one."""
    if task.kind is TaskKind.ADD:
        return adding.show_result(request, task)
    if task.status is TaskStatus.FAILED:
        return None
    if task.kind is TaskKind.PICK:
        return request.redirect(link("/source/picker", task=task.id))
    if task.kind is TaskKind.RENAME:
        return request.redirect(link("/source", name=task.result["name"]), "renamed")
    if task.kind is TaskKind.REMOVE:
        return request.render("source_removed.html", result=task.result)
    return None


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
