#include "runtimes/kit/start_up.h"

#include "runtimes/kit/fields.h"
#include "unwind/lock_finder.h"

namespace hotline::kit {
namespace {

class StartingVm final : public RuntimeProcess, public LockFinder {
 public:
  StartingVm(RuntimeHost& host, StartUp start_up) : host_(host), start_up_(std::move(start_up)) {}

  void poll() override {
    constexpr int kMostLateFailures = 100;
    if (!vm_ && start_up_.looks.is_due(host_.now())) {
      attempt();
      if (!is_overdue()) host_.hurry();
      if (is_overdue() && failure_ && ++late_failures_ > kMostLateFailures) give_up(*failure_);
    }
    if (vm_) vm_->poll();
  }

  Step step(Walk& walk) override {
    constexpr uint32_t kMoreThanAtStartUp = 200;
    if (vm_) return vm_->step(walk);
    const Mapping* mapping = walk.mapping();
    const bool runs_generated_code =
        mapping != nullptr && !(mapping->image && mapping->image->elf) && !walk.snapshot().waiting;
    if (failure_ && runs_generated_code && ++samples_unexplained_ >= kMoreThanAtStartUp) give_up(*failure_);
    return Step::not_mine;
  }

  bool can_wait() const override { return vm_ && vm_->can_wait(); }
  void on_mapping(const Mapping& mapping) override {
    if (vm_) vm_->on_mapping(mapping);
  }
  void on_rename(uint32_t tid) override {
    if (vm_) vm_->on_rename(tid);
  }
  void begin(Walk& walk) override {
    if (vm_) vm_->begin(walk);
  }
  void finish(Walk& walk) override {
    if (vm_) vm_->finish(walk);
  }
  Allocation on_breakpoint(const Snapshot& snapshot) override {
    return vm_ ? vm_->on_breakpoint(snapshot) : Allocation{};
  }
  void on_missed_hits() override {
    if (vm_) vm_->on_missed_hits();
  }
  std::optional<double> take_correction() override { return vm_ ? vm_->take_correction() : std::nullopt; }
  void end_profile() override {
    if (vm_) vm_->end_profile();
  }
  std::optional<AwaitedLock> find_lock(Walk& walk) override {
    auto* finder = dynamic_cast<LockFinder*>(vm_.get());
    return finder != nullptr ? finder->find_lock(walk) : std::nullopt;
  }
  std::optional<LockHolder> holder_of(const AwaitedLock& lock) override {
    auto* finder = dynamic_cast<LockFinder*>(vm_.get());
    return finder != nullptr ? finder->holder_of(lock) : std::nullopt;
  }
  std::shared_ptr<LateNames> late_names() override { return vm_ ? vm_->late_names() : nullptr; }
  SiteFrames symbolize(Address address) override { return insist() ? vm_->symbolize(address) : SiteFrames{}; }
  std::vector<CodeRange> code_map() override { return insist() ? vm_->code_map() : std::vector<CodeRange>{}; }

 private:
  bool is_overdue() const { return start_up_.looks.is_overdue(host_.now()); }
  [[noreturn]] void give_up(std::string_view why) const { throw Error(start_up_.refusal(why)); }

  void attempt() {
    try {
      vm_ = start_up_.attempt(is_overdue());
      failure_.reset();
    } catch (const BadStructure& error) {
      failure_ = error.what();
    } catch (const Error& error) {
      give_up(error.what());
    }
  }

  // For a question that will not be asked again. An attempt can fail for an instant, as while code is loaded.
  bool insist() {
    constexpr int kAttempts = 5;
    for (int i = 0; i < kAttempts && !vm_; ++i) attempt();
    if (failure_) give_up(*failure_);
    return vm_ != nullptr;
  }

  RuntimeHost& host_;
  StartUp start_up_;
  std::unique_ptr<RuntimeProcess> vm_;
  std::optional<std::string> failure_;  // Of the latest attempt.
  int late_failures_ = 0;
  uint32_t samples_unexplained_ = 0;
};

}  // namespace

std::unique_ptr<RuntimeProcess> await_start(RuntimeHost& host, StartUp start_up) {
  return std::make_unique<StartingVm>(host, std::move(start_up));
}

}  // namespace hotline::kit
