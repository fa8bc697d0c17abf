#include "jvm/rewrite/rewrite.h"

#include "base/error.h"
#include "jvm/rewrite/emitter.h"

namespace hotline::jvm {
namespace {

constexpr size_t kMemberHeaderSize = 8;  // With the number of attributes.

EmitOptions options_for(const java::ClassFile& file, const java::Member& method, uint32_t id) {
  return {.method_id = id, .constructs_thread = file.name() == kThreadClass && method.name == "<init>"};
}

Plan plan_for(const java::ClassFile& file, const java::Member& method) {
  std::optional<java::Code> code = file.code(method);
  if (!code) fail("it has no code");
  if (file.name() == kObjectClass && method.name == "<clinit>") fail("it runs before there are counters");
  if (method.name == "finalize" && method.descriptor == "()V" && code->instructions.size() == 1) {
    fail("the JVM skips an empty finalizer, and would call one with a counter");
  }
  return make_plan(file, method, std::move(*code));
}

RewrittenMethod rewrite_method(const java::ClassFile& file, const java::Member& method, uint32_t id,
                               const Support& support, AddedConstants& constants, Output& out) {
  const java::Attribute* old_code = java::find_attribute(method.attributes, "Code");
  RewrittenMethod result;
  try {
    if (old_code != nullptr) {
      const Plan plan = plan_for(file, method);
      const EmittedMethod emitted = emit(plan, options_for(file, method, id), support, constants);
      const Output code = code_attribute(plan, emitted, method.descriptor, support, constants);
      out.append(method.bytes.first(kMemberHeaderSize));
      for (const java::Attribute& each : method.attributes) {
        out.attribute(each.name_index, &each == old_code ? code.bytes() : each.body);
      }
      return {.counters = plan.counters()};
    }
  } catch (const Error& error) {
    result.why_not = error.what();
  }
  out.append(method.bytes);
  return result;
}

void write_members(Output& out, size_t own_count, Bytes own, const std::vector<Output>& added) {
  out.u16(own_count + added.size()).append(own);
  for (const Output& member : added) out.append(member.bytes());
}

}  // namespace

RewrittenClass rewrite_class(const java::ClassFile& file, uint32_t first_id,
                             const std::vector<bool>& wanted) {
  if (file.major_version() > kNewestClassVersion) {
    fail("its class file version, {}, is newer than this agent", file.major_version());
  }
  AddedConstants constants(file.constant_count());
  const Support support(constants);
  const AddedMembers added = members_to_add(file.name(), constants);
  RewrittenClass result;
  Output methods;
  for (const java::Member& method : file.methods()) {
    const uint32_t id = first_id + result.methods.size();
    if (wanted.empty() || wanted[result.methods.size()]) {
      result.methods.push_back(rewrite_method(file, method, id, support, constants, methods));
    } else {
      result.methods.emplace_back();
      methods.append(method.bytes);
    }
  }
  const java::ClassFile::Sections& old = file.sections();
  Output out;
  out.append(old.header)
      .u16(constants.count())
      .append(old.constants)
      .append(constants.bytes())
      .append(old.hierarchy);
  write_members(out, file.fields().size(), old.fields, added.fields);
  write_members(out, file.methods().size(), methods.bytes(), added.methods);
  result.bytes = out.append(old.attributes).take();
  return result;
}

bool is_rewritten(const java::ClassFile& file) {
  for (uint16_t index = 1; index < file.constant_count(); ++index) {
    if (file.tag(index) == java::ConstantTag::field && file.member(index).name == kOwner.name) return true;
  }
  return false;
}

MethodSolver::MethodSolver(const java::ClassFile& file, size_t index, uint32_t id)
    : file_(file), method_(file.methods()[index]), id_(id), plan_(plan_for(file, method_)) {}

MethodCounts MethodSolver::counts(std::span<const int64_t> counters,
                                  std::span<const LiveFrame> frames) const {
  std::vector<FrameProgress> places;
  bool behind = false;
  if (!frames.empty()) {
    // The numbers of the constants do not affect the layout.
    AddedConstants constants(1);
    EmitOptions options = options_for(file_, method_, id_);
    options.with_places = true;
    const EmittedMethod emitted = emit(plan_, options, Support(constants), constants);
    for (const LiveFrame& frame : frames) {
      // Another agent may have moved the instructions again.
      places.push_back(frame.code_size == emitted.code.offset() ? emitted.place_at(frame.offset)
                                                                : FrameProgress{.behind = true});
      behind |= places.back().behind;
    }
  }
  MethodCounts counts = solve(plan_, counters, places);
  counts.consistent &= !behind;
  return counts;
}

}  // namespace hotline::jvm
