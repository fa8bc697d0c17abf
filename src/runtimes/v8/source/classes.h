#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hotline::v8 {

// Which class a method belongs to. V8 does not keep that, so it is read from the script's text.
class Classes {
 public:
  // `source` is as Heap::narrow_string() gives it. Unless its brackets turn out to pair, none is found.
  explicit Classes(std::string_view source);

  // The class whose body holds `position`, and outside any brackets within. Empty if it has no name.
  std::string_view around(uint32_t position) const;

 private:
  friend class ClassScanner;
  struct Stretch {
    uint32_t start;
    uint32_t end;
    uint32_t name;
  };

  std::vector<Stretch> stretches_;  // Rising.
  std::vector<std::string> names_;
};

}  // namespace hotline::v8
