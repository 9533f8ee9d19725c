"""The language of the person who runs a command."""

import locale
import os
import sys
from collections.abc import Mapping

from freshcrawl.messages.relay import RELAY_VARIABLE
from freshcrawl.messages.translation import Language


def user_language(environment: Mapping[str, str] = os.environ) -> Language:
    """Choose as gettext does, or by the display language of Windows. A task has the console's."""
    if (chosen := environment.get(RELAY_VARIABLE)) in tuple(Language):
        return Language(chosen)
    name = next(filter(None, map(environment.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if name in ("C", "POSIX"):  # the way in which a script asks for English, whatever LANGUAGE says
        return Language.EN
    for each in (*environment.get("LANGUAGE", "").split(":"), name or _windows_locale()):
        code = each.replace("-", "_").partition(".")[0].partition("_")[0].lower()
        if code in tuple(Language):
            return Language(code)
    return Language.EN


def _windows_locale() -> str:
    if sys.platform != "win32":
        return ""
    import ctypes

    return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
