%% The workloads of erlang_memory_bench.py. Each prints lines of a name and a number.
-module(allocating).
-export([compiler/0, loop/0, mixed/0, crowd/0]).

%% In one process, whose bytes the VM can therefore count.
compiler() ->
    Stdlib = code:lib_dir(stdlib),
    Options = [binary, no_spawn_compiler_process, {i, Stdlib ++ "/include"}, {i, code:lib_dir(kernel) ++ "/include"}],
    Modules = ["lists", "string", "sets", "gb_trees", "dict", "gen_server", "ets", "erl_scan", "sofs", "digraph"],
    timed(compiler, [], fun() -> [{ok, _, _} = compile:file(Stdlib ++ "/src/" ++ M, Options) || M <- Modules] end).

loop() -> timed(loop, [{min_heap_size, 987}], fun() -> churn(15000000, 20) end).

timed(Name, Options, Work) ->
    {Collections, Words, _} = statistics(garbage_collection),
    {Microseconds, _} = timer:tc(fun() -> await(start(Name, Options, fun() -> Work(), garbage_collect() end)) end),
    {LaterCollections, LaterWords, _} = statistics(garbage_collection),
    io:format("~s ~b~nmicroseconds ~b~ncollections ~b~n",
              [Name, 8 * (LaterWords - Words), Microseconds, LaterCollections - Collections]),
    halt().

%% Four at once, with heaps from 2 KB to 2 MB. A list's cell is 16 bytes.
mixed() ->
    Monitors = [begin
                    io:format("~s ~b~n", [Name, Lists * Length * 16]),
                    start(Name, [{min_heap_size, Words}], fun() -> churn(Lists, Length) end)
                end || {Name, Words, Lists, Length} <- [{tiny, 233, 10000000, 20}, {small, 1500, 1500000, 100},
                                                        {medium, 20000, 1000000, 100}, {large, 200000, 50000, 1000}]],
    [await(Monitor) || Monitor <- Monitors],
    halt().

%% 100,000 processes at rest. The last has the largest heap and the longest queue.
crowd() ->
    [proc_lib:spawn(fun rest/0) || _ <- lists:seq(1, 100000)],
    {Last, _} = start(last, [{min_heap_size, 100000}], fun rest/0),
    [Last ! N || N <- lists:seq(1, 5000)],
    io:format("ready~n"),
    rest().

rest() -> receive never -> ok end.

start(Name, Options, Work) -> spawn_opt(fun() -> register(Name, self()), Work() end, [monitor | Options]).

await({_, Monitor}) -> receive {'DOWN', Monitor, _, _, normal} -> ok end.

churn(0, _) -> ok;
churn(N, Length) -> [_ | _] = list(Length, []), churn(N - 1, Length).

list(0, List) -> List;
list(N, List) -> list(N - 1, [N | List]).
