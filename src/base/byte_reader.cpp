#include "base/byte_reader.h"

namespace hotline {

void ByteReader::throw_end(uint64_t wanted) const {
  throw EndOfData(
      fmt::format("{} bytes are needed at offset {}, but only {} follow", wanted, offset(), remaining()));
}

}  // namespace hotline
