%% Workloads whose callers are known. Each runs in a process of its own name, under
%% outer/1 -> middle/1 -> a function of that name. No call here is a tail call, except to loop.
-module(callers).
-export([main/1, start/1, init/1]).

-include("included.hrl").

%% Runs each workload in turn for so many milliseconds of CPU time.
main([Milliseconds | Workloads]) ->
    ok = erlang:load_nif("./spin_nif", 0),
    io:format("ready~n"),
    [run(list_to_atom(Name), list_to_integer(Milliseconds)) || Name <- Workloads],
    halt().

run(unnamed, Milliseconds) ->
    finish(announce(unnamed, spawn(?MODULE, start, [unnamed])), Milliseconds);
run(by_proc_lib, Milliseconds) ->
    [spawn(fun() -> ok end) || _ <- lists:seq(1, 33000)], % Past the pids that fit in 15 bits.
    finish(announce(by_proc_lib, proc_lib:spawn(?MODULE, init, [by_proc_lib])), Milliseconds);
run(Name, Milliseconds) ->
    Pid = spawn(fun() -> Input = input(Name), register(Name, self()), outer({Name, Input}) end),
    await_name(Name),
    finish(Pid, Milliseconds).

await_name(Name) ->
    receive after 5 -> is_pid(whereis(Name)) orelse await_name(Name) end.

announce(Name, Pid) ->
    io:format("~s is ~p~n", [Name, Pid]),
    Pid.

finish(Pid, Milliseconds) ->
    {Start, _} = statistics(runtime),
    await(Start + Milliseconds),
    Monitor = monitor(process, Pid),
    exit(Pid, kill),
    receive {'DOWN', Monitor, _, _, _} -> ok end.

await(End) ->
    receive after 20 -> ok end,
    case statistics(runtime) of
        {Now, _} when Now < End -> await(End);
        _ -> ok
    end.

init(Name) -> start(Name).
start(Name) -> outer({Name, input(Name)}).

input(compare) -> {lists:seq(1, 3000), lists:seq(1, 3000)};
input(clauses) -> input(compare);
input(stale) -> {lists:seq(1, 3000), lists:seq(1, 3000)};
input(bif) -> lists:seq(1, 3000);
input(collect) -> [{N} || N <- lists:seq(1, 2000)];
input(dirty_collect) -> [{N} || N <- lists:seq(1, 300000)];
input(match_spec) ->
    Table = ets:new(table, []),
    ets:insert(Table, [{N, lists:seq(1, 50)} || N <- lists:seq(1, 500)]),
    Table;
input(_) -> none.

outer(Work) ->
    middle(Work), % outer's call
    outer(Work).

middle({Name, Input}) ->
    Result = case Name of
        bif -> bif(Input);
        compare -> compare(Input);
        clauses -> clauses(Input);
        collect -> collect(Input);
        dirty_collect -> dirty_collect(Input);
        allocate -> allocate(3000, []);
        nif -> nif();
        dirty_nif -> dirty_nif();
        bare_nif -> bare_nif();
        match_spec -> match_spec(Input);
        stale -> litter(8), stale(Input);
        raising -> raising(1000);
        included -> included(200000, 1);
        deep -> deep(3000);
        very_deep -> deep(200000);
        _ -> pure(200000, 1)
    end,
    {Result}.

pure(0, Sum) -> Sum;
pure(N, Sum) -> pure(N - 1, (Sum * 31 + N) rem 1000003). % pure's line

bif(List) -> {erlang:phash2(List)}. % bif's line
compare({A, B}) -> {A < B}.
clauses({[], Other}) ->
    {erlang:phash2(Other)}; % never runs
clauses({A, B}) when A < B -> less;
clauses(_) -> other.
collect(Live) -> erlang:garbage_collect(), {Live}.
dirty_collect(Live) -> erlang:garbage_collect(), {Live}. % So much that a dirty scheduler takes over.
nif() -> {spin()}.
dirty_nif() -> {spin_dirty()}.
bare_nif() -> {spin_bare()}.
match_spec(Table) -> {ets:select_count(Table, [{{'_', lists:seq(1, 49) ++ ['$1']}, [], [true]}])}.

allocate(0, Live) -> Live;
allocate(N, Live) -> allocate(N - 1, [{N, N} | Live]).

%% litter/1 leaves return addresses where stale/1 then has slots that it has not yet filled.
litter(0) -> self();
litter(N) -> {litter(N - 1)}.

stale({A, B}) ->
    First = A < B,
    Second = B < A,
    Third = A =:= B,
    Fourth = A =< B,
    {litter(0), First, Second, Third, Fourth}.

raising(0) -> done;
raising(N) ->
    try thrower(N) catch error:_ -> ok end,
    raising(N - 1).

thrower(N) -> {atom_to_list(N)}.

deep(0) -> pure(5000000, 1);
deep(N) -> deep(N - 1) + 1.

spin() -> erlang:nif_error(not_loaded).
spin_dirty() -> erlang:nif_error(not_loaded).
spin_bare() -> erlang:nif_error(not_loaded).
