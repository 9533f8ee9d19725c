"""Why a page or a feed could not be read. The frontier stores these codes."""

from freshcrawl.messages import Template

TOO_MANY_TAGS = Template("page_too_many_tags", "the page has more than {limit:,} tags")
TOO_MANY_ATTRIBUTES = Template(
    "page_too_many_attributes", "a tag has more than {limit:,} attributes"
)
TOO_MANY_UNCLOSED = Template("page_too_many_unclosed", "the page leaves too many elements unclosed")
TOO_DEEP = Template("page_too_deep", "the page nests elements more than {limit:,} deep")

NESTED_ENTITIES = Template(
    "listing_nested_entities", "the XML defines entities in terms of other entities"
)
DAMAGED_GZIP = Template("listing_damaged_gzip", "the gzip data is damaged")
LISTING_TOO_LARGE = Template(
    "listing_too_large", "the listing is larger than {megabytes} MB unpacked"
)
TOO_MANY_ENTRIES = Template(
    "listing_too_many_entries", "the listing has more than {limit:,} entries"
)
TOO_MANY_LISTING_TAGS = Template(
    "listing_too_many_tags", "the listing has more than {limit:,} tags"
)
