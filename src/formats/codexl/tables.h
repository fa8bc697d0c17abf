#pragma once

#include "formats/codexl/block.h"

namespace hotline::codexl {

// The three tables that the Linux and the Windows container both hold.
struct Tables {
  ByteReader addresses{{}};  // .pc2bc
  ByteReader methods{{}};    // .bc2src
  ByteReader strings{{}};    // .stringtable
};

// Fills in the methods and entries of a block whose address and size are known, or sets its damage.
void read_tables(Tables tables, Block& block);

// Throws unless the entry lies in the code, and not before the last.
void append_entry(Entry entry, Block& block);

}  // namespace hotline::codexl
