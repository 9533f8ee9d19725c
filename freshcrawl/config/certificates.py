"""Reads the file that a source's `ca_file` names."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from freshcrawl.config.config import Config
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_UNREADABLE = Template(
    "ca_file_unreadable",
    "ca_file: cannot read {path} ({cause}); a relative path starts at the folder of source files",
)
_NO_CERTIFICATE = Template(
    "ca_file_has_no_certificate",
    "ca_file: {path} holds no certificate; save the issuer's certificate as PEM or DER",
)


def read_ca_file(name: str, config: Config) -> "list[Certificate]":
    """Return the certificates of a PEM or DER file, or raise a ConfigError."""
    from cryptography import x509

    given = Path(name).expanduser()
    path = given if given.is_absolute() else config.seeds / name
    try:
        data = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ConfigError(_UNREADABLE(path=str(path), cause=cause)) from None
    with suppress(ValueError):  # an issuer's own site offers its certificate as DER
        return [x509.load_der_x509_certificate(data)]
    # An editor may have added a byte order mark or spaces, or saved the text as UTF-16.
    lines = re.sub(rb"[^\r\n -~]", b"", data).splitlines()
    try:
        return x509.load_pem_x509_certificates(b"\n".join(filter(None, map(bytes.strip, lines))))
    except ValueError:
        raise ConfigError(_NO_CERTIFICATE(path=str(path))) from None
