#include "runtimes/go/layout.h"

#include <map>

#include "base/byte_reader.h"

namespace hotline::go {
namespace {

// Type, PtrType, StructType and StructField of internal/abi/type.go, which was runtime/type.go until 1.20.
// The same from 1.18 to 1.26.
constexpr size_t kKindOffset = 23;
constexpr size_t kNameOffset = 40;
constexpr size_t kElementOffset = 48;
constexpr size_t kFieldsOffset = 56;
constexpr size_t kFieldCountOffset = 64;
constexpr uint8_t kKindMask = 31;
constexpr uint8_t kStructKind = 25;

struct StructField {
  Address name = 0;  // A byte of flags, a length and the letters.
  Address type = 0;
  uint64_t offset = 0;
};

class StructType {
 public:
  StructType(const kit::VmMemory& memory, Address type, bool halves_offsets) {
    constexpr uint64_t kMostFields = 256;
    const uint64_t count = memory.word(type + kFieldCountOffset);
    kit::require((memory.value<uint8_t>(type + kKindOffset) & kKindMask) == kStructKind &&
                 count <= kMostFields);
    for (StructField field : memory.values<StructField>(memory.word(type + kFieldsOffset), count)) {
      const auto name = memory.values<char>(field.name + 2, memory.value<uint8_t>(field.name + 1));
      field.offset >>= halves_offsets ? 1 : 0;
      fields_[{name.begin(), name.end()}] = field;
    }
  }

  const StructField& operator[](const std::string& name) const {
    constexpr uint64_t kLargestOffset = 1 << 16;
    const auto found = fields_.find(name);
    kit::require(found != fields_.end() && found->second.offset < kLargestOffset);
    return found->second;
  }

 private:
  std::map<std::string, StructField> fields_;
};

}  // namespace

Layout Layout::read(const kit::VmMemory& memory, Address g_type, bool halves_offsets) {
  const StructType g(memory, g_type, halves_offsets);
  const StructType stack(memory, g["stack"].type, halves_offsets);
  const StructType saved(memory, g["sched"].type, halves_offsets);
  const StructType m(memory, memory.word(g["m"].type + kElementOffset), halves_offsets);
  const auto at = [](const StructField& field, const StructField& within = {}) {
    return Word(static_cast<uint32_t>(within.offset + field.offset));
  };
  return {.stack_low = at(stack["lo"], g["stack"]),
          .stack_high = at(stack["hi"], g["stack"]),
          .m = at(g["m"]),
          .saved_sp = at(saved["sp"], g["sched"]),
          .saved_pc = at(saved["pc"], g["sched"]),
          .syscall_sp = at(g["syscallsp"]),
          .current_g = at(m["curg"]),
          .vdso_sp = at(m["vdsoSP"]),
          .vdso_pc = at(m["vdsoPC"])};
}

std::optional<size_t> find_g_type(Bytes types) {
  // A type shares its name with the pointer to it.
  const size_t length_byte = as_text(types).find("\x0a*runtime.g");
  if (length_byte == std::string_view::npos) return std::nullopt;
  for (size_t type = 0; type + kFieldCountOffset < types.size(); type += sizeof(Address)) {
    if ((types[type + kKindOffset] & kKindMask) == kStructKind &&
        ByteReader(types.subspan(type + kNameOffset)).u32() == length_byte - 1) {
      return type;
    }
  }
  return std::nullopt;
}

}  // namespace hotline::go
