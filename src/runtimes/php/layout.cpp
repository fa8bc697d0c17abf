#include "runtimes/php/layout.h"

namespace hotline::php {

std::optional<FunctionHeader> FunctionHeader::read(const Memory& memory, const Layout& layout,
                                                   Address function) {
  const auto start = memory.read<FunctionStart>(function);
  if (!start) return std::nullopt;
  if (start->type == builtin || start->is_trampoline()) return FunctionHeader{*start};
  uint8_t bytes[kLargestFunctionSize];
  if (!memory.read_into(function, {bytes, layout.function_size()})) return std::nullopt;
  const kit::Record record{function, bytes};
  const FunctionHeader header{*start,
                              record[layout.file],
                              record[layout.oplines],
                              record[layout.variable_names],
                              record[layout.opline_count],
                              record[layout.start_line],
                              record[layout.end_line]};
  const bool is_sane = (header.type == user || header.type == evaluated) && header.file != 0 &&
                       header.opline_count != 0 && header.oplines % 8 == 0;
  return is_sane ? std::optional(header) : std::nullopt;
}

}  // namespace hotline::php
