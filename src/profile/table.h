#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace hotline {

template <typename Id>
constexpr uint32_t index_of(Id id) {
  return static_cast<uint32_t>(id);
}

// Rows found by a typed id. Row 0 is always there, is empty, and means "none".
template <typename Id, typename Row>
class Table {
 public:
  Id add(Row row) {
    rows_.push_back(std::move(row));
    return static_cast<Id>(rows_.size() - 1);
  }
  const Row& operator[](Id id) const { return rows_[index_of(id)]; }
  Row& operator[](Id id) { return rows_[index_of(id)]; }
  // Counts row 0.
  uint32_t size() const { return static_cast<uint32_t>(rows_.size()); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  bool operator==(const Table&) const = default;

 private:
  std::vector<Row> rows_ = std::vector<Row>(1);
};

}  // namespace hotline
