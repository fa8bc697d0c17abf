#include "runtimes/kit/interleaver.h"

#include <algorithm>

#include "base/text.h"

namespace hotline::kit {
namespace {

bool belongs_to(const WalkedFrame& frame, const Image* vm) {
  return frame.vm_frame || (frame.mapping != nullptr && vm != nullptr && frame.mapping->image.get() == vm);
}

bool is_c_library(const WalkedFrame& frame) {
  constexpr std::string_view kPrefixes[] = {"libc.", "libc-", "libm.", "libm-", "ld-"};
  const std::string_view name = frame.mapping == nullptr ? "" : base_name(frame.mapping->path);
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

void hide_vm_frames(std::span<WalkedFrame> frames, const Image* vm, Beneath beneath) {
  for (WalkedFrame& frame : frames) {
    frame.vm_frame = beneath == Beneath::nothing || belongs_to(frame, vm) ||
                     (beneath == Beneath::instruction && is_c_library(frame));
  }
}

void Interleaver::add_activity(Address start, uint64_t size, SiteFrame frame) {
  activities_.push_back({start, size, Site(std::move(frame))});
}

void Interleaver::begin(Walk& walk) {
  walk_ = &walk;
  native_.swap(walk.frames());
  walk.frames().clear();
  put_back_ = 0;
}

bool Interleaver::is_vm(size_t index) const { return belongs_to(native_[index], &vm_); }

// A frame reaches from its own stack pointer to its caller's. Where unwinding failed, the last has no known
// end.
size_t Interleaver::anchor_at(Address stack_address, size_t first) const {
  for (size_t index = std::max(first, put_back_); index + 1 < native_.size(); ++index) {
    if (native_[index].sp != 0 && native_[index].sp <= stack_address && stack_address < native_[index + 1].sp)
      return index;
  }
  return native_.size();
}

// The innermost interpreter may be starting or ending, with no run yet or any more; or its run may be there
// before it. So they are paired from the root, if that is known.
void Interleaver::pair_runs(std::span<const size_t> interpreters, std::optional<size_t> runs) {
  interpreters_ = interpreters;
  is_whole_ = runs && walk_->truncation().empty();
  next_run_ = runs ? std::ssize(interpreters) - static_cast<ptrdiff_t>(*runs) : 0;
  if (!is_whole_) next_run_ = std::max<ptrdiff_t>(next_run_, 0);
}

size_t Interleaver::next_anchor() {
  const ptrdiff_t run = next_run_++;
  if (run >= 0 && run < std::ssize(interpreters_)) return interpreters_[run];
  if (!is_whole_) return native_.size();
  // No interpreter marks the place, but whatever the VM's own code has called is surely inside.
  const size_t first =
      run > 0 && !interpreters_.empty() ? std::max(put_back_, interpreters_.back() + 1) : put_back_;
  for (size_t index = first; index < native_.size(); ++index) {
    if (is_vm(index)) return index;
  }
  return first;
}

void Interleaver::start_run(size_t anchor, Beneath beneath) {
  put_back(anchor, beneath);
  if (anchor >= native_.size()) put_truncation();
}

void Interleaver::end() { start_run(native_.size(), Beneath::nothing); }

void Interleaver::end_without_runs(std::span<const size_t> interpreters, const Site& instead) {
  if (interpreters.empty()) return native_.swap(walk_->frames());
  for (const size_t interpreter : interpreters) {
    put_back(interpreter, Beneath::builtin);
    walk_->push(instead);
  }
  put_back(native_.size(), Beneath::nothing);
}

void Interleaver::put_back(size_t end, Beneath beneath) {
  for (; put_back_ < std::min(end, native_.size()); ++put_back_) {
    for (const Activity& activity : activities_) {
      if (code_address(put_back_) - activity.start < activity.size) walk_->push(activity.site);
    }
    hide_vm_frames({&walk_->frames().emplace_back(native_[put_back_]), 1}, &vm_, beneath);
  }
}

void Interleaver::put_truncation() {
  const std::string& why = walk_->truncation();
  if (why.empty()) return;
  auto site = truncations_.find(why);
  if (site == truncations_.end())
    site = truncations_.try_emplace(why, unknown_frame("C frames: " + why)).first;
  // It is shown only where it would otherwise seem that the next run had called a C function that is shown.
  std::vector<WalkedFrame>& frames = walk_->frames();
  const bool is_hidden = frames.empty() || frames.back().vm_frame || frames.back().pc == 0;
  walk_->push(site->second);
  frames.back().vm_frame = is_hidden;
  walk_->clear_truncation();
}

}  // namespace hotline::kit
