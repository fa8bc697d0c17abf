#pragma once

#include "capture/events.h"

namespace hotline {

// Hears of all that is done to a pipeline, so that it can be done again.
class Journal {
 public:
  struct TimedEvent {
    Nanoseconds time = 0;
    const Event* event = nullptr;
  };
  struct Call {
    enum class To : uint8_t { next_round, poll_all, settle, take_batch, restart, refresh, end_round };
    To to{};
    uint64_t argument = 0;
  };
  using Input = std::variant<TimedEvent, const Snapshot*, Call>;

  // Lasts while the pipeline works on one input. Without a journal it does nothing.
  class Entry {
   public:
    Entry(Journal* journal, const Input& input) : journal_(journal) {
      if (journal_ != nullptr) journal_->begin(input);
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
      if (journal_ != nullptr) journal_->end();
    }

   private:
    Journal* journal_;
  };

  virtual ~Journal() = default;

 private:
  // These nest where the pipeline makes a call of its own accord.
  virtual void begin(const Input& input) = 0;
  virtual void end() = 0;
};

}  // namespace hotline
