#pragma once

#include <map>

#include "binary/go/linked_data.h"

namespace hotline::go {

// The description that a Go program keeps of one of its structures, stripped or not. All here throws an Error
// if there is no such structure or field.
class StructType {
 public:
  // The one called `name`, such as "runtime.g", among the descriptions that start at `types`.
  static StructType find(const LinkedData& data, uint64_t types, std::string_view name);

  uint32_t offset_of(std::string_view field) const { return at(field).offset; }
  // Of a field that is a structure, or a pointer to one.
  StructType type_of(std::string_view field) const;

 private:
  struct Field {
    uint64_t type = 0;
    uint32_t offset = 0;
  };

  StructType(const LinkedData& data, uint64_t type, std::string name);
  const Field& at(std::string_view field) const;

  const LinkedData& data_;
  std::string name_;
  std::map<std::string_view, Field> fields_;
};

}  // namespace hotline::go
