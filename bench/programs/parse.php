<?php
// PHP-Parser parses and prints its own sources.
require '/usr/share/php/PhpParser/autoload.php';

$parser = (new PhpParser\ParserFactory())->create(PhpParser\ParserFactory::PREFER_PHP7);
$printer = new PhpParser\PrettyPrinter\Standard();
for ($round = 0; $round < 4; $round++) {
    foreach (glob('/usr/share/php/PhpParser/{,*/}*.php', GLOB_BRACE) as $file) {
        $printer->prettyPrintFile($parser->parse(file_get_contents($file)));
    }
}
