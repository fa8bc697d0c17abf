#pragma once

#include "jvm/rewrite/assembler.h"

namespace hotline::testing {

// A class with the one method `public static void main(String[])`, which has four locals. Its stack map
// frames, in order, all say "same".
std::string class_with_main(const std::string& name, int version, Bytes code,
                            const std::vector<java::ExceptionHandler>& handlers = {},
                            const std::vector<uint32_t>& frame_offsets = {});

}  // namespace hotline::testing
