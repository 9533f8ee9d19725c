"""A real nginx on loopback, serving one folder."""

import os
import subprocess
from contextlib import contextmanager

from tests.support.servers import free_port, require, wait_for_port

CONFIG = """
daemon off; pid nginx.pid; error_log error.log; {user}
events {{}}
http {{
  types {{ text/html html; text/css css; application/xml xml; }}
  default_type application/octet-stream;
  log_format short '$status $request_uri'; access_log access.log short;
  keepalive_requests 100000;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {{ listen 127.0.0.1:{port}; root "{root}"; index {index}; }}
}}
"""


@contextmanager
def nginx(root, folder, index="index.html"):
    """Yield the server's URL. Its access.log, of statuses and paths, is in `folder`."""
    program, port = require("nginx", "nginx-light"), free_port()
    folder.mkdir(parents=True, exist_ok=True)
    user = "user root;" if os.geteuid() == 0 else ""  # or its worker cannot read root's folders
    (folder / "nginx.conf").write_text(CONFIG.format(user=user, port=port, root=root, index=index))
    with subprocess.Popen([program, "-p", folder, "-e", "error.log", "-c", "nginx.conf"]) as server:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()
