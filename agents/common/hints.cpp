#include "common/hints.h"

#include <algorithm>

#include "base/files.h"
#include "formats/counts/wire.h"

namespace hotline::count {

Hints::Hints(const std::string& results_folder) {
  const std::string lines = read_file(results_folder + kHintsFile).value_or("");
  for (size_t start = 0, end = 0; (end = lines.find('\n', start)) != lines.npos; start = end + 1)
    pieces_.push_back(lines.substr(start, end - start));
}

bool Hints::allow(std::string name) const {
  if (allow_all()) return true;
  for (char& letter : name) {
    if (static_cast<unsigned char>(letter) > 127) return true;  // Its lower case is not known here.
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return std::ranges::any_of(pieces_,
                             [&](const std::string& piece) { return name.find(piece) != name.npos; });
}

}  // namespace hotline::count
