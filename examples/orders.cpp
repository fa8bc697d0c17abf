// Counts the orders in a web server's log. It has one mistake, which the README finds and mends.
#include <iostream>
#include <map>
#include <regex>
#include <string>

static bool is_order(const std::string& path) {
  const std::regex pattern("/orders/[0-9]+(/items)?");
  return std::regex_match(path, pattern);
}

int main() {
  std::map<std::string, int> orders;
  for (int request = 0; request < 100'000; ++request) {
    const std::string path = (request % 3 == 0 ? "/carts/" : "/orders/") + std::to_string(request % 5000);
    if (is_order(path)) ++orders[path];
  }
  std::cout << orders.size() << " orders\n";
}
