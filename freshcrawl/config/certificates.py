"""Reads the file that a source's `ca_file` names."""

import re
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from freshcrawl.config.config import Config
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

if TYPE_CHECKING:
    from OpenSSL.crypto import X509

_PEM = re.compile(rb"-BEGINCERTIFICATE-+([^-]+)-+END")  # once white space is gone

_UNREADABLE = Template(
    "ca_file_unreadable",
    "ca_file: cannot read {path} ({cause}); a relative path starts at the folder of source files",
)
_NO_CERTIFICATE = Template(
    "ca_file_has_no_certificate",
    "ca_file: {path} holds no certificate; save the issuer's certificate as PEM or DER",
)


def read_ca_file(name: str, config: Config) -> "list[X509]":
    """Return the certificates of a PEM or DER file, or raise a ConfigError."""
    from OpenSSL import crypto

    given = Path(name).expanduser()
    path = given if given.is_absolute() else config.seeds / name
    try:
        data = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ConfigError(_UNREADABLE(path=str(path), cause=cause)) from None
    with suppress(crypto.Error):  # an issuer's own site offers its certificate as DER
        return [crypto.load_certificate(crypto.FILETYPE_ASN1, data)]
    # An editor may have added a byte order mark or spaces, or saved the text as UTF-16.
    blocks = _PEM.findall(re.sub(rb"[^!-~]", b"", data))
    with suppress(ValueError, crypto.Error):
        if blocks:
            return [crypto.load_certificate(crypto.FILETYPE_ASN1, b64decode(b)) for b in blocks]
    raise ConfigError(_NO_CERTIFICATE(path=str(path)))
