#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>

#include "binary/elf_file.h"
#include "pipeline/journal.h"
#include "profile/profile.h"

namespace hotline {

// Keeps what a live pipeline is given, and the answers that it gets: whole pages of memory, so that a mended
// runtime may read a little more. All stays in memory until save(), which spares the race for names.
class Freezer final : public Machine, public Journal {
 public:
  // The file's bytes.
  std::string save(const Header& header, bool measures_memory);
  // It ran out of room, and keeps only the start of the run.
  bool is_full() const { return is_full_; }

  Nanoseconds now(clockid_t clock) override;
  size_t read_memory(uint32_t tid, Address address, std::span<uint8_t> out) override;
  std::string ask(const std::string& question, const std::function<std::string()>& find_out) override;
  FoundImage ask_for_image(const std::string& question, const std::function<FoundImage()>& search) override;

 private:
  struct Known {
    std::optional<std::string> answer;
    uint64_t step = 0;
    uint64_t asks_in_step = 0;
  };

  void begin(const Input& input) override;
  void end() override { --depth_; }
  bool is_listening() const { return depth_ != 0 && !is_full_; }
  void keep(const std::string& question, std::string_view answer);
  std::string& entries();

  std::deque<std::string> pieces_{1};
  uint64_t size_ = 0;  // Of the binaries, and all pieces but the last.
  bool is_full_ = false;
  int depth_ = 0;
  uint64_t step_ = 0;
  absl::flat_hash_map<std::string, Known> known_;
  std::vector<std::shared_ptr<const ElfFile>> binaries_;
  absl::flat_hash_set<Address> kernel_addresses_;
  std::vector<uint8_t> pages_;
};

}  // namespace hotline
