"""Private, except for their paths in the settings. Each pipeline is one step to the CMS."""
