"""One real WordPress crawled into a second, which a reader then compares with it in a browser."""

import random
from contextlib import ExitStack

import pytest

from tests.support.browser import chromium
from tests.support.faulty_proxy import FaultyProxy, at_random
from tests.support.link import Link
from tests.support.prose import paragraphs
from tests.support.wordpress import WordPress

POSTS = [
    ("国产芯片 R&D 投入再创新高", "科技", ["芯片", "R&D"]),
    ("城市地铁新线今日开通", "本地", ["交通", "地铁"]),
    ("研究人员发现“超级地球”", "科技", ["天文", "R&D"]),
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
    $photo = $picture("photo-$n", 2 * $n + 1);
    $image = wp_get_attachment_image($photo, 'full', false, ['class' => "wp-image-$photo"]);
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
# Each picture's size and the colour of its corner, which only a page's own files let a script read.
_PICTURES = """() => Promise.all([...document.images].map(async image => {
    image.loading = 'eager';
    await image.decode();
    const canvas = new OffscreenCanvas(1, 1).getContext('2d');
    canvas.drawImage(image, 0, 0);
    return [image.width, image.height, ...canvas.getImageData(0, 0, 1, 1).data];
}))"""
_ALIKE = (
    "SELECT post_date, post_status FROM wp_posts WHERE post_type = 'post' ORDER BY 1",
    "SELECT COUNT(*) FROM wp_posts WHERE post_type = 'attachment'",
    "SELECT name, taxonomy, count FROM wp_terms JOIN wp_term_taxonomy USING (term_id) ORDER BY 1",
)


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


@pytest.fixture
def copy(mariadb, tmp_path):
    with ExitStack() as stack:
        yield installed(stack, tmp_path / "copy", mariadb)


def seen_by_a_reader(page, site):
    """Return the text and the pictures of a site's front page, and of each of its posts."""

    def look(url):
        page.goto(url)
        return page.inner_text("body"), page.evaluate(_PICTURES)

    front = look(site.url)
    links = page.eval_on_selector_all("h2 a", "all => all.map(link => link.href)")
    return [front, *map(look, links)]


def through_the_api(copy, project, stack):
    proxy = stack.enter_context(FaultyProxy(copy.port))
    project.env["FRESHCRAWL_CMS_URL"] = f"wordpress+http://{copy.api_user('editor')}@{proxy.host}/"
    proxy.fault = at_random(0.15)
    return proxy.faults


def through_the_database(copy, project, stack):
    link, chance = stack.enter_context(Link(copy.target.address.port)), random.Random(1)
    faults, has_post = [], False

    def loses(request):
        """Lose the answers to half of the commits that hold a post."""
        nonlocal has_post
        has_post = has_post or b"INSERT INTO wp_posts " in request
        if not (has_post and b"COMMIT" in request):
            return False
        has_post, is_lost = False, chance.random() < 0.5
        faults.extend([request] * is_lost)
        return is_lost

    link.loses_answer = loses
    project.env |= {
        "FRESHCRAWL_CMS_URL": link.url_for(copy.target.url),
        "FRESHCRAWL_CMS_PROFILE": "wordpress",
        "FRESHCRAWL_IMAGES_URL": f"{copy.url}/wp-content/uploads/crawled/",
    }
    project.settings["IMAGES_STORE"] = copy.folder / "wp-content" / "uploads" / "crawled"
    return faults


@pytest.mark.parametrize("connect", [through_the_database, through_the_api])
def test_a_reader_cannot_tell_the_copy(origin, copy, project, connect):
    with ExitStack() as stack:
        faults = connect(copy, project, stack)
        added = project.run("add", origin.url, "--name", "news", "-sDOWNLOAD_DELAY=0")
        assert added.returncode == 0, added.stderr
        project.crawl("news")
    assert faults

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700})  # narrower than a picture
        seen = seen_by_a_reader(page, copy)
        assert seen == seen_by_a_reader(page, origin)
    assert [len(pictures) for _, pictures in seen] == [len(POSTS), *[2] * len(POSTS)]
    for query in _ALIKE:
        assert copy.sql(query) == origin.sql(query)
    assert copy.sql("SELECT MIN(post_name) FROM wp_posts WHERE post_type = 'post'") == [
        ("cheng-shi-di-tie-xin-xian-jin-ri-kai-tong",)
    ]
