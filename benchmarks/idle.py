"""The CPU and memory of `serve --crawl` and all of its processes while nothing is due.

    python -m benchmarks.idle [--sources 20] [--spiders 1] [--seconds 180]

Each source is a local site of five articles. The CMS and the frontier are SQLite, and alerts are
checked every minute. The time begins once every article is stored. It needs Linux's /proc.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.cli import command_line, environment
from tests.support.inboxes import Webhook
from tests.support.project import Project
from tests.support.servers import wait_until
from tests.support.site import Site
from tests.support.unattended import children

ARTICLES = 5
SETTLING_SECONDS = 15


def cpu_seconds(pid):
    """Return the CPU time of a process and of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid):
    return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024


def lay_out(project, sources, spiders):
    code = "from freshcrawl import ArticleSpider\n"
    for number in range(sources + spiders):
        (site := Site()).news(ARTICLES)
        if number < sources:
            project.source(f"s{number}", site)
        else:
            code += f"class S{number}(ArticleSpider):\n"
            code += f"    name, start_urls = 's{number}', ['{site.url()}']\n"
    project.write("own.py", code)
    settings = f'alerts = "{Webhook(Site()).url}"\nSPIDER_MODULES = ["freshcrawl.spiders", "own"]'
    project.write("freshcrawl.toml", settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--sources", 20), ("--spiders", 1), ("--seconds", 180)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lay_out(project := Project(Path(folder)), options.sources, options.spiders)
        command = command_line("serve", "--crawl", "--port", 0)
        with subprocess.Popen(command, cwd=folder, env=environment()) as serve:
            try:
                wanted = (options.sources + options.spiders) * ARTICLES
                wait_until(lambda: len(project.rows()) == wanted, "the articles", 600)
                time.sleep(SETTLING_SECONDS)
                before = {pid: cpu_seconds(pid) for pid in (serve.pid, *children(serve.pid))}
                time.sleep(options.seconds)
                shares = []
                for pid, line in {serve.pid: "serve", **children(serve.pid)}.items():
                    shares.append((cpu_seconds(pid) - before.get(pid, 0)) / options.seconds)
                    print(f"{line.split()[-1]:<6} {shares[-1]:.2%} {megabytes(pid):4.0f} MB")
                print(f"all    {sum(shares):.2%} of a core")
            finally:
                serve.terminate()


if __name__ == "__main__":
    main()
