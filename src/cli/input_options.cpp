#include "cli/input_options.h"

#include <malloc.h>

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "profile/memory.h"
#include "profile/sample_sums.h"
#include "report/memory/selections.h"

namespace hotline {

void InputOptions::add_to(Command& command) {
  command.option("files", "FILE", files_, "Profiles of any supported format (default: profile.hotline)");
  add_filters_to(command);
}

void InputOptions::add_filters_to(Command& command) {
  command.option("--event", "NAME", open_.event,
                 "Which measure to read, such as alloc or live, or which sample type");
  command.option("--focus", "REGEX", filter_.focus, "Keep stacks that hold a matching function");
  command.option("--ignore", "REGEX", filter_.ignore, "Drop stacks that hold a matching function");
  command.option("--only", "REGEX", filter_.only, "Keep stacks whose innermost function matches");
  command.option("--thread", "TID|NAME", filter_.threads, "Keep this thread");
  command.option("--process", "PID|NAME", filter_.processes, "Keep this process");
  command.option("--task", "NAME", filter_.tasks, "Keep this task, as --by task names it");
  command.option("--from", "SECONDS", filter_.from, "Drop what came before this time");
  command.option("--to", "SECONDS", filter_.to, "Drop what came after this time");
  command.choice("--state", "STATE", state_, {"running", "waiting"}, "Keep one side of a --wall recording");
  command.flag("--holders", filter_.holders,
               "Keep waits for locks, and charge each to the stack that held the lock");
  add_own_option(command, filter_.own);
  command.flag("--vm-frames", filter_.vm_frames, "Show an interpreter's own C frames, and an allocator's");
}

void InputOptions::ask_for_classes() {
  if (open_.event.empty()) open_.event = kAllocMeasure;
}

std::vector<std::string> InputOptions::files() const {
  if (!files_.empty()) return files_;
  if (std::error_code unknown; !std::filesystem::exists(kDefaultRecording, unknown) && !unknown) {
    fail("there is no {} here; name a file, or make one with 'hotline record -- COMMAND'", kDefaultRecording);
  }
  return {kDefaultRecording};
}

Filter InputOptions::filter() const {
  Filter filter = filter_;
  if (!state_.empty()) filter.state = state_ == "waiting" ? ThreadState::waiting : ThreadState::running;
  return filter;
}

int InputOptions::with_selection(const std::vector<std::string>& paths, const Show& show) const {
  return read_selection(paths, [&](const Selection& selection) {
    if (!selection.unmatched_own.empty()) throw Error(selection.unmatched_own.front());
    show(selection);
  });
}

int InputOptions::read_selection(const std::vector<std::string>& paths, const Show& show) const {
  // Page faults are a third of a small report's time, so memory that is freed is kept for the next table.
  if (paths.size() == 1) {
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
  }
  Filter chosen = filter();
  const Summing summing{
      .threads = !sums_ || sums_->by_thread || !chosen.threads.empty() || !chosen.processes.empty(),
      .tasks = !sums_ || sums_->by_task || !chosen.tasks.empty(),
      .range = {chosen.from, chosen.to}};
  chosen.of_sums = sums_ && is_worth_summing(paths, summing);
  ReadResult read = chosen.of_sums ? open_sums(paths, open_, summing) : open_profiles(paths, open_);
  Selection selection = wants_memory_ && open_.event.empty() && !chosen.holders
                            ? select_with_memory(std::move(read.profile), chosen, paths)
                            : select_samples(std::move(read.profile), chosen);
  selection.files = paths;
  show(selection);
  if (read.damage.empty()) return kSuccess;
  std::fflush(stdout);
  say(read.damage);
  return kFailure;
}

int InputOptions::with_selections(const std::vector<std::string>& old_paths,
                                  const std::vector<std::string>& new_paths,
                                  const std::function<void(const Selection&, const Selection&)>& show) const {
  int new_status = kSuccess;
  const int old_status = read_selection(old_paths, [&](const Selection& before) {
    new_status = read_selection(new_paths, [&](const Selection& after) {
      // Code that only one side has is just what a comparison is for.
      const auto has_none = [](const Selection& side) {
        return side.unmatched_own.size() == side.own_patterns.size();
      };
      if (!filter_.own.empty() && has_none(before) && has_none(after))
        throw Error(after.unmatched_own.front());
      show(before, after);
    });
  });
  return old_status == kSuccess ? new_status : old_status;
}

void add_row_options(Command& command, std::string& sort, std::optional<uint32_t>& rows) {
  command.choice("--sort", "ORDER", sort, {"self", "total"}, "Which figure the rows come by");
  command.option("-n,--rows", "ROWS", rows, "Print this many rows, in JSON too");
}

void add_own_option(Command& command, std::vector<std::string>& patterns) {
  command.option("--own", "PATTERN", patterns, "Your own code: a directory, or a REGEX on function names");
}

void add_source_option(Command& command, std::vector<std::string>& trees) {
  command.option("--source", "DIR", trees, "Also look for sources in this directory, zip file or jar");
}

}  // namespace hotline
