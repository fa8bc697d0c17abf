#include "record/recorder.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/output_file.h"
#include "base/path_search.h"
#include "base/text.h"
#include "binary/downloads.h"
#include "formats/frozen/freezer.h"
#include "preload/malloc_sampler.h"
#include "record/huge_pages.h"
#include "record/sampler.h"
#include "record/start_watcher.h"
#include "record/status_line.h"

namespace hotline {
namespace {

// Loading debug information overlaps with the run.
constexpr Nanoseconds kFirstUpdate = 100 * kMillisecond;
constexpr Nanoseconds kProgressInterval = 250 * kMillisecond;
// How long a command may take to wind down after Ctrl-C and still be recorded.
constexpr Nanoseconds kWindDown = kSecond;

// Attaching takes descriptors for each thread. The command, forked already, keeps its own limit.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Where we may, so that busy targets cannot starve the sampling thread until its rings overflow.
void raise_own_priority() {
  constexpr int kSamplingNice = -10;
  if (getpriority(PRIO_PROCESS, 0) > kSamplingNice) setpriority(PRIO_PROCESS, 0, kSamplingNice);
}

}  // namespace

Recorder::Recorder(RecorderOptions options)
    : options_(std::move(options)), launcher_(hold_command()), stop_request_(eventfd(0, EFD_CLOEXEC)) {
  raise_descriptor_limit();
  for (uint32_t& pid : options_.pids) exits_.push_back(open_process(pid = observable_process(pid)));
  // Stopped for writing to its terminal from the background, a tracer would freeze its tracees.
  if (!launcher_) std::signal(SIGTTOU, SIG_IGN);
  if (launcher_) exits_.emplace_back(dup(launcher_->exit_fd()));
}

std::optional<Launcher> Recorder::hold_command() {
  if (options_.command.empty()) return std::nullopt;
  if (gains_privileges(find_on_path(options_.command[0]))) {
    fail("{} is setuid, so only root can profile it; run it with sudo", options_.command[0]);
  }
  Launch launch = make_launch(options_.command);
  if (options_.capture.allocations && !starts_measured_vm(options_.command[0])) preload_malloc(launch);
  return std::optional<Launcher>(std::in_place, launch, options_.as_root);
}

void Recorder::preload_malloc(Launch& launch) {
  try {
    malloc_lobby_.emplace(options_.as_root ? std::nullopt : sudo_user());
    preload_malloc_sampler(launch, malloc_lobby_->address());
  } catch (const std::runtime_error& refusal) {
    malloc_lobby_.reset();
    malloc_refusal_ = fmt::format("malloc is not measured: {}. CPU time is still recorded", refusal.what());
  }
}

void Recorder::request_stop() const { eventfd_write(stop_request_.get(), 1); }

void Recorder::start_command() {
  if (!launcher_ || command_started_) return;
  launcher_->start();
  command_started_ = true;
}

Subject Recorder::find_subject() {
  Subject subject{.cgroup = options_.cgroup, .own_child = launcher_ ? launcher_->pid() : 0};
  if (launcher_ && !command_started_) {
    subject.held_child = launcher_->pid();
  } else {
    subject.pids = launcher_ ? std::vector{launcher_->pid()} : options_.pids;
  }
  return subject;
}

void Recorder::record(ProfileConsumer& consumer, const std::function<void()>& on_start) {
  if (options_.delay != 0) {
    // The command is attached to afterwards, so the delay costs it nothing.
    start_command();
    std::optional<StartWatcher> watcher;
    if (launcher_) watcher.emplace(launcher_->pid());
    for (const Nanoseconds begin = clock_now() + options_.delay; clock_now() < begin;) {
      if (!sleep_until(watcher ? std::min(begin, watcher->look()) : begin, {}))
        fail("nothing was recorded: it ended before --delay did");
    }
  }
  StatusLine status(options_.quiet);
  NamingThread naming(consumer, [&](const std::string& note) { status.say_once(note); });
  raise_own_priority();
  prefer_huge_pages();
  std::optional<OutputFile> frozen_file;
  Freezer freezer;
  if (!options_.freeze_to.empty()) {
    frozen_file.emplace(options_.freeze_to);
    say(
        fmt::format("{} will hold memory of the profiled processes, with any secrets in it, and their "
                    "binaries; share it only with people you trust",
                    options_.freeze_to));
  }
  Sampler sampler(options_.capture, find_subject(), options_.rotate.has_value(), naming,
                  frozen_file ? &freezer : nullptr);
  if (malloc_lobby_) sampler.sample_malloc(*malloc_lobby_, find_on_path(options_.command[0]));
  if (!malloc_refusal_.empty()) sampler.note(malloc_refusal_);
  if (launcher_ && !sampler.uses_bpf()) launcher_->adopt_orphans();
  start_command();
  if (on_start) on_start();
  if (!launcher_) status.say_once(fmt::format("recording with {}; Ctrl-C ends it", sampler.header().capture));

  sample(sampler, naming, status);
  sampler.finish();
  status.show_progress({});
  wait_for_naming(naming, status);
  if (frozen_file) {
    frozen_file->write(freezer.save(sampler.header(), options_.capture.allocations));
    frozen_file->publish(OutputFile::Earlier::replace);
    if (freezer.is_full())
      say(fmt::format("{} holds only the start of the run; freeze a shorter one, with -d",
                      options_.freeze_to));
  }
  if (!launcher_ || command_is_running()) return;
  // Those that only wait for their parent's end, as an Erlang node's do, are not worth a word.
  for (int waits = 0; waits < 10 && !sampler.living_processes().empty(); ++waits) usleep(5000);
  if (const std::vector<uint32_t> children = sampler.living_processes(); !children.empty()) {
    status.say_once(
        fmt::format("the command has ended, but children of it live on, no longer recorded: {}",
                    fmt::join(std::span(children).first(std::min<size_t>(children.size(), 10)), ", ")));
  }
}

void Recorder::sample(Sampler& sampler, const NamingThread& naming, StatusLine& status) {
  const Nanoseconds start = clock_now();
  if (options_.duration) end_ = std::min(end_, start + *options_.duration);
  Nanoseconds next_update = start + kFirstUpdate;
  Nanoseconds next_progress = start + kProgressInterval;
  Nanoseconds next_rotation = options_.rotate ? start + *options_.rotate : UINT64_MAX;
  do {
    sampler.drain();
    const Nanoseconds now = clock_now();
    if (now >= next_rotation) {
      sampler.rotate();
      next_rotation = now + *options_.rotate;
      next_update = now + kFirstUpdate;
    } else if (now >= next_update) {
      if (options_.updates_figures) sampler.add_figures();
      sampler.flush();
      next_update = now + options_.update_interval;
    }
    if (now >= next_progress) {
      const auto download = downloads::progress();
      status.show_progress(fmt::format("hotline: {} s, {} samples{}", (now - start) / kSecond,
                                       sampler.sample_count(),
                                       download ? "; debug information: " + download->amount : ""));
      next_progress = now + kProgressInterval;
    }
  } while (!naming.has_ended() &&
           sleep_until(std::min({clock_now() + sampler.drain_interval(), next_update, next_rotation}),
                       sampler.wake_descriptors()));
}

bool Recorder::sleep_until(Nanoseconds deadline, const std::vector<int>& wake_descriptors) {
  std::vector<pollfd> waits{{stop_request_.get(), POLLIN}, {signals_.fd(), POLLIN}};
  for (const UniqueFd& exit : exits_) waits.push_back({exit.get(), POLLIN});
  for (const int fd : wake_descriptors) waits.push_back({fd, POLLIN});
  deadline = std::min(deadline, end_);
  const timespec timeout = to_timespec(deadline - std::min(deadline, clock_now()));
  ppoll(waits.data(), waits.size(), &timeout, nullptr);

  if (launcher_) launcher_->reap_orphans();
  if (waits[0].revents != 0) return false;
  if (waits[1].revents != 0 && take_stop_signal())
    end_ = std::min(end_, clock_now() + (launcher_ ? kWindDown : 0));
  for (size_t i = exits_.size(); i-- > 0;) {
    if (waits[2 + i].revents != 0) exits_.erase(exits_.begin() + static_cast<ptrdiff_t>(i));
  }
  return clock_now() < end_ && (!exits_.empty() || !options_.cgroup.empty());
}

bool Recorder::take_stop_signal() {
  const auto signal = signals_.take();
  if (signal && launcher_) launcher_->forward(*signal);
  // Ctrl-Z on an attached tracer would freeze its tracees at their next signal, so that does nothing.
  return signal && signal->asks_for_end();
}

// Debug information, or an output pipe that nobody reads, can take any time.
void Recorder::wait_for_naming(NamingThread& naming, StatusLine& status) {
  constexpr Nanoseconds kPatience = 3 * kSecond;
  Nanoseconds start = clock_now();
  for (bool offered = false; !naming.finishes_within(100 * kMillisecond);) {
    const auto download = downloads::progress();
    if (download) status.say_once(download->announcement);
    if (download) start = clock_now();
    status.show_progress(download ? "hotline: " + download->amount : "");
    if (take_stop_signal() && !downloads::cancel() && offered) {
      naming.give_up_names();
      say(naming.finishes_within(kSecond) ? "gave up; the recording has all its samples, but lacks some names"
                                          : "gave up; the recording lacks what was not yet written");
      std::_Exit(EXIT_FAILURE);
    }
    offered = clock_now() - start > kPatience;
    if (offered) status.say_once("still reading debug information, or writing the file; Ctrl-C gives up");
  }
  status.show_progress({});
}

bool Recorder::command_is_running() const {
  pollfd exit{launcher_->exit_fd(), POLLIN};
  return poll(&exit, 1, 0) == 0;
}

int Recorder::wait_for_command() {
  if (!command_started_) return 0;
  if (command_is_running()) say("the recording has ended; waiting for the command to end too");
  return launcher_->wait(signals_);
}

}  // namespace hotline
