#pragma once

#include "cli/command_line.h"
#include "formats/open.h"
#include "report/filter.h"

namespace hotline {

// Which files to read, and which of their samples. Make it with `command.keep<InputOptions>()`.
class InputOptions {
 public:
  using Show = std::function<void(const Selection&)>;

  // Adds FILE..., --event and the filters.
  void add_to(Command& command);
  // The same without FILE..., for a command that names its files in its own way.
  void add_filters_to(Command& command);
  void ask_for_all_measures() { open_.all_measures = true; }
  void ask_for_locks() { filter_.locks = true; }
  // Time has none, so without --event that is `alloc`.
  void ask_for_classes();
  // Selection::memory, unless --event is given.
  void ask_for_memory() { wants_memory_ = true; }
  void ask_for_lines() { open_.lines_from_names = true; }
  void ask_for_bodies(std::string part_of_names = {}) { open_.bodies = std::move(part_of_names); }
  // For a command that needs no times, and tells apart only that. What the filters need is added.
  struct Sums {
    bool by_thread = false;  // Or by process.
    bool by_task = false;
  };
  void make_do_with(Sums sums) { sums_ = sums; }

  // Reads the files, filters them and calls `show`. If one was damaged, says so and gives kFailure.
  int with_selection(const Show& show) const { return with_selection(files(), show); }
  int with_selection(const std::vector<std::string>& paths, const Show& show) const;

  // The same for two profiles that are to be compared.
  int with_selections(const std::vector<std::string>& old_paths, const std::vector<std::string>& new_paths,
                      const std::function<void(const Selection&, const Selection&)>& show) const;

  std::vector<std::string> files() const;

 private:
  Filter filter() const;
  int read_selection(const std::vector<std::string>& paths, const Show& show) const;

  std::vector<std::string> files_;
  OpenOptions open_{.all_measures = false, .bodies = std::nullopt};
  std::optional<Sums> sums_;
  Filter filter_;
  std::string state_;
  bool wants_memory_ = false;
};

// --sort and -n.
void add_row_options(Command& command, std::string& sort, std::optional<uint32_t>& rows);
void add_own_option(Command& command, std::vector<std::string>& patterns);
void add_source_option(Command& command, std::vector<std::string>& trees);

}  // namespace hotline
