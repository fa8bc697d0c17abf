<?php
/* Plugin Name: Visits */

// The page's last line has the seconds of the planted line, and of the whole request.
function visits_count(): int {
    global $wpdb, $visits_planted;
    $start = microtime(true);
    $count = $wpdb->get_var("SELECT COUNT(*) FROM visits WHERE page LIKE '%/7%'"); // planted
    $visits_planted += microtime(true) - $start;
    return (int)$count;
}

add_filter('the_content', fn($text) => $text . '<p>' . visits_count() . ' visits</p>');
add_action('shutdown', function () {
    echo "\n", $GLOBALS['visits_planted'] ?? 0, ' ', microtime(true) - $_SERVER['REQUEST_TIME_FLOAT'];
});
