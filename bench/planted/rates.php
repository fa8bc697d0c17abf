<?php
// Asks a slow server for the same exchange rate for each invoice.
$planted = 0;
for ($invoice = 0; $invoice < 60; $invoice++) {
    $start = microtime(true);
    $rate = (float)file_get_contents($argv[1]); // planted
    $planted += microtime(true) - $start;
    $lines = array_map(fn($i) => number_format($i * $rate, 2), range(1, 5000));
    usleep(8000);
}
echo $planted, ' ', microtime(true) - $_SERVER['REQUEST_TIME_FLOAT'], "\n";
