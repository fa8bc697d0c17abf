// A library with unexported code between its exported functions.

#include <stdio.h>

int before(int x) { return x + 1; }

__attribute__((noinline)) static int between(int x) { return puts("between") + x; }

int after(int x) { return between(x) + 2; }

__asm__(
    ".text\n"
    ".globl unsized\n"
    "unsized: nop; nop; nop; ret\n");
