"""Point and click: a fetched article beside what the draft's rules make of it and of others."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from selectolax.lexbor import LexborNode
from starlette.responses import Response

from freshcrawl.config.source import Source
from freshcrawl.errors import ConfigError
from freshcrawl.extract.document import Document
from freshcrawl.extract.picking import Part, PickedRule, element_used, pick, pick_advert
from freshcrawl.extract.rules import Selection
from freshcrawl.preview.preview import Preview
from freshcrawl.preview.samples import SavedPage, preview_saved
from freshcrawl.web.console import drafts, editing, frames, page_copy
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.drafts import Draft
from freshcrawl.web.console.tasks import TaskKind, TaskStatus
from freshcrawl.web.console.templating import link
from freshcrawl.web.service import parse_id

_FIELDS = (Part.TITLE, Part.CONTENT, Part.PUBLISHED, Part.AUTHOR)
_PROBLEMS = (*Part, "outside")
_REMOVALS = ("remove", "remove_lines")


@dataclass
class _Picker:
    """The pages that a task has fetched, of which the first is shown, and the rules so far."""

    pages: list[SavedPage]
    draft: Draft

    @classmethod
    def of(cls, request: ConsoleRequest) -> "_Picker":
        task = request.tasks.find(request.text("task"))
        if task is None or (task.kind, task.status) != (TaskKind.PICK, TaskStatus.DONE):
            raise RequestRefused(404, "no_task")
        if (draft := drafts.find(request.text("draft") or task.id, task.source)) is None:
            raise RequestRefused(404, "no_draft")
        pages = [SavedPage(**each) for each in task.result["pages"]]
        shown = (parse_id(request.text("shown")) or 0) % len(pages)
        return cls(pages[shown:] + pages[:shown], draft)

    @cached_property
    def source(self) -> Source:
        return editing.source_in(self.draft.source, self.draft.text)

    @cached_property
    def docs(self) -> list[Document]:
        return [Document(page.html, page.url) for page in self.pages]

    def element(self, number: str) -> LexborNode | None:
        found, at = page_copy.elements(self.docs[0]), parse_id(number)
        return found[at] if at is not None and at < len(found) else None

    def number(self, node: LexborNode) -> int:
        return [each.mem_id for each in page_copy.elements(self.docs[0])].index(node.mem_id)

    def changed(self, key: str, value: editing.FormValue) -> "_Picker":
        text = editing.with_changes(self.draft.text, {f"extract.{key}": value})
        return _Picker(self.pages, replace(self.draft, text=text))

    def with_rule(self, rule: PickedRule) -> "_Picker":
        if rule.key not in _REMOVALS:
            return self.changed(rule.key, rule.value)
        values = dict.fromkeys([*getattr(self.source.extract, rule.key), rule.value])
        return self.changed(rule.key, list(values))

    def without_rule(self, key: str, value: str) -> "_Picker":
        if key in _REMOVALS:
            return self.changed(key, [v for v in getattr(self.source.extract, key) if v != value])
        return self.changed(key, "") if key in _FIELDS else self

    def content(self) -> str:
        return preview_saved(self.source, self.pages[0]).article.content


def show_picker(request: ConsoleRequest) -> Response:
    picker = _Picker.of(request)
    extract = picker.source.extract
    rules = [(part.value, getattr(extract, part)) for part in _FIELDS if getattr(extract, part)]
    rules += [(key, value) for key in _REMOVALS for value in getattr(extract, key)]
    results = [preview_saved(picker.source, page) for page in picker.pages]
    wider, narrower = _neighbours(picker, request.text("clicked"), request.text("picked"))
    return request.render(
        "picker.html",
        draft=picker.draft,
        parts_to_pick=list(Part),
        part=request.choice("part", Part) or Part.TITLE,
        problem=request.text("problem") if request.text("problem") in _PROBLEMS else "",
        rules=[(*rule, sum(_fits(*rule, each) for each in results)) for rule in rules],
        results=[each.as_json() for each in results],
        wider=wider,
        narrower=narrower,
    )


def _fits(key: str, value: str, preview: Preview) -> bool:
    if key in _REMOVALS:
        return any(each.changes for each in preview.rules if each.pattern == value)
    return not (preview.error or key in preview.missed)


def _neighbours(picker: _Picker, clicked: str, picked: str) -> tuple[int | None, int | None]:
    """Return the elements around and inside the picked one, on the way down to the clicked one."""
    chain, step, chosen = [], picker.element(clicked), picker.element(picked)
    while step is not None and step.tag != "html":
        chain.append(step)
        step = step.parent
    for at, node in enumerate(chain):
        if chosen is not None and node.mem_id == chosen.mem_id:
            wider = picker.number(chain[at + 1]) if at + 1 < len(chain) else None
            return wider, picker.number(chain[at - 1]) if at else None
    return None, None


def _marks(picker: _Picker) -> dict[int, str]:
    """Return the part that the rules make of each element, by its `mem_id`."""
    doc, extract = picker.docs[0], picker.source.extract
    selection, marks = Selection(doc), dict[int, str]()
    selectors = [(part, getattr(extract, part)) for part in _FIELDS if getattr(extract, part)]
    for part, selector in [*selectors, *((Part.REMOVE, each) for each in extract.remove)]:
        nodes = [node for node in selection.all(selector) if not isinstance(node, str)]
        used = nodes if part in (Part.CONTENT, Part.REMOVE) else [element_used(part, nodes, doc)]
        marks |= {node.mem_id: part for node in used if node}
    if extract.remove_lines:
        effects = preview_saved(picker.source, picker.pages[0]).rules
        changes = (each.changes for each in effects if each.key == "remove_lines")
        lines = {"".join(old.split()) for each in changes for old, _ in each}
        for node in doc.tree.css("p, li, h2, h3, h4, span, div:not(:has(*))"):
            if "".join(node.text().split()) in lines:
                marks[node.mem_id] = Part.REMOVE
    return marks


def show_copy(request: ConsoleRequest) -> Response:
    picker = _Picker.of(request)
    doc, marks = picker.docs[0], _marks(picker)
    host, is_plain = request.http.headers.get("host", ""), bool(request.text("plain"))
    return frames.document(page_copy.copy_of(doc, marks, host, plain=is_plain), styles=True)


def change_rules(request: ConsoleRequest) -> Response:
    """Drop a rule, or make one for a click, or for the wider or narrower element than the last."""
    picker, part = _Picker.of(request), request.choice("part", Part) or Part.TITLE
    state = {name: request.text(name) for name in ("task", "draft", "shown", "plain")}
    state["part"] = part
    if dropped := request.text("drop"):
        key, _, value = dropped.partition(" ")
        state["draft"] = drafts.keep(picker.without_rule(key, value).draft)
    elif (node := picker.element(request.text("exact") or request.text("clicked"))) is not None:
        is_exact = bool(request.text("exact"))
        # A wider or narrower advert takes the place of the last one.
        before = request.text("before") if is_exact else state["draft"] or state["task"]
        picker.draft = drafts.find(before, picker.draft.source) or picker.draft
        state |= _picked(picker, part, node, is_exact)
        state |= {"before": before, "clicked": request.text("clicked")}
    return request.redirect(link("/source/picker", **state))


def _picked(picker: _Picker, part: Part, node: LexborNode, exact: bool) -> dict[str, str]:
    """Return the parameters of the page that shows the new rule, or why there is none."""
    doc, *others = picker.docs
    if part is Part.REMOVE:
        size = len("".join(preview_saved(picker.source, picker.pages[0]).text.split()))
        rule = pick_advert(node, doc, size, exact=exact)
    else:
        rule = pick(part, node, doc, others, exact=exact)
    if rule:
        with suppress(ConfigError):  # such as a line that is too general to be a pattern
            changed = picker.with_rule(rule)
            if changed.content() == picker.content() and part is Part.REMOVE:
                return {"problem": "outside"}
            return {"draft": drafts.keep(changed.draft), "picked": str(picker.number(rule.node))}
    return {"problem": part, "picked": str(picker.number(node))}
