#include "formats/watcom/read.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/watcom/dump.h"
#include "formats/watcom/images.h"
#include "profile/outcome.h"

namespace hotline {
namespace {

using namespace watcom;

class SampleConverter {
 public:
  SampleConverter(const SampleFile& file, const std::string& path)
      : file_(file), images_(file, path, builder_) {}

  Profile convert() {
    profile_.header.capture = "wsample";
    process_ = profile_.processes.add({.name = builder_.string(images_.main_program())});
    for (size_t index = 0; index < file_.records.size(); ++index) add_record(index);
    add_notes();
    return std::move(profile_);
  }

 private:
  struct SampledThread {
    ThreadId id{};
    StackId stack{};
  };

  void add_record(size_t index) {
    const Record& record = file_.records[index];
    if (const auto* info = std::get_if<Info>(&record.body)) {
      profile_.header.period = info->period_microseconds * kMicrosecond;
      profile_.duration = time_of(record.tick);
    } else if (const auto* mark = std::get_if<Label>(&record.body)) {
      profile_.marks.push_back({time_of(record.tick), thread(mark->thread).id, builder_.string(mark->text)});
    } else if (const auto* samples = std::get_if<Samples>(&record.body)) {
      add_samples(record.tick, *samples, call_graph_of_samples(index));
    } else if (const auto* graph = std::get_if<CallGraph>(&record.body)) {
      if (index > 0 && call_graph_of_samples(index - 1) == graph) return;
      builder_.note("a CALLGRAPH record does not match the samples before it, so those have no callers");
      for (const StackEdit& edit : graph->edits) apply(edit, thread(graph->thread).stack, record.tick);
    }
  }

  // Null unless that record holds samples, and the next one an entry for each of them.
  const CallGraph* call_graph_of_samples(size_t index) const {
    const auto* samples = std::get_if<Samples>(&file_.records[index].body);
    if (samples == nullptr || index + 1 == file_.records.size()) return nullptr;
    const auto* graph = std::get_if<CallGraph>(&file_.records[index + 1].body);
    const bool matches = graph != nullptr && graph->thread == samples->thread &&
                         graph->edits.size() == samples->addresses.size();
    return matches ? graph : nullptr;
  }

  void add_samples(uint64_t tick, const Samples& samples, const CallGraph* graph) {
    SampledThread& state = thread(samples.thread);
    for (size_t index = 0; index < samples.addresses.size(); ++index, ++tick) {
      const LocationId leaf = images_.location(samples.addresses[index], tick);
      StackId callers = StackId::none;
      if (graph != nullptr && !graph->edits[index].unknown) {
        apply(graph->edits[index], state.stack, tick);
        // The innermost entry is just some place in the latest instrumented function; the sample is exact.
        callers = in_same_function(profile_[state.stack].location, leaf) ? profile_[state.stack].caller
                                                                         : state.stack;
      } else {
        ++without_callers_;
      }
      profile_.samples.push_back(
          {.time = time_of(tick), .stack = builder_.stack(callers, leaf), .thread = state.id});
    }
    profile_.duration = std::max(profile_.duration, time_of(tick));
  }

  void apply(const StackEdit& edit, StackId& stack, uint64_t tick) {
    for (uint16_t pops = edit.pops; pops > 0 && stack != StackId::none; --pops)
      stack = profile_[stack].caller;
    for (const FarAddress address : edit.pushes)
      stack = builder_.stack(stack, images_.location(address, tick));
  }

  bool in_same_function(LocationId entry, LocationId leaf) const {
    return entry != LocationId::none &&
           profile_[entry].frames.back().function == profile_[leaf].frames.back().function;
  }

  SampledThread& thread(uint16_t number) {
    SampledThread& state = threads_[number];
    if (state.id == ThreadId::none) state.id = profile_.threads.add({process_, number});
    return state;
  }

  Nanoseconds time_of(uint64_t tick) const { return tick * profile_.header.period; }

  void add_notes() {
    if (file_.killed) note_incomplete(profile_, std::string(kKilledNote));
    if (without_callers_ > 0) {
      builder_.note(fmt::format("the sampler recorded no callers for {} of {} samples", without_callers_,
                                profile_.samples.size()));
    }
    if (threads_.size() > 1) builder_.note("ticks count the samples of all threads, so times are only rough");
    if (profile_.samples.empty() && profile_.duration > 0) {
      builder_.note("the sampler counted ticks but stored no samples, as it does on Linux with -c");
    }
  }

  const SampleFile& file_;
  ProfileBuilder builder_;
  Profile& profile_ = builder_.profile();
  ImageMap images_;
  ProcessId process_{};
  std::map<uint16_t, SampledThread> threads_;
  size_t without_callers_ = 0;
};

ReadResult read_sample_file(const Input& input, const OpenOptions& options) {
  require_only_event({}, options);
  const SampleFile file = parse_sample_file(input.bytes());
  return {SampleConverter(file, input.path).convert(), file.damage};
}

void dump_sample_file(const Input& input, const DumpOptions& options) {
  if (!options.function.empty())
    fail_usage("the records of a sample file name no functions; use 'hotline annotate'");
  const SampleFile file = parse_sample_file(input.bytes());
  print_records(file, options.quiet);
  if (!file.damage.empty()) throw Error(file.damage);
  std::fflush(stdout);
  if (file.killed) say(kKilledNote);
}

}  // namespace

const Format kWatcomFormat{"Open Watcom .smp", is_sample_file, read_sample_file, dump_sample_file};

}  // namespace hotline
