// C++ on the standard library: a map is copied where a reference would do.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <sstream>
#include <string>
#include <vector>

using Fares = std::map<std::string, std::vector<int>>;

static double cpu_seconds() { return static_cast<double>(clock()) / CLOCKS_PER_SEC; }

static int cheapest(const std::map<int, Fares>& zones, int zone, double& planted) {
  const double start = cpu_seconds();
  auto fares = zones.at(zone);  // planted
  planted += cpu_seconds() - start;
  return *std::min_element(fares.begin()->second.begin(), fares.begin()->second.end());
}

static size_t ticket(int number) {
  std::ostringstream text;
  for (int stop = 0; stop < 100; ++stop) text << number << ':' << stop << ' ';
  return text.str().size();
}

int main(int, char** arguments) {
  std::map<int, Fares> zones;
  for (int i = 0; i < 4000; ++i) zones[i % 4]["the station numbered " + std::to_string(i)].assign(40, i);
  double planted = 0;
  size_t sum = 0;
  for (int trip = 0; cpu_seconds() < atof(arguments[1]); ++trip) {
    sum += cheapest(zones, trip % 4, planted) + ticket(trip);
  }
  printf("%zu\n%f %f\n", sum, planted, cpu_seconds());
}
