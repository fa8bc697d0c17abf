#include "runtimes/kit/traits.h"
#include "runtimes/ruby/ruby_process.h"

namespace hotline::ruby {
namespace {

class RubyRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto shared = kit::recognise<Shared>(mapping, [](const ElfFile& elf) {
      return Binary::is_ruby(elf) ? std::make_shared<Shared>(elf) : nullptr;
    });
    return shared ? make_process(host, mapping, shared) : nullptr;
  }
};

RuntimeRules rules() {
  using enum Provenance;
  using enum Role;
  return {
      .code = {{.provenance = platform,
                .file = R"(^<internal:|^\(eval\)$|\.gemspec$|/gems/bundler-\d[^/]*/)"},
               // A gem's folder ends in its version, or in its commit.
               {.provenance = package,
                .file = R"(^(?:\(eval at )?(.*/gems/[^/]+-(?:\d[^/]*|[0-9a-f]{12}))/)"},
               {.provenance = platform,
                .file = R"(/lib(?:64)?/ruby/(?:\d|(?:site|vendor)_ruby/)|/usr/share/ruby(?:gems)?/|)"
                        R"(/usr/lib/[^/]+-linux-[^/]+/ruby/)"},
               // The stubs that start a gem's program.
               {.provenance = platform,
                .file = R"(/s?bin/(?:bundler?|gem|irb|rake|rails|rdoc|rspec|puma|unicorn|sidekiq)[\d.]*$|)"
                        R"(^/usr/(?:local/)?(?:bundle/)?bin/|/ruby/[\d.]+/bin/|/\.(?:rbenv|rvm|rubies)/)"}},
      .vm_binaries = R"(/(?:lib)?ruby[-\d.]*(?:\.so[\d.]*)?$|/ruby/\d[^/]*/.*\.so$)",
      .functions = {{glue, R"(Class#new$|Kernel#(?:send|public_send|tap|then|loop)$|BasicObject#__send__$|)"
                           R"((?:Proc|Method)#call$)"},

                    {idle, R"(Thread#(?:join|value)$|(?:TCP|UNIX)Server#accept$|Socket#__accept$)"},
                    {condition, R"(Thread::(?:(?:Sized)?Queue#(?:pop|shift|deq)|ConditionVariable#wait)$|)"
                                R"(Monitor#wait_for_cond$)"},
                    {lock, R"(Thread::Mutex#lock$|Monitor#(?:mon_)?enter$|File#flock$)"},
                    {sleep, R"(Kernel[#.]sleep$)"},
                    {child, R"(Process(?:::Status)?\.wait|Kernel#(?:system|`)$)"}},
      .unseen_waits = "a fiber that is suspended has no thread, so its wait is not shown"};
}

}  // namespace

RuntimeTraits traits() {
  return {.kind = kRuby,
          .key = "ruby",
          .label = "Ruby",
          .hue = 2,
          .make = std::make_unique<RubyRuntime>,
          .vm_name = "Ruby",
          .needs_recipe = true,
          .rules = rules,
          .source = {.interpreters = {"ruby"}},
          .heap = {HeapTraits::Kind::unmeasured}};
}

}  // namespace hotline::ruby
