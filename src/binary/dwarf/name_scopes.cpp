#include "binary/dwarf/name_scopes.h"

#include <dwarf.h>

namespace hotline::dwarf {
namespace {

constexpr size_t kDeepestNameScope = 256;

}  // namespace

void NameScopes::add_named(uint64_t offset, const Abbreviation& abbreviation, size_t depth) {
  open_.back().holds_names = true;
  if (!abbreviation.has_children || abbreviation.tag == DW_TAG_enumeration_type) return;
  if (open_.size() > kDeepestNameScope) fail("scopes nest over {} deep", kDeepestNameScope);
  scopes_.push_back({.offset = offset, .parent = open_.back().index});
  open_.push_back({depth, static_cast<uint32_t>(scopes_.size() - 1)});
}

void NameScopes::close(uint64_t end) {
  scopes_[open_.back().index].end = end;
  // Most scopes are declarations of methods, with nothing but parameters in them.
  if (!open_.back().holds_names) scopes_.pop_back();
  open_.pop_back();
}

std::optional<uint64_t> NameScopes::around(uint64_t offset) const {
  size_t index = std::partition_point(scopes_.begin() + 1, scopes_.end(),
                                      [&](const Scope& scope) { return scope.offset < offset; }) -
                 scopes_.begin() - 1;
  while (index != 0 && scopes_[index].end <= offset) index = scopes_[index].parent;
  return index == 0 ? std::nullopt : std::optional(scopes_[index].offset);
}

}  // namespace hotline::dwarf
