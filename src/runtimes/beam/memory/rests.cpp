#include "runtimes/beam/memory/rests.h"

#include <algorithm>
#include <utility>

namespace hotline::beam {

void Rests::catch_up(CollectionCounts now) {
  constexpr uint64_t kMostCollections = uint64_t{1} << 32;
  constexpr uint64_t kMostWords = uint64_t{1} << 40;
  // Either is negative, and so huge, after a hit that did not lead to a collection.
  const uint64_t collections = now.collections - expected_.collections;
  const uint64_t words = now.reclaimed_words - expected_.reclaimed_words;
  expected_ = now;
  if (collections == 0 || collections > kMostCollections || words > kMostWords) return;
  unseen_.collections += static_cast<double>(collections);
  unseen_.bytes += static_cast<double>(words * 8);
}

void Rests::on_collection(CollectionCounts before, uint64_t bytes) {
  is_proven_ |= earlier_.collections + latest_.collections > 0 && before.collections == expected_.collections;
  catch_up(before);
  expected_ = {before.reclaimed_words + bytes / 8, before.collections + 1};
  latest_ = {latest_.collections + 1, latest_.bytes + static_cast<double>(bytes)};
}

double Rests::unseen_collections() const {
  constexpr double kEnough = 8;
  return is_proven_ && latest_.collections >= kEnough ? unseen_.collections / latest_.collections : 0;
}

// A rare, large collection is worth more than the rests beside it, and may take what others have left.
double Rests::charge(const Amount& window, const Amount& unseen) {
  if (!is_proven_) return 0;
  owed_bytes_ += unseen.bytes;
  if (window.bytes <= 0) return 0;
  const double extra =
      std::clamp((owed_bytes_ + unseen.bytes) / window.bytes, 0.0, unseen.collections / window.collections);
  owed_bytes_ -= extra * window.bytes;
  return extra;
}

Rests::Extra Rests::end_window() {
  const Amount half{unseen_.collections / 2, unseen_.bytes / 2};
  const Extra extra{charge(earlier_.bytes > 0 ? earlier_ : latest_, half), charge(latest_, half)};
  unseen_ = {};
  const bool is_first = std::exchange(earlier_, std::exchange(latest_, {})).bytes <= 0;
  return is_first ? Extra{0, extra.earlier + extra.latest} : extra;
}

double Rests::end_rest(CollectionCounts now) {
  constexpr uint64_t kMostUnderWay = 16;
  if (now.collections > expected_.collections + kMostUnderWay) catch_up(now);
  return charge(earlier_, std::exchange(unseen_, {}));
}

double Rests::take_unexplained() { return owed_bytes_ > 0 ? std::exchange(owed_bytes_, 0) : 0; }

}  // namespace hotline::beam
