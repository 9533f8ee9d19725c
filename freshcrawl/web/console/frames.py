"""Answers that show crawled HTML in a frame, where nothing can run and nothing can be sent.

Embed one with `<iframe sandbox="allow-same-origin">`. The policy repeats the sandbox, so it also
holds when the address is opened by itself. Without `allow-scripts` the origin gives the document
no power: it lets the console's own script reach in, and lets pictures load with the login.
"""

from starlette.responses import HTMLResponse, Response

_POLICY = (
    "sandbox allow-same-origin; default-src 'none'; img-src http: https: data:; "
    "media-src http: https:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'; style-src 'self' 'unsafe-inline'"
)
_OWN_STYLES = " http: https:; font-src http: https: data:"


def document(html: str, *, styles: bool = False) -> Response:
    """`styles` lets a fetched page load its site's style sheets and fonts, besides its pictures."""
    headers = {
        "Content-Security-Policy": _POLICY + _OWN_STYLES * styles,
        "Referrer-Policy": "no-referrer",  # many sites refuse a picture to another site's page
    }
    return HTMLResponse(html.encode(errors="replace"), headers=headers)
