#!/usr/bin/env escript
%%! +sbwt very_long
%% Wakes up often and does next to nothing, so that its schedulers mostly wait, busily.
-mode(compile).

main([]) -> tick(600).

tick(0) -> ok;
tick(N) -> receive after 1 -> tick(N - 1) end.
