<?php
require __DIR__ . '/clock.php';

function arithmetic(int $rounds) {
    $a = 1;
    $b = cpu_seconds() > 0 ? 2 : 3;  // The last opline that the VM saves before the loop.
    for ($i = 0; $i < $rounds; $i++) {  // loop
        $a = (($a * 31 + $i) % 65521 * 17 + $b) % 32749 + ($a * 7 + $i * 3 + $b * 5) % 8191 - ($i & 15);  // hot
    }
    return $a;
}

function run(float $seconds) {
    while (cpu_seconds() < $seconds) {
        arithmetic(200000);  // call
    }
}

echo "ready\n";
run((float)$argv[1]);
