// SPDX-License-Identifier: MIT OR GPL-2.0-only

// Runs at each overflow of a perf event and puts one snapshot into a ring. It only copies.

#include "capture/bpf/kernel_x86_64.h"
#include "capture/bpf/sampler_settings.h"
#include "capture/signal_stack_x86_64.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

const volatile struct sampler_settings settings;
struct sampler_state shared;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

// One for each CPU; a per-CPU map's values are limited to 32 KB.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct follow_state));
} states SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 8192);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct recipe_program));
} recipes SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 8192);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, RECIPE_THREAD_VALUES * sizeof(__u64));
} thread_values SEC(".maps");

struct tick {
  __u64 time;
  __u64 period;
  __u64 tid;
  __u64 switches;  // Of that thread, so far.
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct tick));
} last_tick SEC(".maps");

// See process_set.h.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, FAMILY_WORDS);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u64));
} family SEC(".maps");

static __always_inline long follow_read(void* context, void* to, __u32 size, __u64 from) {
  return bpf_probe_read_user(to, size, (const void*)from);
}

static long note_mapping_end(struct task_struct* task, struct vm_area_struct* mapping, __u64* end) {
  *end = mapping->vm_end;
  return 0;
}

static __always_inline int follow_same_mapping(void* context, __u64 low, __u64 high) {
  __u64 end = high;  // Stays so when the mappings are locked: copying too much is only slower.
  bpf_find_vma(context, low, note_mapping_end, &end, 0);
  return end >= high;
}

// The id by which the recorder, in a container, knows the task; 0 if it cannot see it.
static __noinline __u32 id_in_our_namespace(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  const __u32 deepest = BPF_CORE_READ(pid, level);
  const char* numbers = (const char*)__builtin_preserve_access_index(&pid->numbers[0]);
  for (__u32 level = 0; level < 8 && level <= deepest; ++level) {
    struct upid number = {};
    __u32 inode = 0;
    bpf_probe_read_kernel(&number, sizeof number, numbers + level * sizeof number);
    bpf_probe_read_kernel(&inode, sizeof inode, &number.ns->ns.inum);
    if (inode == settings.pid_namespace) return number.nr;
  }
  return 0;
}

static __always_inline __u32 process_id(struct task_struct* task) {
  return settings.pid_namespace ? id_in_our_namespace(BPF_CORE_READ(task, group_leader))
                                : BPF_CORE_READ(task, tgid);
}

static __always_inline __u64* family_word(__u32 pid) {
  const __u32 index = pid / 64;
  return bpf_map_lookup_elem(&family, &index);
}

static __always_inline int is_in_family(__u32 pid) {
  const __u64* word = family_word(pid);
  return word && (*word >> pid % 64 & 1);
}

struct fork_arguments {
  __u64 parent;
  __u64 child;
};

// Before the child first runs.
SEC("raw_tp/sched_process_fork")
int follow_fork(struct fork_arguments* fork) {
  const __u32 parent = process_id((struct task_struct*)fork->parent);
  const __u32 child = process_id((struct task_struct*)fork->child);
  __u64* word = family_word(child);
  if (child == parent || !word) return 0;
  if (is_in_family(parent)) {
    __sync_fetch_and_or(word, 1ULL << child % 64);
  } else {
    __sync_fetch_and_and(word, ~(1ULL << child % 64));
  }
  return 0;
}

struct turn_context {
  struct follow_state* state;
  const struct recipe_program* recipe;
};

static long take_turn(__u64 turn, struct turn_context* context) {
  return follow_turn(context->state, 0, context->recipe, (__u32)turn);
}

struct signal_context {
  struct follow_state* state;
  __u64 interrupted_sp;
};

static long seek_signal(__u64 place, struct signal_context* context) {
  return signal_seek(context->state, (__u32)place, &context->interrupted_sp);
}

static long copy_interrupted(__u64 turn, struct signal_context* context) {
  return signal_copy_some(context->state, 0);
}

static __always_inline void copy_interrupted_stack(struct follow_state* state, struct task_struct* task) {
  if (state->header.registers[WIRE_SP] - task->sas_ss_sp >= task->sas_ss_size) return;
  struct signal_context context = {state};
  bpf_loop(SIGNAL_MAX_PLACES, seek_signal, &context, 0);
  if (context.interrupted_sp == 0) return;
  signal_begin_copy(state, task, context.interrupted_sp, task->mm->start_stack, task->thread.fsbase,
                    settings.default_foreign_stack_bytes);
  bpf_loop(FOLLOW_MAX_TURNS, copy_interrupted, &context, 0);
}

// Until the recorder has heard of a fork, such as a new FPM worker, its parent's recipe is right for it.
static __always_inline const struct recipe_program* recipe_of(struct task_struct* task, __u32 pid) {
  const struct recipe_program* own = bpf_map_lookup_elem(&recipes, &pid);
  if (own || (task->group_leader->flags & FORKED_WITHOUT_EXEC) == 0) return own;
  pid = process_id(task->real_parent);
  return bpf_map_lookup_elem(&recipes, &pid);
}

