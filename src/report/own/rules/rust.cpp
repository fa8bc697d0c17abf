#include "report/own/rules/all_rules.h"

namespace hotline {

RuntimeRules rust_rules() {
  using enum Provenance;
  using enum Role;
  return {
      .runtime = RuntimeKind::native,
      .code =
          {{.provenance = platform,
            .file = R"(^/rustc/|^/rust/deps/|(?:^|/)library/(?:std|core|alloc)/|/rustlib/|/usr/src/rustc-)"},
           {.provenance = platform,
            .name =
                R"([<&*\[(]*(?:mut |dyn )?(?:core|alloc|hashbrown)::|<[^:]* as (?:core|alloc|std)::|__rust|__rdl_)",
            .file = "^$"},
           {.provenance = package,
            .file = R"(^(.*cargo/(?:registry/(?:src/[^/]+/)?|git/checkouts/)[^/]+)/)"}},
      .functions = {{idle,
                     R"(std::thread::.*Join(?:Handle|Inner).*::join|std::thread::scope|rayon_core::sleep::|)"
                     R"(tokio::runtime::.*::park)"},
                    {condition, R"(<?std::(?:sync|sys)::.*(?:Condvar>?::wait|Receiver<.*>::recv))"},
                    {lock,
                     R"(<?std::(?:sync|sys)::.*(?:Mutex|RwLock).*::(?:lock|read|write)|parking_lot::raw_)"}},
      .telltale = "std::rt::",
      .for_lines = "set debug = true under [profile.release] in Cargo.toml, or give rustc -g"};
}

}  // namespace hotline
