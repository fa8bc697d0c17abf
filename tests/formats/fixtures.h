#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <map>

#include "formats/open.h"
#include "support/run.h"
#include "support/scratch.h"
#include "support/shared_data.h"

namespace hotline::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> split(const std::string& text, char separator);

ReadResult open_bytes(const std::string& bytes, const OpenOptions& options = {});
std::string folded_text(const Profile& profile, bool lines = false);
int64_t total_of(const Profile& profile);
std::map<std::string, int64_t> self_by_name(const Profile& profile);
std::string recording_of(Profile profile);

// Two threads of one program, with inlining, recursion, an included file and a cut stack.
//   main (app.c:5);run (app.c:12);mix (hash.h:3)     60  mix is inlined
//   main (app.c:5);run (app.c:13)                    25
//   main (app.c:6);run (app.c:14);run (table.inc:2)  10  on the second thread
//   [truncated: stack copy full];ns::f(int, char)     5
Profile known_profile();

// Lays out a generated file.
class Packer {
 public:
  explicit Packer(std::endian order = std::endian::little) : order_(order) {}

  Packer& u8(uint64_t value) { return number(value, 1); }
  Packer& u16(uint64_t value) { return number(value, 2); }
  Packer& u32(uint64_t value) { return number(value, 4); }
  Packer& u64(uint64_t value) { return number(value, 8); }
  Packer& number(uint64_t value, size_t size);
  Packer& text(std::string_view bytes);
  Packer& pad_to(size_t size);
  const std::string& bytes() const { return bytes_; }

 private:
  std::endian order_;
  std::string bytes_;
};

}  // namespace hotline::testing
