"""`freshcrawl remove`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.commands.rollback import result_json, show_result
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json

_UNPUBLISHING = Template("remove.unpublishing", "Unpublishing")
_WOULD_MOVE = Template("remove.would_move", "--apply would move {old} to {new}.")
_MOVED = Template("remove.moved", "Moved {old} to {new}.")
_WOULD_FORGET = Template(
    "remove.would_forget",
    "--apply would forget {n:,} page of {name}.",
    "--apply would forget {n:,} pages of {name}.",
)
_FORGOT = Template("remove.forgot", "Forgot {n:,} page of {name}.", "Forgot {n:,} pages of {name}.")
_WOULD_DROP = Template(
    "remove.would_drop",
    "--apply would drop {n:,} waiting article.",
    "--apply would drop {n:,} waiting articles.",
)
_DROPPED = Template(
    "remove.dropped", "Dropped {n:,} waiting article.", "Dropped {n:,} waiting articles."
)
_WOULD_KEEP = Template(
    "remove.would_keep",
    "--apply would keep its {n:,} article in the CMS.",
    "--apply would keep its {n:,} articles in the CMS.",
)
_KEPT = Template(
    "remove.kept", "Kept its {n:,} article in the CMS.", "Kept its {n:,} articles in the CMS."
)
_UNCHANGED = Template("remove.unchanged", "Nothing was changed.")


class Command(ToolCommand):
    """Remove a source: forget its pages and its health, and move its file to seeds/removed/.

    Without --apply it only says what it would do. Running crawls stop fetching the source.
    """

    usage = "NAME [--articles keep|unpublish] [--apply] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("name", help="a source, as `status` names it")
        add(
            "--articles",
            choices=["keep", "unpublish"],
            default="keep",
            help="what becomes of its articles in the CMS (keep)",
        )
        add("--apply", action="store_true", help="remove it")
        add("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.monitor.removal import remove_source

        with (
            ArticleGate.open(self.config.cms) as gate,
            closing(open_frontier(self.config, self.settings)) as frontier,
            progress(_UNPUBLISHING()) as advance,
        ):
            done = remove_source(
                *(gate, frontier, self.config.seeds, opts.name),
                unpublish=opts.articles == "unpublish",
                apply=opts.apply,
                progress=advance,
            )
        if opts.json:
            files = {str(old): str(new) for old, new in done.files.items()}
            counts = {"pages": done.pages, "articles": done.articles, "waiting": done.waiting}
            about = {"source": opts.name, "applied": opts.apply, "files": files}
            say_json(about | counts | result_json(done.unpublished))
            return
        show_result(done.unpublished, opts.apply)
        for old, new in done.files.items():
            say((_MOVED if opts.apply else _WOULD_MOVE)(old=str(old), new=str(new)))
        say((_FORGOT if opts.apply else _WOULD_FORGET)(n=done.pages, name=opts.name))
        if done.waiting:
            say((_DROPPED if opts.apply else _WOULD_DROP)(n=done.waiting))
        if opts.articles == "keep":
            say((_KEPT if opts.apply else _WOULD_KEEP)(n=done.articles))
        if not opts.apply:
            say(_UNCHANGED())
