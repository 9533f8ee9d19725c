"""Why a book's list or a chapter could not be read. The frontier stores these codes."""

from freshcrawl.messages import Template

NO_TEXT_YET = Template("chapter_has_no_text", "the chapter has no text yet, so it is tried again")
OTHER_CHAPTER = Template(
    "page_has_other_chapter", 'the page now shows another chapter than "{title}"'
)
LIST_PAGE_FAILED = Template("chapter_list_failed", "the chapter list's page {url} failed: {cause}")
LIST_TOO_LONG = Template(
    "chapter_list_too_long",
    "the chapter list has more than {pages:,} pages or {chapters:,} chapters",
)
CHAPTERS_MISSED = Template(
    "chapters_selector_missed",
    "serial.chapters matches no link in this book's list; correct it or remove it",
)
CHAPTERS_FAIL = Template(
    "chapters_fail", "{count} chapters in a row failed, so the rest wait; the last one: {cause}"
)
ONLY_IMAGES = Template(
    "chapter_has_only_images", "the chapter has only images, and this CMS stores only text"
)
PART_OF_BOOK = Template("part_of_book", "it is part of a book, whose chapter list is watched")
FINISHED_BOOK = Template("finished_book", "Its book is finished, so it is seldom checked.")
NO_COVER = Template("book_has_no_cover", "the cover {url} is left out: {cause}")
NOT_AN_IMAGE = Template("cover_is_no_image", "the answer is not an image")
