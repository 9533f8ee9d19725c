"""A source's page and its forms: showing them, trying them on an article, and saving them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from starlette.responses import Response

from freshcrawl.config.choosing import LIST_SEPARATOR
from freshcrawl.config.passwords import hide_passwords, restore_passwords
from freshcrawl.config.posts import check_names
from freshcrawl.config.prerequisites import check_prerequisites
from freshcrawl.config.seeds import PAGES_SETTING, read_source, source_files
from freshcrawl.config.source import Source, start_url
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.extract.plain_text import as_pattern, is_sentence, literal_pattern
from freshcrawl.gate.maintenance.review import search
from freshcrawl.messages import Template, codes_in, located, message_of
from freshcrawl.monitor.report import SourceReport
from freshcrawl.textfiles import read_text
from freshcrawl.urls import without_credentials
from freshcrawl.web.console import drafts, editing
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.drafts import Draft
from freshcrawl.web.console.source_forms import FORMS, SourceForms
from freshcrawl.web.console.tasks import TaskKind
from freshcrawl.web.console.templating import link, outside_link
from freshcrawl.web.console.views.crawls import counted_reports
from freshcrawl.wording import one_line

_SITE_PREFIX = "site:"  # of a source that `crawl site` made
_LATEST_ARTICLES = 5
_SELECTOR_KEYS = ("title", "content", "published", "author", "category", "tags", "next_page")

_SENTENCE = Template(
    "sentence_as_selector",
    '"{text}" is text and not a selector, so it would match nothing; click the part on the page',
)
_SENTENCE_TO_REMOVE = Template(
    "sentence_to_remove", '"{text}" is text and not a selector, so it would remove nothing'
)
_GIVE_AN_ARTICLE = Template("give_an_article", "give the address of one of the site's articles")
_REPEATED = Template("row_repeated", '"{text}" is in two rows; remove one')
_DRAFT_LOST = Template(
    "draft_lost",
    "the console no longer has the changes that were not saved; check the form, and send it again",
)


def show_source(request: ConsoleRequest) -> Response:
    id = request.text("draft")
    task = request.tasks.find(id)
    tried = task if task and task.kind is TaskKind.PREVIEW and not task.is_running else None
    failure = task.error if task and task.kind is TaskKind.PICK else None
    draft = drafts.find(id, request.text("name"))
    return _source_page(request, draft, id, tried=draft and tried, failure=failure)


def _source_page(
    request: ConsoleRequest, draft: Draft | None, id: str, status: int = 200, **given: object
) -> Response:
    report, latest = report_of(request), []
    form = request.text("form") if request.text("form") in FORMS else "rules"
    with request.if_available():
        latest = search(request.gate, source=report.name, limit=_LATEST_ARTICLES)
    file, text, forms = file_of(request), None, None
    with suppress(ConfigError):  # a broken file is shown among the health problems
        text = read_text(file, editing.MAX_FILE_BYTES) if file else None
        if file and text is not None and file.suffix.lower() == ".toml":
            read_source(report.name, source_files(request.config.seeds)[report.name])
            forms = SourceForms(draft.text if draft else text, request.config.dedup)
    version = editing.version_of(text or "")
    newest = outside_link(latest[0].url) if latest else None
    shown = {
        "text": None if text is None else hide_passwords(text),
        "draft": id if draft else "",
        "is_unsaved": bool(draft and draft.text != text),
        "form_version": draft.version if draft else version,
        "url": (draft and draft.url) or request.text("url") or newest or "",
        "offers_lines": False,
        "typed": "",
    } | dict.fromkeys(("error", "failed_form", "tried", "failure"))
    return request.render(
        "source.html",
        status,
        report=report,
        latest=latest,
        file=file,
        file_version=version,
        forms=forms,
        form=form,
        form_names=list(FORMS),
        **shown | given,
    )


def report_of(request: ConsoleRequest) -> SourceReport:
    for report in counted_reports(request, request.text("name")):
        return report
    raise RequestRefused(404, "no_source")


def file_of(request: ConsoleRequest) -> Path | None:
    """A name is only ever looked up among the folder's files, so it cannot lead out of it."""
    files = source_files(request.config.seeds_dir).get(request.text("name"), [])
    return request.config.seeds_dir / files[0].name if files else None


def _stored(request: ConsoleRequest) -> tuple[Path, str]:
    if (file := file_of(request)) is None:
        raise RequestRefused(404, "no_source")
    return file, read_text(file, editing.MAX_FILE_BYTES)


def _typed(request: ConsoleRequest, stored: str) -> Draft:
    """Return the form's draft, or else the file, with what was typed."""
    name, form = request.text("name"), request.text("form")
    before = drafts.find(request.text("draft"), name)
    base = before.text if before else stored
    forms = SourceForms(base, request.config.dedup)
    text = restore_passwords(forms.edited(request.params), base)
    changed = SourceForms(text, request.config.dedup)
    known, lines = (each.lines("extract.remove_lines") for each in (forms, changed))
    patterns = [line if line in known else as_pattern(line) for line in lines]
    changes: dict[str, editing.FormValue] = {}
    if request.text("as_lines"):
        selectors = changed.lines("extract.remove")
        patterns += [literal_pattern(each) for each in selectors if is_sentence(each)]
        changes["extract.remove"] = [each for each in selectors if not is_sentence(each)]
    if patterns != lines:
        changes["extract.remove_lines"] = patterns
    for key in ("filter.include", "filter.exclude"):
        known, lines = forms.lines(key), changed.lines(key)
        split = ([line] if line in known else LIST_SEPARATOR.split(line) for line in lines)
        if (words := [word.strip() for each in split for word in each if word.strip()]) != lines:
            changes[key] = words
    url = without_credentials(request.text("url"))
    return Draft(name, editing.with_changes(text, changes), request.text("version"), form, url)


