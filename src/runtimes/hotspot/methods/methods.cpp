#include "runtimes/hotspot/methods/methods.h"

#include "java/opcodes.h"

namespace hotline::hotspot {

JavaMethod::JavaMethod(MethodFacts facts, std::string origin, std::vector<SiteInstruction> body)
    : facts_(std::move(facts)), starts_instruction_(facts_.code.size()) {
  for (const SiteInstruction& instruction : body) starts_instruction_[instruction.index] = true;
  function_ = std::make_shared<SiteFunction>(SiteFunction{.name = facts_.name,
                                                          .file = facts_.file,
                                                          .start_line = java::first_line(facts_.lines),
                                                          .module = facts_.package,
                                                          .runtime = RuntimeKind::java,
                                                          .origin = std::move(origin),
                                                          .body = std::move(body)});
}

std::optional<int32_t> JavaMethod::index_of(Address bytecode_pointer) const {
  const uint64_t index = bytecode_pointer - facts_.code_start;
  if (index >= starts_instruction_.size() || !starts_instruction_[index]) return std::nullopt;
  return index;
}

SiteFrame JavaMethod::bare_frame(FrameKind kind) const {
  return {.function = function_, .kind = is_native() ? FrameKind::builtin : kind};
}

SiteFrame JavaMethod::frame(int32_t index, FrameKind kind) const {
  SiteFrame frame = bare_frame(kind);
  if (index == kNoBytecodeIndex) {
    frame.line = java::line_at(facts_.lines, 0);
  } else if (index_of(facts_.code_start + index)) {
    frame.line = java::line_at(facts_.lines, index);
    frame.bytecode_index = index;
    frame.opcode = java::opcode_name(facts_.code[index]);
  }
  return frame;
}

// The bytecode pointer moves on before a handler has finished (cpu/x86/templateTable_x86.cpp): in each one
// before its last jump, in monitorenter before it waits, and in a branch before it asks for a compilation.
int32_t JavaMethod::served_instruction(int32_t index, const Codelet& codelet) const {
  const std::vector<uint8_t>& code = facts_.code;
  if (index == 0 && codelet.enters_method) return kNoBytecodeIndex;
  if (index < 0 || codelet.serves(code[index]) || code[index] == java::kWide) return index;
  const SiteInstruction* served = nullptr;
  for (const SiteInstruction& each : function_->body) {
    if (!codelet.serves(code[each.index]) || !java::leads_to(code, each.index, index)) continue;
    if (served != nullptr && served->line != each.line) return kUnknownIndex;
    served = &each;
  }
  return served != nullptr ? served->index : index;
}

const Site& JavaMethod::interpreted_site(int32_t index, const Codelet* codelet, bool is_innermost) {
  const std::tuple key(index, codelet, is_innermost);
  if (const auto found = interpreted_sites_.find(key); found != interpreted_sites_.end())
    return found->second;
  SiteFrame made =
      frame(codelet != nullptr ? served_instruction(index, *codelet) : index, FrameKind::interpreted);
  if (codelet != nullptr && is_innermost) made.handler = codelet->name;
  return interpreted_sites_.try_emplace(key, std::move(made)).first->second;
}

Methods::Entry& Methods::read_entry(Address address) {
  MethodFacts facts = reader_.read(address);
  const size_t identity = reader_.read_identity(address);
  if (Entry* known = entries_.unproven(address); known != nullptr && known->value->facts() == facts) {
    Lease& lease = known->proof.lease;
    if (clock_.may_have_returned(lease)) lease = clock_.grant();
    clock_.renew(lease);
    known->proof.identity = identity;
    return *known;
  }
  std::vector<SiteInstruction> body = reader_.read_body(facts);
  std::string origin = reader_.read_origin(facts);
  ++learned_;
  return entries_.keep(address, {clock_.grant(), identity, clock_.reading_time()},
                       std::make_unique<JavaMethod>(std::move(facts), std::move(origin), std::move(body)));
}

JavaMethod* Methods::read(Address address) {
  // A class that is read after its unloading is freed later with no further tick.
  const uint64_t tick = clock_.tick_before_sample();
  if (reader_tick_ != tick || clock_.latest_tick() != tick) reader_.forget();
  reader_tick_.reset();
  try {
    const Entry& entry = read_entry(address);
    if (clock_.latest_tick() == tick && entry.proof.lease.found_tick <= tick) reader_tick_ = tick;
    return clock_.was_there_at_sample(entry.proof.lease) ? entry.value.get() : nullptr;
  } catch (const BadStructure&) {
    return nullptr;
  }
}

// The old methods of a redefined class are freed with no count, so then each batch must look for itself.
bool Methods::has_kept_identity(Address address, Proof& proof) {
  try {
    if (reader_.read_identity(address) != proof.identity) return false;
  } catch (const BadStructure&) {
    return false;
  }
  proof.identity_time = clock_.reading_time();
  return true;
}

// No counter says when that happened, so a new method serves only later samples.
JavaMethod* Methods::read_replaced(Address address) {
  const uint64_t learned = learned_;
  reader_tick_.reset();
  JavaMethod* method = read(address);
  if (learned == learned_) return method;
  entries_.unproven(address)->proof.lease.found_tick = UINT64_MAX;
  return nullptr;
}

JavaMethod* Methods::find_afresh(Address address) {
  if (Entry* known = entries_.unproven(address)) known->proof.lease.expiry_tick = 0;
  reader_tick_.reset();
  return find(address);
}

void Methods::drop_abandoned() {
  entries_.drop_if([&](const Proof& proof) { return clock_.is_abandoned(proof.lease); });
  reader_.forget();
}

}  // namespace hotline::hotspot
