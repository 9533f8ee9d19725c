"""One real WordPress crawled into a second, which a reader then compares with it in a browser."""

from contextlib import ExitStack

import pytest

from tests.support.browser import chromium
from tests.support.faulty_proxy import FaultyProxy, at_random
from tests.support.prose import paragraphs
from tests.support.wordpress import WordPress

POSTS = [
    ("国产芯片 R&D 投入再创新高", "科技", ["芯片", "R&D"]),
    ("城市地铁新线今日开通", "本地", ["交通", "地铁"]),
    ("研究人员发现“超级地球”", "科技", ["天文"]),
    ("老街改造保留了哪些记忆？", "本地", ["交通", "老街"]),
    ("秋季电影市场回暖", "文化", ["电影"]),
]
_SET_UP = """
update_option('blogname', '每日新闻');
update_option('permalink_structure', '/%postname%/');
delete_option('rewrite_rules');
wp_delete_post(1, true);
wp_delete_post(2, true);
wp_insert_user(['user_login' => 'lin', 'display_name' => '林编辑', 'user_pass' => 'x',
    'role' => 'author']);
"""
_WRITE = """
require_once ABSPATH . 'wp-admin/includes/admin.php';
$picture = function ($name, $shade) {
    $image = imagecreatetruecolor(480, 270);
    imagefill($image, 0, 0, $shade * 0x1f3b57 % 0xffffff);
    imagefilledellipse($image, 240, 135, 40 + 15 * $shade, 120, 0xffffff);
    imagepng($image, $file = wp_tempnam());
    return media_handle_sideload(['name' => "$name.png", 'tmp_name' => $file]);
};
foreach ($posts as $n => [$title, $category, $tags, $lines]) {
    $image = wp_get_attachment_image($picture("photo-$n", 2 * $n + 1), 'full');
    $blocks = array_map(fn ($line) => "<p>$line</p>", $lines);
    array_splice($blocks, 2, 0, ['<h2>背景</h2>', "<figure class='wp-block-image'>$image"
        . '<figcaption>资料图片</figcaption></figure>']);
    $id = wp_insert_post(['post_title' => $title, 'post_name' => "story-$n",
        'post_content' => implode("\\n", $blocks), 'post_status' => 'publish',
        'post_excerpt' => "编辑为第 $n 篇文章写的摘要，与正文的开头不同。",
        'post_date' => '2024-05-1' . $n . ' 0' . (3 + $n) . ':30:00',
        'post_author' => get_user_by('login', 'lin')->ID,
        'post_category' => [wp_create_category($category)], 'tags_input' => $tags]);
    set_post_thumbnail($id, $picture("cover-$n", 2 * $n + 2));
}
"""


def installed(stack, folder, mariadb):
    site = stack.enter_context(WordPress(folder, mariadb.new_database()))
    site.php(_SET_UP)
    return site


@pytest.fixture(scope="module")
def origin(mariadb, tmp_path_factory):
    with ExitStack() as stack:
        site = installed(stack, tmp_path_factory.mktemp("origin"), mariadb)
        lines = ([line.replace(" ", "") for line in paragraphs(n, chinese=True)] for n in range(9))
        site.php(_WRITE, posts=[(*post, next(lines)) for post in POSTS])
        yield site
