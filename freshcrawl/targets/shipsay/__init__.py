"""The target for ShipSay (船说CMS), which has books, chapters and text files, and no articles."""
