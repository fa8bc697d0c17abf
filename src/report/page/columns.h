#pragma once

#include <map>
#include <string>

namespace hotline {

// Named lists of integers, packed for the page, where web/src/data.ts unpacks them.
class Columns {
 public:
  class Column {
   public:
    void add(int64_t value);
    size_t size() const { return size_; }

   private:
    friend class Columns;
    std::string bytes_;
    size_t size_ = 0;
  };

  Column& operator[](const std::string& name) { return columns_[name]; }

  // Each column's length, in the order in which they are packed.
  std::map<std::string, size_t> sizes() const;
  // Zigzag varints, in a zlib stream, in Base64.
  std::string pack() const;

 private:
  std::map<std::string, Column> columns_;
};

}  // namespace hotline
