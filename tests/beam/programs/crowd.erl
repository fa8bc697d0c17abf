%% Many short processes of two kinds, and then one whose name holds a secret.
-module(crowd).
-export([main/0, brief/0, served/0]).

main() ->
    [await(spawn_monitor(?MODULE, brief, [])) || _ <- lists:seq(1, 500)],
    [await(proc_lib:spawn_opt(?MODULE, served, [], [monitor])) || _ <- lists:seq(1, 1500)],
    await(spawn_monitor(fun() -> register(session_9f86d081884c7d65, self()), spin(100000000) end)),
    halt().

await({_, Monitor}) -> receive {'DOWN', Monitor, _, _, _} -> ok end.

brief() -> spin(200000).

served() -> [put(N, {N}) || N <- lists:seq(1, 12)], work(200000).

work(0) -> ok;
work(N) -> work(N - 1).

spin(0) -> ok;
spin(N) -> spin(N - 1).
