"""Keep a CMS in step with its source sites, and never publish an article twice."""

__version__ = "0.1.0"
