#pragma once

#include "binary/symbolizer.h"
#include "pipeline/pipeline.h"

namespace hotline {

// A look at a running process, without sampling it: for `symbolize -p`, `map -p` and `doctor -p`.
class Inspection final : private RecipeFollower {
 public:
  // Throws if there is no such process, or if we may not read it.
  explicit Inspection(uint32_t pid);

  // For each run-time address its frames, or none.
  std::vector<SiteFrames> symbolize(std::span<const Address> addresses);
  // Sorted by address.
  std::vector<CodeRange> code_map();

  uint32_t pid() const { return pid_; }
  const Target& target() { return process().target(); }
  bool has_runtime() { return process().has_runtime(); }
  std::string_view vm();  // Its name, or empty.
  bool needs_recipe() const { return needs_recipe_; }
  const std::vector<std::string>& notes() const { return pipeline_.notes(); }

 private:
  ObservedProcess& process() { return pipeline_.processes().get(pid_); }
  void catch_up();

  void set_recipe(uint32_t /*pid*/, const Recipe& /*recipe*/) override { needs_recipe_ = true; }
  void drop_recipe(uint32_t /*pid*/) override {}
  void set_thread_values(uint32_t /*pid*/, uint32_t /*tid*/,
                         const Recipe::ThreadValues& /*values*/) override {}

  uint32_t pid_;
  bool needs_recipe_ = false;
  Pipeline pipeline_;
  std::map<uint32_t, std::unique_ptr<Symbolizer>> symbolizers_;  // By image serial.
};

// Sorted by address. Throws if no runtime knows of code to map in the file.
std::vector<CodeRange> code_map_of(const ElfFile& elf);

}  // namespace hotline
