#include "top/top.h"

#include <mutex>
#include <thread>

#include "base/error.h"
#include "report/answer/answer.h"
#include "report/text/flat_table.h"
#include "top/screen.h"

namespace hotline {
namespace {

constexpr Nanoseconds kWindow = 5 * kSecond;
// Names and stacks that are no longer seen are forgotten this often.
constexpr Nanoseconds kFreshStart = 300 * kSecond;
// The letter for each Key, in their order.
constexpr std::string_view kKeyLetters = "flohmyawptk";
constexpr std::string_view kFooter =
    "q quit  space pause  y your lines  f function  l line  a activity  w wait  o opcode  h handler  m "
    "module  "
    "p process  t thread  k task";

class LiveTable final : public ProfileConsumer {
 public:
  explicit LiveTable(const TopOptions& options) : options_(options), key_(options.key) {}

  void update(Profile& profile) override {
    const auto is_old = [&](const auto& event) { return event.time + kWindow < profile.duration; };
    std::erase_if(profile.samples, is_old);
    std::erase_if(profile.losses, is_old);
    profile.code_events.clear();
    profile.marks.clear();
    profile.bodies.clear();
    Selection selection = select_samples(profile, {.own = options_.own, .vm_frames = options_.vm_frames});
    selection.profile.duration = std::min(profile.duration, kWindow);
    selection.profile.cpu_time = 0;  // It covers more than the window.

    const std::lock_guard lock(mutex_);
    if (paused_) return;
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
  void react(std::optional<char> key) {
    const std::lock_guard lock(mutex_);
    const Terminal terminal = Terminal::of(stdout);
    if (key == ' ') paused_ = !paused_;
    if (const size_t index = kKeyLetters.find(key.value_or(' ')); index != std::string_view::npos) {
      if (static_cast<Key>(index) != Key::wait || shown_.profile.header.wall) key_ = static_cast<Key>(index);
    }
    if (key || terminal.rows != drawn_for_.rows || terminal.columns != drawn_for_.columns) draw();
  }

  std::string text(const Terminal& terminal) const {
    const Analysis analysis(shown_);
    std::string head = render(analysis.overview, terminal) + "\n";
    if (shown_.profile.samples.empty()) return head + "No samples yet, or the target is idle.\n";
    head.insert(0, paragraph(activity_line(analysis), Style::bold, terminal));
    SourceFinder sources(shown_, {options_.source_trees});
    return head + render_flat(analysis, {key_}, sources, terminal, {height_beneath(head, terminal)});
  }

  void draw() {
    drawn_for_ = Terminal::of(stdout);
    screen_->draw(text(drawn_for_), fmt::format("{}{}", paused_ ? "PAUSED  " : "", kFooter), drawn_for_);
  }

  const TopOptions& options_;
  std::mutex mutex_;
  Key key_;
  bool paused_ = false;
  Selection shown_;
  Terminal drawn_for_;
  std::optional<Screen> screen_;
  std::jthread keyboard_;
};

}  // namespace

void run_top(TopOptions options) {
  if (options.key == Key::wait && !options.recorder.capture.switches) fail_usage("--by wait needs --wall");
  select_samples({}, {.own = options.own});  // Refuses a bad pattern before anything is traced.
  const bool is_screen = Terminal::of(stdout).is_screen;
  options.recorder.quiet = true;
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
