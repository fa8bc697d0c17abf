<?php
// Spends the same CPU time under each kind of frame.
namespace App;

require __DIR__ . '/clock.php';

function spin() {
    for ($end = cpu_seconds() + 0.04; cpu_seconds() < $end;) {
        for ($i = 0; $i < 100000; $i++) { }
    }
}

function repeat(callable $work) {
    $work();  // Sets up, off the clock: in a virtual machine, fresh memory alone can cost the whole 40 ms.
    for ($end = cpu_seconds() + 0.04; cpu_seconds() < $end;) $work();
}

class Kernel {
    function handle() {
        $closure = function () { spin(); };
        $closure();  // closure
    }
    function __call($name, $arguments) { spin(); }
    function __destruct() { spin(); }
}

function inner() { spin(); yield 1; }
function middle() {
    yield from inner();  // middle
    yield 2;
}
function outer() {
    yield from middle();  // outer
    yield 3;
}

function compare($a, $b) { spin(); return 0; }
function in_fiber() { spin(); \Fiber::suspend(); spin(); }
function hashing() { md5(str_repeat('x', 1 << 20)); }
function matching() { preg_match('/(a|b)*c\d/', str_repeat('ab', 300) . 'c'); }
function trimming() { static $spaces; $spaces ??= str_repeat(' ', 1 << 20); return \trim($spaces); }
function collecting() {
    static $ring;
    for ($i = 0; $ring === null || count($ring) < 20000; $i++) $ring[] = (object)['next' => $i ? $ring[$i - 1] : null];
    $last = $ring[19999];
    unset($last);
    gc_collect_cycles();
}
function compiling() { eval('if (0) {' . str_repeat('$a = $b + 1;', 2000) . '}'); }
function recurse($depth) { $depth ? recurse($depth - 1) : spin(); }

$kernel = new Kernel();
$kernel->handle();
$kernel->missing();
unset($kernel);
(new class { function anonymous() { spin(); } })->anonymous();
include __DIR__ . '/included.php';  // include
eval('App\spin();');
outer()->current();
$pair = [1, 2];
usort($pair, 'App\compare');  // usort
if (class_exists('Fiber')) {
    $fiber = new \Fiber('App\in_fiber');
    $fiber->start();
    $fiber->resume();
}
foreach (['hashing', 'matching', 'trimming', 'collecting', 'compiling'] as $work) repeat("App\\$work");
recurse(1000);
register_shutdown_function('App\spin');
