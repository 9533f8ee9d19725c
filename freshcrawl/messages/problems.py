"""Why a visit to a page failed. The frontier stores these codes."""

from freshcrawl.messages import Template

# The download.
HOST_NOT_FOUND = Template("host_not_found", "the host's name does not resolve")
CONNECTION_REFUSED = Template("connection_refused", "the connection was refused")
CONNECTION_LOST = Template("connection_lost", "the connection was lost")
TIMED_OUT = Template("timed_out", "no whole answer within DOWNLOAD_TIMEOUT")
TOO_LARGE = Template("too_large", "larger than DOWNLOAD_MAXSIZE")
CUT_SHORT = Template("cut_short", "the answer was cut short")
BAD_CERTIFICATE = Template(
    "bad_certificate",
    "the certificate is not valid (DOWNLOAD_VERIFY_CERTIFICATES=false accepts any)",
)
HTTP_STATUS = Template("http_status", "HTTP {status}")
UNASKED_304 = Template("unasked_304", "HTTP 304 to a request that had no validator")
REQUEST_DROPPED = Template(
    "request_dropped", "a component dropped its request while it was being scheduled"
)

# What may be fetched.
ROBOTS_FORBIDS = Template("robots_forbids", "robots.txt forbids it")
ROBOTS_UNREADABLE = Template(  # only in stored data
    "robots_unreadable", "robots.txt could not be read ({cause}), so the host is left alone for now"
)
SITE_DOWN = Template("site_down", "the site is down or cannot be reached ({cause})")
SITE_FAILS = Template(
    "site_fails", "the site is down or overloaded: even its robots.txt could not be read ({cause})"
)
REDIRECTS_OFF_SITE = Template(
    "redirects_off_site", "it redirects to {host}, which is not in links.hosts"
)
NO_LONGER_AN_ARTICLE = Template("no_longer_an_article", "links.articles now leaves it out")
EXCLUDED_BY_PATTERNS = Template("excluded_by_patterns", "links.deny or links.allow leaves it out")
NOT_IN_ALLOWED_DOMAINS = Template(
    "not_in_allowed_domains", "it is outside the spider's allowed_domains"
)
PRIVATE_ADDRESS = Template(
    "private_address",
    "{host} is a private address ({address}) that no start URL names; "
    "if it is yours, add it to FRESHCRAWL_ALLOW_PRIVATE",
)
HOST_ASKED_FOR_PAUSE = Template("host_asked_for_pause", "{host} asked for a pause")
CRAWL_IS_STOPPING = Template("crawl_is_stopping", "the crawl is stopping")

# The browser.
BROWSER_FAILED = Template("browser_failed", "the browser failed ({cause})")
RENDERED_TOO_LARGE = Template(
    "rendered_too_large", "larger than DOWNLOAD_MAXSIZE, with all that its scripts fetch and write"
)
SCRIPTS_TOO_SLOW = Template(
    "scripts_too_slow", "its scripts did not finish within DOWNLOAD_TIMEOUT"
)
SCRIPT_REDIRECT_REFUSED = Template(
    "script_redirect_refused", "a script leaves the page, and redirects are not followed"
)

# The page's content.
SAYS_NOT_FOUND = Template("says_not_found", "the page says that it does not exist")
SAYS_OUT_OF_SERVICE = Template(
    "says_out_of_service", "the page says that the site is out of service"
)
EMPTY_PAGE = Template("empty_page", "the page is empty, or needs JavaScript (render = true)")
CAPTCHA = Template("captcha", "the site answered with a captcha or a robot check")
BARRIER = Template(
    "barrier", "a consent form, a login, a paywall or a password box stands in front of the article"
)
CONTENT_SELECTOR_MISSED = Template(
    "content_selector_missed", "the selector extract.content matches nothing"
)
LATER_PAGE_UNREADABLE = Template("later_page_unreadable", "{url}: {cause}")
ARTICLE_LOST = Template("article_lost", "no article was found where there used to be one")
REDIRECTS_TO_NO_ARTICLE = Template(
    "redirects_to_no_article", "it redirects to {url}, which is not an article"
)
MOVED = Template("page_moved", "it moved to {url}")

# The login.
LOGIN_FAILED = Template("login_failed", "the login at {url} failed: {cause}")
LOGIN_REFUSED = Template(
    "login_refused",
    "the site did not accept it; check the user name and the password in login.form, and that "
    "the form has no captcha",
)
LOGIN_LACKS_FIELD = Template(
    "login_lacks_field", "login.form lacks the password's field; the site's form has {fields}"
)
LOGIN_HAS_NO_BOX = Template(
    "login_has_no_box",
    "the page has no box for login.{key}; give the address of the page with the login form, or "
    "use a cookie instead",
)
LOGIN_POSTS_ELSEWHERE = Template(
    "login_posts_elsewhere",
    "its form sends the password to {url}; if you trust that address, make it login.url",
)
WOULD_LOG_OUT = Template("would_log_out", "it is the site's link for logging out")

# A list. monitor/ knows these by the start of their codes.
LIST_NOT_JSON = Template(
    "list_not_json", 'lists.items needs JSON or JSONP, and the answer begins with "{start}"'
)
LIST_BAD_PATH = Template("list_bad_path", "lists.{key} does not fit the answer: {error}")
LIST_HAS_NO_ITEM = Template(
    "list_has_no_item", "lists.items selects no item with a link; the answer has {keys}"
)
LIST_ITEMS_LACK_LINK = Template(
    "list_items_lack_link", "lists.link makes no link of any item; the first one has {keys}"
)
LIST_HAS_NO_LINK = Template(
    "list_has_no_link", "lists.url gives no link that links.allow, links.deny and links.hosts admit"
)
LIST_NEXT_IS_NO_ADDRESS = Template(
    "list_next_is_no_address",
    'lists.next gives "{value}", which is no address on the site; for a cursor, put {{cursor}} '
    "in url, form or json",
)

# The spider and the pipelines.
SLOW_PATTERN = Template(
    "slow_pattern",
    "the pattern '{pattern}' takes too long on \"{text}\"; "
    "simplify it, above all a repeat inside a repeat such as (a+)+",
)
SPIDER_RAISED = Template("spider_raised", "the spider raised {error}")
STORED_REQUEST_OUTDATED = Template(
    "stored_request_outdated", "its stored request no longer fits the spider: {error}"
)
IMAGE_NOT_WRITTEN = Template("image_not_written", "an image cannot be written to {path} ({cause})")
