// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

// What base/x86_64.h says, in C, for the BPF program. wire_codec.cpp checks that the two agree.

enum {
  WIRE_REGISTERS = 17,
  WIRE_SP = 7,
  FOLLOW_PAGE = 4096,
};
