// A static glibc would load the modules that nsswitch.conf names, which belong to another glibc. So it keeps
// to those that it has inside, and the system's own getent is asked about the accounts of a directory
// service.

#include <grp.h>
#include <nss.h>
#include <pwd.h>

#include <cstdio>
#include <memory>
#include <sstream>
#include <string>

#include "base/files.h"

namespace {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

[[gnu::constructor]] void keep_to_built_in_services() {
  __nss_configure_lookup("hosts", "files dns");
  for (const char* database : {"passwd", "group", "initgroups", "services"})
    __nss_configure_lookup(database, "files");
}

std::string ask_getent(const std::string& question) {
  const File answer(popen(("/usr/bin/getent " + question + " 2>/dev/null").c_str(), "re"), pclose);
  return answer ? hotline::read_to_end(fileno(answer.get()), 1 << 20).value_or("") : "";
}

}  // namespace

extern "C" {

passwd* __real_getpwuid(uid_t uid);
int __real_getgrouplist(const char* name, gid_t first, gid_t* groups, int* count);

passwd* __wrap_getpwuid(uid_t uid) {
  if (passwd* local = __real_getpwuid(uid)) return local;
  std::string answer = ask_getent("passwd " + std::to_string(uid));
  const File line(fmemopen(answer.data(), answer.size(), "r"), std::fclose);
  return line ? fgetpwent(line.get()) : nullptr;
}

int __wrap_getgrouplist(const char* name, gid_t first, gid_t* groups, int* count) {
  const std::string user = name;
  if (getpwnam(name) != nullptr || user.find('\'') != std::string::npos)
    return __real_getgrouplist(name, first, groups, count);
  // The answer is the name, which may hold spaces, and the ids.
  std::istringstream answer(ask_getent("initgroups -- '" + user + "'").erase(0, user.size()));
  int found = 1;
  groups[0] = first;
  while (found < *count && answer >> groups[found]) ++found;
  return *count = found;
}

}  // extern "C"
