<?php
function compute() {
    for ($end = cpu_seconds() + 0.025; cpu_seconds() < $end;) {
        for ($i = 0; $i < 50000; $i++) { }
    }
}

function ask_backend($socket) {
    stream_set_timeout($socket, 0, 75000);
    fread($socket, 1);  // wait
}

$page = basename(parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH));
if ($page === 'reset') {
    opcache_reset();
} elseif ($page === 'restarts') {
    echo opcache_get_status(false)['opcache_statistics']['manual_restarts'];
} elseif ($page === 'wait') {
    require __DIR__ . '/clock.php';
    $backend = stream_socket_server('tcp://127.0.0.1:0');  // It never answers.
    $socket = stream_socket_client('tcp://' . stream_socket_get_name($backend, false));
    compute();
    $start = hrtime(true);
    ask_backend($socket);
    echo (hrtime(true) - $start) / 1e9;
} elseif ($page === 'memory') {
    require __DIR__ . '/memory.php';
} elseif (in_array($page, ['a', 'b'], true)) {
    require __DIR__ . "/page_$page.php";
}
