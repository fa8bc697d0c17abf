#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hotline {

// Both leave the reason in errno when they give nothing; EFBIG means that `limit` was passed.
std::optional<std::string> read_to_end(int fd, size_t limit);
std::optional<std::string> read_file(const std::string& path, size_t limit = size_t{64} << 20);

// Throws a SystemError that names `name_for_errors`.
void write_all(int fd, std::string_view bytes, std::string_view name_for_errors);

}  // namespace hotline
