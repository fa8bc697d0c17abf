#include "runtimes/v8/code/code.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "runtimes/v8/v8.h"

namespace hotline::v8 {
namespace {

using Kind = Code::Kind;

constexpr uint32_t kExitSize = 4;  // A call through the root register.

SiteFrame inlined_frame(const Code& code, uint32_t literal, const auto& position_in, FrameKind kind) {
  const Function* function = literal == UINT32_MAX           ? code.function.get()
                             : literal < code.inlined.size() ? code.inlined[literal].get()
                                                             : nullptr;
  SiteFrame frame = function != nullptr ? function->frame(position_in(*function), kind)
                                        : unknown_frame("an inlined function", kRuntime);
  frame.inlined = true;
  return frame;
}

SiteFrames frames_by_position(const Code& code, Position position, FrameKind kind) {
  SiteFrames frames;
  // An inlining's caller comes before it, so the way out ends.
  for (size_t below = code.inlinings.size(); position.inlining >= 0;) {
    kit::require(static_cast<size_t>(position.inlining) < below);
    const Code::Inlining& inlining = code.inlinings[below = position.inlining];
    frames.push_back(inlined_frame(
        code, inlining.literal, [&](const Function&) { return position.offset; }, kind));
    position = inlining.call;
  }
  frames.push_back(code.function->frame(position.offset, kind));
  return frames;
}

SiteFrames frames_by_translation(const Code& code, std::span<const MaglevCalls::Frame> calls) {
  SiteFrames frames;
  for (size_t i = calls.size(); i-- > 0;) {
    const auto position_in = [&](const Function& function) {
      return position_at(function.bytecode_positions, calls[i].bytecode_offset).offset;
    };
    frames.push_back(
        inlined_frame(code, i == 0 ? UINT32_MAX : calls[i].literal, position_in, FrameKind::jit));
  }
  frames.back().inlined = false;
  return frames;
}

}  // namespace

SiteFrames Code::frames_at(uint32_t offset, bool is_return_address) const {
  if (kind == Kind::regexp) return {named_frame("[regular expression]", FrameKind::builtin, kRuntime)};
  if (!function) return {named_frame("[stub]", FrameKind::stub, kRuntime)};
  if (kind == Kind::bytecode)
    return {
        function->frame(position_at(function->bytecode_positions, offset).offset, FrameKind::interpreted)};
  if (calls && is_return_address) {
    if (const auto found = calls->frames_at(offset); !found.empty())
      return frames_by_translation(*this, found);
  }
  if (is_return_address && first_exit != 0 && offset >= first_exit) {
    const size_t index = (offset - first_exit) / kExitSize;
    if (index >= exit_origins.size() || exit_origins[index] <= 0)
      return {function->frame(std::nullopt, FrameKind::jit)};
    offset = exit_origins[index];
  }

  const int64_t inside = int64_t{offset} - (is_return_address ? 1 : 0);
  Position position = position_at(positions, inside);
  // What comes before the first entry is the prologue.
  if (!positions.empty() && inside < positions[0].code_offset) position.offset = function->start;
  return frames_by_position(*this, position, FrameKind::jit);
}

Address CodeReader::code_of(Address stream) {
  const auto& type = heap_.layout().type;
  return type.stream == type.code ? stream : heap_.field(stream, sizeof(Address), type.code);
}

// Instructions are aligned, and never hold their own object's map, so the nearest one before is theirs.
Address CodeReader::find_instructions(Address address) {
  constexpr Address kAlignment = 32;
  constexpr Address kLongestCode = 1 << 20;
  const Layout& layout = heap_.layout();
  const Address nearest = (address & -kAlignment) - layout.code.stream_header;
  for (Address object = nearest; nearest - object < kLongestCode; object -= kAlignment) {
    const std::optional<uint64_t> map = heap_.read<uint64_t>(object);
    if (!map) break;
    if (stream_map_ == 0 && (*map & 7) == 1 && *map >> 47 == 0 &&
        heap_.type_by_map(*map) == layout.type.stream)
      stream_map_ = *map;
    if (stream_map_ == 0 || *map != stream_map_) continue;
    const uint32_t size = heap_.value<uint32_t>(code_of(object) + layout.code.size);
    return address - (object + layout.code.stream_header) < size ? object : 0;
  }
  return 0;
}

Code CodeReader::read_instructions(Address object, Address closure) {
  constexpr uint32_t kKindMask = 15;
  const Layout& layout = heap_.layout();
  const uint32_t regexp_kind = layout.code.regexp_kind;
  const Address fields = code_of(object);
  Code code{.object = object,
            .head = heap_.value<Code::Head>(object),
            .start = object + layout.code.stream_header,
            .size = heap_.value<uint32_t>(fields + layout.code.size)};
  kit::require(fields == object || heap_.word(fields + layout.code.start) == code.start);
  const uint32_t kind = heap_.value<uint32_t>(fields + layout.code.flags) & kKindMask;
  if (kind == layout.code.baseline_kind) {
    code.kind = Kind::baseline;
    read_baseline(code, fields, closure);
  } else if (kind > layout.code.baseline_kind) {
    code.kind = kind == layout.code.baseline_kind + 1 ? Kind::maglev : Kind::turbofan;
    read_optimised(code, fields, closure);
  } else {
    code.kind = kind == regexp_kind ? Kind::regexp : kind == regexp_kind - 1 ? Kind::interpreter : Kind::stub;
  }
  return code;
}

// Bytecode does not name its function. The closure's is believed if that leads back to it, or to the
// original of a debugger's copy.
std::shared_ptr<Function> CodeReader::owner_of(Address bytecode, Address closure) {
  const Layout& layout = heap_.layout();
  const Address shared = heap_.field(closure, layout.function_shared, layout.type.shared);
  const Address own = functions_.bytecode_of(shared);
  const auto table_of = [&](Address each) { return heap_.field(each, layout.bytecode_positions); };
  kit::require(own == bytecode ||
               (table_of(own) == table_of(bytecode) && heap_.length(own) == heap_.length(bytecode) &&
                !read_position_table(heap_, table_of(own)).empty()));
  const std::shared_ptr<Function> function = functions_.of(shared);
  functions_.read_positions(*function, bytecode);
  return function;
}

Code CodeReader::read_bytecode(Address object, Address closure) {
  return {.kind = Kind::bytecode,
          .object = object,
          .head = heap_.value<Code::Head>(object),
          .start = object + heap_.layout().bytecode_data,
          .size = heap_.length(object),
          .function = owner_of(object, closure)};
}

// Its table has the size of the prologue, and then that of each bytecode's instructions.
void CodeReader::read_baseline(Code& code, Address object, Address closure) {
  const Layout& layout = heap_.layout();
  const Address array = functions_.bytecode_in(heap_.field(object, layout.code.data));
  code.function = owner_of(array, closure);
  const std::vector<uint8_t> bytecode =
      heap_.values<uint8_t>(array + layout.bytecode_data, heap_.length(array));
  const std::vector<uint8_t> table = heap_.byte_array(heap_.field(object, layout.code.table));
  Bytes sizes = table;
  uint32_t offset = code.prologue_size = take_varint(sizes);
  size_t at = 0;
  for (const PositionEntry& entry : code.function->bytecode_positions) {
    for (; std::cmp_less(at, entry.code_offset); at += builtins_.bytecode_size(Bytes(bytecode).subspan(at))) {
      kit::require(at < bytecode.size());
      offset += take_varint(sizes);
    }
    code.positions.push_back({entry.code_offset < 0 ? 0 : static_cast<int32_t>(offset), entry.bits});
  }
  kit::require(offset <= code.size);
}

// Exits lie in the order of their entries, each of which ends with the offset of its call, if it has one.
void CodeReader::read_exits(Code& code, std::span<const uint64_t> data) {
  constexpr size_t kMostPadding = 64;
  const Layout& layout = heap_.layout();
  code.first_exit = smi_value(data[layout.slot.first_exit]);
  if (code.kind == Kind::maglev) return;  // Its entries have the exits' own offsets.
  for (size_t slot = layout.slot.entries + kSlotsOfEntry - 1; slot < data.size(); slot += kSlotsOfEntry)
    code.exit_origins.push_back(smi_value(data[slot]));
  if (code.size - code.first_exit - kExitSize * code.exit_origins.size() > kMostPadding)
    code.exit_origins.clear();
}

void CodeReader::read_optimised(Code& code, Address object, Address closure) {
  constexpr uint32_t kInlinedCountSlot = 1;
  const Layout& layout = heap_.layout();
  const std::vector<uint64_t> data = heap_.elements(heap_.field(object, layout.code.data));
  kit::require(data.size() >= layout.slot.entries);
  Address shared = untagged(data[layout.slot.shared]);
  if (heap_.type_of(shared) == layout.type.shared_wrapper) shared = heap_.field(shared, sizeof(Address));
  // Since the sample, other code may have taken this place.
  const bool is_of_another =
      closure != 0 &&
      untagged(heap_.read<uint64_t>(closure + layout.function_shared).value_or(0)) != shared &&
      heap_.is_function(closure);
  kit::require(!is_of_another);

  if (code.kind == Kind::maglev && layout.has_known_translations)
    code.calls.emplace(heap_, code.start + code.size, data);
  const auto function_of = [&](Address each) {
    kit::require(heap_.type_of(each) == layout.type.shared);
    const std::shared_ptr<Function> function = functions_.of(each);
    if (code.calls && function->bytecode_positions.empty())
      functions_.read_positions(*function, functions_.bytecode_of(each));
    return function;
  };
  code.function = function_of(shared);
  code.positions = read_position_table(heap_, heap_.field(object, layout.code.table));
  read_exits(code, data);

  // The inlined functions are the first literals.
  const Address literals = untagged(data[layout.slot.literals]);
  const uint32_t count = smi_value(data[kInlinedCountSlot]);
  for (uint32_t i = 0; i < count; ++i)
    code.inlined.push_back(function_of(untagged(heap_.element(literals, i))));
  struct Stored {
    uint64_t call;
    uint32_t literal;
    uint32_t padding;
  };
  const std::vector<uint8_t> stored = heap_.byte_array(untagged(data[layout.slot.inlinings]));
  for (ByteReader reader(stored); reader.remaining() >= sizeof(Stored);) {
    const auto each = reader.read<Stored>();
    code.inlinings.push_back({Position::unpack(each.call), each.literal});
  }
}

}  // namespace hotline::v8
