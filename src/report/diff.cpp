#include "report/diff.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "profile/memory.h"
#include "report/aggregate/noise.h"
#include "report/text/json.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

constexpr size_t kRowsAtAGlance = 10;

// Says whose each is, unless it is true of both.
std::vector<std::string> from_either_side(const std::vector<std::string>& before,
                                          const std::vector<std::string>& after) {
  const std::set<std::string> old_ones(before.begin(), before.end());
  const std::set<std::string> new_ones(after.begin(), after.end());
  std::vector<std::string> all;
  all.reserve(before.size() + after.size());
  for (const std::string& each : before) all.push_back(new_ones.contains(each) ? each : "old: " + each);
  for (const std::string& each : after) {
    if (!old_ones.contains(each)) all.push_back("new: " + each);
  }
  return all;
}

// An amount of each profile, as it was recorded.
struct Pair {
  int64_t before = 0;
  int64_t after = 0;
  double old_variance = 0;
  double new_variance = 0;
};

Pair pair_of(const Change& change, bool total) {
  if (total)
    return {change.before.total, change.after.total, change.old_variance.total, change.new_variance.total};
  return {change.before.self, change.after.self, change.old_variance.self, change.new_variance.self};
}

// Puts a pair of figures, old and new, on one scale and into words.
class Figures {
 public:
  Figures(const Profile& before, const Profile& after, const DiffOptions& options)
      : profile_(after),
        is_sampled_(hotline::is_sampled(before.header) || hotline::is_sampled(after.header)),
        per_(options.per),
        rate_scale_(comparable_scale(before, after)),
        scale_(rate_scale_ * (per_ ? per_->second / per_->first : 1)) {}

  double rate_scale() const { return rate_scale_; }
  bool is_sampled() const { return is_sampled_; }
  bool noise(const Pair& pair) const {
    return is_noise(static_cast<double>(pair.before) * scale_, static_cast<double>(pair.after),
                    pair.old_variance * scale_ * scale_ + pair.new_variance);
  }

  // What the old run would have taken for the new one's work, at its rate. Whole units, unless it is to be
  // divided.
  long double scaled(int64_t before) const {
    constexpr long double kLimit = INT64_MAX / 2;
    const long double value = std::clamp(static_cast<long double>(before) * scale_, -kLimit, kLimit);
    return per_ ? value : std::round(value);
  }
  long double delta(int64_t before, int64_t after) const { return after - scaled(before); }
  double growth(int64_t before, int64_t after) const {
    return static_cast<double>(100 * delta(before, after) / scaled(before));
  }

  Json json(long double value) const {
    return per_ ? Json(static_cast<double>(value / per_->second)) : Json(std::llround(value));
  }

  std::string text(long double value) const {
    if (!per_) return amount_text(profile_, std::llround(value));
    const auto each = static_cast<double>(value / per_->second);
    if (is_in_bytes(profile_)) return bytes_text(each);
    return is_time() ? time_text(each * static_cast<double>(profile_.header.period))
                     : fmt::format("{:.6g}", each);
  }

  std::string summary(const Pair& pair) const {
    const int64_t before = pair.before;
    const int64_t after = pair.after;
    const std::string relative = scaled(before) == 0 ? "" : fmt::format(" ({:+.2f}%)", growth(before, after));
    return fmt::format("{} → {}{}{}: {}{}{}", text(scaled(before)), text(after), unit_words(),
                       per_ ? " for each unit of work" : "", signed_text(delta(before, after)), relative,
                       noise(pair) ? ", within sampling noise" : "");
  }

  TextTable::Cell delta_cell(const Pair& pair) const {
    const long double change = delta(pair.before, pair.after);
    if (change == 0) return {"0", Style::faint};
    return {signed_text(change), noise(pair) ? Style::faint : change > 0 ? Style::hot : Style::cool};
  }

 private:
  bool is_time() const { return is_sampled() && profile_.header.period != 0; }
  std::string unit_words() const {
    const Header& header = profile_.header;
    if (is_in_bytes(profile_)) return header.event.empty() ? "" : " " + what_bytes_are(header);
    return (per_ ? is_time() : amount_title(profile_) != unit_title(profile_)) ? "" : " " + header.unit;
  }
  std::string signed_text(long double value) const { return (value >= 0 ? "+" : "") + text(value); }

  const Profile& profile_;
  bool is_sampled_;
  std::optional<std::pair<double, double>> per_;
  double rate_scale_;
  double scale_;
};

class Difference {
 public:
  Difference(const Selection& before, const Selection& after, const DiffOptions& options)
      : options_(options), figures_(before.profile, after.profile, options), before_(before), after_(after) {}

  Totals totals() const {
    const Pair all = whole();
    return {std::llround(figures_.scaled(all.before)), all.after, figures_.summary(all),
            options_.per ? options_.per->second / options_.per->first : 1};
  }

