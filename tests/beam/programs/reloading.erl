%% Loads two modules of one size in turn, so that each takes the address that the other had.
%% Module `left` is only ever called by call_left/1, and `right` by call_right/1.
-module(reloading).
-export([main/1]).

main([Rounds, Iterations]) ->
    Left = generate(left),
    Right = generate(right),
    N = list_to_integer(Iterations),
    io:format("ready~n"),
    [begin
         with_module(left, Left, fun() -> call_left(N) end),
         with_module(right, Right, fun() -> call_right(N) end)
     end || _ <- lists:seq(1, list_to_integer(Rounds))],
    halt().

call_left(N) -> {left:spin(N, 1)}.
call_right(N) -> {right:spin(N, 1)}.

with_module(Name, Binary, Call) ->
    {module, Name} = code:load_binary(Name, "generated", Binary),
    Call(),
    true = code:delete(Name),
    code:purge(Name).

generate(Name) ->
    Source = ["-module(" ++ atom_to_list(Name) ++ ").",
              "-export([spin/2]).",
              "spin(0, Sum) -> Sum; spin(N, Sum) -> spin(N - 1, (Sum * 31 + N) rem 1000003)."],
    {ok, Name, Binary} = compile:forms([parse(Text) || Text <- Source], [deterministic]),
    Binary.

parse(Text) ->
    {ok, Tokens, _} = erl_scan:string(Text),
    {ok, Form} = erl_parse:parse_form(Tokens),
    Form.
