"""How extraction refuses a page."""


class Unreadable(Exception):
    """The input is past a stated limit or is damaged. The message is the reason, in one line."""