  std::string json() const {
    Json head{{"unit", after_.profile.header.unit}};
    for_each_figure(whole(), [&](const char* field, const Json& value) { head[field] = value; });
    head["percent"] = figures_.growth(before_.overview.total, after_.overview.total);
    if (options_.per) head["per"] = *options_.per;
    if (const std::string advice = hint(); !advice.empty()) head["hints"] = {advice};
    JsonReport json(std::move(head), remarks());
    std::vector<Change> rows = changes(options_.key.value_or(Key::function), options_.by_total);
    rows.resize(std::min<size_t>(rows.size(), options_.rows.value_or(UINT32_MAX)));
    for (const Change& change : rows) {
      json.add_row(json_identity(change.row, change.file));
      for_each_figure(pair_of(change, false),
                      [&](const char* field, const Json& value) { json.add(field, value); });
      json.add("old_total", figures_.json(figures_.scaled(change.before.total)));
      json.add("new_total", figures_.json(change.after.total));
      if (!change.via.empty()) json.add("via", Json(change.via));
    }
    return std::move(json).finish();
  }

  std::string text(const Terminal& terminal) const {
    const bool wants_own = options_.key.value_or(Key::own) == Key::own;
    const bool has_own = wants_own && (before_.attribution().own().any() || after_.attribution().own().any());
    const Key key = has_own ? Key::own : wants_own ? Key::function : *options_.key;
    const std::string gap = terminal.markdown ? "" : "\n";

    std::string head = paragraph(totals().text, Style::bold, terminal);
    if (sets_idle_aside(key) && (before_.idle() != 0 || after_.idle() != 0)) {
      const Pair busy{before_.busy(), after_.busy(),
                      static_cast<double>(variance_of(before_.profile.header, before_.busy())),
                      static_cast<double>(variance_of(after_.profile.header, after_.busy()))};
      head = paragraph(figures_.summary(busy) + ", with idle threads set aside", Style::bold, terminal);
    }
    std::string foot;
    if (wants_own) {
      const OwnCode& own =
          (after_.attribution().own().any() || !has_own ? after_ : before_).attribution().own();
      foot = paragraph(own.sentence(), Style::faint, terminal);
    }
    foot += render(remarks(), terminal);
    if (const std::string advice = hint(); !advice.empty())
      foot += paragraph("hint: " + advice, Style::cool, terminal);

    const size_t height =
        options_.rows ? Terminal::kUnlimited : height_beneath(head + foot + "\n\n\n", terminal);
    const size_t most =
        options_.rows.value_or(options_.markdown && !options_.all ? kRowsAtAGlance : SIZE_MAX);
    if (options_.key || !has_own) {
      return head + gap +
             table(changes(key, options_.by_total), key, options_.by_total, terminal, {height, most}) +
             (foot.empty() ? "" : gap) + foot;
    }
    const size_t few = options_.all ? most : options_.rows.value_or(kRowsAtAGlance);
    const std::string lines =
        table(changes(key, options_.by_total), key, options_.by_total, terminal, {height * 3 / 5, few});
    const size_t left = height - std::ranges::count(lines, '\n');
    return head + gap + lines + gap + table(own_functions(), Key::function, true, terminal, {left, few}) +
           gap + foot;
  }

 private:
  Pair whole() const {
    return {before_.overview.total, after_.overview.total, total_variance(before_.profile),
            total_variance(after_.profile)};
  }

  std::vector<Change> changes(Key key, bool by_total) const {
    std::vector<Change> changes = compare_rows(before_, after_, key);
    add_variances(changes, before_, after_, key);
    std::ranges::stable_sort(changes, std::greater(), [&](const Change& each) {
      const long double self = std::abs(figures_.delta(each.before.self, each.after.self));
      const long double total = std::abs(figures_.delta(each.before.total, each.after.total));
      return std::tuple(!each.row.is_idle, by_total ? total : self, by_total ? self : total);
    });
    return changes;
  }

  std::vector<Change> own_functions() const {
    std::vector<Change> functions = changes(Key::function, true);
    std::erase_if(functions, [&](const Change& each) {
      return !(each.after.any() ? after_ : before_).attribution().own().contains(each.row.function);
    });
    return functions;
  }

  // "new" and "gone" are for a row that no sample of one side has in its stack.
  std::vector<TextTable::Cell> cells_of(const Change& change, bool total) const {
    const Pair pair = pair_of(change, total);
    const int64_t before = pair.before;
    const int64_t after = pair.after;
    const TextTable::Cell delta = figures_.delta_cell(pair);
    std::string relative;
    if (change.before.any() != change.after.any()) {
      relative = change.after.any() ? "new" : "gone";
    } else if (figures_.delta(before, after) != 0 && figures_.scaled(before) != 0) {
      relative = fmt::format("{:+.1f}%", figures_.growth(before, after));
    }
    return {{figures_.text(figures_.scaled(before))}, {figures_.text(after)}, delta, {relative, delta.style}};
  }

