#pragma once

#include <absl/container/node_hash_map.h>

#include "process/page_cache.h"
#include "runtimes/php/functions.h"
#include "runtimes/php/vm.h"
#include "unwind/runtime.h"

namespace hotline::php {

// A function where one process has it.
struct PlacedFunction {
  enum class Role {
    user,
    builtin,
    nameless_builtin,  // At the bottom of a fiber's stack.
    trampoline,        // On the way to __call, which takes the frame over.
  };

  Role role{};
  std::shared_ptr<Function> function;  // For the first two roles.
  Range oplines;
  bool lasting = false;

  std::optional<uint32_t> index_of(Address opline) const {
    const bool valid = oplines.contains(opline) && (opline - oplines.start) % sizeof(Opline) == 0;
    return valid ? std::optional<uint32_t>((opline - oplines.start) / sizeof(Opline)) : std::nullopt;
  }
};

using NamesByAddress = absl::node_hash_map<Address, std::string>;  // Of strings, and of classes.

// What was read from addresses that stay put: of one process, or of all the workers that share an opcache.
struct LastingCode {
  absl::flat_hash_map<Address, PlacedFunction> functions;
  // By function and opline. Most frames are such calls, and this spares each a walk through several tables
  // that the target has pushed out of the processor's cache since the last batch.
  absl::flat_hash_map<std::pair<Address, Address>, Site> calls;
  NamesByAddress names;
  Opcache::Generation generation{};
  uint64_t epoch = 0;                  // Of Functions.
  std::vector<const Memory*> sharers;  // The master comes first, if it is recorded.

  void start_afresh(Opcache::Generation new_generation, uint64_t new_epoch) {
    *this = {.generation = new_generation, .epoch = new_epoch, .sharers = std::move(sharers)};
  }
};

// Names the function of a frame. What may be freed is read from the snapshot alone; what lasts (see Vm) is
// read from the process, once.
class FunctionFinder {
 public:
  FunctionFinder(RuntimeHost& host, const Vm& vm, Functions& functions)
      : host_(host), vm_(vm), functions_(functions) {}
  ~FunctionFinder();

  void use(std::shared_ptr<LastingCode> lasting);
  // Between samples.
  void drop_what_is_stale();
  void begin_sample(const SnapshotMemory& memory);

  // Null if it cannot be named for certain. The result lasts until the next call.
  const PlacedFunction* find(const CallFrame& frame);
  // The site of a frame that is calling another, if keep_call() has had one like it. It lasts until that is
  // next called.
  const Site* known_call(const CallFrame& frame) const;
  void prefetch_call(const CallFrame& frame) const {
    lasting_->calls.prefetch({frame.function, frame.opline});
  }
  // For a frame whose function is lasting.
  const Site& keep_call(const CallFrame& frame, SiteFrame&& site);
  // With the handler as an ELF address.
  std::optional<Opline> opline(const PlacedFunction& placed, uint32_t index) const;
  // The built-in function that an opline of 8.4 or later calls without a frame, if any.
  Function* frameless_callee(const Opline& opline);

 private:
  struct Header;

  // The process as it is now. Once a worker has ended, opcache's memory is read through another.
  class LiveOrShared final : public Memory {
   public:
    explicit LiveOrShared(const FunctionFinder& finder) : finder_(finder) {}
    bool read_into(Address address, std::span<uint8_t> out) const override;

   private:
    const FunctionFinder& finder_;
  };

  const PlacedFunction* look_up(const CallFrame& frame);
  bool lasts(const CallFrame& frame) const;
  std::optional<Header> read_header(const Memory& memory, Address function) const;
  std::optional<Identity> identify(const Header& header);
  std::optional<std::string_view> name_at(Address string);
  std::optional<std::string_view> class_name_at(Address scope);
  bool stays_put(Address address) const { return found_.lasting || vm_.in_opcache(address); }
  std::optional<std::string_view> read_late(Address address, bool is_class = false);
  const PlacedFunction* place_user_function(const CallFrame& frame, const Header& header, Identity identity);
  std::vector<Opline> read_oplines(const Header& header);
  void set_body(Function& function, const Header& header, std::vector<Opline> oplines);
  void check_fleeting_body(const CallFrame& frame, const Header& header, const Identity& identity);
  bool is_still_there(Address function, const Header& header, const Identity& identity);
  bool late_reads_hold();

  RuntimeHost& host_;
  const Vm& vm_;
  Functions& functions_;
  std::shared_ptr<LastingCode> lasting_ = std::make_shared<LastingCode>();
  absl::flat_hash_map<uint32_t, std::shared_ptr<Function>> frameless_;
  std::pair<Address, PlacedFunction> main_script_;

  const SnapshotMemory* memory_ = nullptr;
  const LiveOrShared live_{*this};
  PageCache late_{live_};      // Of the function at hand.
  NamesByAddress late_names_;  // Of the function at hand.
  PlacedFunction found_;
};

}  // namespace hotline::php
