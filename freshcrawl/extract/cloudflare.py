"""Undoes Cloudflare's masking of anything that looks like an e-mail address."""

MASKED_TEXT = "data-cfemail"  # the attribute
MASKED_LINK = "/cdn-cgi/l/email-protection#"


def unmask(digits: str | None) -> str:
    """Return the text for hexadecimal `digits`, whose first byte is an XOR key for the others."""
    try:
        key, *masked = bytes.fromhex(digits or "")
        return bytes(byte ^ key for byte in masked).decode()
    except ValueError:
        return ""
