<?php
// Real code: Twig compiles templates, which it evaluates, and renders them.
require __DIR__ . '/clock.php';
require '/usr/share/php/Twig/autoload.php';

$rows = array_map(fn($i) => ['id' => $i, 'name' => "item <$i>", 'price' => $i * 1.5], range(1, 100));
echo "ready\n";
for ($round = 0; cpu_seconds() < (float)$argv[1]; $round++) {
    $twig = new Twig\Environment(new Twig\Loader\ArrayLoader([
        'layout' => '<h1>{% block title %}{% endblock %}</h1>{% block body %}{% endblock %}',
        'row' => '<li>{{ row.name|title }} {{ row.price|number_format(2) }} {{ loop.index is odd ? "a" : "b" }}',
        "page$round" => '{% extends "layout" %}{% block title %}{{ rows|length }} rows{% endblock %}{% block body %}'
            . '{% for row in rows|filter(r => r.id % 7)|sort((a, b) => b.price <=> a.price) %}'
            . '{% include "row" %}{% endfor %}{% endblock %}',
    ]));
    for ($i = 0; $i < 5; $i++) $twig->render("page$round", ['rows' => $rows]);
}
