"""Take the READMEs' screenshots, on made-up data: python -m tests.web.console.screenshots"""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.support import showcase
from tests.support.browser import chromium, logged_in
from tests.support.console import at_console

LOCALES = {"en": "en-GB", "zh": "zh-CN"}
WINDOW = {"viewport": {"width": 1280, "height": 935}, "device_scale_factor": 1.5}


def main():
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        showcase.fill(Path(scratch), pages_each=2000)
        with at_console(Path(scratch), FRESHCRAWL_CMS_PROFILE="article") as operator:
            for language, locale in LOCALES.items():
                page = logged_in(browser, operator.served.url, locale=locale, **WINDOW)
                image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
                few_colours = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
                few_colours.save(f"docs/images/console-{language}.png", optimize=True)


if __name__ == "__main__":
    main()
