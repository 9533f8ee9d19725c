"""Alerts, sent to a webhook and a mail server on loopback."""

import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from datetime import time

import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from scrapy.settings import Settings

from freshcrawl.alerts import destinations
from freshcrawl.alerts.destinations import Destination, mail_url, signed
from freshcrawl.alerts.notifier import Notifier
from freshcrawl.config.config import Config
from freshcrawl.errors import ConfigError
from tests.network.test_tls import INTERMEDIATE, issue, server_file
from tests.support.inboxes import SECRET, MailServer, Webhook
from tests.support.site import Reply


def configured(folder, **given):
    settings = Settings()
    settings.setmodule("freshcrawl.settings", "project")
    settings.setdict(given, "cmdline")
    settings.freeze()
    with chdir(folder):
        return Config.from_settings(settings), settings


def test_cron_runs_tell_once_when_a_problem_begins_and_once_when_it_ends(project, site, new_site):
    webhook, failing = Webhook(new_site()), Webhook(new_site())
    project.env["FRESHCRAWL_ALERTS"] = f"{webhook.url}, {failing.url} nonsense://{SECRET}"
    project.settings["RETRY_TIMES"] = 0
    project.source("news", site)
    site.replies["/"], failing.status = Reply("", 403), 500

    done = project.crawl("sources", LOG_LEVEL="DEBUG")
    [alert] = webhook.take()
    assert "1 new problem" in alert and "news: the site blocks us" in alert
    assert "An alert was not sent (webhook at 127.0.0.1)" in done.stderr
    doctor = project.run("doctor")
    assert "refused with the code 500" in doctor.stdout and "(nonsense)" in doctor.stdout
    kept = (project.folder / "var" / "alerts.json").read_text()
    assert SECRET not in done.stderr + doctor.stdout + doctor.stderr + kept

    # Only the destination that missed it gets it now.
    failing.status = 200
    project.crawl("sources")
    assert (webhook.take(), failing.take()) == ([], [alert])
    assert "code 500" not in project.run("doctor").stdout

    site.news(2)
    project.env["FRESHCRAWL_ALERTS_LANGUAGE"] = "zh_CN"
    project.crawl("sources", "all")
    [ending] = webhook.take()
    assert "1 个问题已消除" in ending and "news" in ending

    # The CMS's problem is told, and not also that the crawl failed of it.
    project.env["FRESHCRAWL_CMS_URL"] = "mysql://u:hunter2@127.0.0.1:0/cms"
    project.crawl("sources", status=2)
    [alert] = webhook.take()
    assert "出现 1 个新问题" in alert and "端口" in alert and "hunter2" not in alert

    del project.env["FRESHCRAWL_CMS_URL"]
    project.crawl("sources", status=2, FRESHCRAWL_CMS_PROFILE="wordpres")
    ending, alert = webhook.take()
    assert "已消除" in ending and "`crawl sources` 运行失败" in alert


@pytest.mark.slow
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_workers_that_check_at_once_send_one_alert_and_one_digest(tmp_path, site, store, request):
    webhook = Webhook(site)
    site.delay = 0.1
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "broken.toml").write_text("start_urls = [")
    given = {"FRESHCRAWL_ALERTS": webhook.url, "FRESHCRAWL_ALERTS_DIGEST": "0:00"}
    if store == "redis":
        given["REDIS_URL"] = request.getfixturevalue("redis_server").url
    # On Redis each stands for a machine, with a data folder of its own.
    folders = [f"var{n}" if store == "redis" else "var" for n in range(4)]
    workers = [Notifier(*configured(tmp_path, FRESHCRAWL_DATA_DIR=f, **given)) for f in folders]

    assert workers[0].check({}, confirmed=()) == {"source:broken:broken_file"}
    [digest] = webhook.take()
    assert "the last 24 hours" in digest and "All sources: 0 new" in digest
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda worker: worker.check({}), workers))
    [alert] = webhook.take()
    assert "broken: its file has a mistake" in alert


