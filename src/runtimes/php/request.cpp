#include "runtimes/php/request.h"

#include "runtimes/kit/task_names.h"

// Under FastCGI, PHP's own request_uri is the script, which is index.php for every page of most
// applications. What the client asked for is the parameter REQUEST_URI, in a table that is private to
// main/fastcgi.c. Its place is therefore trusted only where it yields that very name.

namespace hotline::php {
namespace {

constexpr uint32_t kMethodBytes = 16;
constexpr uint32_t kUriBytes = 256;

// fcgi_hash_bucket. All that follows is in main/fastcgi.c and fastcgi.h, and the same from 7.4 to 8.5.
struct Parameter {
  uint32_t hash;
  uint32_t name_size;
  Address name;
  uint32_t value_size;
  Address value;
  Address next;
};

constexpr std::string_view kUriName = "REQUEST_URI";
constexpr uint32_t kUriHash = ('U' << 2) + ('R' << 4) + ('I' << 2) + kUriName.size();  // FCGI_HASH_FUNC
// fcgi_request::env follows 56 bytes of connection state, an 8 KB output buffer, and 48 bytes of hooks and
// flags.
constexpr uint32_t kParameterTableOffset = 56 + 8192 + 48;
constexpr uint32_t kUriChainOffset = kParameterTableOffset + 8 * (kUriHash % 128);  // FCGI_HASH_TABLE_SIZE
constexpr uint32_t kLongestChain = 8;

// Text that is longer than its copy is marked.
std::string copied_text(const SnapshotMemory& memory, std::optional<Address> address, size_t max_size) {
  const std::string_view text = as_text(memory.view(address.value_or(0), 1)).substr(0, max_size);
  const size_t end = text.find('\0');
  return std::string(text.substr(0, end)).append(end == text.npos && !text.empty() ? "..." : "");
}

std::string fastcgi_uri(const SnapshotMemory& memory, Address request) {
  Address link = memory.word(request + kUriChainOffset).value_or(0);
  for (uint32_t i = 0; i < kLongestChain && link != 0; ++i) {
    const auto parameter = memory.read<Parameter>(link);
    if (!parameter) break;
    if (parameter->hash == kUriHash &&
        copied_text(memory, parameter->name, kUriName.size() + 1) == kUriName) {
      return copied_text(memory, parameter->value, kUriBytes);
    }
    link = parameter->next;
  }
  return {};
}

}  // namespace

void copy_request(Recipe& recipe, const Vm& vm, Recipe::Value globals) {
  const Layout& layout = vm.layout();
  recipe.copy(globals, 0, kRequestTime.end());
  const auto method = recipe.load(globals, layout.request_method);
  const auto uri = recipe.load(globals, layout.request_uri);
  if (vm.sapi != Vm::Sapi::other_server) {
    const auto request = recipe.load(globals, layout.server_context);
    recipe.copy(request, kUriChainOffset, 8);
    recipe.follow(
        recipe.load(request, kUriChainOffset), offsetof(Parameter, next), kLongestChain, [&](auto each) {
          recipe.copy(each, 0, sizeof(Parameter));
          recipe.when(recipe.load(each, offsetof(Parameter, hash), 4), Recipe::Test::equal, kUriHash, [&] {
            // The value lies right after its name, so it is rarely a second read.
            const auto value = recipe.load(each, offsetof(Parameter, value));
            recipe.copy(recipe.load(each, offsetof(Parameter, name)), 0, kUriName.size() + 1 + kUriBytes);
            recipe.copy(value, 0, kUriBytes);
          });
        });
  }
  recipe.copy(method, 0, kMethodBytes);
  recipe.copy(uri, 0, kUriBytes);
}

void Requests::name_task(Walk& walk, const Vm& vm, const Globals& globals) {
  constexpr size_t kMostThreads = 1 << 16;
  const SnapshotMemory& memory = walk.memory();
  const Layout& layout = vm.layout();
  if (layout.in_request.read(memory, globals.executor) != 1) return;
  const auto global = [&](kit::FieldOf<uint64_t> field) { return field.read(memory, globals.sapi); };
  const std::string method = copied_text(memory, global(layout.request_method), kMethodBytes);
  if (method.empty()) return;
  std::string uri;
  if (vm.sapi != Vm::Sapi::other_server) uri = fastcgi_uri(memory, global(layout.server_context).value_or(0));
  if (uri.empty()) uri = copied_text(memory, global(layout.request_uri), kUriBytes);
  walk.set_task(method + " " + kit::task_of_uri(uri));

  // PHP notes the time when opcache or $_SERVER first wants it.
  const uint64_t start = global(kRequestTime).value_or(0);
  if (start == 0 || walk.snapshot().trigger != Trigger::event) return;  // An allocation's label is its class.
  if (latest_.size() > kMostThreads) latest_.clear();
  Request& request = latest_[walk.snapshot().tid];
  if (request.start != start) request = {start, ++serial_};
  walk.set_label(std::to_string(request.serial));
}

}  // namespace hotline::php
