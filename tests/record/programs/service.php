<?php
function mix(int $x): int {
    for ($i = 0; $i < 100000; $i++) $x = ($x * 31 + $i) % 65521;  // hot
    return $x;
}

echo "started\n";
for ($x = 1;;) $x = mix($x);
