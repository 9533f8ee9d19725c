"""Adding a site: `freshcrawl add` proposes a source file, and the operator saves it."""

from starlette.responses import Response

from freshcrawl.config.source import start_url
from freshcrawl.errors import ConfigError
from freshcrawl.web.console import editing
from freshcrawl.web.console.call import Call
from freshcrawl.web.console.rendering import link
from freshcrawl.web.console.tasks import TaskKind


def address_in(call: Call) -> str:
    """Return the form's URL. It begins with http, so no command can take it for an option."""
    try:
        return start_url(call.text("url"))
    except ValueError as error:
        raise ConfigError(str(error)) from None


def study(call: Call) -> Response:
    url = address_in(call)
    browser = ["--render"] if call.text("render") else []
    return call.start(TaskKind.ADD, url, "add", url, "--dry-run", "--json", *browser)


def create(call: Call) -> Response:
    name, text = call.text("name"), call.given.get("text", "").replace("\r\n", "\n")
    try:
        editing.create_file(call.config.seeds_dir, name, text)
    except ConfigError as error:
        task = call.tasks.find(call.text("task"))
        return call.render("proposal.html", 422, task=task, name=name, text=text, mistake=error)
    if call.text("crawl"):
        return call.start(TaskKind.CRAWL, name, "crawl", name, source=name)
    return call.redirect(link("/source", name=name), "added")
