#pragma once

#include <absl/container/node_hash_map.h>

#include "runtimes/ruby/layout.h"

namespace hotline::ruby {

// What `read` gives, or nothing if it meets a bad structure.
template <typename Read>
auto attempt(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const kit::BadStructure&) {
    return std::nullopt;
  }
}

// Ruby's objects, as they are now in the live process. All here throws BadStructure.
class Objects {
 public:
  // `symbols` is the variable that holds the array of all names.
  Objects(const kit::VmMemory& memory, const Layout& layout, Address vm, Address symbols)
      : memory_(memory), layout_(layout.objects), vm_(vm), symbols_(symbols) {}

  const kit::VmMemory& memory() const { return memory_; }
  Type type(Value value) const;
  bool is_old(uint64_t flags) const { return (flags & layout_.old_flags) == layout_.old_flags; }

  std::string string(Value string) const;
  Value element(Value array, uint64_t index) const;
  const std::string& name(Id id);
  // What goes before the name of a method of that class or module: "Cart#", "Cart.", or nothing if it has no
  // name.
  std::string qualifier(Value owner);

 private:
  std::string class_path(Value a_class);
  Value class_field(Value a_class, FieldOf<Value> field, std::string_view hidden_name);
  Value variable_in_table(Value a_class, std::string_view wanted);
  Value variable_by_shape(Value a_class, std::string_view wanted);
  bool is_named(Id id, std::string_view wanted);

  const kit::VmMemory& memory_;
  const Layout::Objects& layout_;
  Address vm_;
  Address symbols_;
  absl::node_hash_map<Id, std::string> names_;
};

}  // namespace hotline::ruby
