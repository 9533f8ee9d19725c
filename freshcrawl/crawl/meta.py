"""The keys that freshcrawl reads and sets in `Request.meta`."""

INLINE = "freshcrawl_inline"
"""Public. Fetch the request whenever it is yielded, as part of the page that yielded it."""

SOURCE = "freshcrawl_source"  # the name of the source
TRACKING_ID = "freshcrawl_tracking_id"  # its id in the VisitTracker
ROBOTS = "freshcrawl_robots"  # it fetches a robots.txt
REFERRER = "freshcrawl_referrer"  # the page that embeds it, which is sent after redirects too
SITEMAPS = "freshcrawl_sitemaps"  # those that its host's robots.txt names
RESOURCE = "freshcrawl_resource"  # the browser asked for it, to render a page
FEED = "freshcrawl_feed"  # it was announced as a feed or a sitemap
FEED_FIELDS = "freshcrawl_feed_fields"  # what a feed's entry says of its article
LIST = "freshcrawl_list"  # its position in one of the source's lists
CALLS = "freshcrawl_calls"  # a list, to which the browser adds the calls that the page makes
LOGIN = "freshcrawl_login"  # its LoginAttempt, or None if it is a part of the login
PAGE_MAXSIZE = "freshcrawl_page_maxsize"  # its limit if it proves not to be a feed or a sitemap
