// The NIFs of callers.erl.
#include <erl_nif.h>

__attribute__((noinline)) static unsigned churn(unsigned rounds) {
  volatile unsigned sum = 1;
  for (unsigned i = 0; i < rounds; ++i) sum = sum * 31 + i;
  return sum;
}

static ERL_NIF_TERM spin(ErlNifEnv* env, int argc, const ERL_NIF_TERM argv[]) {
  enif_consume_timeslice(env, 50);
  return enif_make_uint(env, churn(200000));
}

static ERL_NIF_TERM spin_dirty(ErlNifEnv* env, int argc, const ERL_NIF_TERM argv[]) {
  return enif_make_uint(env, churn(1000000));
}

// It has no unwind table, uses rbp for a purpose of its own, and has a frame whose size depends on the run.
void bare_loop(void);
__asm__(
    ".text\n"
    ".type bare_loop, @function\n"
    "bare_loop:\n"
    "  push %rbp\n"
    "  xor %eax, %eax\n"
    "  sub %rax, %rsp\n"
    "  mov $400000, %ebp\n"
    "1:dec %ebp\n"
    "  jnz 1b\n"
    "  add %rax, %rsp\n"
    "  pop %rbp\n"
    "  ret\n"
    ".size bare_loop, . - bare_loop\n");

static ERL_NIF_TERM spin_bare(ErlNifEnv* env, int argc, const ERL_NIF_TERM argv[]) {
  enif_consume_timeslice(env, 50);
  bare_loop();
  return enif_make_uint(env, 0);
}

static ErlNifFunc functions[] = {
    {"spin", 0, spin, 0},
    {"spin_dirty", 0, spin_dirty, ERL_NIF_DIRTY_JOB_CPU_BOUND},
    {"spin_bare", 0, spin_bare, 0},
};

ERL_NIF_INIT(callers, functions, NULL, NULL, NULL, NULL)
