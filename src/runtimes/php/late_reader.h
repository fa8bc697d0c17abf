#pragma once

#include "runtimes/kit/address_cache.h"
#include "runtimes/php/functions.h"
#include "runtimes/php/vm.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {

// What was read from addresses that stay put: of one process, or of all the workers that share an opcache.
// The proof of each entry is how often opcache had restarted.
struct LastingCode {
  void trim(size_t most_entries);

  kit::AddressCache<PlacedFunction, uint64_t> functions;
  // By function and opline. Most frames are such calls, and this spares each a walk through several tables
  // that the target has pushed out of the processor's cache since the last batch.
  kit::AddressCache<Site, uint64_t, std::pair<Address, Address>> calls;
  kit::AddressCache<std::unique_ptr<std::string>, uint64_t> names;  // Of strings, and of classes.
  kit::AddressCache<JitCall, uint64_t> jit_calls;                   // By return address.
  uint64_t restarts = 0;                                            // At the latest sample.
  uint64_t epoch = 0;                                               // Of Functions.
  std::vector<const Memory*> sharers;  // The master comes first, if it is recorded.
};

// Reads the process as it is now, some time after the sample. Whether that is what the sample saw is for the
// caller to know, except that holds() tells of opcache's restarts.
class LateReader final : private Memory {
 public:
  LateReader(const Memory& live, const Vm& vm) : live_(live), vm_(vm) {}
  ~LateReader() override { std::erase(lasting_->sharers, &live_); }

  LastingCode& lasting() const { return *lasting_; }
  void share(std::shared_ptr<LastingCode> lasting);

  // What stays put is the same on any page that was read after the sample, so the samples of one batch share
  // pages, on which new functions lie side by side.
  void begin_sample(Nanoseconds time);
  // Forgets the names that may be freed.
  void begin_function();
  void forget_pages() { pages_.forget(); }
  const Memory& memory() const { return pages_; }
  ReadMemory reader() const;
  // Whether opcache was still what it was at the sample when all the pages were read.
  bool holds();

  // The text of a zend_string, or the name of a class, if it is opcache's and was read before.
  std::optional<std::string_view> known_name(Address address) const;
  std::optional<std::string_view> read_string(Address string) { return read_name(string, false); }
  std::optional<std::string_view> read_class_name(Address scope) { return read_name(scope, true); }
  JitCall read_jit_call(Address return_address);

 private:
  bool read_into(Address address, std::span<uint8_t> out) const override;
  std::optional<std::string_view> read_name(Address address, bool is_class);

  const Memory& live_;
  const Vm& vm_;
  std::shared_ptr<LastingCode> lasting_ = std::make_shared<LastingCode>();
  PageCache pages_{static_cast<const Memory&>(*this)};
  Nanoseconds pages_read_after_ = 0;
  mutable bool has_unchecked_reads_ = false;     // Of opcache's memory, since holds().
  decltype(LastingCode::names) interned_names_;  // Of a command line, which frees none of them.
  decltype(LastingCode::names) other_names_;
};

}  // namespace hotline::php
