"""Places on loopback at which alerts arrive."""

import email
import email.policy
import json
import threading
from base64 import b64decode
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.support.site import Reply

SECRET = "s3cretT0ken"


class Webhook:
    """Takes JSON at a path of a Site. The path and the query are secrets."""

    def __init__(self, site):
        self.status, self._messages = 200, []
        path = f"/hook/{SECRET}?key={SECRET}"
        self.url = site.url(path)
        site.replies[path] = self._receive

    def _receive(self, hit):
        if self.status == 200:
            sent = json.loads(hit.body)
            self._messages.append(f"{sent['title']}\n{sent['message']}")
        return Reply("{}", self.status)

    def take(self):
        messages, self._messages = self._messages, []
        return messages


class _Smtp(StreamRequestHandler):
    def handle(self):
        self._say("220 ready")
        for line in self.rfile:
            verb, *words = line.decode().split()
            match verb.upper():
                case "EHLO":
                    self._say("250-ready\r\n250 AUTH PLAIN")
                case "AUTH":
                    login = tuple(b64decode(words[1]).decode().split("\0")[1:])
                    self._say("235 in" if login == self.server.login else "535 no")
                case "DATA":
                    self._say("354 go on")
                    data = b"".join(iter(self.rfile.readline, b".\r\n"))
                    mail = email.message_from_bytes(data, policy=email.policy.default)
                    self.server.mails.append(mail)
                    self._say("250 taken")
                case "QUIT":
                    return self._say("221 bye")
                case _:
                    self._say("250 fine")
        return None

    def _say(self, text):
        self.wfile.write(f"{text}\r\n".encode())


class MailServer(ThreadingTCPServer):
    """An SMTP server behind TLS, which takes one user and password."""

    daemon_threads = True

    def __init__(self, tls, login):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port, self.login, self.mails = self.server_address[1], login, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
