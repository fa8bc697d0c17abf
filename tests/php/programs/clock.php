<?php
// Workloads run for a given CPU time, so that a loaded machine yields as many samples as an idle one.
function cpu_seconds(): float {
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}
