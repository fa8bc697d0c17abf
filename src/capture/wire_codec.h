#pragma once

#include <string>
#include <vector>

#include "capture/snapshot.h"
#include "capture/wire.h"

namespace hotline {

wire_header to_wire_header(const Snapshot& snapshot);
std::string to_wire(const Snapshot& snapshot);

class WireDecoder {
 public:
  // The snapshot borrows from `record`, and from this decoder until its next call. Throws EndOfData.
  Snapshot decode(Bytes record);

 private:
  std::vector<Address> kernel_frames_;
  std::vector<MemoryPiece> pieces_;
};

}  // namespace hotline
