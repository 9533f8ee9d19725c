"""Every page of the manual is followed from top to bottom, in an empty folder.

`sh` blocks are run, with news.example replaced by a site on loopback. A `toml` or `python` block
whose first line is `# FILE` is saved under that name. `console` blocks need root or another
machine, and are not run.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from freshcrawl.config.seeds import check_source, read_source
from freshcrawl.targets.remote.script_profile import load_script_profile
from freshcrawl.targets.sql.profile import load_profile
from tests.support.cli import environment
from tests.support.cms_schemas import install
from tests.support.servers import free_port, wait_for_port
from tests.support.site import article_html, list_html

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w/]+\.(?:toml|py))\b")
EXAMPLE_DATABASE = "mysql://crawler:PASSWORD@127.0.0.1/blog"
EXAMPLE_RUN = "20260131-080000-3fa2"


class ManualRunner:
    """Runs the code blocks of a page. `replacements` maps example values to real ones."""

    def __init__(self, project, replacements):
        self.project, self.replacements = project, replacements
        path = f"{Path(sys.executable).parent}:{environment()['PATH']}"
        self.env = environment(PATH=path)
        self.servers = []

    def follow(self, language, text):
        for example, real in self.replacements.items():
            text = text.replace(example, real)
        if language in ("toml", "python") and (name := FILE_NAME.match(text)):
            self.save(name[1], text)
        elif language == "toml":
            self.check_fragment(text)
        elif language == "python":
            self.run([sys.executable, "-c", text])
        elif language == "sh":
            for line in text.replace("\\\n", "").splitlines():
                self.run_line(re.sub(r"\s+# .*", "", line))

    def save(self, name, text):
        path = self.project.write(name, text)
        if name.startswith("seeds/"):
            read_source(path.stem, [path])
        elif name == "freshcrawl.toml":
            self.run_line("freshcrawl list")

    def check_fragment(self, text):
        keys = tomllib.loads(text)
        if "table" in keys:
            load_profile(str(self.project.write("profile.toml", text)))
        elif "fields" in keys:
            load_script_profile(str(self.project.write("profile.toml", text)))
        else:
            check_source("example", {"start_urls": "news.example", **keys}, "the example")

    def run_line(self, line):
        if line.startswith("make "):  # its targets install packages; CI itself runs them
            self.run(["bash", "-c", f"{line} --dry-run -C {ROOT}"])
        elif line in ("freshcrawl serve", "freshcrawl serve --crawl"):
            port = self.replacements["8765"]
            command = [*line.split(), "--port", port]
            self.servers.append(subprocess.Popen(command, cwd=self.project.folder, env=self.env))
            wait_for_port(int(port))
            self.run_line(f"curl http://127.0.0.1:{port}/healthz")
        elif line.strip():
            self.run(["bash", "-o", "pipefail", "-c", line.replace("curl ", "curl --fail ")])

    def run(self, command):
        done = subprocess.run(
            command,
            cwd=self.project.folder,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, project, site, request):
    text = page.read_text("utf-8")
    paths = site.news(4)
    site.put("/2026/1.html", article_html("The first story of the year"))
    site.put("/", list_html([*paths, "/2026/1.html"]))
    replacements = {"https://news.example/": site.url(), "8765": str(free_port())}
    if EXAMPLE_DATABASE in text:
        replacements[EXAMPLE_DATABASE] = install(
            request.getfixturevalue("mariadb_url"), "wordpress"
        ).url
    if EXAMPLE_RUN in text:
        project.source("news", site)
        project.crawl("news")
        site.put("/2026/1.html", site.replies["/2026/1.html"].body.replace(b"first", b"best"))
        project.crawl("news", "all")
        replacements[EXAMPLE_RUN] = project.json("history", "--limit", "1")["run"]
    runner = ManualRunner(project, replacements)
    try:
        for language, block in BLOCK.findall(text):
            runner.follow(language, block)
    finally:
        for server in runner.servers:
            server.terminate()
            server.wait()


def test_the_chinese_readme_shows_the_same_commands_and_figures():
    def essentials(name):
        text = (ROOT / name).read_text("utf-8")
        blocks = [re.sub(r" +# .*", "", block) for _, block in BLOCK.findall(text)]
        return blocks, re.findall(r"\d\.\d+", text), re.findall(r"\((docs/[\w-]+\.md)", text)

    assert essentials("README.zh-CN.md") == essentials("README.md")
