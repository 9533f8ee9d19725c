"""Problems with TLS, and warnings about a source's site. The frontier stores these codes."""

from freshcrawl.messages import Template

CERTIFICATE_REJECTED = Template("certificate_rejected", "the certificate is not valid: {cause}")
UNKNOWN_ISSUER = Template(
    "certificate_unknown_issuer",
    "its issuer is unknown, or the site leaves out its intermediate certificate; name a file with "
    "the issuer's certificate in the source's ca_file, or set verify_certificates = false",
)
CERTIFICATE_OUT_OF_DATE = Template(
    "certificate_out_of_date",
    "it has expired or is not valid yet; check this machine's clock, or set the source's "
    "verify_certificates = false",
)
CERTIFICATE_OF_OTHER_HOST = Template(
    "certificate_of_other_host",
    "it is for another host; check the URL, or set the source's verify_certificates = false",
)
CERTIFICATE_ERROR = Template(
    "certificate_error",
    "OpenSSL gives the verification error {number}; the source's verify_certificates = false "
    "accepts any certificate",
)
TLS_FAILED = Template(
    "tls_failed",
    "the TLS handshake failed ({cause}); check that the port speaks HTTPS. An old server may need "
    "DOWNLOAD_TLS_MIN_VERSION or DOWNLOADER_CLIENT_TLS_CIPHERS",
)

RESERVED = Template("page_reserved", "it says {word}, and skip_reserved is on")
SITE_RESERVES = Template(
    "site_reserves",
    "pages such as {url} say {word}, which asks crawlers not to keep or reuse their text; "
    "ask the site for permission, or set skip_reserved = true to leave such pages out",
)

FAMILY_GIVEN_UP = Template(
    "family_given_up",
    "{n} pages in a row like {url} gave nothing new, so their links to each other are no longer "
    "followed; a pattern in links.deny spares those fetches, and links.give_up_after = 0 goes on",
)
PARAMETER_LEFT_OUT = Template(
    "parameter_left_out",
    "the parameter {name}, as in {url}, only gives copies of articles, so it is left out of links; "
    "links.give_up_after = 0 keeps it",
)
OF_GIVEN_UP_FAMILY = Template("of_given_up_family", "URLs like it gave nothing new")
