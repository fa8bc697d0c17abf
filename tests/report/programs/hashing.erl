%% Spends its time on the line marked HOT. Runs for the given ms of CPU time.
-module(hashing).
-export([main/1, never_called/0]).

digest(0, State) ->
    State;
digest(Rounds, State) ->
    digest(Rounds - 1, ((State * 48271 + 12345) rem 2147483647 * 16807) rem 2147483629). % HOT

never_called() ->
    io:put_chars("UNSAMPLED").

main([Milliseconds]) ->
    repeat(element(1, statistics(runtime)) + list_to_integer(Milliseconds), 1).

repeat(Until, State) ->
    case element(1, statistics(runtime)) < Until of
        true -> repeat(Until, digest(1000000, State));
        false -> halt()
    end.
