<?php
// Reads the clock under 60 frames, and prints the median of the gaps that are longer than 1 µs.
function measure(float $seconds) {
    $gaps = [];
    for ($last = hrtime(true), $end = $last + $seconds * 1e9; $last < $end; $last = $now) {
        $now = hrtime(true);
        if ($now - $last > 1000) $gaps[] = $now - $last;
    }
    sort($gaps);
    return $gaps[count($gaps) >> 1] / 1000;
}

class Nest {
    function down($depth, $a, $b) { return $depth ? $this->down($depth - 1, $b, $a) + 0 : measure(1.5); }
}

echo (new Nest())->down(57, 1, 2), "\n";
