"""Learns the content selector that the articles of each section have in common."""

import re
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborNode

from freshcrawl.extract.document import Document

VERSION = 1
AGREEMENT = 3  # articles in a row that must agree to adopt a selector, or disagree to drop it
MAX_SECTIONS = 500  # for each source; the one unseen for longest is forgotten

# Names with a long number belong to one article (`post-1234`) or to one build of the site.
_STABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]*\d?[A-Za-z_-]*")
_SELECTOR = re.compile(r"(?:(?:^| > )[a-z][a-z0-9]*(?:[#.][A-Za-z_][\w-]*)?)+", re.A)
_MAX_STEPS = 4


def selector_for(node: LexborNode, doc: Document) -> str | None:
    """Return a short CSS selector that matches only `node`, and should on similar pages."""
    suffix = ""
    step: LexborNode | None = node
    for _ in range(_MAX_STEPS):
        if step is None or not (step.tag or "").isalnum():
            return None
        names = [f".{name}" for name in step.attrs.sget("class").split()[:4]]
        if step.id and step.tag != "section":  # a section's id is made from its heading
            names.insert(0, f"#{step.id}")
        own = [f"{step.tag}{name}" for name in names if _STABLE_NAME.fullmatch(name[1:])]
        if step.tag in ("article", "main", "body", "h1", "time"):
            own.append(step.tag)
        for name in own:
            if _SELECTOR.fullmatch(name + suffix) and len(doc.tree.css(name + suffix)) == 1:
                return name + suffix
        suffix = f" > {own[0] if own else step.tag}{suffix}"
        step = step.parent
    return None


@dataclass(slots=True)
class _Section:
    """The selector in use with its misses in a row, and a possible successor with its votes."""

    selector: str | None = None
    misses: int = 0
    candidate: str | None = None
    votes: int = 0


class LearnedSelectors:
    """The content selector of each section of a source. A few pages rebuild it if it is lost."""

    def __init__(self, stored: Any = None) -> None:
        self._sections: dict[str, _Section] = {}
        if isinstance(stored, dict) and stored.get("version") == VERSION:
            selectors = stored.get("selectors")
            for name, selector in selectors.items() if isinstance(selectors, dict) else ():
                if isinstance(selector, str) and _SELECTOR.fullmatch(selector):
                    self._sections[name] = _Section(selector)

    def stored(self) -> dict[str, Any]:
        """Return the learned selectors in a form that JSON can hold and the constructor takes."""
        known = {name: s.selector for name, s in self._sections.items() if s.selector}
        return {"version": VERSION, "selectors": known}

    def find(self, section: str, doc: Document) -> tuple[LexborNode, str] | None:
        """Return the one element that the section's selector matches, and that selector."""
        state = self._sections.get(section)
        if state is None or state.selector is None:
            return None
        nodes = doc.tree.css(state.selector)
        return (nodes[0], state.selector) if len(nodes) == 1 else None

    def observe(self, section: str, doc: Document, container: LexborNode) -> str | None:
        """Learn from an article found in `container`. Return the selector if it agrees."""
        state = self._sections.pop(section, _Section())
        self._sections[section] = state
        if len(self._sections) > MAX_SECTIONS:
            del self._sections[next(iter(self._sections))]
        found = self.find(section, doc)
        if found and found[0].mem_id == container.mem_id:
            state.misses = state.votes = 0
            return state.selector
        state.misses += 1
        if state.misses >= AGREEMENT:
            state.selector = None
        candidate = selector_for(container, doc)
        state.votes = state.votes + 1 if candidate == state.candidate else 1
        state.candidate = candidate
        if candidate and state.votes >= AGREEMENT:
            self._sections[section] = _Section(candidate)
        return None
