#include "runtimes/php/memory/heap_peak.h"

namespace hotline::php {
namespace {

// Of two peaks within 4%, the one that is better explained says more.
void keep_better(Holdings& best, Holdings other) {
  const auto worth = [](const Holdings& each) { return each.total - each.unexplained() / 25; };
  if (worth(other) > worth(best)) best = std::move(other);
}

// Whether any move of a block at that size is over. PHP corrects its peak only after it has freed the old
// copy, which may take long enough for several samples.
bool is_past(int64_t total, int64_t earlier_size, const HeapView& view) {
  const auto size = static_cast<int64_t>(view.size);
  const bool had_fallen = earlier_size + int64_t{kPageSize} <= total;
  return static_cast<int64_t>(view.peak) < total || size > total || (had_fallen && size != earlier_size);
}

}  // namespace

void HeapPeak::update(const HeapView& view, const Sample* taker) {
  if (!std::exchange(has_looked_, true)) request_.earlier_peak = view.peak;
  request_.ledger.update(view, taker);
  request_.peak = view.peak;
  const auto size = static_cast<int64_t>(view.size);
  const int64_t earlier_size = std::exchange(request_.size, size);
  if (request_.unconfirmed && is_past(request_.unconfirmed->total, earlier_size, view)) confirm();
  // Adding up takes time, so the heap must have grown by a step.
  const int64_t wanted =
      std::max(request_.highest.total + request_.highest.total / 256, highest_.total * 9 / 10);
  if (view.is_census && !request_.unconfirmed && size > wanted)
    request_.unconfirmed = request_.ledger.holdings(view.size);
}

void HeapPeak::confirm() {
  std::optional<Holdings> latest = std::exchange(request_.unconfirmed, std::nullopt);
  if (latest && static_cast<uint64_t>(latest->total) <= request_.peak)
    keep_better(request_.highest, std::move(*latest));
}

void HeapPeak::end_request() {
  confirm();
  Holdings& highest = request_.highest;
  const auto peak = static_cast<int64_t>(request_.peak);
  if (request_.peak > request_.earlier_peak && peak - highest.total > peak / 20)
    highest.unseen = peak - std::exchange(highest.total, peak);
  keep_better(highest_, std::move(highest));
  request_ = {};
}

Holdings HeapPeak::take_highest() {
  end_request();
  return std::exchange(highest_, {});
}

}  // namespace hotline::php
