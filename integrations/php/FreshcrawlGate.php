<?php
/**
 * A client for `freshcrawl serve`, to call from a CMS's save controller. MIT licence.
 *
 * It needs the json extension, and either curl or allow_url_fopen. It keeps to the syntax of
 * PHP 5.4, on which many older sites still run. No method throws or prints.
 */
class FreshcrawlGate
{
    /** Why the last call gave no verdict, or null if it gave one. */
    public $error;

    private $url;
    private $token;
    private $charset;
    private $seconds;

    /**
     * @param string $url     Where the gate listens, such as http://127.0.0.1:8765
     * @param string $token   The contents of the file `token` in freshcrawl's data folder
     * @param string $charset That of the strings you pass and get back, such as GBK (needs mbstring)
     * @param float  $seconds How long a save may wait for the gate
     */
    public function __construct($url, $token, $charset = 'UTF-8', $seconds = 3.0)
    {
        $this->url = rtrim($url, '/');
        $this->token = trim($token);
        $this->charset = $charset;
        $this->seconds = $seconds;
    }

    /**
     * Judge an article that the CMS is about to save. Nothing is stored.
     *
     * @param int $articleId The row being edited, which cannot be its own match; 0 for a new one
     * @return array|null The verdict, or null if the gate gave none
     */
    public function check($title, $content, $articleId = 0)
    {
        $article = ['title' => (string) $title, 'content' => (string) $content];
        return $this->ask('/api/check', $article + ['article_id' => (int) $articleId]);
    }

    /**
     * Judge an article, and have the gate store it.
     *
     * @return array|null The verdict, or null if the gate gave none
     */
    public function publish($title, $content, $url = null)
    {
        $article = ['title' => (string) $title, 'content' => (string) $content, 'url' => $url];
        return $this->ask('/api/publish', $article);
    }

    private function ask($path, array $article)
    {
        $this->error = null;
        $flags = JSON_UNESCAPED_UNICODE;
        if (defined('JSON_INVALID_UTF8_SUBSTITUTE')) {
            $flags |= JSON_INVALID_UTF8_SUBSTITUTE;
        }
        $body = json_encode(self::convert($article, $this->charset, 'UTF-8'), $flags);
        $headers = ['Authorization: Bearer ' . $this->token, 'Content-Type: application/json'];
        $text = function_exists('curl_init')
            ? $this->postWithCurl($this->url . $path, $headers, $body)
            : $this->postWithStream($this->url . $path, $headers, $body);
        $answer = json_decode((string) $text, true);
        if (!is_array($answer) || !isset($answer['reason'])) {
            $this->error = 'no answer from the gate at ' . $this->url;
            return null;
        }
        $answer = self::convert($answer, 'UTF-8', $this->charset);
        if (!isset($answer['verdict'])) {
            $this->error = $answer['reason'];
            return null;
        }
        return $answer;
    }

    private function postWithCurl($url, array $headers, $body)
    {
        $request = curl_init($url);
        curl_setopt_array($request, [
            CURLOPT_POSTFIELDS => $body,
            CURLOPT_HTTPHEADER => array_merge($headers, ['Expect:']),
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_TIMEOUT_MS => (int) ($this->seconds * 1000),
            // Without this, some builds of curl fail at once with a time-out under a second.
            CURLOPT_NOSIGNAL => true,
            // The token is for the gate, and for no proxy that the environment names.
            CURLOPT_PROXY => '',
        ]);
        return curl_exec($request);
    }

    private function postWithStream($url, array $headers, $body)
    {
        $context = stream_context_create(['http' => [
            'method' => 'POST',
            'header' => $headers,
            'content' => $body,
            'timeout' => $this->seconds,
            'ignore_errors' => true,
            'follow_location' => 0,
        ]]);
        return @file_get_contents($url, false, $context);
    }

    private static function convert(array $values, $from, $to)
    {
        foreach ($values as $name => $value) {
            if (is_string($value) && strcasecmp($from, $to) !== 0) {
                $values[$name] = mb_convert_encoding($value, $to, $from);
            }
        }
        return $values;
    }
}
