#pragma once

#include <functional>
#include <span>

#include "base/mapped_file.h"
#include "profile/site.h"

// The questions and answers of `hotline symbolize`.

namespace hotline {

// The frames at each address, innermost first; none where nothing names it.
using AddressNamer = std::function<std::vector<SiteFrames>(std::span<const uint64_t>)>;

// Prints the frames at each of `addresses`, which are hexadecimal. Without any it reads them from standard
// input, and answers whatever has come before it waits for more. False if some input was no address.
bool answer_addresses(const std::vector<std::string>& addresses, const AddressNamer& name);

// As answer_addresses(), for an ELF file. Also false if its debug information proves damaged.
bool answer_elf_addresses(const std::vector<std::string>& addresses, MappedFile file,
                          const std::string& path);

}  // namespace hotline
