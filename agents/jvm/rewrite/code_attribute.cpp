// The tables that go with a method's new instructions.

#include "base/byte_reader.h"
#include "jvm/rewrite/emitter.h"

namespace hotline::jvm {
namespace {

// An array, an index, the counter, an amount and its mask.
constexpr int kAddedStack = 8;

class TableWriter {
 public:
  TableWriter(const Plan& plan, const EmittedMethod& emitted, const Support& support)
      : plan_(plan), emitted_(emitted), support_(support) {}

  Output handlers() const {
    std::vector<java::ExceptionHandler> rows;
    for (const java::ExceptionHandler& each : plan_.code.handlers) {
      add_rows(rows, plan_.instructions.index_at(each.start), plan_.instructions.index_at(each.end, true),
               plan_.block_at(each.handler), each.type);
    }
    if (plan_.sites > 0) add_rows(rows, plan_.first_watched, plan_.instructions.size(), plan_.outside(), 0);
    Output out;
    out.u16(rows.size());
    for (const auto& row : rows) out.u16(row.start).u16(row.end).u16(row.handler).u16(row.type);
    return out;
  }

  Output frames(std::string_view descriptor, AddedConstants& constants) const {
    StackMapWriter writer(plan_.stack_map.initial, descriptor, constants);
    StackFrame frame;
    for (const FrameSpot& spot : emitted_.frames) {
      make_frame(spot, frame);
      writer.add(frame);
    }
    return writer.finish();
  }

  Output lines(Bytes table) const {
    ByteReader in(table, std::endian::big);
    Output out;
    out.append(in.take(2));
    while (!in.at_end()) out.u16(moved(in.u16())).append(in.take(2));
    return out;
  }

  Output variables(Bytes table) const {
    ByteReader in(table, std::endian::big);
    Output out;
    out.append(in.take(2));
    while (!in.at_end()) {
      const uint32_t start = in.u16();
      const uint32_t end = start + in.u16();
      out.u16(moved(start)).u16(moved(end) - moved(start)).append(in.take(6));
    }
    return out;
  }

 private:
  // The prologue belongs to the first line, and the parameters are alive in it.
  uint32_t moved(uint32_t offset) const {
    return offset == 0 ? 0 : emitted_.starts[plan_.instructions.index_at(offset, true)];
  }

  uint32_t handler_offset(uint32_t block, const Stretch& stretch) const {
    const uint32_t from = stretch.own_handler == block ? EmittedMethod::kFromOwnDetour : stretch.loop;
    const auto detour = emitted_.handlers.find({block, from});
    return emitted_.code.offset_of(detour != emitted_.handlers.end() ? detour->second
                                                                     : static_cast<Label>(block));
  }

  void add_rows(std::vector<java::ExceptionHandler>& rows, uint32_t first, uint32_t end, uint32_t block,
                uint16_t type) const {
    const size_t earlier_rows = rows.size();
    // The stretches are in the order of their instructions, and end with one of none.
    auto stretch = std::ranges::lower_bound(emitted_.stretches, first, {}, &Stretch::instruction);
    for (; stretch->instruction < end; ++stretch) {
      const auto handler = static_cast<uint16_t>(handler_offset(block, *stretch));
      if (rows.size() == earlier_rows || rows.back().handler != handler) {
        rows.push_back({.start = static_cast<uint16_t>(stretch->offset), .handler = handler, .type = type});
      }
      rows.back().end = std::next(stretch)->offset;
    }
    if (rows.size() > UINT16_MAX) fail("its exception table would be too long");
  }

  void make_frame(const FrameSpot& spot, StackFrame& frame) const {
    if (spot.block == FrameSpot::kRethrow) {
      frame = {.stack = {{ValueType::object, support_.throwable}}};
    } else {
      const bool initial = spot.block >= plan_.outside();
      frame = initial ? plan_.stack_map.initial : plan_.stack_map.frames[plan_.blocks[spot.block].frame];
    }
    frame.offset = spot.offset;
    for (auto* types : {&frame.locals, &frame.stack}) {
      for (ValueType& type : *types) {
        if (type.tag == ValueType::uninitialized)
          type.operand = emitted_.new_at[plan_.instructions.index_at(type.operand)];
      }
    }
    if (spot.block == FrameSpot::kInitialWithCounters) {
      frame.stack = {{ValueType::integer}, {ValueType::object, support_.long_array}};
    } else if (spot.block != FrameSpot::kInitial && !plan_.moves_threads) {
      add_our_locals(frame.locals, spot.loop, plan_.choice_of(spot.block) != kNone);
    }
  }

  void add_our_locals(std::vector<ValueType>& locals, uint32_t loop, bool in_choice) const {
    int unused = plan_.code.max_locals;
    for (const ValueType type : locals) unused -= type.slots();
    if (unused < 0) fail("a stack map frame has too many locals");
    locals.resize(locals.size() + unused);
    locals.push_back({ValueType::object, support_.long_array});
    locals.push_back({ValueType::integer});
    if (plan_.sites > 1 || loop != kNone || in_choice)
      locals.push_back({plan_.sites > 1 ? ValueType::integer : ValueType::top});
    if (in_choice) locals.push_back({ValueType::integer});
    if (loop == kNone) return;
    const Loop& counted = plan_.loops[loop];
    locals.insert(locals.end(), counted.counters.size(),
                  {counted.bounded ? ValueType::integer : ValueType::long_integer});
  }

  const Plan& plan_;
  const EmittedMethod& emitted_;
  const Support& support_;
};

}  // namespace

Output code_attribute(const Plan& plan, const EmittedMethod& emitted, std::string_view descriptor,
                      const Support& support, AddedConstants& constants) {
  const TableWriter tables(plan, emitted, support);
  Output attributes;
  int count = 0;
  const auto add = [&](uint16_t name, const Output& body) {
    attributes.attribute(name, body.bytes());
    ++count;
  };
  if (plan.has_frames) add(support.stack_map_table, tables.frames(descriptor, constants));
  // The JVM reads no other attribute of code, and their offsets would be wrong.
  for (const java::Attribute& each : plan.code.attributes) {
    if (each.name == "LineNumberTable") add(each.name_index, tables.lines(each.body));
    if (each.name == "LocalVariableTable" || each.name == "LocalVariableTypeTable") {
      add(each.name_index, tables.variables(each.body));
    }
  }
  Output out;
  out.u16(plan.code.max_stack + kAddedStack).u16(plan.code.max_locals + emitted.added_locals);
  out.u32(emitted.code.offset()).append(emitted.code.bytes()).append(tables.handlers().bytes());
  out.u16(count).append(attributes.bytes());
  return out;
}

}  // namespace hotline::jvm
