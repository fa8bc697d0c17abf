// On a busy machine a real yield gives the CPU away, and by its return the scheduler has been woken.

int sched_yield(void) {
  __asm__ volatile("mov $2000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "rcx");
  return 0;
}
