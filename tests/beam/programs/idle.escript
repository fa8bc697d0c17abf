#!/usr/bin/env escript
%%! +S 2 +IOs false +sbwt very_long +sbwtdcpu none +sbwtdio none
%% Wakes up often and does next to nothing, so that its schedulers mostly wait, busily.
-mode(compile).

main([]) -> io:put_chars("ready\n"), tick().

tick() -> receive after 1 -> tick() end.
