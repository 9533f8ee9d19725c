<?php
require __DIR__ . '/FreshcrawlGate.php';

$gate = new FreshcrawlGate(getenv('FRESHCRAWL_GATE_URL'), getenv('FRESHCRAWL_TOKEN'));
$id = isset($_POST['id']) ? $_POST['id'] : 0;  // the row being edited; 0 for a new article
$answer = $gate->check($_POST['title'], $_POST['content'], $id);
if ($answer && $answer['verdict'] === 'duplicate') {
    exit('Not saved: this is a copy of article ' . (int) $answer['match_id']);
}
echo 'Saved';  // also when the gate is down: the next sweep judges the row
