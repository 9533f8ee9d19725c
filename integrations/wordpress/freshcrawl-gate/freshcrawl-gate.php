<?php
/**
 * Plugin Name: freshcrawl gate
 * Description: Keeps a post as a draft if the site already has the same article.
 * Version: 1.0.0
 * Requires at least: 5.3
 * Requires PHP: 7.0
 * License: MIT
 *
 * Define FRESHCRAWL_GATE_URL and FRESHCRAWL_GATE_TOKEN in wp-config.php.
 */

defined('ABSPATH') || exit;

if (!class_exists('FreshcrawlGate') && is_readable(__DIR__ . '/FreshcrawlGate.php')) {
    require __DIR__ . '/FreshcrawlGate.php';
}

final class FreshcrawlGatePlugin
{
    /** Holds the last verdict against a post, until the post passes. */
    const META = '_freshcrawl_match';

    /** The verdict on the post that is being saved, kept until that post has an id. */
    private $answer;

    public function register()
    {
        // Late, so that the text is judged as other plugins leave it.
        add_filter('wp_insert_post_data', [$this, 'judge'], 99, 2);
        add_action('save_post_post', [$this, 'remember'], 1);
        add_filter('redirect_post_location', [$this, 'correctMessage'], 10, 2);
        add_action('admin_notices', [$this, 'showNotices']);
        add_action('rest_api_init', [$this, 'addRestField']);
        add_action('enqueue_block_editor_assets', [$this, 'addEditorScript']);
    }

    public function judge($data, $given)
    {
        if ($data['post_type'] !== 'post') {
            return $data;
        }
        $this->answer = null;
        if (!in_array($data['post_status'], ['publish', 'future'], true) || self::setupProblem()) {
            return $data;
        }
        // freshcrawl has judged its own posts, and its gate is locked while it sends one.
        if (defined('REST_REQUEST') && strpos($_SERVER['HTTP_USER_AGENT'] ?? '', 'freshcrawl/') === 0) {
            return $data;
        }
        $id = (int) ($given['ID'] ?? 0);
        $gate = new FreshcrawlGate(FRESHCRAWL_GATE_URL, FRESHCRAWL_GATE_TOKEN);
        $title = html_entity_decode(wp_unslash($data['post_title']), ENT_QUOTES, 'UTF-8');
        $answer = $gate->check($title, wp_unslash($data['post_content']), $id);
        if ($answer === null) {
            error_log('freshcrawl gate: the post is saved unchecked: ' . $gate->error);
        } elseif ($id && $answer['match_id'] > $id && get_post_status($id) === 'publish') {
            // Of two published posts the older is the original, and a sweep deals with the other.
            $answer = null;
        }
        $this->answer = $answer ?? ['verdict' => null];
        if ($this->answer['verdict'] === 'duplicate') {
            $data['post_status'] = 'draft';
        }
        return $data;
    }

    public function remember($id)
    {
        list($answer, $this->answer) = [$this->answer, null];
        if ($answer === null) {
            return;
        }
        if (in_array($answer['verdict'], ['duplicate', 'review'], true)) {
            $match = ['verdict' => $answer['verdict'], 'id' => (int) $answer['match_id']];
            update_post_meta($id, self::META, $match);
        } else {
            delete_post_meta($id, self::META);
        }
    }

    /** The classic editor would say "Post published". Message 10 is "Post draft updated". */
    public function correctMessage($location, $id)
    {
        $isHeld = get_post_status($id) === 'draft' && self::notice($id);
        return $isHeld ? add_query_arg('message', 10, $location) : $location;
    }

    public function showNotices()
    {
        $problem = self::setupProblem();
        if ($problem && current_user_can('activate_plugins')) {
            printf('<div class="notice notice-error"><p>freshcrawl gate: %s</p></div>', esc_html($problem));
        }
        $screen = get_current_screen();
        $notice = $screen && $screen->base === 'post' ? self::notice(get_the_ID()) : null;
        if ($notice) {
            printf(
                '<div class="notice notice-%s"><p>%s <a href="%s">%s</a></p></div>',
                esc_attr($notice['level']),
                esc_html($notice['text']),
                esc_url($notice['url']),
                esc_html($notice['label'])
            );
        }
    }

    /** The block editor saves without loading a page, so it reads the notice from the saved post. */
    public function addRestField()
    {
        register_rest_field('post', 'freshcrawl_notice', [
            'get_callback' => function ($post) {
                return isset($post['id']) ? self::notice($post['id']) : null;
            },
            'schema' => ['type' => ['object', 'null'], 'context' => ['edit'], 'readonly' => true],
        ]);
    }

    public function addEditorScript()
    {
        $script = plugins_url('editor.js', __FILE__);
        wp_enqueue_script('freshcrawl-gate', $script, ['wp-data', 'wp-notices'], '1.0.0', true);
    }

    private static function notice($id)
    {
        $match = get_post_meta($id, self::META, true);
        $original = $match ? get_post($match['id']) : null;
        if (!$original) {
            return null;
        }
        $isCopy = $match['verdict'] === 'duplicate';
        $text = $isCopy
            ? self::say('Not published: the site already has this article.', '未发布：站内已有这篇文章。')
            : self::say('This post is much like another.', '这篇文章与站内另一篇很相似。');
        $title = current_user_can('read_post', $original->ID) ? $original->post_title : '';
        return [
            'level' => $isCopy ? 'error' : 'warning',
            'text' => $text,
            'url' => get_permalink($original),
            'label' => html_entity_decode($title, ENT_QUOTES, 'UTF-8') ?: '#' . $original->ID,
        ];
    }

    private static function setupProblem()
    {
        if (!class_exists('FreshcrawlGate')) {
            return 'copy integrations/php/FreshcrawlGate.php into the folder of this plugin.';
        }
        if (!defined('FRESHCRAWL_GATE_URL') || !defined('FRESHCRAWL_GATE_TOKEN')) {
            return 'define FRESHCRAWL_GATE_URL and FRESHCRAWL_GATE_TOKEN in wp-config.php.';
        }
        return null;
    }

    private static function say($english, $chinese)
    {
        return strpos(get_user_locale(), 'zh') === 0 ? $chinese : $english;
    }
}

(new FreshcrawlGatePlugin())->register();
