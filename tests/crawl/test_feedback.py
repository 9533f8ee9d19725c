import os
import pty
import subprocess

from tests.support.cli import command_line, environment


def test_a_terminal_shows_live_progress_and_a_summary_but_no_scrapy_log(project, site):
    site.news(4)
    reader, terminal = pty.openpty()
    command = command_line(*project.crawl_args(site, DOWNLOAD_DELAY=0.3))
    env = environment(TERM="xterm", COLUMNS=160)
    with subprocess.Popen(command, cwd=project.folder, env=env, stderr=terminal):
        os.close(terminal)
        screen = b""
        try:
            while chunk := os.read(reader, 4096):
                screen += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(reader)
    text = screen.decode()
    assert "1 fetched (" in text and "queued" in text and "finished after" in text
    assert "[scrapy." not in text
