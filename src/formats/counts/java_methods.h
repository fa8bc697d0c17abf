#pragma once

#include <absl/container/flat_hash_map.h>

#include "java/class_file.h"

namespace hotline::count {

// The methods of a class file, named as they are in a sampled profile.
class JavaMethods {
 public:
  explicit JavaMethods(Bytes class_file);

  // Throws unless the class has such a method, with code.
  SiteFunction describe(size_t index);

 private:
  std::string constant_text(uint16_t index) const;

  java::ClassFile file_;
  absl::flat_hash_map<std::string_view, int> methods_named_;
  absl::flat_hash_map<uint16_t, std::string> constant_texts_;
};

}  // namespace hotline::count
