"""Debian's WordPress, installed into a MariaDB database and served by PHP on loopback."""

import json
import shutil
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from freshcrawl.database.address import CmsConfig
from tests.support.databases import sql
from tests.support.servers import free_port, missing, require, wait_for_port
from tests.support.serving import TOKEN

PACKAGE = Path("/usr/share/wordpress")
PLUGIN = Path(__file__).parents[2] / "integrations" / "wordpress" / "freshcrawl-gate"
PASSWORD = "editor-password"

_INSTALL = f"""
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Test site', 'admin', 'admin@example.com', true, '', '{PASSWORD}');
update_option('permalink_structure', '');
update_option('timezone_string', 'Asia/Shanghai');
update_option('show_avatars', 0);
"""
# WordPress sends no mail and fetches nothing, not even from itself.
_OFFLINE = """<?php
add_filter('pre_http_request', function () { return new WP_Error('offline'); });
add_filter('pre_wp_mail', '__return_false');
add_filter('use_block_editor_for_post', function () { return !isset($_GET['classic']); });
"""


class WordPress:
    """As a context manager it is installed and served. The plugin asks at `gate_port`."""

    def __init__(self, folder, database_url):
        self.folder = folder
        self.target = CmsConfig(database_url, "wordpress")
        self.port, self.gate_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._php = require("php", "php-cli")
        self._browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

    def __enter__(self):
        self._lay_out()
        self.php(_INSTALL, before="define('WP_INSTALLING', true);")
        command = [self._php, "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{self.port}"]
        with (self.folder / "server.log").open("w") as log:
            self._server = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        wait_for_port(self.port)
        return self

    def __exit__(self, *exception):
        self._server.kill()
        self._server.wait()

    def _lay_out(self):
        theme = PACKAGE / "wp-content" / "themes" / "twentytwentythree"
        if not theme.exists():
            missing("WordPress", "wordpress wordpress-theme-twentytwentythree php-mysql")
        content = self.folder / "wp-content"
        (content / "mu-plugins").mkdir(parents=True)
        (content / "mu-plugins" / "offline.php").write_text(_OFFLINE)
        shutil.copytree(theme, content / "themes" / theme.name)
        shutil.copytree(PLUGIN, content / "plugins" / PLUGIN.name)
        # These find wp-config.php from their own real path, so a link would lead to Debian's.
        shutil.copytree(
            PACKAGE / "wp-admin", self.folder / "wp-admin", ignore_dangling_symlinks=True
        )
        for script in PACKAGE.glob("*.php"):
            shutil.copy(script, self.folder)
        (self.folder / "wp-includes").symlink_to(PACKAGE / "wp-includes")
        (self.folder / "wp-config.php").write_text(self._config())

    def _config(self):
        address = self.target.address
        constants = {
            "DB_HOST": f"{address.host}:{address.port}",
            "DB_NAME": address.database,
            "DB_USER": address.user,
            "DB_PASSWORD": address.password,
            "DB_CHARSET": "utf8mb4",
            "WP_HOME": self.url,
            "WP_SITEURL": self.url,
            "WP_DEFAULT_THEME": "twentytwentythree",
            "WP_ENVIRONMENT_TYPE": "local",  # which allows application passwords without HTTPS
            "WP_HTTP_BLOCK_EXTERNAL": True,
            "DISABLE_WP_CRON": True,
            "AUTOMATIC_UPDATER_DISABLED": True,
            "FRESHCRAWL_GATE_URL": f"http://127.0.0.1:{self.gate_port}",
            "FRESHCRAWL_GATE_TOKEN": TOKEN,
        }
        lines = [f"define('{name}', {json.dumps(value)});" for name, value in constants.items()]
        ending = ["$table_prefix = 'wp_';", "require ABSPATH . 'wp-settings.php';"]
        return "\n".join(["<?php", *lines, *ending])

    def php(self, code, before="", **values):
        """Run code inside WordPress, with `values` as variables, and return what it returns."""
        script = (
            f"$_SERVER['HTTP_HOST'] = '127.0.0.1:{self.port}'; {before} require 'wp-load.php';"
            "wp_set_current_user(1); ob_start(); $result = (function () {"
            f"extract(json_decode(stream_get_contents(STDIN), true)); {code} }})();"
            "ob_end_clean(); echo json_encode($result);"
        )
        done = subprocess.run(
            [self._php, "-r", script],
            cwd=self.folder,
            input=json.dumps(values),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def api_user(self, role):
        """Make a user named after the role, and return the `USER:PASSWORD` of the REST API."""
        password = self.php(
            "$id = wp_insert_user(['user_login' => $role, 'user_pass' => 'x', 'role' => $role]);"
            "return WP_Application_Passwords::chunk_password("
            "WP_Application_Passwords::create_new_application_password($id, ['name' => 'a'])[0]);",
            role=role,
        )
        return f"{role}:{password}"

    def sql(self, statement, **parameters):
        return sql(self.target.url, statement, **parameters)

    def posts(self):
        """Return the title and the status of each post, by id."""
        rows = self.sql("SELECT ID, post_title, post_status FROM wp_posts WHERE post_type = 'post'")
        return {row[0]: tuple(row[1:]) for row in sorted(map(tuple, rows))}

    def empty(self):
        for table in ("posts", "postmeta", "comments", "term_relationships"):
            self.sql(f"DELETE FROM wp_{table}")

    def get(self, path, **form):
        """Return a page, keeping cookies. With `form`, post it."""
        data = urlencode(form).encode() if form else None
        with self._browser.open(self.url + path, data, timeout=60) as answer:
            return answer.read().decode()

    def log_in(self):
        self.get("/wp-login.php", log="admin", pwd=PASSWORD, redirect_to=self.url + "/")
