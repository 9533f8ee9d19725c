"""A person at the console, without a browser: cookies, forms and redirects over real HTTP."""

import http.client
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import lxml.html

from tests.support.servers import wait_until
from tests.support.serving import TOKEN, serving


@dataclass
class Answer:
    path: str
    status: int
    headers: http.client.HTTPMessage
    body: str

    def select(self, css):
        return lxml.html.fromstring(self.body).cssselect(css)

    def texts(self, css):
        return [" ".join(each.text_content().split()) for each in self.select(css)]

    @property
    def text(self):
        return self.texts("main")[0]


class Operator:
    def __init__(self, served, **headers):
        self.served, self.headers, self.cookies = served, headers, {}

    def send(self, method, path, body=None, **headers):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        given = {"Accept": "text/html", "Cookie": cookie} | self.headers | headers
        with closing(http.client.HTTPConnection("127.0.0.1", self.served.port)) as connection:
            connection.request(
                method, path, body, {k.replace("_", "-"): v for k, v in given.items()}
            )
            answer = connection.getresponse()
            for line in answer.headers.get_all("Set-Cookie", []):
                self.cookies |= {name: each.value for name, each in SimpleCookie(line).items()}
            return Answer(path, answer.status, answer.headers, answer.read().decode())

    def get(self, path, **headers):
        return self._followed(self.send("GET", path, **headers))

    def post(self, path, fields, **headers):
        return self._followed(self.send("POST", path, urlencode(fields, doseq=True), **headers))

    def _followed(self, answer):
        if answer.status != 303:
            return answer
        return self.get(answer.headers["Location"].partition("#")[0])

    def submit(self, page, action, changes=None, nth=0, **headers):
        """Send one of a page's forms as it stands, but for `changes`. None unticks a box."""
        fields = dict(page.select(f'form[action="{action}"]')[nth].form_values()) | (changes or {})
        return self.post(action, {k: v for k, v in fields.items() if v is not None}, **headers)

    def log_in(self):
        return self.submit(self.get("/"), "/login", {"token": TOKEN})

    def finished(self, page):
        """Return a task's page once it has stopped refreshing."""
        wait_until(lambda: "Refresh" not in self.get(page.path).headers, "the task's end")
        return self.get(page.path)


@contextmanager
def at_console(folder, **settings):
    """Serve a data folder, whose source files are in its `seeds`, and log in."""
    ours = {"FRESHCRAWL_SEEDS_DIR": str(folder / "seeds"), "DOWNLOAD_DELAY": 0}
    with serving(folder, **ours | settings) as served:
        operator = Operator(served)
        operator.log_in()
        yield operator
