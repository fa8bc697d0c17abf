#include "formats/cpuprofile/document.h"

#include <nlohmann/json.hpp>

#include "formats/common/imported.h"

namespace hotline::cpuprofile {
namespace {

// A double holds every integer up to this, and so does a time in nanoseconds.
constexpr double kLargestNumber = 4e15;

// Takes the values as they come, so that a large file is never a tree in memory.
class Listener final : public nlohmann::json::json_sax_t {
 public:
  explicit Listener(Document& document) : document_(document) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(int64_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return number(value); }

  bool string(std::string& value) override {
    if (open_nodes_.empty()) return true;
    if (key_ == "functionName") open_nodes_.back().name = value;
    if (key_ == "url") open_nodes_.back().url = value;
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    document_.is_old_form |= key_ == "head";
    if (is_node(key_)) open_nodes_.emplace_back();
    if (key_ == "positionTicks" && !open_nodes_.empty()) open_nodes_.back().lines.emplace_back();
    return enter();
  }

  bool end_object() override {
    leave();
    if (!is_node(key_)) return true;
    document_.nodes.push_back(std::move(open_nodes_.back()));
    open_nodes_.pop_back();
    if (!open_nodes_.empty()) open_nodes_.back().children.push_back(document_.nodes.back().id);
    return true;
  }

  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_array() override { return leave(); }

  bool parse_error(size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const bool is_cut =
        std::string_view(error.what()).find("end of input") != std::string_view::npos ||
        std::string_view(error.what()).find("missing closing quote") != std::string_view::npos;
    document_.damage = damage_at(offset - 1, is_cut ? "the file is cut short" : "this is not JSON");
    return false;
  }

 private:
  static bool is_node(const std::string& key) { return key == "nodes" || key == "head" || key == "children"; }

  // An array's elements have the array's key.
  bool enter() {
    outer_keys_.push_back(key_.substr(0, 32));
    check_stack_depth(outer_keys_.size() / 2);
    return true;
  }
  bool leave() {
    key_ = std::move(outer_keys_.back());
    outer_keys_.pop_back();
    return true;
  }

  bool number(double exact) {
    const auto value = static_cast<int64_t>(std::clamp(exact, -kLargestNumber, kLargestNumber));
    if (!open_nodes_.empty()) {
      number_of_node(open_nodes_.back(), value);
    } else if (key_ == "samples") {
      document_.samples.push_back(value);
    } else if (key_ == "timeDeltas") {
      document_.time_deltas.push_back(value);
    } else if (key_ == "timestamps") {
      document_.timestamps.push_back(value);
    } else if (key_ == "startTime") {
      document_.start_time = value;
    } else if (key_ == "endTime") {
      document_.end_time = value;
    }
    return true;
  }

  void number_of_node(Node& node, int64_t value) const {
    if (key_ == "id") node.id = value;
    if (key_ == "lineNumber") node.line = value;
    if (key_ == "hitCount") node.hits = std::max<int64_t>(value, 0);
    if (key_ == "parent") node.parent = value;
    if (key_ == "children") node.children.push_back(value);
    if (key_ == "line" && !node.lines.empty()) node.lines.back().line = value;
    if (key_ == "ticks" && !node.lines.empty()) node.lines.back().ticks = std::max<int64_t>(value, 0);
  }

  Document& document_;
  std::string key_;
  std::vector<std::string> outer_keys_;
  std::vector<Node> open_nodes_;
};

}  // namespace

Document::Document(std::string_view json) {
  Listener listener(*this);
  nlohmann::json::sax_parse(json, &listener);
}

}  // namespace hotline::cpuprofile
