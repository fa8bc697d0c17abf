<?php
// Real code: PHP-Parser parses and prints its own sources.
require __DIR__ . '/clock.php';
require '/usr/share/php/PhpParser/autoload.php';

$parser = (new PhpParser\ParserFactory())->create(PhpParser\ParserFactory::PREFER_PHP7);
$printer = new PhpParser\PrettyPrinter\Standard();
$files = glob('/usr/share/php/PhpParser/{,*/}*.php', GLOB_BRACE);
echo "ready\n";
for ($i = 0; cpu_seconds() < (float)$argv[1]; $i++) {
    $printer->prettyPrintFile($parser->parse(file_get_contents($files[$i % count($files)])));
}
