#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/byte_reader.h"
#include "binary/elf_file.h"
#include "pipeline/journal.h"
#include "profile/profile.h"

namespace hotline {

// What a Freezer saved, as the machine that answers a replay. A question gets the answer that it got at that
// point of the run; if it was not asked then, the one before, or else its first; and otherwise none.
class FrozenRun : public Machine {
 public:
  struct FrozenEvent {
    Nanoseconds time = 0;
    Event event;
  };
  struct FrozenSnapshot {
    int64_t weight = 0;
    Trigger trigger{};
    Address block = 0;
    std::string_view wire;
  };
  using Step = std::variant<FrozenEvent, FrozenSnapshot, Journal::Call>;

  // Borrows `entries`, which are a file's once unpacked. What precedes any damage is kept.
  explicit FrozenRun(Bytes entries);

  const Header& header() const { return header_; }
  const std::string& damage() const { return damage_; }
  // Moves on to it. Null after the last.
  virtual const Step* next_step();

  Nanoseconds now(clockid_t clock) override;
  size_t read_memory(uint32_t tid, Address address, std::span<uint8_t> out) override;
  std::string ask(const std::string& question, const std::function<std::string()>& find_out) override;
  FoundImage ask_for_image(const std::string& question, const std::function<FoundImage()>& search) override;
  std::string_view answer_to(const std::string& question);

 private:
  // A step, from 1, and how often it had asked the question before.
  using Moment = std::pair<uint64_t, uint64_t>;
  struct Answers {
    std::vector<std::pair<Moment, std::string_view>> in_order;
    Moment last_asked;
  };
  struct Binary {
    std::string path;
    std::string_view bytes;
    std::shared_ptr<const ElfFile> elf;
  };

  void read_entry(ByteReader& entries);

  Header header_;
  std::string damage_;
  std::vector<Step> steps_;
  absl::flat_hash_map<std::string, Answers> answers_;
  std::vector<Binary> binaries_;
  uint64_t step_ = 0;
};

}  // namespace hotline
