<?php
// Runs more code than is listed at once, and then a function and a closure that only call.
require __DIR__ . '/clock.php';

function spin() {
    for ($end = cpu_seconds() + 0.1; cpu_seconds() < $end;);
    return 1;
}

function late_caller($of_function) {
    return spin() + $of_function;
}

foreach (['first', 'second'] as $name) {
    eval("function $name(\$n) { " . str_repeat('$n += $n % 3; ', 6000) . 'return spin() + $n; }');
    $name(1);
}
late_caller(1);
array_map(fn($of_closure) => spin() + $of_closure, [1]);
