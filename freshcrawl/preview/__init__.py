"""Private: `preview` and `add`, which fetch pages as a crawl would and store nothing."""
