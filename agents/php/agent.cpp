// Counts the functions that each compilation makes, and notes the settings that change the counts.

#include "php/agent.h"

#include <atomic>
#include <unordered_set>

#include "common/hints.h"
#include "php/counter.h"

namespace hotline::php {
namespace {

// Never destroyed, and neither is this library unloaded.
const php_engine* engine = nullptr;
ResultsFile* results = nullptr;
Counter* counter = nullptr;
const count::Hints* hints = nullptr;

std::mutex first_request;
bool watches_compiler = false;
bool uses_opcache = false;
std::atomic<bool> swept_everything = false;

std::string_view view_of(php_text text) { return {text.data, text.size}; }

class NewFunctions {
 public:
  explicit NewFunctions(const php_compilation& compilation) {
    const php_visitor visitor{
        .context = this,
        .function = [](void* self, const php_function* each) { return of(self).add(*each); },
        .jump =
            [](void* self, uint32_t from, uint32_t to) {
              of(self).found_.back().jumps.push_back({from, to});
            }};
    engine->visit_new_functions(&compilation, &visitor);
  }

  const std::vector<CompiledFunction>& found() const { return found_; }

 private:
  static NewFunctions& of(void* self) { return *static_cast<NewFunctions*>(self); }

  bool add(const php_function& function) {
    const std::span oplines(static_cast<Opline*>(function.oplines), function.opline_count);
    if (counter->is_counted(oplines.front()) || !seen_.insert(function.oplines).second) return false;
    const std::string_view file = view_of(function.file);
    std::string name = function_name(view_of(function.class_name), view_of(function.name), file);
    if (!hints->allow(name)) return false;
    found_.push_back({.name = std::move(name),
                      .file = file,
                      .start_line = function.start_line,
                      .oplines = oplines,
                      .variable_names = function.variable_names,
                      .checks_argument_types = function.checks_argument_types});
    return true;
  }

  std::vector<CompiledFunction> found_;
  std::unordered_set<const void*> seen_;
};

// Extensions set the compiler's options as a request starts, so they are known only now. eval has its own.
void note_compiler(const php_compilation& file) {
  static std::atomic_flag noted_options;
  static std::atomic_flag noted_uncached;
  if (!noted_options.test_and_set()) {
    results->setting("PHP's instructions for a debugger, such as Xdebug",
                     file.is_for_debugger ? "on" : "off");
    results->setting("PHP's other compiler options", fmt::format("{:#x}", file.other_options));
  }
  if (uses_opcache && file.script != nullptr && !file.is_cached && !noted_uncached.test_and_set())
    results->setting("files that opcache left alone, as for 2 s after a change", "some");
}

void on_compiled(const php_compilation* latest) {
  php_compilation compilation = *latest;
  if (compilation.is_file) note_compiler(compilation);
  // Preloaded functions were compiled before we watched.
  if (!swept_everything) compilation.earlier_functions = compilation.earlier_classes = 0;
  const std::lock_guard lock(*counter);
  counter->count(view_of(compilation.path), NewFunctions(compilation).found());
  swept_everything = true;
}

void on_exception(const void* oplines, uint32_t opline_count, uint32_t index, int change) {
  counter->count_exception({static_cast<const Opline*>(oplines), opline_count}, index, change);
}

std::string_view setting(const char* name) { return view_of(engine->setting(name)); }

// The ini parser has turned "Off" and its like into nothing.
bool is_on(const char* name) { return !setting(name).empty() && setting(name) != "0"; }

bool is_command_line() { return std::string_view(engine->sapi_name()) == "cli"; }

// A missing extension is often made up for in PHP, which counts. These two have settings of their own.
void note_extension(const char* text) {
  const std::string_view name = text;
  if (name != "xdebug" && name != "Zend OPcache") results->setting("PHP's extensions", name);
}

void note_settings() {
  uses_opcache = is_on("opcache.enable") && (!is_command_line() || is_on("opcache.enable_cli"));
  const std::string version = fmt::format("{}.{}", engine->version / 100, engine->version % 100);
  const std::string level = fmt::format("optimization_level {}", setting("opcache.optimization_level"));
  results->note(fmt::format(
      "PHP {} ran {}.", version,
      uses_opcache ? fmt::format("with opcache, at {}, and without its JIT", level) : "without opcache"));
  results->setting("PHP's version", version);
  results->setting("opcache", uses_opcache ? level : "off");
  results->setting("zend.assertions", std::to_string(engine->assertions()));
  engine->visit_extensions(note_extension);
  if (engine->version >= 805)
    results->note("Closures in constant expressions, if there are any, are left out.");
  if (uses_opcache && is_on("opcache.preload")) {
    results->note("Not counted: what ran while opcache was preloading.");
    results->setting("opcache.preload", "on");
  }
}

// Opcache acts on its settings after this, whichever of us was loaded first.
void on_started_up() {
  engine->turn_off("opcache.jit_buffer_size");
  engine->turn_off("opcache.protect_memory");
}

// Only at the first request is opcache surely in place. What it gives us is final; what it gets is not.
void before_request() {
  if (engine->is_thread_safe) engine->turn_off("opcache.protect_memory");  // Each thread reads it anew.
  if (const std::lock_guard lock(first_request); !std::exchange(watches_compiler, true)) {
    engine->watch_compiler();
    note_settings();
  }
  engine->watch_thread();
  counter->set_in_script(true);
}

void after_request(int exit_status) {
  counter->set_in_script(false);
  if (is_command_line()) counter->on_exit(exit_status);  // musl does not tell the status at the exit.
}

void watch_process() {
  pthread_atfork([] { first_request.lock(), counter->before_fork(); },
                 [] { counter->after_fork(false), first_request.unlock(); },
                 [] { counter->after_fork(true), first_request.unlock(); });
  on_exit([](int status, void*) { counter->on_exit(status); }, nullptr);
}

}  // namespace

void start_counting(const php_engine& php, const std::string& folder) {
  static constexpr php_events kEvents{.started_up = on_started_up,
                                      .before_request = before_request,
                                      .after_request = after_request,
                                      .compiled = on_compiled,
                                      .thrown = on_exception,
                                      .in_script = [](bool in_script) { counter->set_in_script(in_script); }};
  if (std::exchange(engine, &php) == nullptr) {
    hints = new count::Hints(folder);
    results = new ResultsFile(folder, "php");
    try {
      counter = new Counter(*results, php.near_handlers, php.is_thread_safe);
      watch_process();
    } catch (const std::exception& error) {
      results->leave_out(error.what(), fmt::format("process {}", getpid()));
    }
  }
  if (counter != nullptr && php.watch_requests(&kEvents)) swept_everything = watches_compiler = false;
}

}  // namespace hotline::php
