#include "top/top.h"

#include <mutex>
#include <thread>

#include "base/error.h"
#include "profile/memory.h"
#include "report/answer/answer.h"
#include "report/answer/process_tables.h"
#include "report/memory/selections.h"
#include "report/text/flat_table.h"
#include "top/screen.h"

namespace hotline {
namespace {

constexpr Nanoseconds kWindow = 5 * kSecond;
// Names and stacks that are no longer seen are forgotten this often.
constexpr Nanoseconds kFreshStart = 300 * kSecond;
constexpr std::pair<char, Key> kKeys[] = {{'y', Key::own},      {'f', Key::function}, {'l', Key::line},
                                          {'a', Key::activity}, {'w', Key::wait},     {'o', Key::opcode},
                                          {'h', Key::handler},  {'m', Key::module},   {'p', Key::process},
                                          {'t', Key::thread},   {'k', Key::task},     {'c', Key::klass}};
constexpr std::string_view kKeysOfMemory = "b bytes or time  c class  ";
constexpr std::string_view kKeysOfRows =
    "y your lines  f function  l line  a activity  w wait  o opcode  h handler  m module  p process  t "
    "thread  k task";

class LiveTable final : public ProfileConsumer {
 public:
  explicit LiveTable(const TopOptions& options)
      : options_(options), key_(options.key), shows_bytes_(has_memory() && key_ != Key::wait) {}

  void update(Profile& profile) override {
    const auto is_old = [&](const auto& event) { return event.time + kWindow < profile.duration; };
    std::erase_if(profile.samples, is_old);
    std::erase_if(profile.losses, is_old);
    profile.code_events.clear();
    profile.marks.clear();
    profile.bodies.clear();
    std::erase_if(profile.measures, [](const Measure& each) { return each.name == kLiveMeasure; });
    for (Measure& measure : profile.measures) {
      if (!is_level(measure.name)) std::erase_if(measure.samples, is_old);
    }
    Profile window = profile;
    window.duration = std::min(profile.duration, kWindow);
    window.cpu_time = 0;  // It covers more than the window.
    Selection selection =
        select_with_memory(std::move(window), {.own = options_.own, .vm_frames = options_.vm_frames}, {});
    // Each delivery brings these anew.
    std::erase_if(profile.measures, [](const Measure& each) { return is_level(each.name); });

    const std::lock_guard lock(mutex_);
    if (paused_) return;
    if (find_memory(selection.memory, kHeapMeasure) == nullptr) {
      for (Selection& earlier : shown_.memory) {
        if (is_level(earlier.profile.header.event)) selection.memory.push_back(std::move(earlier));
      }
    }
    shown_ = std::move(selection);
    if (screen_) return draw();
    std::fputs((text(Terminal::of(stdout)) + "\n").c_str(), stdout);
    if (std::fflush(stdout) != 0) fail_errno("cannot write standard output");
  }

  void finish(Profile profile) override { update(profile); }

  void open_screen(const Recorder& recorder) {
    const std::lock_guard lock(mutex_);
    screen_.emplace();
    draw();
    keyboard_ = std::jthread([this, &recorder](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const std::optional<char> key = screen_->read_key(100);
        key == 'q' ? recorder.request_stop() : react(key);
      }
    });
  }

  // The last table stays, as any command's output does.
  void close_screen() {
    keyboard_ = {};
    screen_.reset();
    std::fputs(text(Terminal::of(stdout)).c_str(), stdout);
  }

 private:
  bool has_memory() const { return options_.recorder.capture.allocations; }

  void react(std::optional<char> key) {
    const std::lock_guard lock(mutex_);
    const Terminal terminal = Terminal::of(stdout);
    if (key == ' ') paused_ = !paused_;
    if (key == 'b') shows_bytes_ = has_memory() && !shows_bytes_;
    const auto* const chosen = std::ranges::find(kKeys, key, &std::pair<char, Key>::first);
    if (chosen != std::end(kKeys) && (chosen->second != Key::wait || shown_.profile.header.wall) &&
        (chosen->second != Key::klass || has_memory())) {
      key_ = chosen->second;
      if (key_ == Key::wait || key_ == Key::klass) shows_bytes_ = key_ == Key::klass;
    }
    if (key || terminal.rows != drawn_for_.rows || terminal.columns != drawn_for_.columns) draw();
  }

  std::string text(const Terminal& terminal) const {
    const Selection* allocations = shows_bytes_ ? find_memory(shown_.memory, kAllocMeasure) : nullptr;
    const Selection& selection = allocations != nullptr ? *allocations : shown_;
    const Analysis analysis(selection);
    std::string head = render(analysis.overview, terminal) + "\n";
    if (shows_bytes_) {
      const std::string largest =
          largest_table(shown_.memory, std::clamp<size_t>(terminal.rows / 8, 3, 10), terminal);
      if (!largest.empty())
        head += paragraph("largest heaps and message queues now", Style::bold, terminal) + largest + "\n";
      if (allocations == nullptr) head += "No allocations were seen, so this is time.\n";
    }
    const Profile& profile = selection.profile;
    if (profile.samples.empty()) return head + "No samples yet, or the target is idle.\n";
    head.insert(0, paragraph(activity_line(analysis), Style::bold, terminal));
    const Room room{height_beneath(head, terminal)};
    const bool lacks_key =
        key_ == Key::klass ? !has_classes(profile) : key_ == Key::wait && !profile.header.wall;
    const Key key = lacks_key ? Key::own : key_;
    if (key == Key::own && is_by_process(profile)) return head + process_table(profile, terminal, room);
    SourceFinder sources(selection, {options_.source_trees});
    return head + render_flat(analysis, {key}, sources, terminal, room);
  }

  void draw() {
    drawn_for_ = Terminal::of(stdout);
    screen_->draw(text(drawn_for_),
                  fmt::format("{}q quit  space pause  {}{}", paused_ ? "PAUSED  " : "",
                              has_memory() ? kKeysOfMemory : "", kKeysOfRows),
                  drawn_for_);
  }

  const TopOptions& options_;
  std::mutex mutex_;
  Key key_;
  bool shows_bytes_;
  bool paused_ = false;
  Selection shown_;
  Terminal drawn_for_;
  std::optional<Screen> screen_;
  std::jthread keyboard_;
};

}  // namespace

void run_top(TopOptions options) {
  if (options.key == Key::wait && !options.recorder.capture.switches) fail_usage("--by wait needs --wall");
  if (options.key == Key::klass && !options.recorder.capture.allocations)
    fail_usage("--by class needs --alloc");
  select_samples({}, {.own = options.own});  // Refuses a bad pattern before anything is traced.
  const bool is_screen = Terminal::of(stdout).is_screen;
  options.recorder.quiet = true;
  options.recorder.updates_figures = true;
  options.recorder.rotate = kFreshStart;
  options.recorder.update_interval = kSecond;
  // In the background, this waits for the foreground now, while nothing is traced yet.
  if (is_screen) tcdrain(STDOUT_FILENO);
  Recorder recorder(options.recorder);
  LiveTable table(options);
  recorder.record(table, [&] {
    if (is_screen) table.open_screen(recorder);
  });
  if (is_screen) table.close_screen();
}

}  // namespace hotline
