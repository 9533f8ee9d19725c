"""Adding a site: its address and what it needs to let a crawl in, and then the proposed file."""

from starlette.responses import Response

from freshcrawl.config.passwords import hide_passwords, restore_passwords
from freshcrawl.errors import ConfigError
from freshcrawl.messages import codes_in, message_of
from freshcrawl.urls import without_credentials
from freshcrawl.web.console import drafts, editing
from freshcrawl.web.console.context import ConsoleRequest
from freshcrawl.web.console.drafts import Draft
from freshcrawl.web.console.source_forms import SourceForms
from freshcrawl.web.console.tasks import Task, TaskKind, TaskStatus
from freshcrawl.web.console.templating import link
from freshcrawl.web.console.views.source_editing import checked_url

_BROWSER_CODES = {"add.give_a_list", "add.needs_render"}  # the errors of `add` that advise --render


def show_form(request: ConsoleRequest) -> Response:
    return _form(request, request.text("draft"))


def ask_for_access(request: ConsoleRequest) -> Response:
    """Go on to the whole form, with the address that was typed so far."""
    text = editing.with_changes("", {"start_urls": request.text("url")})
    return request.redirect(link("/sources/add", draft=drafts.keep(Draft("", text))))


def _form(
    request: ConsoleRequest, id: str, status: int = 200, error: str = "", task: Task | None = None
) -> Response:
    draft = drafts.find(id, "") or Draft("", "")
    forms = SourceForms(draft.text, request.config.dedup)
    return request.render(
        "adding.html",
        status,
        draft=id,
        forms=forms,
        url=next(iter(forms.lines("start_urls")), ""),
        error=error,
        task=task,
        may_need_browser=bool(codes_in(error) & _BROWSER_CODES),
    )


def start_add(request: ConsoleRequest) -> Response:
    before = drafts.find(request.text("draft"), "") or Draft("", "")
    text = SourceForms(before.text, request.config.dedup).edited(request.params)
    text = editing.with_changes(text, {"start_urls": request.text("url")})
    text = restore_passwords(text, before.text)
    draft = Draft("", text, url=without_credentials(request.text("url")))
    try:
        checked_url(request.text("url"))
        (url,) = editing.source_in("", text).start_urls
        task = drafts.try_out(request, draft, TaskKind.ADD, "add", url, "--dry-run")
    except ConfigError as error:
        return _form(request, drafts.keep(draft), 400, message_of(error))
    return request.redirect(link("/task", id=task.id))


def show_result(request: ConsoleRequest, task: Task) -> Response:
    """Show the proposed file, or else the form with which the site may be tried again."""
    if task.status is TaskStatus.FAILED:
        return _form(request, task.id, error=task.error or "", task=task)
    name, text = task.result["name"], hide_passwords(task.result["text"])
    return request.render("proposal.html", task=task, name=name, text=text, typed="", error=None)


def create_source(request: ConsoleRequest) -> Response:
    name, text = request.text("name"), request.params.get("text", "").replace("\r\n", "\n")
    task, before = request.tasks.find(request.text("task")), drafts.find(request.text("typed"), "")
    proposed = task.result if task and task.kind is TaskKind.ADD else {}
    text = restore_passwords(text, before.text if before else proposed.get("text", ""))
    try:
        editing.create_file(request.config.seeds_dir, name, text)
    except ConfigError as error:
        shown = {"name": name, "text": hide_passwords(text), "typed": drafts.keep(Draft("", text))}
        task = task if proposed else None
        return request.render("proposal.html", 422, task=task, error=message_of(error), **shown)
    if request.text("crawl"):
        return request.start_task(TaskKind.CRAWL, name, "crawl", name, source=name)
    article = next((each["url"] for each in proposed.get("samples", ())), "")
    return request.redirect(link("/source", name=name, url=article), "added")
