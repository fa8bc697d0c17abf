<?php
// Nothing but calls of every kind. Each line of calls.txt is a function and all that it can call.
require __DIR__ . '/clock.php';

function a3($x) { return $x + 1; }
function a2($x) { return a3($x) + a3($x); }
function a1($x) { return a2(a2($x)); }

class B {
    function b1($x) { $text = "b$x"; return $this->b2($text) + $x; }
    function b2($text) { return self::b3($text, 1, 2); }
    static function b3($text) { return ord($text[0]); }
}

function c2($x) { return $x; }
function c1($x) {
    $closure = function ($y) { return c2($y); };
    return array_map($closure, [$x, $x]);
}

function d3() { yield 1; yield 2; }
function d2() { yield from d3(); }
function d1() { foreach (d2() as $value) { } }

class E {
    function __call($name, $arguments) { return $this->missing; }
    function __get($name) { return 1; }
}
function e1($object) { return $object->nothing(); }

function f2() { throw new Exception(); }
function f1() { try { f2(); } catch (Exception $e) { } }

function run(float $seconds) {
    [$b, $e] = [new B(), new E()];
    while (cpu_seconds() < $seconds) {
        for ($i = 0; $i < 5000; $i++) {
            a1($i);
            $b->b1($i);
            c1($i);
            d1();
            e1($e);
            f1();
        }
    }
}

echo "ready\n";
run((float)$argv[1]);
