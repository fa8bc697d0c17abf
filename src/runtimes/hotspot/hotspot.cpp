#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"
#include "runtimes/hotspot/jvm.h"

namespace hotline::hotspot {
namespace {

// What is learned from the first process that runs a libjvm.so.
struct LibraryFacts {
  Field started;
  std::shared_ptr<const Layout> layout;
};

// A process that has loaded libjvm.so, and may yet have to start the JVM in it.
class JvmProcess final : public RuntimeProcess {
 public:
  JvmProcess(RuntimeHost& host, const Mapping& libjvm)
      : host_(host),
        libjvm_(libjvm),
        facts_(libjvm.image->facts<LibraryFacts>([] { return std::make_shared<LibraryFacts>(); })) {}

  void poll() override {
    if (jvm_) return jvm_->poll();
    try {
      look_for_start();
    } catch (const Error& error) {
      fail("no Java frames for the JVM in {}: {}", libjvm_.path, error.what());
    }
  }

  void on_rename(uint32_t tid) override {
    if (jvm_) jvm_->on_rename(tid);
  }
  void begin(Walk& walk) override {
    if (jvm_) jvm_->begin(walk);
  }
  Step step(Walk& walk) override { return jvm_ ? jvm_->step(walk) : Step::not_mine; }
  void finish(Walk& walk) override {
    if (jvm_) jvm_->finish(walk);
  }
  SiteFrames symbolize(Address address) override { return jvm_ ? jvm_->symbolize(address) : SiteFrames{}; }
  std::vector<CodeRange> code_map() override { return jvm_ ? jvm_->code_map() : std::vector<CodeRange>{}; }

 private:
  // Until the library's constructors have run, its tables lack rows.
  static constexpr Nanoseconds kLongestLoading = 2 * kSecond;

  void look_for_start() {
    const Memory& live = host_.target().memory;
    if (!libjvm_.image->elf) fail("{}", libjvm_.image->why_missing);
    if (!live.read<uint8_t>(libjvm_.start)) {
      // Of a JVM's child between its fork and its exec there is nothing to say.
      if (facts_->layout && host_.target().start_time != 0) return;
      fail("its memory cannot be read; it has ended, or `hotline doctor -p {}` says why", host_.target().pid);
    }
    const bool is_overdue = host_.now() > first_seen_ + kLongestLoading;
    if (!is_overdue) host_.hurry();
    try {
      if (has_started(live, is_overdue)) jvm_.emplace(host_, live, layout(live), libjvm_);
    } catch (const BadStructure&) {
      if (is_overdue && ++late_failures_ > kMostLateFailures) throw;
    }
  }

  bool has_started(const Memory& live, bool is_overdue) {
    if (!facts_->started) {
      const VmStructs tables(*libjvm_.image->elf, libjvm_.bias, VmMemory(live));
      facts_->started =
          is_overdue ? tables.variable({kCallStubReturn}) : tables.find_variable({kCallStubReturn});
    }
    return facts_->started && live.read<Address>(libjvm_.bias + facts_->started.offset).value_or(0) != 0;
  }

  std::shared_ptr<const Layout> layout(const Memory& live) {
    if (!facts_->layout) {
      const VmMemory memory(live);
      const VmStructs tables(*libjvm_.image->elf, libjvm_.bias, memory);
      facts_->layout =
          std::make_shared<Layout>(tables, *libjvm_.image->elf, release_of(tables, libjvm_.bias, memory));
    }
    return facts_->layout;
  }

  static constexpr int kMostLateFailures = 100;

  RuntimeHost& host_;
  Mapping libjvm_;
  std::shared_ptr<LibraryFacts> facts_;
  Nanoseconds first_seen_ = host_.now();
  int late_failures_ = 0;
  std::optional<Jvm> jvm_;
};

class HotSpotRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    if (!mapping.image || !host.target().is_live || !base_name(mapping.path).starts_with("libjvm.so"))
      return nullptr;
    return std::make_unique<JvmProcess>(host, mapping);
  }
};

}  // namespace

std::unique_ptr<Runtime> make_runtime() { return std::make_unique<HotSpotRuntime>(); }

}  // namespace hotline::hotspot
