#pragma once

#include <cstdint>
#include <string>

#include "binary/elf_file.h"

namespace hotline::beam {

// What differs between OTP releases and cannot be read off a running VM; for the rest see vm.h.
struct Release {
  int number = 0;
  bool atom_text_is_binary = false;  // Atom::u.bin, in erts/emulator/beam/atom.h.
  bool pids_are_permuted = false;    // erts_ptab_id2data(), in erl_ptab.h.
  int pid_number_bits = 0;           // _PID_NUM_SIZE, in erl_term.h.
  // How far Process::reds lies before Process::group_leader, in erl_process.h.
  int reductions_before_group_leader = 0;
  bool flags_follow_stack_top = false;  // Process::flags. Earlier it lay just before the group leader.
  bool counts_inner_queue = false;      // ErtsSignalPrivQueues::mq_len, in erl_message.h.
};

// Whether this is the Erlang VM, of any release or flavour.
bool is_emulator(const ElfFile& elf);
// Throws, naming the release, unless we can read this emulator.
const Release& release_of(const ElfFile& elf);

}  // namespace hotline::beam
