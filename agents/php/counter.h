#pragma once

#include <unordered_map>

#include "php/function.h"
#include "php/results_file.h"
#include "php/stubs.h"

namespace hotline::php {

// Counts instructions by pointing each one's handler at a stub of its own.
class Counter {
 public:
  // Throws if this process cannot be counted.
  Counter(ResultsFile& results, const void* near_handlers);

  bool is_counted(const Opline& first) const { return stubs_.contains(first.handler); }
  // Call it after every compilation, even of nothing new: a fork may have taken slots that this will run.
  void count(const std::vector<CompiledFunction>& functions);
  // The first script names the process.
  void on_script(std::string_view path);
  void after_fork();
  void set_in_script(bool in_script) { header().in_script = in_script; }
  void on_exit(int status) {
    set_in_script(false);
    header().exit_status = status & 0xff;
  }

 private:
  count::TableHeader& header() const { return *static_cast<count::TableHeader*>(stubs_.counters()); }
  std::optional<uint32_t> slots_for(const CompiledFunction& function, std::string& records);
  void give_up();

  ResultsFile& results_;
  Stubs stubs_;
  bool gave_up_ = false;
  // By a function's record and handlers. A server without opcache compiles the same code again and again.
  std::unordered_map<std::string, uint32_t> first_slots_;
};

}  // namespace hotline::php
