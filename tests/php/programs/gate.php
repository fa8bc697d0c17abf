<?php
// Holds a script back until the recorder knows its PHP, and its process until the recorder has read it.
register_shutdown_function(fn() => register_shutdown_function(function () {
    echo "at the end\n";
    sleep(300);
}));
echo "at the gate\n";
readfile('gate');
