<?php
// Twig compiles a page and renders it many times, or as many as the argument says.
require '/usr/share/php/Twig/autoload.php';

$twig = new Twig\Environment(new Twig\Loader\ArrayLoader([
    'base' => '<title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}',
    'row' => '<td>{{ item.name|title }}</td><td>{{ item.price|number_format(2) }}</td>',
    'page' => '{% extends "base" %}{% block title %}{{ title|upper }}{% endblock %}{% block body %}'
        . '{% for item in items %}<tr class="{{ loop.index is odd ? "odd" : "even" }}">'
        . '{% if item.price > 20 %}{% include "row" %}{% else %}{{ item.tags|join(", ") }}{% endif %}'
        . '</tr>{% endfor %}{% endblock %}',
]));
$items = array_map(fn($i) => ['name' => "item <$i>", 'price' => $i * 1.5, 'tags' => ['a', $i]], range(1, 40));
for ($round = 0; $round < ($argv[1] ?? 10000); $round++) $twig->render('page', ['title' => 'Prices', 'items' => $items]);
