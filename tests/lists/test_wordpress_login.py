"""A source logs in at a real WordPress, whose posts are for members."""

from tests.support.site import paragraphs
from tests.support.wordpress import WordPress

# Guests get a teaser, as with any membership plugin. The third post that is read ends all sessions.
MEMBERS_ONLY = """<?php
add_filter('the_content', function ($text) {
    if (is_user_logged_in()) { return $text; }
    return explode('</p>', $text)[0] . '</p><p><a href="' . wp_login_url() . '">Members</a></p>';
}, 99);
add_action('wp_login', function () { update_option('logins', get_option('logins') + 1); });
add_action('wp_login_failed', function () { update_option('fails', get_option('fails') + 1); });
add_action('wp_footer', function () {
    if (is_single() && update_option('read', get_option('read') + 1) && get_option('read') == 3) {
        wp_destroy_all_sessions();
    }
});
"""
POSTS = """
wp_delete_post(1, true); wp_delete_post(2, true); wp_create_user('reader', 'reader-password');
foreach ($posts as $title => $text) {
    wp_insert_post(['post_title' => $title, 'post_content' => $text, 'post_status' => 'publish']);
}
"""
COUNTS = "return [(int) get_option('logins'), (int) get_option('fails')];"


def test_members_posts_arrive_whole_though_the_session_ends(mariadb_url, tmp_path, project):
    posts = {f"会员文章第{n}篇": "\n\n".join(paragraphs(n, chinese=True)) for n in range(6)}
    with WordPress(tmp_path / "wordpress", mariadb_url) as site:
        (site.folder / "wp-content/mu-plugins/members.php").write_text(MEMBERS_ONLY)
        site.php(POSTS, posts=posts)
        keys = f"""
            [[lists]]
            url = "{site.url}/?rest_route=/wp/v2/posts&per_page=4&page={{page}}"
            link = "{{link}}"
            [login]
            url = "{site.url}/wp-login.php"
            form = {{ log = "reader", pwd = "${{WP_PASSWORD}}" }}
            [links]
            max_depth = 1
            """
        project.write("seeds/blog.toml", keys)
        project.env["WP_PASSWORD"] = "wrong"
        assert "did not accept it" in project.crawl("blog", status=2).stderr
        project.env["WP_PASSWORD"] = "reader-password"
        assert project.crawl("blog").summary["errors"] == 0
        assert site.php(COUNTS) == [2, 1]
    assert {row["title"]: row["content"].count("<p>") for row in project.rows()} == dict.fromkeys(
        posts, 5
    )
