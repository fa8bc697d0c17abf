<?php
// Nearly all the time is in C code that the JIT's code has called, in three ways.
require __DIR__ . '/clock.php';

function by_helper(array $a, array $b) {
    $size = count($a);
    return $a == $b;  // by_helper
}

function by_handler(array $a, array $b) {
    $size = count($a);
    return $a <=> $b;  // by_handler
}

// A lookup cannot throw, so the opline that is saved meanwhile is still the comparison's.
function unsaved(array $a, array $b, array $table, string $key) {
    $same = $a == $b;  // earlier
    for ($i = 0; $i < 10000; $i++) $found = isset($table[$key]);
    return $found && $same;
}

$a = range(1, 4000);
$b = range(1, 4000);
$key = 'c' . count($a);
for ($end = cpu_seconds() + 0.1; cpu_seconds() < $end;) by_helper($a, $b);
for ($end = cpu_seconds() + 0.1; cpu_seconds() < $end;) by_handler($a, $b);
for ($end = cpu_seconds() + 0.1; cpu_seconds() < $end;) unsaved([1], [$key], ['a' => 1, 'b' => 2], $key);
