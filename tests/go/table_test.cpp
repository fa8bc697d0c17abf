// Go's table of functions, against an encoder of the test's own.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "query_all.h"
#include "support/bytes_of.h"

namespace hotline::testing {
namespace {

// Random functions, with what is true of each byte of their code.
class MadeTable {
 public:
  struct Truth {
    int32_t frame_size = 0;
    std::string frames;
  };

  MadeTable(uint32_t seed, bool is_early) : random_(seed), is_early_(is_early) {
    std::vector<std::pair<uint32_t, std::string>> records(1 + below(6));
    for (auto& [start, record] : records) start = truths.size(), record = make_function();
    std::string index;
    std::string all;
    for (const auto& [start, record] : records) {
      index += bytes_of(start, static_cast<uint32_t>(8 * records.size() + 4 + all.size()));
      all += record;
    }
    index += bytes_of(static_cast<uint32_t>(truths.size()));
    table = bytes_of(is_early ? 0xfffffff0 : 0xfffffff1, uint32_t{0x08010000}, records.size(), 0UL, 0UL);
    uint64_t at = 72;
    std::string parts;
    for (const std::string& part : {names_, units_, files_, values_, index + all}) {
      table += bytes_of(at);
      at += part.size();
      parts += part;
    }
    table += parts;
  }

  std::string table;
  std::string function_data;
  std::vector<Truth> truths;

 private:
  uint32_t below(uint32_t end) { return random_() % end; }

  static uint32_t add_text(std::string& texts, const std::string& text) {
    texts += text + '\0';
    return texts.size() - text.size() - 1;
  }

  void add_varint(uint32_t number) {
    for (; number >= 0x80; number >>= 7) values_ += static_cast<char>(number | 0x80);
    values_ += static_cast<char>(number);
  }

  uint32_t add_values(const std::vector<int32_t>& values) {
    const uint32_t start = values_.size();
    int32_t previous = -1;
    for (auto run = values.begin(); run != values.end();) {
      const auto end = std::find_if(run, values.end(), [&](int32_t value) { return value != *run; });
      const int32_t change = *run - std::exchange(previous, *run);
      add_varint(change < 0 ? -2 * change - 1 : 2 * change);
      add_varint(end - std::exchange(run, end));
    }
    values_ += '\0';
    return start;
  }

  std::string make_function() {
    const uint32_t start = truths.size();
    const std::string name = fmt::format("main.f{}", start);
    const uint32_t unit = units_.size() / 4;
    const auto file_name = [&](int32_t file) { return fmt::format("/src/{}/{}.go", start, file); };
    for (int file = 0; file < 3; ++file) units_ += bytes_of(add_text(files_, file_name(file)));

    const uint32_t tree = function_data.size();
    std::vector<std::pair<std::string, uint32_t>> calls;  // Each with the offset of its caller's position.
    std::vector<int32_t> sizes, files, lines, indexes;
    for (uint32_t runs = 1 + below(12); runs > 0; --runs) {
      if (!sizes.empty() && below(2) == 0) {
        const auto& [callee, caller] =
            calls.emplace_back(fmt::format("lib.g{}", below(99)), below(sizes.size()));
        const uint32_t name_at = add_text(names_, callee);
        function_data +=
            is_early_ ? bytes_of(0U, 0U, 0U, name_at, caller) : bytes_of(0U, name_at, caller, 7U);
      }
      const int32_t index = static_cast<int32_t>(below(calls.size() + 1)) - 1;
      const auto size = static_cast<int32_t>(8 * below(1 << below(20)));
      const auto file = static_cast<int32_t>(below(3));
      const auto line = static_cast<int32_t>(1 + below(1 << below(20)));
      const std::string frames =
          fmt::format("{} {}:{};{}", index < 0 ? name : calls[index].first, file_name(file), line,
                      index < 0 ? "" : truths[start + calls[index].second].frames);
      for (uint32_t bytes = 1 + below(1 << below(9)); bytes > 0; --bytes) {
        sizes.push_back(size), files.push_back(file), lines.push_back(line), indexes.push_back(index);
        truths.push_back({size, frames});
      }
    }
    return bytes_of(start, add_text(names_, name), 0U, 0U, add_values(sizes), add_values(files),
                    add_values(lines), 3U, unit) +
           (is_early_ ? "" : bytes_of(5U)) +
           bytes_of(4U << 24, 0U, 0U, add_values(indexes), ~0U, ~0U, ~0U, tree);
  }

  std::mt19937 random_;
  bool is_early_;
  std::string names_, units_, files_, values_{'\0'};
};

RC_GTEST_PROP(GoTable, GivesWhatWasEncodedForEachOffset, (uint32_t seed, bool is_early)) {
  const MadeTable made(seed, is_early);
  go::FunctionTable table(as_bytes(made.table), as_bytes(made.function_data));
  for (uint32_t offset = 0; offset < made.truths.size(); offset += 1 + offset % 3) {
    const auto function = table.find(offset).value();
    std::string frames;
    for (const auto& frame : table.frames(function, offset))
      frames += fmt::format("{} {}:{};", frame.name, frame.file, frame.line);
    RC_ASSERT(frames == made.truths[offset].frames);
    RC_ASSERT(table.frame_size(function, offset).value() == made.truths[offset].frame_size);
  }
  RC_ASSERT(!table.find(made.truths.size()).has_value());
}

RC_GTEST_PROP(GoTable, DamageCostsFramesAndNothingMore, (uint32_t seed, bool is_early)) {
  MadeTable made(seed, is_early);
  RC_ASSERT(query_all(as_bytes(made.table), as_bytes(made.function_data)) >= 256U);
  std::mt19937 random(seed);
  for (std::string* bytes : {&made.table, &made.function_data, &made.table}) {
    if (!bytes->empty()) (*bytes)[random() % bytes->size()] = static_cast<char>(random());
  }
  query_all(as_bytes(made.table), as_bytes(made.function_data));
  RC_ASSERT(query_all(as_bytes(made.table).first(random() % 80), as_bytes(made.function_data)) == 0U);
}

}  // namespace
}  // namespace hotline::testing
