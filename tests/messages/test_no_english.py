"""No sentence that a user can meet bypasses the templates, and so the Chinese catalog."""

import ast
import re

from tests.messages import catalog

# Their English is for programs and programmers, or is the text of the demo's articles.
ENGLISH_FILES = ("__init__.py", "web/api.py", "web/metrics.py", "demo/site.py")
# These hold lists of words, and the texts by which pages and drivers' errors are recognised.
MATCHING_FILES = ("extract/", "database/errors.py")
# Texts that are only compared, or that only a programmer's mistake can show.
ENGLISH_TEXTS = (
    "a rewrite is never a sure match",
    "a table that lacks a column is not in the layout",
    "a profile that lacks them is refused",
    "no such route",
    "no logout link",
    "larger than max_allowed_packet",
    "not UTF-8, UTF-16 or GBK",
    "a valid ",
    "a.next",
    " (at end of document)",
    "budget (revisits",  # Matplotlib's own font has no Chinese
    "weighted staleness",
    "Not a directory",  # translated as the system's own words
    "will run again",  # the demo's rewordings
    "is to sail once more",
    "had petitioned for",
    "had asked for",
    "looked at again",
    "Weekend read",
    "Late boats",
    "Correction: pruning",
    "Here is some good news",
)
SENTENCE = re.compile(
    r"(?:^|[\w,;}] )(?:the|a|an|is|are|was|were|be|has|have|not|no|cannot|it|its|to|of|and|with|"
    r"for|that|would|from|than|already|again)[ ,.;] ?[\w{`-]|^\W*[A-Z][a-z]+ .*[\w}]\.\s*$"
)
SQL_OR_PATTERN = re.compile(r"\b(?:SELECT|FROM|WHERE|UPDATE|AND|TABLE|INDEX|SET)\b|\|.*\||\(\?")
OUTPUTS = re.compile(
    r"say|warn|warn_of|report_error|progress|(?:Config|Cms|Frontier|Freshcrawl)Error"
)
LISTED_BY_ITSELF = re.compile(r"Template|logger\.\w+|re\.\w+")


def texts(node, is_output=False):
    """Yield each literal that the catalog does not list, and whether it is printed or raised."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.keyword) and node.arg == "help":
        return
    if isinstance(node, ast.FunctionDef) and node.name in ("short_desc", "syntax"):
        return
    if isinstance(node, ast.Call):
        if LISTED_BY_ITSELF.fullmatch(name := ast.unparse(node.func)):
            return
        is_output = bool(OUTPUTS.fullmatch(name))
    if isinstance(node, ast.JoinedStr):
        yield (
            node,
            "".join(v.value if isinstance(v, ast.Constant) else "{}" for v in node.values),
            is_output,
        )
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node, node.value, is_output
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from texts(
                child, is_output and isinstance(node, ast.Call | ast.IfExp | ast.BinOp)
            )


def english_in(source):
    for node, text, is_output in texts(ast.parse(source)):
        has_words = is_output and re.search(
            "[a-zA-Z]{3}", re.sub(r"freshcrawl \w*|\} serve", "", text)
        )
        is_english = has_words or (SENTENCE.search(text) and not SQL_OR_PATTERN.search(text))
        if is_english and not text.startswith(ENGLISH_TEXTS):
            yield f"{node.lineno}: {text}"


def test_the_search_finds_english_wherever_it_is_made():
    source = """
say(f"Wrote {path}")
problem = "the file is too large"
raise ConfigError(ready if known else "unknown")
say(WROTE(path=path, mode="all"))
WROTE = Template("wrote", "Wrote the file {path}.")
"""
    assert list(english_in(source)) == ["2: Wrote {}", "3: the file is too large", "4: unknown"]


def test_every_sentence_in_the_source_is_a_template():
    """If this fails, make each text a Template, run `make messages` and translate it."""
    names = {
        path.relative_to(catalog.PACKAGE).as_posix(): path for path in catalog.PACKAGE.rglob("*.py")
    }
    found = [
        f"{name}:{line}"
        for name, path in sorted(names.items())
        if not name.startswith((*ENGLISH_FILES, *MATCHING_FILES))
        for line in english_in(path.read_text("utf-8"))
    ]
    assert not found, "\n".join(found)
