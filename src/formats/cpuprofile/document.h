#pragma once

#include <optional>
#include <string>
#include <vector>

// Profiler.Profile of the Chrome DevTools protocol, and its older form, with nested nodes under "head".

namespace hotline::cpuprofile {

struct Node {
  struct LineTicks {
    int64_t line = 0;
    int64_t ticks = 0;
  };

  int64_t id = 0;
  std::string name;
  std::string url;
  int64_t line = -1;  // Of the function's start, from 0.
  std::optional<int64_t> hits;
  std::vector<LineTicks> lines;
  std::vector<int64_t> children;
  std::optional<int64_t> parent;
};

struct Document {
  // Keeps what precedes any damage.
  explicit Document(std::string_view json);

  bool is_old_form = false;
  std::vector<Node> nodes;
  std::vector<int64_t> samples;  // Ids of nodes.
  // In microseconds: the samples' times, or each one's distance from the one before.
  std::vector<int64_t> timestamps;
  std::vector<int64_t> time_deltas;
  int64_t start_time = 0;
  int64_t end_time = 0;
  std::string damage;
};

}  // namespace hotline::cpuprofile
