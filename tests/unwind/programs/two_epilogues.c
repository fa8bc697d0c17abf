// Two ways out, so that the unwind table restores a state that it has remembered.
__asm__(
    ".globl main; .type main, @function; main: .cfi_startproc;"
    "push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16; test %edi, %edi; jz 1f;"
    ".cfi_remember_state; pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx; xor %eax, %eax; ret;"
    "1: .cfi_restore_state; mov $1, %eax; pop %rbx; .cfi_adjust_cfa_offset -8; ret;"
    ".cfi_endproc; .size main, .-main");
