"""An add-on that spares a crawl the imports of extensions that are switched off."""

from scrapy.settings import BaseSettings

# Scrapy imports an extension to ask whether it is enabled. These cost a fifth of a second.
_SWITCHES = {
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
    "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
}


class LeanAddon:
    def update_settings(self, settings: BaseSettings) -> None:
        for extension, switch in _SWITCHES.items():
            if not settings.getbool(switch):
                settings["EXTENSIONS_BASE"].pop(extension, None)
