#include "view/page_time.h"

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "profile/time_range.h"

namespace hotline {
namespace {

// Time is cut into this many slices, which is about as fine as a mouse can choose.
constexpr uint32_t kSlices = 1000;
constexpr size_t kMostWaitPieces = 4'000'000;
constexpr size_t kMostMarks = 2000;

}  // namespace

PageTime::PageTime(const Selection& selection, bool timed) : profile_(selection.profile), timed_(timed) {
  entries_.reserve(profile_.samples.size());
  Nanoseconds last = 0;
  for (const Sample& sample : profile_.samples) last = std::max(last, sample.time);
  for (const Selection& memory : selection.memory) {
    for (const Sample& sample : memory.profile.samples) last = std::max(last, sample.time);
  }
  if (!timed || last == 0) return;
  const auto whole = static_cast<double>(std::max(profile_.duration, last));
  const auto within = [&](double seconds) {
    return seconds * kSecond >= whole ? std::max(profile_.duration, last)
                                      : static_cast<Nanoseconds>(std::max(seconds * kSecond, 0.0));
  };
  start_ = within(selection.from.value_or(0));
  span_ = within(selection.to.value_or(whole)) - start_;
}

uint32_t PageTime::slice_of(Nanoseconds time) const {
  const Nanoseconds since = std::clamp(time, start_, start_ + span_) - start_;
  return static_cast<uint32_t>(__int128{since} * kSlices / (__int128{span_} + 1));
}

void PageTime::add(const Sample& sample, uint32_t leaf) {
  const uint64_t lane = timed_ ? uint64_t{threads_(sample.thread)} * kSlices : 0;
  uint32_t slice = slice_of(sample.time);
  if (sample.state != ThreadState::waiting || span_ == 0 ||
      entries_.size() >= profile_.samples.size() + kMostWaitPieces) {
    entries_.push_back({lane + slice, leaf, sample.weight});
    return;
  }
  const auto before = [&](uint32_t edge) -> int64_t {
    if (edge == 0 || edge == kSlices) return edge == 0 ? 0 : sample.weight;
    return weight_before(profile_.header, sample,
                         static_cast<double>(start_) + (static_cast<double>(span_) + 1) * edge / kSlices);
  };
  while (before(slice) != 0) --slice;
  for (; before(slice) != sample.weight; ++slice) {
    if (const int64_t weight = before(slice + 1) - before(slice))
      entries_.push_back({lane + slice, leaf, weight});
  }
}

void PageTime::write_cells(Columns& columns) {
  std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::pair(entry.cell, entry.leaf); });
  Column& cell_steps = columns["cellStep"];
  Column& cell_sizes = columns["cellSize"];
  Column& entry_steps = columns["entryStep"];
  Column& weights = columns["entryWeight"];
  Entry last;
  for (const Entry& entry : entries_) {
    const bool starts_cell = weights.empty() || entry.cell != last.cell;
    if (starts_cell) {
      cell_steps.push_back(static_cast<int64_t>(entry.cell - last.cell));
      cell_sizes.push_back(0);
      last.leaf = 0;
    }
    if (starts_cell || entry.leaf != last.leaf) {
      ++cell_sizes.back();
      entry_steps.push_back(entry.leaf - last.leaf);
      weights.push_back(0);
    }
    weights.back() += entry.weight;
    last = entry;
  }
}

void PageTime::write_events(Json& json) {
  Json& marks = json["marks"] = Json::array();
  const size_t step = profile_.marks.size() / kMostMarks + 1;
  for (size_t i = 0; span_ != 0 && i < profile_.marks.size(); i += step) {
    const Mark& mark = profile_.marks[i];
    marks.push_back({{"slice", slice_of(mark.time)},
                     {"thread", threads_(mark.thread)},
                     {"text", printable(profile_[mark.text])}});
  }
  for (Json& measure : json["measures"]) {
    if (span_ != 0 && step > 1)
      measure["notes"].push_back("the timeline shows one mark in " + std::to_string(step));
  }
  std::set<uint32_t> lossy;
  for (const Loss& loss : profile_.losses) lossy.insert(slice_of(loss.time));
  json["lossySlices"] = lossy;
}

void PageTime::write(Json& json, Columns& columns) {
  json["start"] = static_cast<double>(start_) / kSecond;
  json["seconds"] = static_cast<double>(span_) / kSecond;
  json["slices"] = kSlices;
  write_cells(columns);
  write_events(json);
  for (const ThreadId thread : threads_.values)
    json["threads"].push_back(printable(thread_label(profile_, thread)));
}

}  // namespace hotline
