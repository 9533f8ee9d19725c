"""Why a page or a feed could not be read. The frontier stores these codes."""
