"""The dotted paths in a released settings.py go on naming their components."""

import pytest
from scrapy.settings import Settings
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object

from freshcrawl.config.components import ComponentsAddon
from tests.support.site import article_html, list_html, paragraphs

RELEASED_TABLES = {
    "EXTENSIONS": [
        "network.guard.AddressGuard",
        "crawl.run.Run",
        "crawl.reporting.feedback.Feedback",
    ],
    "DOWNLOADER_MIDDLEWARES": [
        "middlewares.offsite.OffsiteMiddleware",
        "middlewares.source.SourceMiddleware",
        "middlewares.robots.RobotsMiddleware",
        "middlewares.encoding.EncodingMiddleware",
        "middlewares.conditional.ConditionalMiddleware",
        "middlewares.rendering.RenderingMiddleware",
        "middlewares.forwarding.ForwardingMiddleware",
        "middlewares.politeness.PolitenessMiddleware",
    ],
    "SPIDER_MIDDLEWARES": ["middlewares.collector.CollectorMiddleware"],
    "ITEM_PIPELINES": [
        "pipelines.images.ImagesPipeline",
        "pipelines.gate.UrlPipeline",
        "pipelines.gate.HashPipeline",
        "pipelines.gate.SimHashPipeline",
        "pipelines.gate.CmsPipeline",
        "pipelines.redis.RedisOutputPipeline",
    ],
}
RELEASED_SETTINGS = [
    ("SPIDER_LOADER_CLASS", "spiderloader.SourceLoader"),
    ("SCHEDULER", "scheduler.FrontierScheduler"),
    ("LOG_FORMATTER", "crawl.reporting.logformatter.QuietFormatter"),
    ("ADDONS", "config.layers.LayersAddon"),
    ("ADDONS", "config.components.ComponentsAddon"),
    ("DOWNLOAD_HANDLERS", "network.handler.GuardedHttpHandler"),
]
COMPONENTS = [
    (table, f"freshcrawl.{path}") for table, paths in RELEASED_TABLES.items() for path in paths
]


def project_settings():
    settings = Settings()
    settings.setmodule("freshcrawl.settings", priority="project")
    return settings


def enabled(table, given):
    settings = project_settings()
    settings.set(table, given, priority="spider")
    ComponentsAddon().update_settings(settings)
    return [load_object(each) for each in build_component_list(settings.getdict(table))]


@pytest.mark.parametrize(("table", "path"), COMPONENTS)
def test_a_released_path_drops_its_component_and_no_other(table, path):
    usual = enabled(table, {})
    assert load_object(path) in usual
    others = [each for each in usual if each is not load_object(path)]
    assert enabled(table, {path: None}) == others
    assert enabled(table, {**project_settings().getdict(table), path: None}) == others


@pytest.mark.parametrize(("table", "path"), COMPONENTS)
def test_a_released_path_moves_its_component_and_does_not_double_it(table, path):
    moved = enabled(table, {path: 1})
    assert moved[0] is load_object(path) and len(moved) == len(enabled(table, {}))


@pytest.mark.parametrize(("name", "path"), RELEASED_SETTINGS)
def test_a_released_path_loads_the_class_that_is_in_use(name, path):
    value = project_settings()[name]
    paths = [value] if isinstance(value, str) else [*value.keys(), *value.values()]
    in_use = [load_object(each) for each in paths if str(each).startswith("freshcrawl.")]
    assert load_object(f"freshcrawl.{path}") in in_use


def test_a_crawl_without_two_layers_by_their_released_paths_stores_a_copy(project, site):
    site.put("/", list_html(["/news/1.html", "/news/2.html"]))
    for path in ("/news/1.html", "/news/2.html"):
        site.put(path, article_html("One story at two addresses", paragraphs("the same")))
    dropped = (
        '{"freshcrawl.pipelines.gate.HashPipeline": null,'
        ' "freshcrawl.pipelines.gate.SimHashPipeline": null}'
    )
    assert project.crawl(site, ITEM_PIPELINES=dropped).summary["new"] == 2
