<?php
class Cart {
    function total() {
        array_map('spin', [1]);
    }
    function __call($name, $arguments) {
        foreach (items($this) as $item);
    }
}

function items($cart) {
    yield $cart->total();
}

function spin($value) {
    echo "ready\n";
    while (true) $value ^= 3;
}

(new Cart)->missing();
