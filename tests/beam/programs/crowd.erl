%% Many short processes of one kind, and then one whose name holds a secret.
-module(crowd).
-export([main/0, brief/0]).

main() ->
    [await(spawn_monitor(?MODULE, brief, [])) || _ <- lists:seq(1, 500)],
    await(spawn_monitor(fun() -> register(session_9f86d081884c7d65, self()), spin(100000000) end)),
    halt().

await({_, Monitor}) -> receive {'DOWN', Monitor, _, _, _} -> ok end.

brief() -> spin(200000).

spin(0) -> ok;
spin(N) -> spin(N - 1).
