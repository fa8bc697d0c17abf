#pragma once

#include "jvm/classes.h"

namespace hotline::jvm {

// Changes to HotSpot that JVMTI has no calls for, made through the tables that the JVM publishes about
// itself. Options on the command line could not do it: their names differ between versions, and an unknown
// one stops the JVM.
class HotSpot {
 public:
  HotSpot(JavaVM* vm, jvmtiEnv* jvmti);

  // The JVM's own options, wherever they came from.
  std::vector<std::string_view> options() const;

  // The most that the heap may grow to, once the JVM has started. 0 if that is unknown.
  uint64_t heap_size() const;

  // Fits the JIT's limits to methods with counters. A limit that the user has set stays.
  void make_room_for_counters(bool everywhere) const;

  // The JIT replaces an intrinsic's instructions, counters included. This makes a class's intrinsics
  // ordinary methods, and lists those that must stay.
  void turn_off_intrinsics(jclass type, const std::string& name, Classes& classes) const;
  bool can_turn_off_intrinsics() const { return intrinsic_id_.has_value(); }

 private:
  struct Field {
    std::string_view type;
    uint64_t offset;
    char* address;  // Of a static one.
  };

  struct Flag {
    char* value = nullptr;
    bool is_default = false;
  };

  Flag flag(std::string_view wanted) const;
  template <typename T>
  T published(const std::string& name) const;
  template <typename Match>
  const char* find_row(const std::string& table, Match match) const;
  std::optional<Field> field(std::string_view type, std::string_view name) const;
  uint64_t size_of(std::string_view type) const;

  jvmtiEnv* jvmti_;
  void* library_ = nullptr;
  std::optional<Field> intrinsic_id_;
};

}  // namespace hotline::jvm
