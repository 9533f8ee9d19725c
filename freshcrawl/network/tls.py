"""Whom a crawl trusts, and why a TLS connection failed."""

from collections.abc import Sequence

import certifi
from OpenSSL import SSL, crypto
from service_identity import CertificateError, VerificationError

from freshcrawl.messages import Message, fetching

# OpenSSL's X509_V_ERR numbers.
_CAUSES = {
    **dict.fromkeys((2, 18, 19, 20, 21), fetching.UNKNOWN_ISSUER),
    **dict.fromkeys((9, 10), fetching.CERTIFICATE_OUT_OF_DATE),
}


class RejectedCertificate(Exception):
    """OpenSSL did not accept a certificate. The argument is its number for the cause."""


def add_trust(context: SSL.Context, extra: Sequence[crypto.X509]) -> None:
    """Trust certifi's roots and `extra`, beside the system's: Windows and macOS supply none."""
    context.load_verify_locations(certifi.where())
    store = context.get_cert_store()
    assert store is not None
    for certificate in extra:
        store.add_cert(certificate)
    if extra:  # an intermediate certificate is then enough, without its root
        store.set_flags(crypto.X509StoreFlags.PARTIAL_CHAIN)


def tls_problem(error: BaseException) -> Message | None:
    """Return why a download failed, if TLS is the cause."""
    # Twisted wraps the error of a connection in a list of reasons.
    reasons = [failure.value for failure in getattr(error.__cause__, "reasons", ())]
    for reason in (error, error.__cause__, *reasons):
        if isinstance(reason, RejectedCertificate):
            (number,) = reason.args
            known = _CAUSES.get(number)
            cause = known() if known else fetching.CERTIFICATE_ERROR(number=number)
            return fetching.CERTIFICATE_REJECTED(cause=cause)
        if isinstance(reason, VerificationError | CertificateError):
            return fetching.CERTIFICATE_REJECTED(cause=fetching.CERTIFICATE_OF_OTHER_HOST())
        if type(reason) is SSL.Error and reason.args and isinstance(reason.args[0], list):
            return fetching.TLS_FAILED(cause="; ".join(each[-1] for each in reason.args[0]))
    return None
