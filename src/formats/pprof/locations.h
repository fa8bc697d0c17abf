#pragma once

#include <memory>

#include "formats/pprof/message.h"
#include "profile/builder.h"

namespace hotline::pprof {

// Turns a message's locations into a profile's, as samples come to use them.
class LocationReader {
 public:
  struct Entry {
    LocationId whole{};
    // The file's drop_frames asks to end stacks here, with only `kept`, which may be none.
    bool ends_stack = false;
    LocationId kept{};
  };

  LocationReader(Message& message, ProfileBuilder& builder);
  ~LocationReader();

  // A missing or malformed row is damage at `user`, and gives a frame that says so.
  Entry find(uint64_t id, std::string_view user) {
    Entry& entry = id < dense_.size() ? dense_[id] : sparse_[id];
    if (entry.whole == LocationId::none) entry = read(id, user);
    return entry;
  }

 private:
  struct State;
  Entry read(uint64_t id, std::string_view user);

  // Writers nearly always number locations from 1, but any number is allowed.
  std::vector<Entry> dense_;
  absl::flat_hash_map<uint64_t, Entry> sparse_;
  std::unique_ptr<State> state_;
};

}  // namespace hotline::pprof
