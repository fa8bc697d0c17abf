#include "runtimes/python/trampolines_x86_64.h"

namespace hotline::python {

// Python/asm_trampoline.S, which may begin with endbr64:
//
//   sub $8,%rsp; call *%rcx; add $8,%rsp; ret
//   push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret
Trampolines::State Trampolines::state_at(const Memory& live, Address pc) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, State> kForms[] = {
      {"\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"sv, State::padding_pushed},
      {"\x55\x48\x89\xe5\xff\xd1\x5d\xc3"sv, State::frame_pointer_pushed}};
  constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
  // No copy crosses a page.
  std::array<uint8_t, kPageSize> page{};
  if (!live.read_into(pc - pc % kPageSize, page)) return State::no_trampoline;
  const std::string_view code = as_text(page);
  size_t at = pc % kPageSize;
  if (code.substr(at).starts_with(kEndBranch)) at += kEndBranch.size();
  for (const auto& [form, pushed] : kForms) {
    for (size_t offset = 0; offset < form.size() && offset <= at; ++offset) {
      if (code.substr(at - offset).starts_with(form))
        return offset == 0 || offset == form.size() - 1 ? State::nothing_pushed : pushed;
    }
  }
  return State::no_trampoline;
}

Step Trampolines::step(Walk& walk) {
  constexpr size_t kMostKnown = 100'000;
  const Mapping* mapping = walk.mapping();
  // Without Python's frames, the names in its perf map are the best that there is.
  if (mapping == nullptr || mapping->image || !walk.snapshot().followed_recipe) return Step::not_mine;
  if (states_.size() > kMostKnown) states_.clear();
  const auto [known, is_new] = states_.try_emplace(walk.pc());
  if (is_new) known->second = state_at(walk.target().memory, walk.pc());
  const State state = known->second;
  if (state == State::no_trampoline) return Step::not_mine;

  const Address sp = walk.sp();
  const Address slot = sp + (state == State::nothing_pushed ? 0 : sizeof(Address));
  WalkedFrame& frame = walk.frames().emplace_back(walk.frame_for(site_));
  frame.vm_frame = true;
  frame.sp = sp;
  const std::optional<Address> return_address = walk.memory().word(slot);
  if (!return_address) return walk.truncate_unreadable(slot);
  if (state == State::frame_pointer_pushed)
    walk.registers().set_or_forget(kFramePointer, walk.memory().word(sp));
  walk.return_to(*return_address, slot + sizeof(Address));
  return Step::stepped;
}

}  // namespace hotline::python
