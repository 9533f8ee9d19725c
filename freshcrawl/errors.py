"""The errors that reach a user as one line, each with its exit status."""


class FreshcrawlError(Exception):
    """A problem whose message names the cause and the fix, and holds no password."""

    exit_status = 1


class ConfigError(FreshcrawlError):
    """Bad usage or configuration: running again without a change cannot help."""

    exit_status = 2


class CmsError(FreshcrawlError):
    """The CMS database is unreachable or refused a read or a write."""


class FrontierError(FreshcrawlError):
    """The frontier's store is unreachable, damaged or of a newer version."""
