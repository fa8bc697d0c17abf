<?php
// Spends its time on the line marked HOT. Runs for $argv[1] ms of CPU time.

function digest(int $state): int {
    for ($round = 0; $round < 100000; ++$round) {
        $state = (($state * 1103515245 + 12345) % 2147483647 * 48271 + $round) % 2147483629; // HOT
    }
    return $state;
}

function never_called() { echo 'UNSAMPLED'; }
$state = 1;
do {
    $state = digest($state);
    $usage = getrusage();
} while ($usage['ru_utime.tv_sec'] * 1000 + $usage['ru_utime.tv_usec'] / 1000 < $argv[1]);
