// usage: allocating index|bare ROUNDS
// Prints how long it took. `index` builds and drops maps of strings; `bare` only allocates.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <string>
#include <unordered_map>

namespace {

size_t build_index(unsigned& seed) {
  std::unordered_map<std::string, std::list<std::string>> index;
  for (int i = 0; i < 5000; ++i) {
    const std::string key = "customer/account/" + std::to_string(rand_r(&seed) % 1000);
    index[key].push_back(key + std::string(rand_r(&seed) % 200, '.'));
  }
  return index.size();
}

size_t only_allocate(unsigned& seed) {
  static void* volatile blocks[256];
  for (int i = 0; i < 50000; ++i) {
    seed = seed * 1664525 + 1013904223;
    free(blocks[i % 256]);
    blocks[i % 256] = malloc(16 + (seed >> 24));
  }
  return seed;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const auto work = std::string(arguments[1]) == "index" ? build_index : only_allocate;
  const auto start = std::chrono::steady_clock::now();
  unsigned seed = 1;
  size_t sum = 0;
  for (int round = std::atoi(arguments[2]); round > 0; --round) sum += work(seed);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("took %f seconds for %zu\n", seconds.count(), sum);
}
