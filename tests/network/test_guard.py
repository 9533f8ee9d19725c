"""A crawled page cannot steer the crawler to a private address. Every server here is the test's."""

import ssl
import subprocess
from ipaddress import ip_address

import pytest

from freshcrawl.frontier.page import Outcome
from freshcrawl.network.guard import is_public
from tests.support.servers import require
from tests.support.site import Reply, article_html, list_html

FOLLOWS_ANYTHING = """
    import scrapy

    class Anything(scrapy.Spider):
        name = "anything"
        start_urls = [{url!r}]

        def parse(self, response):
            for href in response.css("a::attr(href)").getall():
                yield response.follow(href, dont_filter=True)
"""


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.2",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fd00::1",
        "fec0::1",
        "::ffff:127.0.0.1",
        "64:ff9b::10.0.0.1",
        "2002:c0a8:101::",
    ],
)
def test_these_addresses_are_private(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["1.2.3.4", "172.32.0.1", "2400::1", "64:ff9b::1.2.3.4"])
def test_these_addresses_are_public(address):
    assert is_public(ip_address(address))


def test_links_and_redirects_to_another_private_server_are_refused(project, new_site):
    site, inner = new_site(), new_site()
    secret = project.write("secret.html", article_html("A secret"))
    names = ["127.0.0.1", "localhost", "2130706433"]
    links = [f"http://{name}:{inner.port}/{name}" for name in names]
    site.put("/", list_html([*links, "/away", secret.as_uri()]))
    site.redirect("/away", inner.url("/redirected"))
    project.spider(FOLLOWS_ANYTHING.format(url=site.url()))

    done = project.crawl("anything")

    assert inner.connections == 0 and done.summary["errors"] == 4
    assert "FRESHCRAWL_ALLOW_PRIVATE" in done.stderr
    assert project.page(site, "/away", "anything").outcome is Outcome.REFUSED

    project.crawl("anything", "all", FRESHCRAWL_ALLOW_PRIVATE=inner.host)
    paths = {hit.path for hit in inner.take_hits()}
    assert paths == {"/127.0.0.1", "/2130706433", "/redirected"}


def test_a_start_url_a_feed_or_robots_txt_cannot_lead_to_one_either(project, new_site):
    moved, feed, robots, inner = (new_site() for _ in range(4))
    moved.redirect("/", inner.url())
    feed.put("/", f"<rss><item><link>{inner.url('/a')}</link></item></rss>")
    robots.redirect("/robots.txt", inner.url("/robots.txt"))
    for name, site in (("moved", moved), ("feed", feed), ("robots", robots)):
        project.source(name, site)
    assert project.crawl("sources").summary["errors"] == 3
    assert inner.connections == 0


def test_a_server_that_another_source_named_stays_private_to_this_one(project, new_site):
    intranet, site = new_site(), new_site()
    intranet.news(1)
    project.crawl(intranet)
    before = intranet.connections
    site.redirect("/", intranet.url())
    project.crawl(site)
    assert intranet.connections == before


def test_a_proxy_is_not_asked_for_a_private_address(project, new_site):
    site, proxy, inner = new_site(), new_site(), new_site()
    proxy.replies[site.url()] = Reply(status=302, headers={"Location": inner.url()})
    project.source("news", site, f'proxy = "{proxy.origin}"')
    project.crawl("news")
    assert [hit.path for hit in proxy.hits] == [site.url("/robots.txt"), site.url()]


def test_certificates_are_verified(project, new_site, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "1",
        "-subj",
        "/CN=127.0.0.1",
    ]
    command = [require("openssl", "openssl"), *request, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    site, inner = new_site(tls=tls), new_site(tls=tls)
    site.news(1)

    assert "the certificate is not valid" in project.crawl(site).stderr
    assert site.hits == []
    assert project.crawl(site, DOWNLOAD_VERIFY_CERTIFICATES=False).summary["new"] == 1
    site.redirect("/", inner.url())
    project.crawl(site, DOWNLOAD_VERIFY_CERTIFICATES=False)
    assert inner.connections == 0
