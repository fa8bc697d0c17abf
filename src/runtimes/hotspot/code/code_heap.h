#pragma once

#include <functional>

#include "runtimes/hotspot/vm/layout.h"

namespace hotline::hotspot {

struct AddressRange {
  Address start = 0;
  Address end = 0;

  bool contains(Address address) const { return address - start < end - start; }
  bool operator==(const AddressRange&) const = default;
};

enum class BlobKind : uint8_t { interpreter, compiled, native_wrapper, adapter, stub };

// One allocation of generated code. Two that are equal are the same code, since no compile id recurs.
struct BlobHeader {
  Address address = 0;
  BlobKind kind{};
  std::string name;
  AddressRange code;
  uint32_t frame_bytes = 0;  // With the return address; 0 if the blob has no fixed frame.

  // The rest is for compiled methods and native wrappers.
  int32_t compile_id = 0;
  int32_t level = 0;
  std::array<Address, 2> deopt_handlers{};
  int32_t original_pc_offset = 0;

  bool has_method() const { return kind == BlobKind::compiled || kind == BlobKind::native_wrapper; }
  bool operator==(const BlobHeader&) const = default;
};

// The JVM's code cache as it is now. All but contains() throw BadStructure.
class CodeHeaps {
 public:
  explicit CodeHeaps(const Vm& vm);

  bool contains(Address address) const { return reserved_.contains(address); }
  // Nothing where no code is allocated.
  std::optional<BlobHeader> blob_at(Address pc) const;
  void for_each_blob(const std::function<void(const BlobHeader&)>& visit) const;

 private:
  struct Heap {
    Address object;
    AddressRange reserved;
    Address segment_map;
    int log2_segment_size;
  };

  void add_heap(Address object);
  Address block_end(const Heap& heap, Address block) const;
  std::string name_at(Address text) const;
  std::optional<BlobHeader> read_block(const Heap& heap, Address block) const;

  const Vm& vm_;
  std::vector<Heap> heaps_;
  AddressRange reserved_{.start = UINT64_MAX};
  mutable std::optional<Address> compiled_name_;
};

// What a position field of the blob at `blob` points at.
Address blob_position(const Vm& vm, Address blob, Field field);

}  // namespace hotline::hotspot
