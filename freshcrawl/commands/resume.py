"""`resume`."""

from freshcrawl.commands import pause


class Command(pause.Command):
    """Fetch a paused source again."""

    pauses = False
