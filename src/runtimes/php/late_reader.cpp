#include "runtimes/php/late_reader.h"

#include <algorithm>

namespace hotline::php {

void LastingCode::trim(size_t most_entries) {
  functions.trim(most_entries);
  calls.trim(most_entries);
  names.trim(most_entries);
  jit_calls.trim(most_entries);
}

void LateReader::share(std::shared_ptr<LastingCode> lasting) {
  std::erase(lasting_->sharers, &live_);
  lasting_ = std::move(lasting);
  lasting_->sharers.push_back(&live_);
}

// Once a worker has ended, opcache's memory is read through another.
bool LateReader::read_into(Address address, std::span<uint8_t> out) const {
  const auto reads = [&](const Memory* memory) { return memory->read_into(address, out); };
  if (!vm_.in_opcache(address)) return reads(&live_);
  const bool was_read = reads(&live_) || std::ranges::any_of(lasting_->sharers, reads);
  has_unchecked_reads_ |= was_read;
  return was_read;
}

void LateReader::begin_sample(Nanoseconds time) {
  if (time < pages_read_after_) return;
  pages_.forget();
  pages_read_after_ = live_.now();
}

void LateReader::begin_function() {
  constexpr size_t kMostInternedNames = 1 << 16;
  interned_names_.trim(kMostInternedNames);
  other_names_.trim(0);
}

ReadMemory LateReader::reader() const {
  return [this](uint64_t address, std::span<uint8_t> out) { return pages_.read_into(address, out); };
}

bool LateReader::holds() {
  if (!has_unchecked_reads_ || vm_.lasting() != Lasting::opcache) return true;
  const bool has_restarted = vm_.opcache->restarts(*this) != lasting_->restarts;
  has_unchecked_reads_ = false;
  if (!has_restarted) return true;
  pages_.forget();
  lasting_->names.trim(0);
  return false;
}

std::optional<std::string_view> LateReader::known_name(Address address) const {
  const auto* known = lasting_->names.find(address, lasting_->restarts);
  return known != nullptr ? std::optional<std::string_view>(**known) : std::nullopt;
}

JitCall LateReader::read_jit_call(Address return_address) {
  if (const JitCall* known = lasting_->jit_calls.find(return_address, lasting_->restarts)) return *known;
  const Address start = return_address - JitCall::kBytes;
  const auto code = pages_.read<std::array<uint8_t, JitCall::kBytes>>(start);
  if (!code || !holds()) return {};
  return lasting_->jit_calls.keep(return_address, lasting_->restarts, JitCall::ending(*code, start)).value;
}

std::optional<std::string_view> LateReader::read_name(Address address, bool is_class) {
  const bool may_be_interned = !is_class && vm_.lasting() == Lasting::named_functions;
  const uint64_t restarts = lasting_->restarts;
  auto* names = vm_.in_opcache(address) ? &lasting_->names : &other_names_;
  if (const auto* known = may_be_interned ? interned_names_.find(address, restarts) : nullptr) return **known;
  if (const auto* known = names->find(address, restarts)) return **known;
  auto text = php::read_string(reader(), is_class ? kClassName.read(pages_, address).value_or(0) : address);
  if (!text) return std::nullopt;
  if (may_be_interned && pages_.read<StringHeader>(address).value_or(StringHeader{}).is_interned())
    names = &interned_names_;
  return *names->keep(address, restarts, std::make_unique<std::string>(std::move(*text))).value;
}

}  // namespace hotline::php
