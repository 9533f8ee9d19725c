"""The page of a background task: how it is going, and then what came of it."""

from starlette.responses import Response

from freshcrawl.web.console.call import Call, Refusal
from freshcrawl.web.console.rendering import link
from freshcrawl.web.console.tasks import Task, TaskKind, TaskStatus


def show(call: Call) -> Response:
    task = _task(call)
    if task.kind is TaskKind.ADD and task.status is TaskStatus.DONE:
        name, text = task.result["name"], task.result["text"]
        return call.render("proposal.html", task=task, name=name, text=text, mistake=None)
    response = call.render("task.html", task=task)
    if task.is_running:
        response.headers["Refresh"] = "1" if call.words.now - task.began_at < 10 else "3"
    return response


def stop(call: Call) -> Response:
    task = _task(call)
    if task.is_running:
        task.stop()
    return call.redirect(link("/task", id=task.id))


def _task(call: Call) -> Task:
    task = call.tasks.find(call.text("id"))
    if task is None:
        raise Refusal(404, "no_task")
    return task