  std::string table(std::vector<Change> changes, Key key, bool by_total, const Terminal& terminal,
                    Room room) const {
    std::erase_if(changes, [&](const Change& each) {
      return each.row.is_idle ||
             (key == Key::own && !by_total && each.before.self == 0 && each.after.self == 0);
    });
    const bool has_second = key <= Key::module;
    const TableRow row_at = [&](size_t index) {
      const Change& change = changes[index];
      std::vector<TextTable::Cell> cells = cells_of(change, by_total);
      cells.push_back(has_second ? figures_.delta_cell(pair_of(change, !by_total)) : TextTable::Cell{});
      const bool is_chance = figures_.noise(pair_of(change, by_total));
      cells.push_back({.text = change.row.name, .suffix = is_chance ? " (noise)" : "", .callee = change.via});
      cells.push_back(
          {place_label(change.file, change.row.line), key == Key::own ? Style::plain : Style::faint});
      return RowText{cells};
    };
    const RestRow rest = [&](size_t shown) {
      Change others{.before = {.total = 1}, .after = {.total = 1}};  // Their sum is neither new nor gone.
      for (size_t index = shown; index < changes.size(); ++index) {
        others.before.self += changes[index].before.self;
        others.after.self += changes[index].after.self;
        others.old_variance.self += changes[index].old_variance.self;
        others.new_variance.self += changes[index].new_variance.self;
      }
      std::vector<TextTable::Cell> cells =
          by_total ? std::vector<TextTable::Cell>(4) : cells_of(others, false);
      cells.insert(cells.end(), {{}, more_cell(changes.size() - shown)});
      return cells;
    };
    const std::string figure = by_total ? " total" : has_second ? " self" : "";
    const bool has_places = key == Key::line || key == Key::own;
    using enum TextTable::Kind;
    return render_rows({{"old" + figure, number},
                        {"new" + figure, number},
                        {"change", number},
                        {"", number},
                        {by_total ? "in self" : "in total", number},
                        {name_of(has_places ? Key::function : key), name},
                        {key == Key::own ? "your line"
                         : has_places    ? "line"
                                         : "where",
                         path}},
                       changes.size(), row_at, rest, terminal, room);
  }

  template <typename Add>
  void for_each_figure(const Pair& pair, const Add& add) const {
    const int64_t before = pair.before;
    const int64_t after = pair.after;
    add("old", figures_.json(figures_.scaled(before)));
    add("new", figures_.json(after));
    add("delta", figures_.json(figures_.delta(before, after)));
    if (figures_.is_sampled()) add("noise", figures_.noise(pair) || figures_.delta(before, after) == 0);
  }

  Overview remarks() const {
    Overview both{.warnings = from_either_side(before_.overview.warnings, after_.overview.warnings),
                  .notes = from_either_side(before_.overview.notes, after_.overview.notes)};
    if (figures_.rate_scale() != 1) {
      both.notes.push_back(fmt::format("the rates differ, so the old samples are multiplied by {:.4g}",
                                       figures_.rate_scale()));
    }
    return both;
  }

  // A service that is watched for a fixed time does more work when it is faster, and uses as much CPU as
  // before.
  std::string hint() const {
    const Nanoseconds before = before_.profile.duration;
    const Nanoseconds after = after_.profile.duration;
    const bool could_compare_memory = find_measure(before_.profile, kAllocMeasure) != nullptr &&
                                      find_measure(after_.profile, kAllocMeasure) != nullptr;
    if (could_compare_memory && !is_in_bytes(after_.profile))
      return "this compares time; --event alloc compares what was allocated";
    if (options_.per || !figures_.is_sampled() || is_level(after_.profile.header.event) || before <= 0 ||
        after <= 0 || std::max(after, before) - std::min(after, before) > before / 20)
      return {};
    return fmt::format(
        "--per OLD,NEW divides by the work done, such as requests: both ran for about {}, and a service that "
        "is faster does more in that time",
        time_text(static_cast<double>(after)));
  }

  const DiffOptions& options_;
  Figures figures_;
  Analysis before_;
  Analysis after_;
};

}  // namespace

Diff diff_profiles(const Selection& before, const Selection& after, const DiffOptions& options,
                   Terminal terminal) {
  if (options.markdown) terminal = {.markdown = true};
  if (options.all || options.markdown) terminal.columns = terminal.rows = Terminal::kUnlimited;
  const Difference difference(before, after, options);
  // Nothing live on either side is an answer, but not for a filter that is misspelt.
  const auto is_misspelt = [](const Selection& side) {
    return side.profile.samples.empty() && !side.unmatched.empty();
  };
  if (is_misspelt(before) && is_misspelt(after)) fail("nothing to compare: {}", after.unmatched.front());
  return {options.json ? difference.json() : difference.text(terminal), difference.totals()};
}

}  // namespace hotline
