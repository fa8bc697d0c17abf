%% Processes whose memory the VM itself accounts for. It prints lines of a name and a number.
-module(memory).
-export([allocate/1, hold/0, brief/1, late/1, sleepy/2]).

%% Runs each workload in turn, scaled by the first argument. The files `start` and `stop` are its gates.
allocate([Scale | Names]) ->
    io:format("ready~n"),
    await_file("start"),
    [begin
         garbage_collect(),
         Before = reclaimed(),
         Bytes = run(list_to_atom(Name), list_to_integer(Scale)),
         io:format("~s ~b~n", [Name, if is_integer(Bytes) -> Bytes; true -> reclaimed() - Before end])
     end || Name <- Names],
    io:format("done~n"),
    await_file("stop"),
    halt().

await_file(Name) ->
    case file:read_file_info(Name, [raw]) of
        {ok, _} -> ok;
        _ -> receive after 20 -> await_file(Name) end
    end.

reclaimed() -> 8 * element(2, statistics(garbage_collection)).

run(small, N) -> named(small, [{min_heap_size, 20000}], fun() -> churn(N * 200, 100) end);
run(dense, N) -> named(dense, [], fun() -> churn(N * 200, 20) end);
%% Its collections are put off, and done by a dirty scheduler.
run(large, N) -> named(large, [{min_heap_size, 200000}], fun() -> churn(N * 30, 1000) end);
run(growing, N) -> named(growing, [], fun() -> length(list(N * 20000, [])) end);
%% These BIFs yield with the collector disabled, and build their results in fragments.
run(yielding, N) ->
    named(yielding, [], fun() ->
                            Binary = term_to_binary(lists:seq(1, 100000)),
                            [length(binary_to_term(Binary)) || _ <- lists:seq(1, N div 5)]
                        end);
%% The VM counts nothing when a process exits or hibernates, but a list's cell is two words.
run(brief, N) ->
    [await(proc_lib:spawn_opt(?MODULE, brief, [10000], [monitor, {min_heap_size, 30000}])) || _ <- lists:seq(1, N)],
    N * 10000 * 16;
run(late, N) ->
    [await(proc_lib:spawn_opt(?MODULE, late, [10000], [monitor, {min_heap_size, 30000}])) || _ <- lists:seq(1, N)],
    N * 10000 * 16;
run(sleepy, N) ->
    await(spawn_opt(?MODULE, sleepy, [N, 10000], [monitor])),
    N * 10000 * 16.

named(Name, Options, Work) ->
    await(spawn_opt(fun() -> register(Name, self()), Work(), garbage_collect() end, [monitor | Options])).

await({_, Monitor}) -> receive {'DOWN', Monitor, _, _, normal} -> ok end.

churn(0, _) -> ok;
churn(N, Length) -> [_ | _] = list(Length, []), churn(N - 1, Length).

list(0, List) -> List;
list(N, List) -> list(N - 1, [N | List]).

brief(Length) -> list(Length, []).

%% It is first seen with no initial call, as is a process that is sampled the moment it starts.
late(Length) ->
    Call = erase('$initial_call'),
    garbage_collect(),
    put('$initial_call', Call),
    list(Length, []).

sleepy(0, _) -> ok;
sleepy(N, Length) ->
    receive wake -> ok after 0 -> ok end,
    [_ | _] = list(Length, []),
    self() ! wake,
    erlang:hibernate(?MODULE, sleepy, [N - 1, Length]).

%% Comes to rest with two large heaps and two long queues, among a crowd.
hold() ->
    Crowd = [spawn(fun rest/0) || _ <- lists:seq(1, 2000)],
    Hoarder = hoarder(fun(Work) -> spawn(Work) end, 500000),
    register(hoarder, Hoarder),
    Unnamed = hoarder(fun proc_lib:spawn/1, 100000),
    [Picky, Stuck] = [spawn_opt(fun rest/0, [{message_queue_data, off_heap}]) || _ <- [1, 2]],
    register(picky, Picky),
    register(stuck, Stuck),
    [[Pid ! N || N <- lists:seq(1, 7000)] || Pid <- [Picky, Stuck]],
    [{message_queue_len, 7000} = process_info(Pid, message_queue_len) || Pid <- [Picky, Stuck]],
    %% What it is sent from now on stays in the queue of arrivals.
    erlang:suspend_process(Stuck),
    [Stuck ! N || N <- lists:seq(1, 2000)],
    io:format("hoarder ~b~nunnamed ~b ~p~ncrowd ~b~nready~n",
              [heap(Hoarder), heap(Unnamed), Unnamed, lists:sum([heap(Pid) || Pid <- Crowd])]),
    rest().

hoarder(Spawn, Length) ->
    Parent = self(),
    Pid = Spawn(fun() ->
                    put(kept, list(Length, [])),
                    [garbage_collect(self(), [{type, minor}]) || _ <- [1, 2]],
                    Parent ! full,
                    rest()
                end),
    receive full -> Pid end.

heap(Pid) -> 8 * element(2, process_info(Pid, total_heap_size)).

rest() -> receive never -> ok end.
