"""The gate's reasons for its verdicts, which the catalog stores."""

from freshcrawl.messages import Template

# The name of a stored article, which is the argument `article` below.
ARTICLE = Template("article", "article {id}")
DELETED_ARTICLE = Template("deleted_article", "a deleted article")
HELD_ARTICLE = Template("held_article", "a held article")
REJECTED_ARTICLE = Template("rejected_article", "a rejected article")
WAITING_ARTICLE = Template("waiting_article", "a waiting article")
EARLIER_LINE = Template("earlier_line", "an earlier line")
ARTICLE_WITH_URL = Template("article_with_url", "{article} ({url})")

# Why two articles are alike, which is the argument `grounds`.
SAME_URL = Template("same_url", "the URL is the same")
SAME_URL_ONLY = Template("same_url_only", "the URL is the same, but the title and the text are not")
SAME_TEXT = Template("same_text", "the text is the same")
SAME_TITLE = Template("same_title", "the title is the same")
SAME_WORDING = Template("same_wording", "{share:.0%} of the wording is the same")
SAME_WORDING_ESTIMATE = Template(
    "same_wording_estimate", "about {share:.0%} of the wording is the same"
)
ONE_NUMBER_DIFFERS = Template(
    "one_number_differs", "{share:.0%} of the wording is the same, but one number differs"
)
OWN_PARAGRAPHS = Template(
    "own_paragraphs",
    "{share:.0%} of the wording is the same, but each has a title and paragraphs of its own",
)
SAME_SITE = Template(
    "same_site", "{share:.0%} of the wording is the same, but both are from one site"
)
OWN_SUBJECTS = Template(
    "own_subjects",
    "{share:.0%} of the wording is the same, but they may be about different people or things",
)
REWRITE = Template(
    "rewrite", "it may be a rewrite: {count} names, numbers and rare words come in the same order"
)
CONTAINED = Template("contained", "{share:.0%} of the shorter text is in the longer one")
CONTAINED_ALIKE_TITLES = Template(
    "contained_alike_titles",
    "{share:.0%} of the shorter text is in the longer one, and the titles are alike",
)
CONTAINED_THROUGHOUT = Template(
    "contained_throughout",
    "{share:.0%} of the shorter text is in the longer one, from beginning to end",
)

# What the gate found, which is the argument `why`.
MATCHES = Template("matches", "it matches {article}: {grounds}")
URL_OF_DUPLICATE = Template(
    "url_of_duplicate", "its URL was a duplicate's, but now has another article"
)
SECOND_ADDRESS = Template("second_address", "its URL is a second address of {article}")
LISTS = Template("lists", "it is a list page that quotes {article}")
CLEANED_UP = Template("cleaned_up", "cleanup removed it as a duplicate of {article}")

# Articles that match another.
SKIPPED = Template("skipped", "already exists, skipped; {why}")
HELD = Template("held", "held for review; {why}")
HELD_MATCH_EDITED = Template(
    "held_match_edited", "held for review, since an editor has changed its match; {why}"
)
OVERWROTE = Template("overwrote", "overwrote its match; {why}")
NOTHING_TO_OVERWRITE = Template("nothing_to_overwrite", "nothing to overwrite; {why}")
UNCHANGED_SINCE_OVERWRITE = Template(
    "unchanged_since_overwrite", "has not changed since it overwrote its match"
)

# Articles that match nothing.
NO_MATCH = Template("no_match", "no stored article matches it")
NO_OTHER_MATCH = Template("no_other_match", "no other article matches it")
DEFERRED = Template("deferred", "stored as pending until the sweep")

# A source's filter and pace.
FILTERED = Template("filtered", "filtered out; {why}")
FILTERED_OLD = Template("filtered_old", "its date, {date}, is before filter.since")
FILTERED_SHORT = Template(
    "filtered_short",
    "it has {n:,} character, and filter.min_length is {limit:,}",
    "it has {n:,} characters, and filter.min_length is {limit:,}",
)
FILTERED_WORD = Template("filtered_word", 'it has "{word}", a word of filter.exclude')
FILTERED_NO_WORD = Template("filtered_no_word", "it has no word of filter.include ({words})")
WAITS = Template("waits", "waits for its turn in its source's pace")
WAITS_WITH_OLD_TEXT = Template(
    "waits_with_old_text", "waits with its earlier text, since the page has lost much of it"
)
RELEASED = Template("released", "published at its turn in its source's pace")
REJECTED_WAITING = Template("rejected_waiting", "rejected in review while it waited")

