#include "formats/frozen/replay.h"

#include <zstd.h>

#include "base/byte_counts.h"
#include "capture/wire_codec.h"
#include "formats/frozen/entries.h"
#include "pipeline/namer.h"
#include "pipeline/pipeline.h"
#include "profile/weight.h"
#include "runtimes/runtimes.h"

namespace hotline {
namespace {

class Replay {
 public:
  Replay(FrozenRun& run, bool reads_symbols) : run_(run), reads_symbols_(reads_symbols) {}

  void operator()(const FrozenRun::FrozenEvent& step) {
    // A few bytes of a fork copy all of a process's mappings.
    constexpr uint64_t kMostInherited = 4'000'000;
    const auto* fork = std::get_if<ForkEvent>(&step.event);
    pipeline_.on_event(step.time, step.event);
    if (fork == nullptr || fork->pid == fork->parent_pid) return;
    inherited_mappings_ += pipeline_.processes().get(fork->pid).target().mappings.all().size();
    if (inherited_mappings_ > kMostInherited) fail("it has too many forks to replay");
  }

  void operator()(const FrozenRun::FrozenSnapshot& step) {
    Snapshot snapshot = decoder_.decode(as_bytes(step.wire));
    if (step.weight < 0) fail("a snapshot has a negative weight");
    snapshot.weight = std::min(
        step.weight, step.trigger == Trigger::event ? int64_t{UINT32_MAX} : int64_t{kMostSampleBytes});
    snapshot.trigger = step.trigger;
    snapshot.block = step.block;
    has_sleepers_ |= snapshot.waiting;
    pipeline_.on_snapshot(snapshot);
  }

  void operator()(const Journal::Call& call) {
    using enum Journal::Call::To;
    if (call.to == next_round) pipeline_.next_round();
    if (call.to == end_round) pipeline_.end_round();
    if (call.to == poll_all) pipeline_.poll_all();
    if (call.to == settle) pipeline_.settle();
    if (call.to == take_batch) name_batch();
    if (call.to == refresh) pipeline_.processes().refresh(static_cast<uint32_t>(call.argument));
    if (call.to == restart) pipeline_.restart(call.argument), namer_.take_profile();
  }

  Profile finish() {
    pipeline_.settle();
    name_batch();
    Profile profile = namer_.take_profile();
    profile.header = run_.header();
    for (const Sample& sample : profile.samples) profile.duration = std::max(profile.duration, sample.time);
    if (has_sleepers_)
      profile.notes.emplace_back("in a frozen run a sleep counts as one sample, however long it was");
    return profile;
  }

 private:
  void name_batch() {
    const Batch batch = pipeline_.take_batch();
    if (reads_symbols_) return namer_.apply(batch);
    for (const NamingJob& job : namer_.add(batch)) namer_.fill(job);
  }

  FrozenRun& run_;
  bool reads_symbols_;
  Pipeline pipeline_{all_runtimes(),
                     {.live = true,
                      .measures_memory = !run_.answer_to(std::string(frozen::kMemoryQuestion)).empty(),
                      .machine = &run_,
                      .period = run_.header().period}};
  Namer namer_{
      [this](Address address) { return std::string(run_.answer_to(frozen::kernel_question(address))); }};
  WireDecoder decoder_;
  uint64_t inherited_mappings_ = 0;
  bool has_sleepers_ = false;
};

bool is_frozen(Bytes bytes) { return as_text(bytes).starts_with(frozen::kMagic); }

ReadResult read_frozen(const Input& input, const OpenOptions& options) {
  std::string damage;
  const std::string entries = unpack_frozen(input.bytes(), damage);
  FrozenRun run(as_bytes(entries));
  ReadResult result = replay(run);
  if (!damage.empty()) result.damage = damage;
  int64_t total = 0;
  for (const Sample& sample : result.profile.samples) add_weight(total, sample.weight);
  for (const Measure& measure : result.profile.measures) {
    total = 0;
    for (const Sample& sample : measure.samples) add_weight(total, sample.weight);
  }
  choose_event(result.profile, options);
  return result;
}

}  // namespace

const Format kFrozenFormat{"frozen runs", is_frozen, read_frozen};

std::string unpack_frozen(Bytes file, std::string& damage) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer in{file.data(), file.size(), std::min(file.size(), frozen::kMagic.size())};
  std::string entries;
  std::string block(ZSTD_DStreamOutSize(), '\0');
  for (size_t left = 1; left != 0 && damage.empty();) {
    ZSTD_outBuffer out{block.data(), block.size(), 0};
    left = ZSTD_decompressStream(decompressor.get(), &out, &in);
    if (entries.size() + out.pos > frozen::kMostBytes)
      fail("it unpacks to more than the limit of {} MB", frozen::kMostBytes >> 20);
    entries.append(block, 0, out.pos);
    if (ZSTD_isError(left)) {
      damage = fmt::format("it cannot be unpacked ({})", ZSTD_getErrorName(left));
    } else if (left != 0 && in.pos == in.size && out.pos < out.size) {
      damage = "it is cut short";
    }
  }
  return entries;
}

ReadResult replay(FrozenRun& run, bool reads_symbols) {
  Replay steps(run, reads_symbols);
  std::string damage = run.damage();
  try {
    while (const FrozenRun::Step* step = run.next_step()) std::visit(steps, *step);
  } catch (const Error& error) {
    damage = error.what();
  }
  return {steps.finish(), damage};
}

}  // namespace hotline
