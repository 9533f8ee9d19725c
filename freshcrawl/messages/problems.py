"""Why a visit to a page failed. The frontier stores these codes."""