# Revisits.
UNCHANGED = Template("article_unchanged", "the article has not changed")
CHANGED = Template("article_changed", "the article has changed at its source")
FIELDS_NOT_WRITTEN = Template(
    "fields_not_written", "its text has not changed, and the row has other text, so the row stays"
)
MOVED = Template("moved", "moved here from {url}")
MOVED_AND_CHANGED = Template("moved_and_changed", "moved here from {url}, and changed")
HELD_ROW_EDITED = Template(
    "held_row_edited", "held for review: the source changed, but an editor has changed {article}"
)
HELD_NOTICE = Template(
    "held_notice", "held for review: a short, unrelated text has taken the place of {article}"
)
HELD_TEXT_LOST = Template(
    "held_text_lost", "held for review: the page has lost much of the text of {article}"
)
HELD_OTHER_TEXT = Template(
    "held_other_text", "held for review: another text has taken the place of {article}"
)
WHOLE_AGAIN = Template("whole_again", "its page is whole again")
BECAME_COPY = Template("became_copy", "unpublished, since an update has made it a copy; {why}")
NOT_AN_ARTICLE = Template("not_an_article", "its page has proved to be a list, or no article")
READ_AGAIN = Template(
    "read_again", "this version of freshcrawl reads the page differently; the editor's text stays"
)
STAYS_DELETED = Template("stays_deleted", "an editor deleted it, so it stays out")
STAYS_TRASHED = Template("stays_trashed", "an editor trashed it, so it stays out")

# Sites that are written to over HTTP. The first three are a `why`, and the others an `answer`.
CANNOT_UPDATE = Template(
    "cannot_update", "a publishing script cannot update {article}; change it in the CMS by hand"
)
UNCONFIRMED = Template(
    "unconfirmed",
    "the publishing script did not confirm the post ({answer}); look in the CMS, and accept it "
    "only if it is not there",
)
SCRIPT_REFUSED = Template(
    "script_refused", "the publishing script refused the post ({answer}); accept it to try again"
)
ANSWERED = Template("answered", "HTTP {status}: {words}")
NO_ANSWER = Template("no_answer", "no whole answer came: {cause}")
STOPPED_WHILE_SENDING = Template("stopped_while_sending", "freshcrawl was stopped as it sent it")

# What editors and other programs have done.
DELETED_BY_EDITOR = Template("deleted_by_editor", "an editor deleted it")
ROW_LOST = Template(
    "row_lost", "its row vanished together with many others; `freshcrawl refill` stores them again"
)
PUBLISHED_BY_EDITOR = Template("published_by_editor", "published by an editor")
ADDED_OUTSIDE = Template("added_outside", "added outside freshcrawl")
INHERITED = Template("inherited", "was in the CMS before freshcrawl")

# What an operator has done.
ACCEPTED = Template("accepted", "accepted in review")
REJECTED = Template("rejected", "already exists, skipped; rejected in review; {why}")
UPDATE_ACCEPTED = Template("update_accepted", "its update was accepted in review")
UPDATE_REJECTED = Template(
    "update_rejected", "its update was rejected in review, and the editor's text stays"
)
ACCEPTANCE_UNDONE = Template("acceptance_undone", "it was published by hand, and that was undone")
MATCH_PREFERRED = Template("match_preferred", "{article} was kept in its place")
SPARED = Template("spared", "an editor has spared it from cleanup")
RESTORED = Template("restored", "put back from a cleanup's backup")
ROLLED_BACK = Template(
    "rolled_back", "the run {run} was rolled back; it stays out until the page or the rules change"
)
SOURCE_REMOVED = Template("source_removed", "unpublished when its source was removed")
AWAITS_REFILL = Template("awaits_refill", "its row was lost, and it is stored when it next arrives")
STAYS_ROLLED_BACK = Template(
    "stays_rolled_back", "its text was taken back, and stays out until the page or the rules change"
)
BACK_AFTER_ROLLBACK = Template(
    "back_after_rollback", "published again, since the page or the source's rules have changed"
)
