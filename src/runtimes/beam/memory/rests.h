#pragma once

#include <cstdint>

namespace hotline::beam {

// ErtsGCInfo, in erl_gc.h: what one scheduler has collected so far.
struct CollectionCounts {
  uint64_t reclaimed_words = 0;
  uint64_t collections = 0;
};

// What one scheduler collected while the breakpoints rested, and so what its hits stand for.
//
// The back end's weights rest on a guess of what a hit costs, and are worthless when that is many times the
// work between two hits. But the scheduler counts its collections and their bytes. Half of a rest goes to the
// window of hits before it and half to that after it. Each hit there stands for an equal number of unseen
// collections, as far as the unseen bytes go.
class Rests {
 public:
  // How many times more the bytes of two windows are to be counted.
  struct Extra {
    double earlier = 0;
    double latest = 0;
  };

  explicit Rests(CollectionCounts start) : expected_(start) {}

  // A hit, with the counts from just before its collection.
  void on_collection(CollectionCounts before, uint64_t bytes);
  // Whether the counts have been seen to count, here or on another scheduler.
  bool is_proven() const { return is_proven_; }
  void take_as_proven() { is_proven_ = true; }
  bool has_window() const { return latest_.bytes > 0; }
  // For each that was seen in it; 0 if those are too few to tell.
  double unseen_collections() const;

  // Only if it has_window(), which then becomes the earlier one.
  Extra end_window();
  // For the earlier window, since no later one is to come.
  double end_rest(CollectionCounts now);
  // The bytes that no hit stands for.
  double take_unexplained();

 private:
  struct Amount {
    double collections = 0;
    double bytes = 0;
  };

  void catch_up(CollectionCounts now);
  double charge(const Amount& window, const Amount& unseen);

  CollectionCounts expected_;
  bool is_proven_ = false;
  Amount earlier_;
  Amount unseen_;
  Amount latest_;
  double owed_bytes_ = 0;
};

}  // namespace hotline::beam
