"""The project's defaults. docs/reference.md describes them, and how to override each."""

from freshcrawl import __version__

FRESHCRAWL_DATA_DIR = "var"
FRESHCRAWL_SEEDS_DIR = "seeds"
FRESHCRAWL_CMS_URL = None
FRESHCRAWL_CMS_PROFILE = "article"
FRESHCRAWL_CMS_PREFIX = None
FRESHCRAWL_CMS_ROOT = None
FRESHCRAWL_CATALOG_URL = None
FRESHCRAWL_KEEP_VERSIONS = 10
FRESHCRAWL_KEEP_DAYS = 30
FRESHCRAWL_DEDUP = None
FRESHCRAWL_POLICY = "default"
FRESHCRAWL_BUDGET = None
FRESHCRAWL_RANK = "pagerank"
FRESHCRAWL_HOT_WORDS = None
FRESHCRAWL_LEASE_SECONDS = 30
FRESHCRAWL_ALLOW_PRIVATE = None
FRESHCRAWL_IMAGES_URL = None
FRESHCRAWL_SITE_URL = None
FRESHCRAWL_BROWSER = None
FRESHCRAWL_TOKEN = None
FRESHCRAWL_CONSOLE_HOSTS = None
FRESHCRAWL_ALERTS = None
FRESHCRAWL_ALERTS_DIGEST = None
FRESHCRAWL_ALERTS_LANGUAGE = None

BOT_NAME = "freshcrawl"
SPIDER_MODULES = ["freshcrawl.spiders"]
NEWSPIDER_MODULE = "freshcrawl.spiders"
COMMANDS_MODULE = "freshcrawl.commands"
SPIDER_LOADER_CLASS = "freshcrawl.spiderloader.SourceLoader"
SCHEDULER = "freshcrawl.scheduler.FrontierScheduler"
ADDONS = {
    "freshcrawl.config.layers.LayersAddon": 0,
    "freshcrawl.config.components.ComponentsAddon": 10,
}
EXTENSIONS = {
    "freshcrawl.network.guard.AddressGuard": 10,
    "freshcrawl.crawl.run.Run": 20,
    "freshcrawl.crawl.progress.ProgressExtension": 30,
}
DOWNLOADER_MIDDLEWARES = {
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "freshcrawl.middlewares.offsite.OffsiteMiddleware": 50,
    "freshcrawl.middlewares.login.LoginMiddleware": 55,
    "freshcrawl.middlewares.source.SourceMiddleware": 60,
    "freshcrawl.middlewares.robots.RobotsMiddleware": 100,
    "freshcrawl.middlewares.feeds.FeedFirstMiddleware": 530,
    "freshcrawl.middlewares.encoding.EncodingMiddleware": 540,
    "freshcrawl.middlewares.conditional.ConditionalMiddleware": 560,
    "freshcrawl.middlewares.identity.IdentityMiddleware": 565,
    "freshcrawl.middlewares.login.SessionCheckMiddleware": 568,
    "freshcrawl.middlewares.rendering.RenderingMiddleware": 570,
    "freshcrawl.middlewares.forwarding.ForwardingMiddleware": 575,
    "freshcrawl.middlewares.politeness.PolitenessMiddleware": 950,
}
SPIDER_MIDDLEWARES = {"freshcrawl.middlewares.collector.CollectorMiddleware": 10}
ITEM_PIPELINES = {
    "freshcrawl.pipelines.images.ImagesPipeline": 690,
    "freshcrawl.pipelines.url.UrlPipeline": 700,
    "freshcrawl.pipelines.hash.HashPipeline": 710,
    "freshcrawl.pipelines.simhash.SimHashPipeline": 720,
    "freshcrawl.pipelines.cms.CmsPipeline": 800,
    "freshcrawl.pipelines.redis.RedisOutputPipeline": 900,
}

# Polite.
USER_AGENT = f"freshcrawl/{__version__}"
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY = 0.5
DOWNLOAD_DELAY_JITTER = 0
CONCURRENT_REQUESTS_PER_DOMAIN = 2
CONCURRENT_REQUESTS = 64  # so that a few slow hosts cannot fill the downloader
# Scrapy asks for English, and a site in several languages would then not give its own.
DEFAULT_REQUEST_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
}

# Safe.
DOWNLOAD_HANDLERS = {
    **dict.fromkeys(("http", "https"), "freshcrawl.network.handler.GuardedHttpHandler"),
    **dict.fromkeys(("data", "file", "ftp", "s3")),
}
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_MAXSIZE = 15 * 1024 * 1024
DOWNLOAD_TIMEOUT = 30
REDIRECT_MAX_TIMES = 10
REMOTE_CONTROL_ENABLED = False
TELNETCONSOLE_ENABLED = False

# Scrapy starts this many tasks for every response, and a page seldom has a second article.
CONCURRENT_ITEMS = 1
FEED_EXPORT_ENCODING = "utf-8"
LOG_LEVEL = "INFO"
LOG_FORMATTER = "freshcrawl.crawl.progress.QuietLogFormatter"
RETRY_GIVE_UP_LOG_LEVEL = "DEBUG"  # the page's record is logged, with its cause
