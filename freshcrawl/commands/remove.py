"""`freshcrawl remove`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.commands.rollback import result_json, show_result
from freshcrawl.terminal import progress, say, say_json
from freshcrawl.wording import count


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
            progress("Unpublishing") as advance,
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
        steps = [("move", "Moved", f"{old} to {new}") for old, new in done.files.items()]
        steps.append(("forget", "Forgot", f"{count(done.pages, 'page')} of {opts.name}"))
        if done.waiting:
            steps.append(("drop", "Dropped", count(done.waiting, "waiting article")))
        if opts.articles == "keep":
            steps.append(("keep", "Kept", f"its {count(done.articles, 'article')} in the CMS"))
        for planned, past, what in steps:
            say(f"{past} {what}." if opts.apply else f"--apply would {planned} {what}.")
        if not opts.apply:
            say("Nothing was changed.")
