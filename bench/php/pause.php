<?php
// Reads the clock under 60 frames, and prints the percentage of its time that gaps of 1 µs to 1 ms took.
function measure(float $seconds) {
    $lost = 0;
    for ($last = hrtime(true), $end = $last + $seconds * 1e9; $last < $end; $last = $now) {
        $now = hrtime(true);
        if ($now - $last > 1000 && $now - $last < 1000000) $lost += $now - $last;
    }
    return $lost / $seconds / 1e7;
}

class Nest {
    function down($depth, $a, $b) { return $depth ? $this->down($depth - 1, $b, $a) + 0 : measure(0.7); }
}

echo (new Nest())->down(57, 1, 2), "\n";
