#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "common/table.h"
#include "php/function.h"
#include "php/stubs.h"

namespace hotline::php {

using count::ResultsFile;
using count::Table;

// Counts instructions by pointing their handlers at stubs. A follower needs none.
class Counter {
 public:
  // Throws if this process cannot be counted.
  Counter(ResultsFile& results, const void* near_handlers, bool has_threads);

  // The next two need it.
  void lock();
  void unlock();
  bool is_counted(const Opline& first) const { return stubs_.contains(first.handler); }
  // Call it after every compilation, even of nothing new: a fork or another thread may have taken slots that
  // this one will run. The first script names the process.
  void count(std::string_view script, const std::vector<CompiledFunction>& functions);

  void before_fork() { among_threads_.lock(); }
  void after_fork(bool in_child);
  // A thread must say that it is in a script before it runs any.
  void set_in_script(bool in_script) { own_table().header().in_script = in_script; }
  void on_exit(int status);
  // `change` is 1 if that instruction has thrown.
  void count_exception(std::span<const Opline> oplines, size_t index, int change);

 private:
  struct Thread {
    Counter& counter;
    Table table;
  };

  static void end_thread(void* thread);
  Table* thread_table() const;  // Null unless the calling thread has one.
  Table& own_table();
  size_t next_table() const;
  void start(Table& table, count::TableHeader header);
  void add_stubs(std::string_view script, const std::vector<CompiledFunction>& functions);
  std::optional<uint32_t> slots_for(const CompiledFunction& function, std::span<const uint8_t> follows,
                                    std::string& records);
  void reserve(Table& table);
  void give_up(Table& table);

  ResultsFile& results_;
  Stubs stubs_;
  UniqueFd file_ = results_.make_table_file();
  Table process_table_{stubs_.counters()};  // With threads, only its header is used.
  std::list<Thread> threads_;
  pthread_key_t own_thread_{};
  std::mutex among_threads_;  // So that no fork copies what another thread is changing.
  // By a function's record and handlers. A server without opcache compiles the same code again and again.
  std::unordered_map<std::string, uint32_t> first_slots_;
};

}  // namespace hotline::php
