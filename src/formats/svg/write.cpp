#include "formats/svg/write.h"

#include <absl/strings/str_replace.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <cmath>

#include "base/text.h"
#include "formats/svg/flame_tree.h"
#include "profile/memory.h"

namespace hotline {
namespace {

using svg::FlameTree;
using NodeId = FlameTree::NodeId;

// In pixels.
constexpr int kWidth = 1200;
constexpr int kMargin = 10;
constexpr int kRowHeight = 17;
constexpr double kLetterWidth = 7.25;  // Of common monospaced fonts, at 12 px.
constexpr double kNarrowestBox = 0.25;
constexpr size_t kMostRows = 500;
constexpr size_t kMostBoxes = 10'000;  // About 2 MB.

std::string xml_text(std::string_view printable_text) {
  // The last two are no characters to XML.
  return absl::StrReplaceAll(
      std::string(printable_text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\xef\xbf\xbe", "\ufffd"}, {"\xef\xbf\xbf", "\ufffd"}});
}

// How many bytes of `text`, which is UTF-8, fit in that many columns.
size_t fitting_size(std::string_view text, double columns) {
  int32_t size = 0;
  for (int32_t next = 0; size < std::ssize(text); size = next) {
    UChar32 letter = 0;
    U8_NEXT_UNSAFE(text.data(), next, letter);
    columns -= u_getIntPropertyValue(letter, UCHAR_EAST_ASIAN_WIDTH) == U_EA_WIDE ? 2 : 1;
    if (columns < 0) break;
  }
  return size;
}

std::string fitted(std::string_view text, double pixels) {
  const double columns = pixels / kLetterWidth;
  if (fitting_size(text, columns) == text.size()) return std::string(text);
  return columns < 4 ? "" : std::string(text.substr(0, fitting_size(text, columns - 1))) + "…";
}

// The end of a Java or C++ name says more than its start.
std::string box_label(std::string_view name, double pixels) {
  std::string_view scopes = name.substr(0, name.find_first_of("(< "));
  while (fitting_size(name, pixels / kLetterWidth) < name.size() && !name.starts_with('[')) {
    const size_t first = scopes.find_first_of(".:\\");
    const size_t next = scopes.find_first_not_of(".:\\", first);
    if (next == scopes.npos || scopes.find_first_of(".:\\", next) == scopes.npos) break;
    name.remove_prefix(next);
    scopes.remove_prefix(next);
  }
  return fitted(name, pixels);
}

class SvgWriter {
 public:
  SvgWriter(const Profile& profile, const SvgOptions& options, const TextSink& sink)
      : unit_(printable(profile.header.unit)), options_(options), tree_(options.lines), out_(sink) {
    tree_.add(profile, 1, options.variance_of);
    if (options.base != nullptr) tree_.add(*options.base, -options.base_scale, options.variance_of);
    tree_.finish();
  }

  void write() {
    double narrowest = kNarrowestBox;
    for (lay_out(narrowest); boxes_.size() > kMostBoxes; lay_out(narrowest)) narrowest *= 2;
    std::vector<std::string> captions = options_.captions;
    if (is_difference())
      captions.emplace_back(
          "Red grew and blue shrank. Each stack is as wide as the greater of its two amounts.");
    if (is_cut_) captions.push_back(fmt::format("Only the outermost {} frames are drawn.", kMostRows));
    if (narrowest > kNarrowestBox)
      captions.push_back(fmt::format("Frames under {:.2g}% are left out.", 100 * narrowest / kWidth));
    const size_t height = (captions.size() + rows_ + 1) * kRowHeight + 2 * size_t{kMargin};
    out_.print(
        FMT_COMPILE(
            R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" viewBox="0 0 {} {}" )"
            R"(font-family="monospace" font-size="12">{}<rect width="100%" height="100%" fill="#fff"/>{})"),
        kWidth, height, kWidth, height, '\n', '\n');
    for (size_t i = 0; i < captions.size(); ++i) {
      out_.print(FMT_COMPILE(R"(<text x="{}" y="{}"{}>{}</text>{})"), kMargin, kMargin + 12 + i * kRowHeight,
                 i == 0 ? R"( font-weight="bold")" : R"( fill="#555")",
                 xml_text(fitted(printable(captions[i]), kWidth - 2 * kMargin)), '\n');
    }
    for (const Box& box : boxes_) write_box(box, height - kMargin - (box.row + 1) * kRowHeight);
    out_.print(FMT_COMPILE("</svg>\n"));
    out_.flush();
  }

 private:
  struct Box {
    NodeId node;
    size_t row;
    double x;
  };

  const FlameTree::Node& root() const { return tree_[NodeId::root]; }
  bool is_difference() const { return root().before > 0 || options_.base != nullptr; }
  double pixels(NodeId id) const { return tree_[id].width / root().width * (kWidth - 2 * kMargin); }

  void lay_out(double narrowest) {
    boxes_.clear();
    is_cut_ = false;
    if (root().width == 0) return;
    const auto children = tree_.children(root().width * narrowest / kWidth);
    boxes_.push_back({NodeId::root, 0, kMargin});
    for (size_t i = 0; i < boxes_.size(); ++i) {
      auto [node, row, x] = boxes_[i];
      rows_ = row + 1;
      is_cut_ |= row == kMostRows && !children[index_of(node)].empty();
      if (row == kMostRows) continue;
      for (const NodeId child : children[index_of(node)]) {
        boxes_.push_back({child, row + 1, x});
        x += pixels(child);
      }
    }
  }

  bool is_noise(const FlameTree::Node& node) const {
    return node.before == node.after ||
           (options_.is_noise && options_.is_noise(node.before, node.after, node.variance));
  }

  std::string colour(NodeId id) const {
    const FlameTree::Node& node = tree_[id];
    if (is_difference()) {
      if (is_noise(node)) return "#e4e4e4";
      const auto pale = static_cast<int>(220 - 110 * std::abs(node.after - node.before) / node.width);
      return node.after > node.before ? fmt::format("#ff{0:02x}{0:02x}", pale)
                                      : fmt::format("#{:02x}{:02x}ff", pale, pale / 2 + 112);
    }
    static constexpr std::array<std::array<int, 3>, 4> kPaints{
        {{244, 170, 90}, {232, 130, 120}, {135, 200, 120}, {195, 195, 195}}};
    // Neighbours differ a little, and a function keeps its shade from one graph to the next.
    uint32_t hash = 0;
    for (const char letter : tree_.name(id)) hash = hash * 31 + static_cast<uint8_t>(letter);
    const auto [red, green, blue] = kPaints[static_cast<size_t>(node.paint)];
    return fmt::format("#{:02x}{:02x}{:02x}", red + hash % 11, green + hash % 41, blue + hash % 41);
  }

  std::string amounts(const FlameTree::Node& node) const {
    const auto figure = [&](double amount) {
      return unit_ == kBytes ? bytes_text(amount) : fmt::format("{:.0f}", amount);
    };
    const std::string after = figure(node.after) + (unit_ == kBytes ? "" : " " + unit_);
    if (!is_difference()) return fmt::format("{}, {:.2f}%", after, 100 * node.after / root().after);
    return fmt::format("{} → {}, {}{}{}", figure(node.before), after, node.after >= node.before ? "+" : "",
                       figure(node.after - node.before),
                       node.before != node.after && is_noise(node) ? ", within sampling noise" : "");
  }

  void write_box(const Box& box, size_t y) {
    const std::string name = printable(tree_.name(box.node));
    const double width = pixels(box.node);
    out_.print(
        FMT_COMPILE(
            R"(<g><title>{} ({})</title><rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" fill="{}"/>)"),
        xml_text(name), xml_text(amounts(tree_[box.node])), box.x, y, width > 3 ? width - 1 : width,
        kRowHeight - 1, colour(box.node));
    if (const std::string label = box_label(name, width - 6); !label.empty())
      out_.print(FMT_COMPILE(R"(<text x="{:.2f}" y="{}">{}</text>)"), box.x + 3, y + 12, xml_text(label));
    out_.print(FMT_COMPILE("</g>\n"));
  }

  std::string unit_;
  const SvgOptions& options_;
  FlameTree tree_;
  TextOutput out_;
  std::vector<Box> boxes_;  // Row by row.
  size_t rows_ = 0;
  bool is_cut_ = false;
};

}  // namespace

void write_svg(const Profile& profile, const SvgOptions& options, const TextSink& sink) {
  SvgWriter(profile, options, sink).write();
}

}  // namespace hotline
