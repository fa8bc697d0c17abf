-module(service).
-export([main/0]).

main() ->
    io:format("started~n"),
    mix(1).

mix(X) -> mix((X * 31 + 7) rem 65521).  % hot
