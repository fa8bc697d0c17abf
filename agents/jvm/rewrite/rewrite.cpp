#include "jvm/rewrite/rewrite.h"

#include <numeric>

#include "base/error.h"

namespace hotline::jvm {
namespace {

constexpr size_t kMemberHeaderSize = 8;  // With the number of attributes.

// The method with that id, or the one that it is a twin of.
Twin source_of(const java::ClassFile& file, const ClassOptions& options, uint32_t id) {
  const uint32_t index = id - options.first_id;
  return index < file.methods().size() ? Twin{index} : options.twins(file)[index - file.methods().size()];
}

EmitOptions options_for(const java::ClassFile& file, const ClassOptions& options, uint32_t id,
                        uint32_t first_slot) {
  return {.method_id = id,
          .first_slot = first_slot,
          .constructs_thread = file.name() == kThreadClass &&
                               file.methods()[source_of(file, options, id).method].name == "<init>"};
}

Plan plan_for(const java::ClassFile& file, const ClassOptions& options, uint32_t id) {
  const Twin source = source_of(file, options, id);
  const java::Member& method = file.methods()[source.method];
  std::optional<java::Code> code = file.code(method);
  if (!code) fail("it has no code");
  if (file.name() == kObjectClass && method.name == "<clinit>") fail("it runs before there are counters");
  if (method.name == "finalize" && method.descriptor == "()V" && code->instructions.size() == 1) {
    fail("the JVM skips an empty finalizer, and would call one with a counter");
  }
  return make_plan(file, method, std::move(*code),
                   {.exist = options.wanted.empty(), .is_of_leaf = source.leaf});
}

struct MethodWriter {
  void write(uint32_t id) {
    const Twin source = source_of(file, options, id);
    const java::Member& method = file.methods()[source.method];
    const java::Attribute* old_code = java::find_attribute(method.attributes, "Code");
    RewrittenMethod& result = results.emplace_back();
    try {
      if (old_code != nullptr && (options.wanted.empty() || options.wanted[source.method])) {
        const Plan plan = plan_for(file, options, id);
        const uint32_t first_slot = reserve(id, plan.counters());
        const EmittedMethod emitted =
            emit(plan, options_for(file, options, id, first_slot), support, constants);
        const Output code = code_attribute(plan, emitted, method.descriptor, support, constants);
        source.leaf == kNone ? write_with(method, *old_code, code) : write_twin(method, *old_code, code);
        result = {plan.counters(), first_slot};
        return;
      }
    } catch (const Error& error) {
      if (source.leaf != kNone) throw;
      result.why_not = error.what();
    }
    out.append(method.bytes);
  }

  void write_with(const java::Member& method, const java::Attribute& old_code, const Output& code) {
    out.append(method.bytes.first(kMemberHeaderSize));
    for (const java::Attribute& each : method.attributes)
      out.attribute(each.name_index, &each == &old_code ? code.bytes() : each.body);
  }

  void write_twin(const java::Member& method, const java::Attribute& old_code, const Output& code) {
    out.u16(method.flags | kTwinFlags).u16(constants.utf8(method.name));
    out.u16(constants.utf8(twin_descriptor(method.descriptor)))
        .u16(1)
        .attribute(old_code.name_index, code.bytes());
  }

  const java::ClassFile& file;
  const ClassOptions& options;
  const ReserveSlots& reserve;
  AddedConstants& constants;
  const Support support{constants};
  Output out;
  std::vector<RewrittenMethod> results;
};

void write_members(Output& out, size_t own_count, Bytes own, const std::vector<Output>& added) {
  out.u16(own_count + added.size()).append(own);
  for (const Output& member : added) out.append(member.bytes());
}

}  // namespace

RewrittenClass rewrite_class(const java::ClassFile& file, const ClassOptions& options,
                             const ReserveSlots& reserve) {
  if (file.major_version() > kNewestClassVersion) {
    fail("its class file version, {}, is newer than this agent", file.major_version());
  }
  AddedConstants constants(file.constant_count());
  const AddedMembers added = members_to_add(file.name(), constants);
  const size_t count = file.methods().size() + options.twins(file).size();
  MethodWriter methods{file, options, reserve, constants};
  for (uint32_t index = 0; index < count; ++index) methods.write(options.first_id + index);
  const java::ClassFile::Sections& old = file.sections();
  Output out;
  out.append(old.header)
      .u16(constants.count())
      .append(old.constants)
      .append(constants.bytes())
      .append(old.hierarchy);
  write_members(out, file.fields().size(), old.fields, added.fields);
  write_members(out, count, methods.out.bytes(), added.methods);
  return {out.append(old.attributes).take(), std::move(methods.results)};
}

bool is_rewritten(const java::ClassFile& file) {
  for (uint16_t index = 1; index < file.constant_count(); ++index) {
    if (file.tag(index) == java::ConstantTag::field && file.member(index).name == kFirstThread.name)
      return true;
  }
  return false;
}

MethodSolver::MethodSolver(const java::ClassFile& file, const ClassOptions& options, uint32_t id,
                           uint32_t first_slot)
    : plan_(plan_for(file, options, id)), options_(options_for(file, options, id, first_slot)) {
  options_.with_places = true;
}

MethodCounts MethodSolver::counts(std::vector<int64_t> counters, std::span<const LiveFrame> frames,
                                  int64_t returns) const {
  std::vector<FrameProgress> places;
  bool behind = false;
  if (!frames.empty()) {
    // The numbers of the constants do not affect the layout.
    AddedConstants constants(1);
    const EmittedMethod emitted = emit(plan_, options_, Support(constants), constants);
    for (const LiveFrame& frame : frames) {
      // Another agent may have moved the instructions again.
      places.push_back(frame.code_size == emitted.code.offset() ? emitted.place_at(frame.offset)
                                                                : FrameProgress{.behind = true});
      behind |= places.back().behind;
    }
  }
  counters.resize(plan_.counters());
  if (plan_.derives_entry() && plan_.edges[0].counter != kNone) {
    // Each call has returned, has thrown, or has yet to do either.
    counters[plan_.edges[0].counter] =
        std::reduce(counters.begin() + plan_.edge_counters, counters.end(), returns) +
        std::ranges::count_if(places, [](const FrameProgress& place) { return place.block != kNone; });
  }
  MethodCounts counts = solve(plan_, counters, places);
  counts.consistent &= !behind;
  return counts;
}

}  // namespace hotline::jvm
