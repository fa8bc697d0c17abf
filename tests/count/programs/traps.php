<?php
// Each case is a way in which a counter can go wrong. The tests hold the sums.
namespace App;

function multiply($a, $b = 2) {
    return $a * $b;  // MULTIPLY
}

function typed(int $a): int {
    return $a % 7;
}

function countDown($n) {
    do {
        $n -= 1;
        if ($n == 100) break;
    } while ($n > 0);
}

function spin($n) {
    while (true) {
        if (--$n == 0) return;
    }
}

function divide($by) {
    $x = 8 % $by;
    return $x ^ $by;
}

function numbers($n) {
    for ($i = 0; $i < $n; $i++) yield $i << 1;
}

trait Greets {
    public function greet($n) { return $n | 1; }
}

class Base {
    public function inherited($n) { return $n & 1; }
}

class Child extends Base {
    use Greets;
}

function features($argc) {
    $child = new Child;
    $closure = function ($n) { return $n >> 1; };
    for ($i = 0; $i < 1000; $i++) {
        multiply($i);
        typed($i);
        $child->greet($i);
        $child->inherited($i);
        $closure($i);
        try {
            divide($i % 4);
        } catch (\DivisionByZeroError $expected) {
        }
    }
    for ($i = 0; $i < 10; $i++) {
        countDown($i % 2 ? 5 : 103);
        spin(4);
        foreach (numbers(7) as $unused);
        eval('return $i ** $argc;');
        include __DIR__ . '/included.php';
    }
}

// The child compiles the file that the parent then runs from opcache's shared memory.
function forks($argc) {
    $i = 1;
    multiply(1);
    if (pcntl_fork() == 0) {
        for ($n = 0; $n < 20; $n++) multiply($n);
        include __DIR__ . '/included.php';
        exit(0);
    }
    pcntl_wait($status);
    include __DIR__ . '/included.php';
}

class Magic {
    public function __get($name) {
        return 8 % strlen($name);
    }
}

function throwing($by, $object, $list) {
    $list[$by] = $by - 1;
    $list[$by ? 0 : []] = $by | 1;
    $name = $object->{substr('x', 0, $by - 1)} & 1;
    return typed($by == 2 ? 'two' : 3) >> 1;
}

// Each round gets one instruction further.
function exceptions($argc) {
    set_error_handler(function () { throw new \Error('a warning'); });
    for ($i = 0; $i < 400; $i++) {
        try {
            throwing($i % 4, new Magic, []);
        } catch (\Error $expected) {
        }
    }
}

// What the handler throws comes between two instructions. It prints how many rounds were finished.
function signals($argc) {
    pcntl_async_signals(true);
    pcntl_signal(SIGUSR1, function () { throw new \Error('a signal'); });
    for ($i = $rounds = 0; $i < 100; $i++) {
        try {
            $rounds = $rounds + (posix_kill(getmypid(), $i % 4 ? 0 : SIGUSR1) ^ 0);
        } catch (\Error $expected) {
        }
    }
    echo $rounds;
}

function forksAsNobody($argc) {
    posix_setuid(65534) || exit(9);
    for ($child = 0; $child < 3; $child++) {
        if (pcntl_fork() > 0) continue;
        for ($n = 0; $n < 20; $n++) multiply($n);
        exit(0);
    }
    while (pcntl_wait($status) > 0);
}

function hang($argc) {
    for ($i = 0; $i < 50; $i++) multiply($i);
    echo "hanging\n";
    sleep(1000);
}

function lookAround($argc) {
    echo implode(' ', get_loaded_extensions()), implode(' ', get_loaded_extensions(true)), " $argc\n";
    exit(5);
}

('App\\' . $argv[1])($argc);
