#include "report/own/rules/all_rules.h"

namespace hotline {

RuntimeRules native_rules() {
  using enum Provenance;
  using enum Role;
  return {
      .runtime = RuntimeKind::native,
      .code =
          {{.provenance = platform,
            .module =
                R"(^\[|/(?:ld|lib(?:c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|gomp|omp|gfortran|)"
                R"([at]san))(?:-[\w.-]+)?\.so[\d.]*$)"},
           {.provenance = platform,
            .file = R"(/usr/(?:local/)?include/|/include/c\+\+/|/lib/(?:gcc|clang)/|/sysdeps/)"},
           {.provenance = platform,
            .name = R"((?:\S+ )?(?:std|__gnu_cxx)::|<std::|_start$|__libc_|.*@plt$)",
            .file = "^$"},
           {.provenance = package,
            .file =
                R"(^((?:.*/)?(?:vendor|_?deps|third[_-]?party|3rdparty|external|subprojects|node_modules|)"
                R"(site-packages|vcpkg_installed|\.conan2?|feedstock_root|src/conda)/[^/]+))"},
           // For imports, whose functions are of no known runtime.
           {.provenance = platform, .name = R"((?:javax?|jdk|sun)[./][a-z]+[./])"},
           {.provenance = package, .file = kSystemPath, .module = "^$"},
           {.provenance = package, .module = kSystemPath},
           {.provenance = package,
            .module =
                R"(/(?:site-packages|node_modules|gems)/|/(?:lib)?(?:python|node|ruby|perl)[\d.]*(?:\.so[\d.]*)?$)"},
           // Beside code that has lines, code without them is somebody's library.
           {.provenance = package, .file = "^$"}},
      .functions =
          {{glue, R"(.*@plt$|_dl_runtime_resolve)"},
           {idle,
            R"(_*(?:GI_+)?(?:libc_)?(?:accept4?|epoll_p?wait2?|pause|sigsuspend|sig(?:timed)?wait(?:info)?|)"
            R"(pthread_(?:clock|timed)?join\w*)$|std::thread::join|gomp_\w*barrier_wait)"},
           {condition, R"(_*(?:GI_+)?pthread_cond_\w*wait|std::condition_variable::)"},
           {lock,
            R"(_*(?:GI_+)?(?:pthread_(?:mutex|rwlock)_\w*lock|lll_lock_wait|(?:new_)?sem_\w*wait|flock$))"},
           {sleep, R"(_*(?:GI_+)?(?:(?:clock_)?nanosleep|u?sleep)(?:@|$))"},
           {socket, R"(_*(?:GI_+)?(?:libc_)?(?:recv|send|recvfrom|sendto|recvmsg|sendmsg|connect)$)"},
           {disk, R"(_*(?:GI_+)?f(?:data)?sync$)"},
           {child, R"(_*(?:GI_+)?wait(?:4|pid|id)$)"}},
      .for_lines = "build it with -g, and do not strip it"};
}

// Where a recording does not say what a thread waited for, the kernel's frames may.
RuntimeRules kernel_rules() {
  using enum Role;
  return {.runtime = RuntimeKind::kernel,
          .code = {{.provenance = Provenance::platform}},
          .functions = {{socket, R"(sock_(?:recvmsg|sendmsg|read_iter|write_iter)$)"},
                        {pipe, R"((?:anon_)?pipe_(?:read|write)$)"},
                        {disk, R"(io_schedule)"}}};
}

}  // namespace hotline