def test_a_frontier_that_is_down_is_told_once(tmp_path, site):
    webhook = Webhook(site)
    (tmp_path / "var").mkdir()
    (frontier := tmp_path / "var" / "frontier.sqlite3").write_text("damaged" * 100)
    notifier = Notifier(*configured(tmp_path, FRESHCRAWL_ALERTS=webhook.url))
    for _ in range(2):
        notifier.check({"crawl sources": "it failed of the frontier"})
    [alert] = webhook.take()
    assert "1 new problem" in alert and "the frontier cannot be used" in alert
    frontier.unlink()
    notifier.check({})
    assert "1 problem has ended" in webhook.take()[0]

    # A check that does not ask the CMS cannot know that it is back.
    notifier.check({}, find_cms_error=lambda config: "the CMS is down")
    assert notifier.check({}, find_cms_error=None) == {"cms"}
    [alert] = webhook.take()
    assert "1 new problem" in alert
    notifier.check({})
    assert "1 problem has ended" in webhook.take()[0]


@pytest.mark.slow
def test_mail_goes_over_tls_with_the_password_as_it_was_typed(tmp_path, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(server_file(tmp_path))
    roots = b"".join(
        each.public_bytes(Encoding.PEM) for each in (INTERMEDIATE, issue("root", "root"))
    )
    (tmp_path / "roots.pem").write_bytes(roots)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    login = ("me+news@site.test", "p@ss w/rd+%41&#?")
    with MailServer(tls, login) as server:
        monkeypatch.setattr(destinations, "_IMPLICIT_TLS_PORTS", (str(server.port),))
        place = f"127.0.0.1:{server.port}"
        assert Destination(mail_url(*login, place, "you@site.test")).send("标题", "正文") is None
        wrong = Destination(mail_url(login[0], "wrong", place)).send("a", "b")
    [mail] = server.mails
    assert (mail["To"], mail["Subject"]) == ("you@site.test", "标题")
    assert "正文" in mail.get_body().get_content()
    assert "refused the login" in wrong


@pytest.mark.parametrize(
    ("given", "label", "fields"),
    [
        (
            signed("https://oapi.dingtalk.com/robot/send?access_token=Ab12", "SECcd34"),
            "DingTalk",
            {"token": "Ab12", "secret": "SECcd34"},
        ),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=Ab-12", "WeCom", {"key": "Ab-12"}),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/Ab-12", "Feishu", {"token": "Ab-12"}),
        (
            mail_url("me@qq.com", "a@b"),
            "e-mail to me@qq.com",
            {"smtp_host": "smtp.qq.com", "password": "a@b"},
        ),
        (
            mail_url("me@163.com", "a"),
            "e-mail to me@163.com",
            {"smtp_host": "smtp.163.com", "port": 465},
        ),
        (mail_url("me@gmail.com", "a"), "e-mail to me@gmail.com", {"smtp_host": "smtp.gmail.com"}),
        (
            mail_url("me@a.test", "a", "mx.a.test:587"),
            "e-mail to me@a.test",
            {"secure_mode": "starttls", "port": 587},
        ),
    ],
)
def test_apprise_reads_the_addresses_that_people_paste(given, label, fields):
    """Nothing is sent."""
    [service] = Destination(given)._client()
    assert {name: getattr(service, name) for name in fields} == fields
    assert Destination(given).label == label


def test_the_settings_take_urls_with_commas_inside_and_times_as_people_write_them(tmp_path):
    given = "mailto://a.test?to=x@a.test,y@a.test，feishu://b  wecombot://c,"
    config, _ = configured(tmp_path, FRESHCRAWL_ALERTS=given, FRESHCRAWL_ALERTS_DIGEST="8：30")
    assert config.alerts == ("mailto://a.test?to=x@a.test,y@a.test", "feishu://b", "wecombot://c")
    assert config.alerts_digest == time(8, 30)
    with pytest.raises(ConfigError, match="FRESHCRAWL_ALERTS_DIGEST: should be a time of day"):
        configured(tmp_path, FRESHCRAWL_ALERTS_DIGEST=True)
