// Go's runtime does much of its work on a thread's own stack, from which no unwind table leads back to the
// goroutine that asked for it. This crosses those switches; Go's frames themselves are native ones.

#include "binary/symbol_table.h"
#include "runtimes/go/layout.h"
#include "runtimes/kit/recognition.h"
#include "runtimes/kit/traits.h"
#include "unwind/runtime.h"

namespace hotline::go {
namespace {

constexpr int64_t kGoroutineInThreadStorage = -8;
constexpr uint32_t kThreadStackBytes = 16 << 10;  // All that Go gives a thread of its own making.
constexpr uint32_t kMostGoroutineStackBytes = 512 << 10;

// What each function does is in runtime/asm_amd64.s, sys_linux_amd64.s and time_linux_amd64.s.
enum class Role { root, scheduler, borrows_stack, calls_c, grows_stack, calls_vdso };
constexpr std::pair<std::string_view, Role> kRoles[] = {
    {"runtime.mstart", Role::root},
    {"runtime.mcall", Role::root},
    {"runtime.rt0_go", Role::root},
    {"runtime.schedule", Role::scheduler},
    {"runtime.systemstack", Role::borrows_stack},
    {"runtime.asmcgocall", Role::calls_c},
    {"runtime.morestack", Role::grows_stack},
    {"runtime.nanotime1", Role::calls_vdso},
    {"time.now", Role::calls_vdso},
};

struct Binary {
  struct Function {
    uint64_t start = 0;
    uint64_t end = 0;
    Role role{};
  };

  // Null unless it is a Go program with its symbols.
  static std::shared_ptr<Binary> examine(const ElfFile& elf);

  std::vector<Function> functions;
  ElfAddress g_type{};
  bool halves_offsets = false;  // Until 1.18, their lowest bit marks an embedded field.
  std::optional<Layout> layout;
};

std::shared_ptr<Binary> Binary::examine(const ElfFile& elf) {
  const ElfSection* build = elf.section(".go.buildinfo");
  if (build == nullptr || !elf.is_x86_64()) return nullptr;
  const auto types = elf.find_symbol("runtime.types");
  if (!types)
    fail("the Go program {} has no symbols, and so no names or stacks; link it without -s", elf.path());
  const size_t version = as_text(build->bytes).find("go1.");
  const auto g_type = find_g_type(elf.bytes_at(types->address));
  if (version == std::string_view::npos || !g_type)
    kit::refuse("the Go program " + elf.path(),
                "is older than 1.18, or describes its goroutines in an unknown way");
  auto binary = std::make_shared<Binary>();
  binary->g_type = ElfAddress{raw(types->address) + *g_type};
  binary->halves_offsets = as_text(build->bytes).substr(version).starts_with("go1.18");
  for (const SymbolTable::Symbol& symbol : SymbolTable::read_fullest(elf)) {
    std::string_view name = symbol.name;
    if (name.ends_with(".abi0")) name.remove_suffix(std::string_view(".abi0").size());
    // A wrapper between Go's two calling conventions has its function's name, and is smaller than any of
    // these.
    constexpr uint64_t kLargestWrapper = 64;
    for (const auto& [known, role] : kRoles) {
      if (name == known && (role == Role::root || symbol.end - symbol.start > kLargestWrapper))
        binary->functions.push_back({symbol.start, symbol.end, role});
    }
  }
  return binary;
}

Recipe make_recipe(const Layout& layout) {
  using Test = Recipe::Test;
  Recipe recipe;
  recipe.limit_foreign_stack(kThreadStackBytes);
  const auto storage = recipe.thread_pointer();
  recipe.copy(storage, kGoroutineInThreadStorage, sizeof(Address));
  const auto running = recipe.load(storage, kGoroutineInThreadStorage);
  recipe.copy(running, layout.m, sizeof(Address));
  const auto m = layout.m.load(recipe, running);
  for (const Layout::Word field : {layout.current_g, layout.vdso_sp, layout.vdso_pc})
    recipe.copy(m, field, sizeof(Address));
  const auto g = layout.current_g.load(recipe, m);
  recipe.copy(g, 0,
              std::max({layout.stack_high.end(), layout.saved_pc.end(), layout.saved_sp.end(),
                        layout.syscall_sp.end()}));

  const auto low = layout.stack_low.load(recipe, g);
  const auto high = layout.stack_high.load(recipe, g);
  const auto size = recipe.add(high, low, -1);
  const auto top = recipe.variable(high);
  const auto sp = recipe.from_register(kStackPointer);
  // The last of these that lies in the goroutine's stack is where it stands.
  for (const auto candidate : {layout.saved_sp.load(recipe, g), layout.vdso_sp.load(recipe, m), sp})
    recipe.when(recipe.add(candidate, low, -1), Test::below, size, [&] { recipe.assign(top, candidate); });
  recipe.when(top, Test::equal, sp, [&] {
    recipe.assign(top, recipe.add(sp, kThreadStackBytes - sizeof(Address)));  // So much is copied anyway.
  });
  recipe.when(top, Test::below, high, [&] { recipe.copy_block(top, high, kMostGoroutineStackBytes); });
  return recipe;
}

class GoProcess final : public RuntimeProcess {
 public:
  GoProcess(RuntimeHost& host, const Mapping& mapping, std::shared_ptr<Binary> binary)
      : host_(host), bias_(mapping.bias), binary_(std::move(binary)), give_up_at_(host.now() + 5 * kSecond) {}

