#pragma once

#include "base/bytes.h"
#include "capture/registers.h"

namespace hotline::php {

// The hybrid VM's global registers (Zend/zend_execute.c). Any other code treats them as callee-saved.
inline constexpr Register kFrameRegister = Register::r14;
inline constexpr Register kOplineRegister = Register::r15;
inline constexpr Register kResultRegister = Register::rax;

// What a function that only returns a constant returns.
std::optional<uint64_t> returned_constant(Bytes code);

// The address of the first global variable that a function loads. `code` lies at `start`.
std::optional<uint64_t> first_variable_read(Bytes code, uint64_t start);

// Under the call VM, JIT code is a handler with a frame of a fixed size. See zend_jit_prologue in
// ext/opcache/jit/zend_jit_x86.dasc, and from 8.4 zend_jit_init_ctx in zend_jit_ir.c, which means the smaller
// size for x86-64 but in 8.4.27 takes the larger.
struct JitFrame {
  uint32_t first_version;
  uint32_t last_version;
  uint32_t size;
  std::optional<uint32_t> saved_frame_pointer;  // From the stack pointer.
};
inline constexpr JitFrame kJitFrames[] = {{800, 803, 40}, {804, 804, 88, 72}, {804, 804, 104, 88}};

inline constexpr size_t kLongestIndirectCall = 7;
// `code` is the kLongestIndirectCall bytes before a return address.
bool ends_with_indirect_call(Bytes code);

// What the JIT's code before a return address tells.
struct JitCall {
  static constexpr size_t kBytes = 64;
  // `code` lies at `start`, and ends with the call.
  static JitCall ending(Bytes code, Address start);

  Address target = 0;  // 0 unless it is direct, or through a register that was just loaded with a constant.
  // It stores the frame's opline, and from there only prepares arguments: that opline makes the call.
  bool saves_opline = false;
};

}  // namespace hotline::php
