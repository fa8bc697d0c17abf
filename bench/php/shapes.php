<?php
// Programs of different shapes, for the cost of counting. usage: shapes.php NAME

function arithmetic() {
    $inside = 0;
    for ($y = -1; $y < 1; $y += 0.004) {
        for ($x = -2; $x < 0.5; $x += 0.005) {
            for ($re = $im = 0.0, $i = 0; $i < 100 && $re * $re + $im * $im < 4; $i++) {
                $next = $re * $re - $im * $im + $x;
                $im = 2 * $re * $im + $y;
                $re = $next;
            }
            if ($i == 100) $inside++;
        }
    }
    return $inside;
}

function fibonacci(int $n): int {
    return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2);
}

function recursion() {
    return fibonacci(35);
}

function arrays() {
    mt_srand(1);
    $size = 300000;
    $items = array_map(fn() => mt_rand(), range(1, $size));
    for ($gap = $size >> 1; $gap > 0; $gap = intdiv($gap * 5, 11)) {
        for ($i = $gap; $i < $size; $i++) {
            for ($moved = $items[$i], $j = $i; $j >= $gap && $items[$j - $gap] > $moved; $j -= $gap)
                $items[$j] = $items[$j - $gap];
            $items[$j] = $moved;
        }
    }
    return $items[0];
}

final class Tree {
    public function __construct(private ?Tree $left, private ?Tree $right) {}

    public static function grow(int $depth): ?Tree {
        return $depth == 0 ? null : new Tree(self::grow($depth - 1), self::grow($depth - 1));
    }

    public function size(): int {
        return 1 + ($this->left?->size() ?? 0) + ($this->right?->size() ?? 0);
    }
}

function objects() {
    for ($sum = $i = 0; $i < 250; $i++) $sum += Tree::grow(13)->size();
    return $sum;
}

function words($text) {
    foreach (explode("\n", $text) as $line) yield from preg_split('/\W+/', $line, -1, PREG_SPLIT_NO_EMPTY);
}

function strings() {
    $counts = [];
    for ($i = 0; $i < 2500; $i++) {
        foreach (words(file_get_contents(__FILE__)) as $word) {
            $key = strtolower($word) . '/' . strlen($word);
            $counts[$key] = ($counts[$key] ?? 0) + 1;
        }
        arsort($counts);
    }
    return strlen(json_encode($counts));
}

function routing() {
    require '/usr/share/php/Symfony/Component/Routing/autoload.php';
    $routes = new Symfony\Component\Routing\RouteCollection();
    for ($i = 0; $i < 60; $i++)
        $routes->add("shop$i", new Symfony\Component\Routing\Route("/shop$i/{item}/{page}", ['page' => 1]));
    $context = new Symfony\Component\Routing\RequestContext();
    $matcher = new Symfony\Component\Routing\Matcher\UrlMatcher($routes, $context);
    $generator = new Symfony\Component\Routing\Generator\UrlGenerator($routes, $context);
    for ($i = 0; $i < 40000; $i++) $found = $matcher->match($generator->generate('shop' . $i % 60, ['item' => "n$i"]));
    return $found['item'];
}

echo $argv[1](), "\n";
