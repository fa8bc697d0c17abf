#pragma once

#include "runtimes/php/memory/ledger.h"

namespace hotline::php {

// Follows one heap through its requests, and keeps who held it at its largest.
class HeapPeak {
 public:
  void update(const HeapView& view, const Sample* taker);
  // PHP then frees everything.
  void end_request();
  // Ends the request too.
  Holdings take_highest();

 private:
  struct Request {
    Ledger ledger;
    Holdings highest;
    // While a block moves, its two copies count. PHP then takes that back from its peak, and so do we.
    std::optional<Holdings> unconfirmed;
    uint64_t earlier_peak = 0;  // Of a request that began before we looked.
    uint64_t peak = 0;
    int64_t size = 0;
  };

  void confirm();

  Request request_;
  Holdings highest_;
  bool has_looked_ = false;
};

}  // namespace hotline::php