  void poll() override {
    if (has_recipe_ || !host_.target().is_live) return;
    try {
      if (!binary_->layout) {
        binary_->layout = Layout::read(kit::VmMemory(host_.target().memory), raw(binary_->g_type) + bias_,
                                       binary_->halves_offsets);
      }
    } catch (const kit::BadStructure&) {
      if (host_.now() > give_up_at_) fail("this Go program describes its goroutines in an unknown way");
      return host_.hurry();
    }
    host_.set_recipe(make_recipe(*binary_->layout));
    has_recipe_ = true;
  }

  bool can_wait() const override { return has_recipe_; }

  void begin(Walk& /*walk*/) override { is_scheduling_ = false; }

  Step step(Walk& walk) override {
    const uint64_t address = walk.code_address() - bias_;
    const auto function = std::ranges::find_if(binary_->functions, [&](const Binary::Function& each) {
      return address >= each.start && address < each.end;
    });
    if (function == binary_->functions.end()) return Step::not_mine;
    is_scheduling_ |= function->role == Role::scheduler;
    if (function->role == Role::scheduler) return Step::not_mine;
    // The goroutine that the scheduler is about to run did not call it.
    if (function->role == Role::root || (is_scheduling_ && function->role == Role::grows_stack))
      return end_at(walk, {});
    return cross(walk, function->role);
  }

 private:
  static Step end_at(Walk& walk, std::string_view why) {
    walk.step_native();
    return walk.truncate(why);
  }

  static Step return_from(Walk& walk, Address pc, Address sp) {
    end_at(walk, {});
    walk.return_to(pc, sp);
    return Step::stepped;
  }

  Step cross(Walk& walk, Role role) {
    constexpr std::string_view kNotCopied = "Go switched stacks, and the other was not copied";
    const Memory& memory = walk.memory();
    const auto running = memory.read<Address>(walk.snapshot().thread_pointer + kGoroutineInThreadStorage);
    if (!running || !binary_->layout) return end_at(walk, kNotCopied);
    const Layout& layout = *binary_->layout;
    const auto field = [&](Layout::Word word, Address object) {
      return word.read(memory, object).value_or(0);
    };
    const Address m = field(layout.m, *running);
    if (!layout.current_g.read(memory, m)) return end_at(walk, kNotCopied);
    const Address g = field(layout.current_g, m);
    const auto is_goroutines = [&](Address sp) {
      return sp >= field(layout.stack_low, g) && sp < field(layout.stack_high, g);
    };

    if (role == Role::calls_vdso) {
      const Address sp = field(layout.vdso_sp, m);
      return sp != 0 ? return_from(walk, field(layout.vdso_pc, m), sp) : Step::not_mine;
    }
    if (is_goroutines(walk.sp())) return Step::not_mine;
    if (g == 0) return end_at(walk, {});
    const Address saved_sp = field(layout.saved_sp, g);
    // These may also be called on the thread's stack, and then switch nothing.
    if (walk.interrupted() || !is_goroutines(saved_sp) ||
        (role == Role::calls_c && field(layout.syscall_sp, g) == 0))
      return end_at(walk, "Go was switching stacks");
    if (role == Role::grows_stack) return return_from(walk, field(layout.saved_pc, g), saved_sp);
    walk.registers().set(kStackPointer, saved_sp);  // Where this very frame lies.
    return Step::not_mine;
  }

  RuntimeHost& host_;
  uint64_t bias_;
  std::shared_ptr<Binary> binary_;
  Nanoseconds give_up_at_;
  bool has_recipe_ = false;
  bool is_scheduling_ = false;
};

class GoRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto binary = kit::recognise<Binary>(mapping, Binary::examine);
    return binary ? std::make_unique<GoProcess>(host, mapping, binary) : nullptr;
  }
};

}  // namespace

RuntimeTraits traits() {
  return {.kind = RuntimeKind{7},
          .key = "go",
          .label = "Go",
          .hue = 300,
          .make = std::make_unique<GoRuntime>,
          .vm_name = "Go",
          .needs_recipe = true};
}

}  // namespace hotline::go
