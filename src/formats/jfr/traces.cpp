#include "formats/jfr/traces.h"

namespace hotline::jfr {
namespace {

// The number of the row for `key`, which `make` gives the first time. Nothing is kept of one that throws.
template <typename Key, typename Row, typename Make>
uint32_t number_row(absl::flat_hash_map<Key, uint32_t>& numbers, const Key& key, std::vector<Row>& rows,
                    Make make) {
  uint32_t& number = numbers[key];
  if (number == 0) {
    rows.push_back(make());
    number = rows.size() - 1;
  }
  return number;
}

}  // namespace

Traces::Traces(const Chunk& chunk) : chunk_(chunk) {
  constexpr size_t kUsualMethods = 1500;  // Even a short chunk has that many, and growing a table is slow.
  method_numbers_.reserve(kUsualMethods);
  step_numbers_.reserve(2 * kUsualMethods);
}

const Traces::Trace& Traces::of(const Record& event, size_t field) {
  const uint64_t key = event.number(field);
  if (const auto found = traces_.find(key); found != traces_.end()) return found->second;
  const std::optional<Record> trace = chunk_.constant(*event.type().fields[field].type, key);
  return traces_.emplace(key, trace ? read_trace(*trace) : Trace{}).first->second;
}

Traces::Trace Traces::read_trace(const Record& trace) {
  const size_t frames = trace.type().field("frames");
  if (frames == Type::kNoField || !trace.type().fields[frames].is_array) return {};
  const Type& frame_type = *trace.type().fields[frames].type;
  const size_t method = frame_type.field("method");
  const size_t line_field = frame_type.field("lineNumber");
  const size_t kind = frame_type.field("type");
  Cursor in = trace.at(frames);
  std::vector<uint32_t> steps(in.count());
  Record frame;
  for (uint32_t& step : steps) {
    frame.read(in, frame_type);
    const uint32_t line = std::max(static_cast<int32_t>(frame.number(line_field)), 0);
    step = number_row(step_numbers_, {frame.number(method), frame.number(kind), line}, steps_, [&] {
      return Step{method_of(frame, method), line, kind_of(frame, kind)};
    });
  }
  return {std::move(steps), trace.number("truncated") != 0};
}

uint32_t Traces::method_of(const Record& frame, size_t field) {
  if (field == Type::kNoField) return 0;
  return number_row(method_numbers_, frame.number(field), methods_, [&]() -> Method {
    const std::optional<Record> method =
        chunk_.constant(*frame.type().fields[field].type, frame.number(field));
    if (!method) return {};
    const Type& type = method->type();
    if (fields_.type != &type)
      fields_ = {&type, type.field("type"), type.field("name"), type.field("descriptor")};
    return {owner_of(*method), chunk_.encoded(*method, fields_.name),
            chunk_.encoded(*method, fields_.descriptor)};
  });
}

std::string_view Traces::owner_of(const Record& method) {
  if (fields_.owner == Type::kNoField || !method.type().fields[fields_.owner].is_constant) return {};
  const uint64_t key = method.number(fields_.owner);
  const auto name = [&] {
    const std::optional<Record> owner = chunk_.constant(*method.type().fields[fields_.owner].type, key);
    return owner ? chunk_.encoded(*owner, "name") : "";
  };
  const uint32_t number = number_row(owner_numbers_, key, owners_, name);
  return owners_[number];
}

uint32_t Traces::kind_of(const Record& frame, size_t field) {
  if (field == Type::kNoField) return 0;
  return number_row(kind_numbers_, frame.number(field), kinds_,
                    [&] { return chunk_.encoded(*frame.type().fields[field].type, frame.number(field)); });
}

}  // namespace hotline::jfr
