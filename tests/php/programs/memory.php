<?php
// Fills PHP's heap in known ways. It prints the bytes that each function keeps, and then the heap's peak.
// usage: memory.php MEGABYTES STEP...

function strings($bytes) {
    $kept = [];
    for ($i = 0; $i < $bytes / 1040; $i++) $kept[] = str_repeat('s', 990); // strings
    return $kept;
}

class Point {
    public $x, $y, $z, $next;
}

function objects($bytes) {
    $first = null;
    $chains = [];
    for ($i = 0; $i < $bytes / 120; $i++) {
        $point = new Point; // objects
        $point->next = $first;
        $first = $point;
        if ($i % 500 == 0) [$chains[], $first] = [$first, null];
    }
    return $chains;
}

function buffers($bytes) {
    $kept = [];
    for ($i = 0; $i < $bytes / 20480; $i++) $kept[] = str_repeat('b', 20000);
    return $kept;
}

function text($bytes) {
    $text = '';
    for ($i = 0; $i < $bytes / 100; $i++) $text .= str_repeat('t', 100);
    return $text;
}

// Each grows where it lies.
function lines($bytes) {
    $kept = [];
    for ($i = 0; $i < $bytes / 300000; $i++) $kept[] = text(300000);
    return $kept;
}

// Its blocks are as large as those of strings(), which may take their place.
function freed_strings($bytes) {
    $gone = [];
    for ($i = 0; $i < $bytes / 1040; $i++) $gone[] = str_repeat('f', 990);
}

function freed_rows($bytes) {
    $gone = [];
    for ($i = 0; $i < $bytes / 392; $i++) $gone[] = ['id' => $i, 'name' => 'row'];
}

function freed_buffers($bytes) {
    $gone = [];
    for ($i = 0; $i < $bytes / 12288; $i++) $gone[] = str_repeat('f', 12000);
}

function freed_block($bytes) {
    $gone = str_repeat('f', $bytes);
}

function temporaries($bytes) {
    for ($i = 0; $i < $bytes / 100; $i++) $length = strlen(str_repeat('t', 8000) . $i) + strlen("row $i");
}

// One of every 200 blocks stays.
function leak($bytes) {
    $kept = [];
    for ($i = 0; $i < $bytes / 12288; $i++) {
        temporaries(20000);
        $kept[] = str_repeat('l', 12000); // leak
    }
    return $kept;
}

// Its strings take the place of those that each round has freed.
function rounds($bytes) {
    $kept = [];
    for ($i = 0; $i < 40; $i++) {
        freed_strings($bytes / 20);
        think(200000);
        $kept[] = strings($bytes / 40);
    }
    return $kept;
}

function think($bytes) {
    for ($i = 0; $i < $bytes / 4; $i++) $rest = $i % 7;
}

function wait($bytes) {
    echo "waiting\n";
    while (!file_exists('go')) usleep(1000);
}

function recursion($bytes) {
    return recursion($bytes) + 1;
}

// A step is a function's name, and perhaps "=" and its percentage of the megabytes.
$all = [];
$truth = [];
$arguments = isset($_GET['steps']) ? explode(',', $_GET['steps']) : array_slice($argv, 1);
foreach (array_slice($arguments, 1) as $step) {
    [$function, $percentage] = explode('=', "$step=100");
    $before = memory_get_usage();
    $all[] = $function((int)($arguments[0] * 10486 * $percentage));
    $truth[$function] = ($truth[$function] ?? 0) + memory_get_usage() - $before;
}
echo "kept\n";
foreach ($truth as $function => $bytes) echo "$function $bytes\n";
echo 'peak ', memory_get_peak_usage(), "\n";