def _checked(request: ConsoleRequest, draft: Draft, stored: str) -> Source:
    """Refuse a draft that would not work, or would not do what its writer means."""
    if request.text("draft") and not drafts.find(request.text("draft"), draft.source):
        raise ConfigError(_DRAFT_LOST())
    old, new = (SourceForms(text, request.config.dedup) for text in (stored, draft.text))
    for field in new.posted_fields(request.params):
        if repeated := field.repeated_key(request.params):
            raise ConfigError(located(field.key, _REPEATED(text=one_line(repeated, 60))))
    for key in (f"extract.{each}" for each in (*_SELECTOR_KEYS, "remove")):
        for text in new.lines(key):
            if is_sentence(text) and text not in old.lines(key):
                problem = _SENTENCE_TO_REMOVE if key == "extract.remove" else _SENTENCE
                raise ConfigError(located(key, problem(text=one_line(text, 60))))
    return editing.source_in(draft.source, draft.text)


def _check_usable(request: ConsoleRequest, old: Source, new: Source) -> None:
    """Refuse a change after which a crawl would leave the source out."""

    def problem_of(source: Source) -> str | None:
        try:
            check_prerequisites(source, request.config, request.console.service.settings)
            with suppress(CmsError):  # the crawl checks the names too
                if new.cms != old.cms:
                    check_names(source.cms, request.gate.check_names)
        except ConfigError as error:
            return message_of(error)
        return None

    if (problem := problem_of(new)) and problem != problem_of(old):
        raise ConfigError(problem)


def _refused(request: ConsoleRequest, draft: Draft, stored: str, error: ConfigError) -> Response:
    """Show the form again as it was typed."""
    problem = message_of(error)
    if editing.CHANGED_MEANWHILE.code in codes_in(problem):
        draft = replace(draft, version=editing.version_of(stored))
    offers_lines = _SENTENCE_TO_REMOVE.code in codes_in(problem)
    shown = {"error": problem, "failed_form": "rules", "offers_lines": offers_lines}
    return _source_page(request, draft, drafts.keep(draft), 422, **shown)


def save_rules(request: ConsoleRequest) -> Response:
    file, stored = _stored(request)
    draft = _typed(request, stored)
    try:
        new = _checked(request, draft, stored)
        old = read_source(draft.source, [file])
        _check_usable(request, old, new)
        editing.replace_file(draft.source, file, draft.text, draft.version)
    except ConfigError as error:
        return _refused(request, draft, stored, error)
    return _saved(request, old.reading_rules() != new.reading_rules())


def save_file(request: ConsoleRequest) -> Response:
    name, text = request.text("name"), request.params.get("text", "").replace("\r\n", "\n")
    file, stored = _stored(request)
    before = drafts.find(request.text("typed"), name)
    text = restore_passwords(text, before.text if before else stored)
    try:
        editing.replace_file(name, file, text, request.text("version"))
    except ConfigError as error:
        shown = {"text": hide_passwords(text), "typed": drafts.keep(Draft(name, text))}
        return _source_page(
            request, None, "", 422, error=message_of(error), failed_form="file", **shown
        )
    return _saved(request, text != stored)


def _saved(request: ConsoleRequest, reads_otherwise: bool) -> Response:
    page = {"name": request.text("name"), "form": request.text("form")}
    return request.redirect(link("/source", **page, changed=int(reads_otherwise)), "saved")


def start_preview(request: ConsoleRequest) -> Response:
    name, file = request.text("name"), file_of(request)
    if file and file.suffix.lower() == ".toml":
        return _try_out(request, TaskKind.PREVIEW)
    url = checked_url(request.text("url"))
    its_rules = [] if name.startswith(_SITE_PREFIX) else [f"--source={name}"]
    return request.start_task(
        TaskKind.PREVIEW, url, "preview", url, "--json", *its_rules, source=name
    )


def start_picker(request: ConsoleRequest) -> Response:
    known = []
    with suppress(CmsError):  # the page's own links lead to other articles too
        latest = search(request.gate, source=request.text("name"), limit=_LATEST_ARTICLES)
        known = [url for entry in latest if (url := outside_link(entry.url))]
    return _try_out(request, TaskKind.PICK, *known, f"--set={PAGES_SETTING}=1")


def _try_out(request: ConsoleRequest, kind: TaskKind, *arguments: str) -> Response:
    """Fetch the form's article under the rules as they were typed. Lists need no address."""
    _, stored = _stored(request)
    draft = _typed(request, stored)
    try:
        source = _checked(request, draft, stored)
        shows_lists = draft.form == "lists" and source.lists and not draft.url
        if not (draft.url or shows_lists):
            raise ConfigError(_GIVE_AN_ARTICLE())
        urls = [] if shows_lists else [checked_url(request.text("url"))]
        arguments = ("preview", *urls, *arguments, f"--source={draft.source}")
        task = drafts.try_out(request, draft, kind, *arguments)
    except ConfigError as error:
        return _refused(request, draft, stored, error)
    return request.redirect(link("/task", id=task.id))


def checked_url(text: str) -> str:
    """Return a typed URL. It begins with http, so no command can take it for an option."""
    try:
        return start_url(text)
    except ValueError as error:
        raise ConfigError(message_of(error)) from None
