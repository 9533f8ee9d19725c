"""Forms that could not be carried out, kept so that nothing typed is lost.

They stay on the server, because a form may hold a password. The page gets only a random key.
"""

import secrets
import threading
from typing import NamedTuple

from starlette.datastructures import ImmutableMultiDict

_KEPT_FORMS = 16  # anyone may send one, of up to 4 MB


class UnsentForm(NamedTuple):
    """A form's fields, and the path that it was sent to."""

    path: str
    fields: ImmutableMultiDict[str, str]


class UnsentForms:
    """The latest of them, by key. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._forms: dict[str, UnsentForm] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._forms

    def keep(self, form: UnsentForm) -> str:
        key = secrets.token_urlsafe(16)
        with self._lock:
            self._forms[key] = form
            if len(self._forms) > _KEPT_FORMS:
                del self._forms[next(iter(self._forms))]
        return key

    def take(self, key: str) -> UnsentForm | None:
        """Return a form only once, so that a second click does not repeat it."""
        with self._lock:
            return self._forms.pop(key, None)
