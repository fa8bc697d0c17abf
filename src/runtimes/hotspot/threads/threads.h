#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "process/own_ids.h"
#include "runtimes/hotspot/methods/java_objects.h"
#include "unwind/runtime.h"

namespace hotline::hotspot {

// A JavaFrameAnchor: the innermost Java frame of a thread that has left Java for the VM or native code.
struct FrameAnchor {
  Address sp = 0;
  Address pc = 0;  // If 0, it is the word below sp.
  Address fp = 0;
};

// Nothing if there is no such frame, or `memory` lacks the anchor.
std::optional<FrameAnchor> read_anchor(const Memory& memory, Address anchor, const ThreadLayout& layout);

// Each JavaThread. Throws BadStructure.
std::vector<Address> read_java_threads(const Vm& vm);

// The JVM's threads, by the ids that samples have.
class Threads {
 public:
  Threads(Vm& vm, JavaObjects& objects, RuntimeHost& host);

  // Gives a thread its Java name, and follows its renaming. Returns whether the thread is new.
  bool on_sample(const Snapshot& snapshot);
  // The JavaThread of one that carries virtual threads; else 0.
  Address carrier(uint32_t tid);
  void on_rename(uint32_t tid);
  // As it is now, so only for a thread that has slept since its snapshot.
  std::optional<FrameAnchor> anchor_of(uint32_t tid);
  void drop_ended();

  // Each gives 0 if there is no such JavaThread.
  Address java_thread(uint32_t tid) { return java_thread_of(thread_of(tid)); }
  Address find_java_thread(const std::function<bool(Address)>& test);
  bool is_alive(Address java_thread) const;
  bool has_carriers() const { return has_carriers_; }

 private:
  struct Thread {
    uint32_t own_id = 0;  // In the JVM's pid namespace.
    Address java_thread = 0;
    std::string name;
    bool is_carrier = false;  // Of virtual threads.
    Nanoseconds next_look = 0;
    Nanoseconds interval = 0;
  };

  Thread& thread_of(uint32_t tid);
  uint32_t id_of(Address java_thread) const;
  void list_java_threads();
  void list_if_due();
  Address java_thread_of(Thread& thread);
  void look_at(Thread& thread, const Snapshot& snapshot);
  Address object_of(Address java_thread);
  std::string read_name(uint32_t tid, Thread& thread, Address java_thread);
  std::string find_own_name(const Thread& thread, const Snapshot& snapshot) const;

  Vm& vm_;
  JavaObjects& objects_;
  RuntimeHost& host_;
  OwnIds own_ids_;
  bool has_carriers_ = false;
  bool has_noted_parking_ = false;
  absl::flat_hash_map<uint32_t, Thread> threads_;
  absl::flat_hash_map<uint32_t, Address> listed_;  // By own id.
  Nanoseconds next_listing_ = 0;
};

}  // namespace hotline::hotspot
