#include "runtimes/go/layout.h"

namespace hotline::go {

Layout Layout::read(const Program& program) {
  const StructType g = program.struct_named("runtime.g");
  const StructType m = g.type_of("m");
  const auto within = [&](std::string_view outer, std::string_view inner) {
    return g.offset_of(outer) + g.type_of(outer).offset_of(inner);
  };
  return {.stack_low = within("stack", "lo"),
          .stack_high = within("stack", "hi"),
          .m = g.offset_of("m"),
          .saved_sp = within("sched", "sp"),
          .saved_pc = within("sched", "pc"),
          .syscall_sp = g.offset_of("syscallsp"),
          .syscall_pc = g.offset_of("syscallpc"),
          .start_pc = g.offset_of("startpc"),
          .labels = g.offset_of("labels"),
          .own_g = m.offset_of("g0"),
          .signal_g = m.offset_of("gsignal"),
          .current_g = m.offset_of("curg"),
          .vdso_sp = m.offset_of("vdsoSP"),
          .vdso_pc = m.offset_of("vdsoPC"),
          .c_calls = m.offset_of("ncgo")};
}

}  // namespace hotline::go
