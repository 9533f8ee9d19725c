"""The text that a page stresses, for judging what it is about."""

from freshcrawl.extract.document import Document

MAX_LENGTH = 500  # characters for each tag, so that stuffing a page with words gains little
_MAX_ELEMENTS = 50
_SELECTORS = {"h1": "h1", "h2": "h2, h3", "strong": "strong, b"}


def prominent_text(doc: Document) -> dict[str, str]:
    """Return the text under the keys title, keywords, h1, h2 (with h3) and strong (with b).

    A key for which the page has no text is absent.
    """
    found = {"title": doc.title, "keywords": doc.meta.get("keywords", "")}
    for key, selector in _SELECTORS.items():
        nodes = doc.tree.css(selector)[:_MAX_ELEMENTS]
        found[key] = " ".join(node.text()[:MAX_LENGTH] for node in nodes)
    return {key: " ".join(text.split())[:MAX_LENGTH] for key, text in found.items() if text.strip()}
