#pragma once

#include "runtimes/php/late_reader.h"
#include "unwind/runtime.h"

namespace hotline::php {

// Names the function of a frame. There are three cases, by how long its parts stay where they are (see
// Lasting):
//
//                                       header and names      oplines
//   a function that lasts               read late, once       read late, once
//   a closure or a file in opcache      from each sample      read late, once
//   any other                           from each sample      read late, and checked against each sample
class FunctionFinder {
 public:
  FunctionFinder(RuntimeHost& host, const Vm& vm, Functions& functions, LateReader& late)
      : host_(host), vm_(vm), functions_(functions), late_(late) {}

  // Between samples.
  void drop_what_is_stale();
  void begin_sample(Nanoseconds time, const SnapshotMemory& memory);

  // Null if it cannot be named for certain. The result lasts until the next call.
  const PlacedFunction* find(const CallFrame& frame);
  // Whether any function's oplines were wanted since the last call.
  bool has_learned() { return std::exchange(has_learned_, false); }
  // With the handler as an ELF address.
  std::optional<Opline> opline(const PlacedFunction& placed, uint32_t index) const;

  // The site of a frame that is calling another, if keep_call() has had one like it. It lasts until that is
  // next called.
  const Site* known_call(const CallFrame& frame) const {
    return may_last(frame) ? lasting().calls.find({frame.function, frame.opline}, lasting().restarts)
                           : nullptr;
  }
  void prefetch_call(const CallFrame& frame) const {
    lasting().calls.prefetch({frame.function, frame.opline});
  }
  // For a frame whose function is lasting.
  const Site& keep_call(const CallFrame& frame, SiteFrame&& site) {
    return lasting()
        .calls.keep({frame.function, frame.opline}, lasting().restarts, Site(std::move(site)))
        .value;
  }

 private:
  LastingCode& lasting() const { return late_.lasting(); }
  bool may_last(const CallFrame& frame) const;
  const PlacedFunction* look_up(const CallFrame& frame);
  std::optional<PlacedFunction> place(const CallFrame& frame);
  std::optional<Identity> identify(const FunctionHeader& header, bool lasts);
  std::optional<std::string_view> name_at(Address string, bool lasts);
  std::optional<std::string_view> class_name_at(Address scope, bool lasts);

  // One for each case. Null if opcache has restarted since the sample.
  std::shared_ptr<Function> lasting_function(const FunctionHeader& header, Identity identity);
  std::shared_ptr<Function> opcached_function(const FunctionHeader& header, Identity identity);
  std::shared_ptr<Function> fleeting_function(const CallFrame& frame, const FunctionHeader& header,
                                              const Identity& identity);
  bool needs_reading(const Function& function) const;
  bool add_body(Function& function, const FunctionHeader& header, std::vector<Opline> oplines);
  template <typename IsSound>
  bool set_body_if(Function& function, const FunctionHeader& header, std::vector<Opline> oplines,
                   const IsSound& is_sound);
  bool is_still_there(Address function, const FunctionHeader& header, const Identity& identity);
  std::vector<Opline> read_oplines(const FunctionHeader& header);
  void set_body(Function& function, const FunctionHeader& header, std::vector<Opline> oplines);

  RuntimeHost& host_;
  const Vm& vm_;
  Functions& functions_;
  LateReader& late_;
  const SnapshotMemory* sample_ = nullptr;
  PlacedFunction latest_;
  // The frame of this sample that has it. The running one is looked up twice, and a recursion's more often.
  std::optional<std::tuple<Address, Address, uint32_t>> latest_frame_;
  bool has_learned_ = false;
  std::pair<Address, PlacedFunction> main_script_;
};

}  // namespace hotline::php
