#pragma once

#include "runtimes/ruby/objects.h"
#include "runtimes/ruby/vm.h"
#include "unwind/runtime.h"

namespace hotline::ruby {

// Gives the recipe its values for each thread, and the recording their names.
class Threads {
 public:
  Threads(RuntimeHost& host, const Vm& vm) : host_(host), vm_(vm) {}

  void poll();
  void on_rename(uint32_t tid);
  // The address of its ruby_current_ec, or 0.
  Address context_slot(uint32_t tid) const;
  // `thread` is the rb_thread_t of the sample's `context`.
  void on_sample(const Walk& walk, const Context& context, const kit::Record& thread, const Objects& objects);

 private:
  struct Known {
    Recipe::ThreadValues values{};
    Value name = 0;
  };

  void read_name(uint32_t tid, Value name, const Objects& objects);

  RuntimeHost& host_;
  const Vm& vm_;
  absl::flat_hash_map<uint32_t, Known> known_;  // By tid.
};

}  // namespace hotline::ruby
