<?php
// The tests make several pages of this one, alike in all but the letter X, so that the functions of one
// request lie where those of another did.
class Page_X {
    function show_X() {
        $closure = function () { return sum_X(); };
        return $closure();
    }
}

function sum_X() {
    for ($i = $sum = 0; $i < 100000; $i++) $sum += $i * $i % 7;  // sum
    return $sum;
}

echo (new Page_X())->show_X();
