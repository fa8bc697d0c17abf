<?php
// From 8.4, trim() and in_array() are called without a frame.
require __DIR__ . '/clock.php';

function trimming(string $spaces) {
    return trim($spaces);  // trimming
}

function searching(array $numbers) {
    return in_array(-1, $numbers);  // searching
}

function looking_up(array $table, string $key) {
    $key = trim($key);
    for ($i = 0; $i < 10000; $i++) $found = isset($table[$key]);
    return $found;
}

$spaces = str_repeat(' ', 1 << 16);
$numbers = range(1, 50000);
usleep(200000);  // Each step below is short, so the recorder must know this PHP before the first.
for ($end = cpu_seconds() + 0.15; cpu_seconds() < $end;) trimming($spaces);
for ($end = cpu_seconds() + 0.15; cpu_seconds() < $end;) searching($numbers);
for ($end = cpu_seconds() + 0.15; cpu_seconds() < $end;) looking_up(['a' => 1, 'b' => 2], 'c');