static __always_inline void copy_user_side(struct follow_state* state, struct task_struct* task) {
  store_user_registers(&state->header, task);
  struct turn_context context = {state, recipe_of(task, state->header.pid)};
  __u64 foreign_stack_bytes = settings.default_foreign_stack_bytes;
  state->thread_values[RECIPE_STACK_TOP_VALUE] = 0;
  if (context.recipe) {
    foreign_stack_bytes = context.recipe->foreign_stack_bytes;
    const __u64* values = bpf_map_lookup_elem(&thread_values, &state->header.tid);
    for (int i = 0; i < RECIPE_THREAD_VALUES; ++i) state->thread_values[i] = values ? values[i] : 0;
  }
  follow_begin(state, task, task->mm->start_stack, task->thread.fsbase, foreign_stack_bytes);
  bpf_loop(FOLLOW_MAX_TURNS, take_turn, &context, 0);
}

// A wake-up costs the target 3 µs, so the recorder drains on a timer unless the ring is filling.
static __always_inline long put_in_ring(void* record, __u64 size) {
  const __u64 waiting = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
  const int wake = waiting < settings.wake_at && waiting + size + BPF_RINGBUF_HDR_SZ + 8 >= settings.wake_at;
  return bpf_ringbuf_output(&ring, record, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

// The start of bpf_perf_event_data.
struct overflow {
  struct saved_registers interrupted;
  __u64 period;
};

// A timer that comes late ticks once, however many periods have passed. We see no tick on an idle CPU, so a
// gap tells of that only if the thread has kept its CPU all along.
static __always_inline __u64 time_skipped_before(struct tick now) {
  const __u32 only_entry = 0;
  struct tick* last = bpf_map_lookup_elem(&last_tick, &only_entry);
  if (!last) return 0;
  const int is_same_run =
      last->tid == now.tid && last->switches == now.switches && last->period == now.period;
  const __u64 gap = now.time - last->time;
  *last = now;
  return is_same_run && gap >= 2 * now.period ? (gap / now.period - 1) * now.period : 0;
}

SEC("perf_event")
int take_snapshot(struct overflow* overflow) {
  const __u64 period_in_turn = *(volatile __u64*)&shared.period_in_turn;
  const int is_hit = period_in_turn != 0 && overflow->period == WIRE_BREAKPOINT_PERIOD;
  if (period_in_turn != 0 && overflow->period != period_in_turn && !is_hit) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 ids = bpf_get_current_pid_tgid();
  const __u32 pid = settings.pid_namespace ? process_id(task) : ids >> 32;
  if (settings.only_family && !is_in_family(pid)) return 0;
  if (pid == settings.held_child && pid != 0 && (task->group_leader->flags & FORKED_WITHOUT_EXEC)) return 0;

  const __u32 cpu = bpf_get_smp_processor_id();
  struct follow_state* state = bpf_map_lookup_elem(&states, &cpu);
  if (!state) return 0;
  struct wire_header* header = &state->header;
  header->time = bpf_ktime_get_ns();
  header->pid = pid;
  header->tid = settings.pid_namespace ? id_in_our_namespace(task) : ids;
  header->thread_pointer = header->known_registers = header->kernel_frames = 0;
  header->flags = is_hit * WIRE_AT_BREAKPOINT;
  const struct tick tick = {header->time, period_in_turn, (__u32)ids, task->nvcsw + task->nivcsw};
  const __u64 skipped = period_in_turn != 0 && !is_hit ? time_skipped_before(tick) : 0;
  if (skipped != 0) {
    struct skipped_ticks record = {header->time, pid, header->tid, skipped};
    if (put_in_ring(&record, sizeof record) != 0)
      __sync_fetch_and_add(&shared.lost_samples, skipped / period_in_turn);
  }

  if ((overflow->interrupted.cs & USER_MODE_MASK) == 0) {
    const long size = bpf_get_stack(overflow, state->body, WIRE_MAX_KERNEL_FRAMES * sizeof(__u64), 0);
    if (size > 0) header->kernel_frames = (__u64)size / sizeof(__u64);
  }
  state->used = header->kernel_frames * sizeof(__u64);
  if (task->mm) {
    copy_user_side(state, task);
    copy_interrupted_stack(state, task);
  }

  __u64 size = sizeof *header + *(volatile __u64*)&state->used;
  FOLLOW_PIN(size);
  if (size > sizeof *header + FOLLOW_ROOM) return 0;
  if (put_in_ring(header, size) != 0)
    __sync_fetch_and_add(&shared.lost_samples, !(header->flags & WIRE_AT_BREAKPOINT));
  return 0;  // The perf ring gets no sample of its own.
}
