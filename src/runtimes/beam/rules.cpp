#include "runtimes/beam/beam.h"

namespace hotline::beam {

// The modules of erts, kernel, stdlib and Elixir are known by name, since their files have no folder.
RuntimeRules rules() {
  using enum Provenance;
  return {
      .code =
          {{.provenance = platform,
            .module =
                R"(^(?:(?:erl|erts|prim|inet6?|io_lib|dets|elixir|raw_file_io)(?:_\w+)?|erlang|init|atomics|)"
                R"(gen(?:_server|_statem|_event|_tcp|_udp)?|application(?:_controller|_master)?|io|)"
                R"(logger(?:_backend|_config|_formatter|_h_common|_olp|_server|_std_h)?|supervisor|)"
                R"(file(?:_io_server|_server)?|code(?:_server)?|unicode(?:_util)?|gb_sets|gb_trees|)"
                R"(digraph(?:_utils)?|disk_log|global|counters|)"
                R"(persistent_term|zlib|socket|array|base64|beam_lib|binary|calendar|dict|epp|erpc|)"
                R"(error_handler|escript|ets|eval_bits|filelib|filename|json|kernel|lists|maps|math|)"
                R"(net_kernel|orddict|ordsets|os|pg|proc_lib|proplists|qlc|queue|rand|re|rpc|sets|shell|)"
                R"(sofs|string|sys|timer|uri_string|user|user_drv|zip)$)"},
           {.provenance = platform,
            .module =
                R"(^(?:Access|Agent|Application|Atom|Base|Calendar|Code|Date|DateTime|DynamicSupervisor|)"
                R"(Enum|Exception|File|Float|GenServer|IO|Integer|JSON|Kernel|Keyword|List|Logger|Macro|)"
                R"(Map|MapSet|Module|NaiveDateTime|Path|Process|Protocol|Range|Regex|Registry|Stream|)"
                R"(String|Supervisor|System|Task|Time|Tuple|URI|Collectable|Enumerable|Inspect|Mix|)"
                R"(ExUnit|IEx)(?:\.|$))"},
           {.provenance = platform,
            .origin = R"(/lib/(?:erts|kernel|stdlib|elixir|logger)(?:-[\d.]+)?/ebin/)"},
           {.provenance = package, .origin = R"(^(.*/(?:deps|_build/default/lib)/[^/]+)/)"},
           {.provenance = package, .file = R"(^((?:.*/)?(?:deps|_build/\w+/lib)/[^/]+)/)"},
           {.provenance = package,
            .origin = R"(^(.*/(?:erlang|elixir|otp)(?:[/-]\d[^/]*)?/lib/[^/]+)/ebin/)"},
           {.provenance = package, .origin = R"(^((?:/usr/(?:local/)?(?:lib|share)|/nix/store)/.*)/ebin/)"},
           // A release keeps the program and its dependencies side by side.
           {.provenance = package,
            .module =
                R"(^(beam|compile$|v3|sys_core|cerl|ssl|tls|crypto|public_key|mnesia|httpc|httpd|xmerl|)"
                R"(cowboy|cow|ranch|telemetry|Phoenix|Plug|Ecto|Jason|Postgrex|DBConnection|Bandit|)"
                R"(ThousandIsland|Finch|Mint|Decimal|EEx)(?:[._]|$))"}},
      .vm_binaries = R"(/(?:beam\.\w+|erlexec|erl_child_setup|inet_gethost|escript)$)",
      .unseen_waits = "a process that waits in receive has no thread, so its wait is not shown"};
}

}  // namespace hotline::beam
