%% The workloads of erlang_bench.py.
-module(workloads).
-export([compiler/1, crowd/0, pause/0, publish/1]).

%% Compiles the modules of stdlib that are not huge, until so many seconds of CPU time are used.
compiler([Seconds]) ->
    Stdlib = code:lib_dir(stdlib),
    Options = [binary, {i, Stdlib ++ "/include"}, {i, code:lib_dir(kernel) ++ "/include"}],
    Files = [File || File <- filelib:wildcard(Stdlib ++ "/src/*.erl"), filelib:file_size(File) < 100000],
    [_ | _] = Files,
    io:format("ready~n"),
    lists:takewhile(fun(File) ->
                        compile:file(File, Options),
                        element(1, statistics(runtime)) < 1000 * list_to_integer(Seconds)
                    end, lists:append(lists:duplicate(100, Files))),
    halt().

%% Loads 2,000 modules and starts 100,000 processes, which then take turns to call those modules.
crowd() ->
    Modules = list_to_tuple([load_generated(N) || N <- lists:seq(1, 2000)]),
    Workers = [proc_lib:spawn(fun() -> serve(element(N rem 2000 + 1, Modules)) end) || N <- lists:seq(1, 100000)],
    io:format("ready~n"),
    visit(Workers, Workers).

serve(Module) ->
    receive From -> From ! Module:spin(20000, 1) end,
    serve(Module).

visit([], Workers) -> visit(Workers, Workers);
visit([Worker | Rest], Workers) ->
    Worker ! self(),
    receive _ -> visit(Rest, Workers) end.

%% Renaming one compiled module is much quicker than compiling each.
load_generated(N) ->
    Name = iolist_to_binary(io_lib:format("generated_~4..0b", [N])),
    Module = binary_to_atom(Name),
    {module, Module} = erlang:load_module(Module, binary:replace(template(), <<"generated_0000">>, Name)),
    Module.

template() ->
    case get(template) of
        undefined ->
            Source = ["-module(generated_0000).", "-export([spin/2]).",
                      "spin(0, Sum) -> Sum; spin(N, Sum) -> spin(N - 1, (Sum * 31 + N) rem 1000003)."],
            Forms = [element(2, erl_parse:parse_form(element(2, erl_scan:string(Text)))) || Text <- Source],
            {ok, _, Binary} = compile:forms(Forms),
            put(template, Binary),
            Binary;
        Binary ->
            Binary
    end.

%% Reads the clock under 60 frames, and prints the percentage of its time that gaps of 1 µs to 1 ms took.
pause() ->
    io:format("~f~n", [100 * (descend(60) - 60) / 1500000000]),
    halt().

descend(0) ->
    Now = erlang:monotonic_time(),
    lost(Now, Now + 1500000000, 0);
descend(N) ->
    descend(N - 1) + 1.

lost(Last, End, Lost) when Last > End -> Lost;
lost(Last, End, Lost) ->
    case erlang:monotonic_time() of
        Now when Now - Last > 1000, Now - Last < 1000000 -> lost(Now, End, Lost + Now - Last);
        Now -> lost(Now, End, Lost)
    end.

%% Publishes to a queue of the RabbitMQ on a loopback port, and consumes from it, for ever.
%% Its records are written as tuples, so that this module compiles without RabbitMQ's headers.
publish([Port]) ->
    {ok, _} = application:ensure_all_started(amqp_client),
    {ok, Parameters} = amqp_uri:parse("amqp://127.0.0.1:" ++ Port),
    {ok, Connection} = amqp_connection:start(Parameters),
    {ok, Channel} = amqp_connection:open_channel(Connection),
    Declare = {'queue.declare', 0, <<>>, false, false, true, false, false, []},
    {'queue.declare_ok', Queue, _, _} = amqp_channel:call(Channel, Declare),
    amqp_channel:subscribe(Channel, {'basic.consume', 0, Queue, <<>>, false, true, false, false, []}, self()),
    io:format("ready~n"),
    Message = {amqp_msg, rabbit_basic_properties(), binary:copy(<<"x">>, 200)},
    publish_batches(Channel, {'basic.publish', 0, <<>>, Queue, false, false}, Message).

rabbit_basic_properties() -> erlang:make_tuple(15, undefined, [{1, 'P_basic'}]).

publish_batches(Channel, Publish, Message) ->
    Batch = lists:seq(1, 200),
    [amqp_channel:cast(Channel, Publish, Message) || _ <- Batch],
    [receive {_Delivery, {amqp_msg, _, _}} -> ok end || _ <- Batch],
    publish_batches(Channel, Publish, Message).
