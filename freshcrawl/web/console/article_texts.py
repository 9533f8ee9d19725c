"""The English texts of the pages about articles, their versions and runs. See texts.py."""

from freshcrawl.messages import Template

ARTICLE_TEMPLATES = (
    Template("nav.runs", "Runs"),
    Template("articles.source", "Source"),
    Template("articles.day", "Day of arrival"),
    Template("articles.all_days", "All days"),
    Template("articles.arrived_on", "Arrived {day}"),
    Template("articles.export_csv", "Export for Excel"),
    Template("articles.export_lines", "Export as JSON Lines"),
    Template("articles.named", "“{title}”"),
    Template("record.deleted", "Deleted"),
    Template("record.withdrawn", "Taken back"),
    Template("article.at_source", "Open at its source"),
    Template("article.in_cms", "Open in the CMS"),
    Template("article.reader", "The article as it will appear"),
    Template("article.player", "An embedded player, which runs only on your site"),
    Template("article.fetch_again", "Fetch it again"),
    Template("article.let_in", "Let it in again"),
    Template(
        "article.text_gone", "Its row is no longer in the CMS, and no copy of its text was kept."
    ),
    Template("article.no_text", "Its text was not kept."),
    Template("article.trashed", "It is in the CMS's trash, where it can be restored."),
    Template("article.hidden", "It is in the CMS, but not published, so readers do not see it."),
    Template(
        "article.no_link",
        "For a link to it in the CMS, give the site's public address in Settings. For a table of "
        "your own, give an article's address with `{{id}}` in place of its number.",
    ),
    Template("notice.not_deleted", "It is not missing any more, so nothing was fetched."),
    Template("notice.judged_again", "Its text was still kept, and has been judged again."),
    Template(
        "notice.let_in", "No crawl reads its page, so it will be stored when it is next sent."
    ),
    Template(
        "notice.let_in_paused", "Its source is paused. It will be fetched once you resume that."
    ),
    Template(
        "notice.version_restored",
        "Version {n} was restored. The text that it replaced is kept too.",
    ),
    Template("refusal.no_run", "No such run is kept."),
    Template("refusal.no_version", "That version is no longer kept."),
    Template("versions.title", "Versions"),
    Template("versions.number", "Version {number}"),
    Template("versions.current", "Version {number} (current)"),
    Template("versions.by_editor", "Written by an editor"),
    Template("versions.compare", "Compare"),
    Template("versions.beside", "Beside: {version}"),
    Template("versions.restore", "Restore this version"),
    Template(
        "versions.restore_hint",
        "A restored version stays until the page or the source's rules change. The text that it"
        " replaces is kept, even an editor's.",
    ),
    Template("detail.tags", "Tags"),
    Template("detail.source_category", "Category at its source"),
    Template("detail.summary", "Summary"),
    Template("detail.cover", "Cover"),
    Template("detail.extra", "Other fields"),
    Template(
        "runs.lead",
        "What was written to the CMS in the last day. Open a run to take it back.",
        "What was written to the CMS in the last {n} days. Open a run to take it back.",
    ),
    Template("runs.none", "No runs yet"),
    Template(
        "runs.none_text",
        "Each crawl or decision that changes an article in the CMS is listed here.",
    ),
    Template("runs.roll_back", "Roll back…"),
    Template("runs.confirm_title", "Roll this run back?"),
    Template(
        "runs.confirm_text",
        "What it added is taken from your readers, and what it changed is restored. A row that "
        "has changed since is spared. The rollback can be rolled back too.",
    ),
    Template("runs.confirm", "Roll back now"),
    Template("runs.plan_all", "Preview the whole run"),
    Template("runs.would", "What a rollback would do"),
    Template("runs.would_here", "What a rollback would do with the articles on this page"),
    Template("runs.done", "The run was rolled back"),
    Template("runs.take_back", "Take this rollback back"),
    Template("runs.more_spared", "The run's own pages list the other rows that are spared."),
    Template("runs.nothing_left", "Nothing of this run is left to take back"),
    Template("runs.nothing_here", "Nothing on this page is left to take back"),
    Template(
        "runs.nothing_left_text", "The articles are as the run found them, or no longer published."
    ),
    Template("task.rollback", "Rollback of {subject}"),
    Template("task.rollback_plan", "Preview of rolling back {subject}"),
    Template("step.unpublish", "Unpublish"),
    Template("step.restore", "Restore"),
    Template("step.remove", "To a backup"),
    Template("step.put_back", "Put back"),
    Template("step.spare", "Spared"),
    Template("run_count.new", "{n} new"),
    Template("run_count.updated", "{n} updated"),
    Template("run_count.published", "{n} published"),
    Template("run_count.unpublished", "{n} unpublished"),
    Template("run_count.removed", "{n} moved to a backup"),
    Template("run_count.restored", "{n} put back"),
    Template("run_kind.crawl", "Crawl"),
    Template("run_kind.watch", "An hour of crawling"),
    Template("run_kind.publish", "Import"),
    Template("run_kind.sweep", "Sweep for duplicates"),
    Template("run_kind.review", "Review"),
    Template("run_kind.cleanup", "Cleanup"),
    Template("run_kind.undo", "Undo of a cleanup"),
    Template("run_kind.rollback", "Rollback"),
    Template("run_kind.restore", "Restored version"),
    Template("run_kind.remove", "Removal of a source"),
    Template("run_kind.refill", "Refill"),
)
