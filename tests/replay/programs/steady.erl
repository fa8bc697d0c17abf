-module(steady).
-export([main/0]).

main() ->
    spawn(fun outer/0).

outer() ->
    try middle(1) of
        Value -> {ok, Value}
    catch
        _ -> failed
    end.

middle(N) ->
    io:format("ready~n"),
    Value = spin(N),
    [Value].

spin(0) -> 0; spin(N) -> spin(N bxor 2).
