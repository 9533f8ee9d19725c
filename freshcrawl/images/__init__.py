"""Private: the copies of articles' images, in a folder that the CMS serves."""
