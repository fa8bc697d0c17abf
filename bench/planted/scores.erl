%% Rebuilds a map for each lookup, in a process for each.
-module(scores).
-export([main/0]).

main() ->
    Pairs = [{Id, Id * 3} || Id <- lists:seq(1, 8000)],
    Planted = lists:sum([ask(Id, Pairs) || Id <- lists:seq(1, 1500)]),
    io:format("~f ~f~n", [Planted / 1000, cpu_ms() / 1000]).

ask(Id, Pairs) ->
    {_, Monitor} = spawn_monitor(fun() -> exit(lookup(Id, Pairs)) end),
    receive {'DOWN', Monitor, _, _, {_, Planted}} -> Planted end.

lookup(Id, Pairs) ->
    Start = cpu_ms(),
    Scores = maps:from_list(Pairs), % planted
    {maps:get(Id, Scores), cpu_ms() - Start}.

cpu_ms() -> element(1, erlang:statistics(runtime)).
