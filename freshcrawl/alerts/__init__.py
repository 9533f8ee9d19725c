"""Private: telling the owner when a problem begins and ends, through Apprise."""
