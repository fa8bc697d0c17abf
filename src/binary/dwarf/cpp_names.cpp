#include "binary/dwarf/cpp_names.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <dwarf.h>

#include "binary/demangle.h"

namespace hotline::dwarf {
namespace {

constexpr size_t kLongestSpelling = 1 << 16;

// A type that this file does not describe in full, or that takes too many steps to spell.
struct Unspellable {};

std::string with_demangler_words(std::string_view name) {
  return absl::StrReplaceAll(std::string(name), {{"long long unsigned int", "unsigned long long"},
                                                 {"long long int", "long long"},
                                                 {"long unsigned int", "unsigned long"},
                                                 {"long int", "long"},
                                                 {"short unsigned int", "unsigned short"},
                                                 {"short int", "short"},
                                                 {"__int128 unsigned", "unsigned __int128"}});
}

class Speller {
 public:
  explicit Speller(Spellings& known) : known_(known) {}

  std::string function(const Declaration& declared) {
    if (auto name = demangle(declared.linkage_name); is_mangled(declared.linkage_name) && !is_mangled(name)) {
      return name;
    }
    const Die scope = declared.last.enclosing_scope();
    if (declared.is_external && !scope && declared.name.find('<') == std::string_view::npos) {
      return std::string(declared.name);  // main, or extern "C".
    }
    std::string name = prefix(scope) + with_demangler_words(declared.name);
    try {
      return name + parameters(declared.last);
    } catch (const Unspellable&) {
      return name;
    }
  }

 private:
  void take_step() {
    if (--steps_left_ < 0) throw Unspellable{};
  }

  std::string prefix(const Die& scope) { return scope ? qualified(scope) + "::" : ""; }

  std::string qualified(const Die& die) {
    take_step();
    const Spellings::key_type key(die.unit, die.offset);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    std::string name = qualify(die);
    if (name.size() > kLongestSpelling) throw Unspellable{};
    return known_[key] = std::move(name);
  }

  std::string qualify(const Die& die) {
    const Declaration declared(die);
    if (die.tag() == DW_TAG_subprogram) return function(declared);
    std::string name = with_demangler_words(declared.name);
    if (die.tag() == DW_TAG_namespace && name.empty()) name = "(anonymous namespace)";
    if (name.empty() || name.starts_with("<lambda")) name = unnamed_type(declared);
    return prefix(declared.last.enclosing_scope()) + name;
  }

  // The demangler numbers these, which DWARF does not; their line tells them apart instead.
  static std::string unnamed_type(const Declaration& declared) {
    bool is_lambda = false;
    declared.last.walk([&](const Die& member, size_t depth) {
      is_lambda |= depth == 1 && member.text(DW_AT_name).starts_with("operator()");
    });
    const char* kind = is_lambda ? "lambda" : "unnamed type";
    return declared.line == 0 ? fmt::format("{{{}}}", kind)
                              : fmt::format("{{{} at line {}}}", kind, declared.line);
  }

  static Die type_of(const Die& die) {
    const Value reference = die.value(DW_AT_type);
    const Die type = die.unit->die(reference);
    if (reference && !type) throw Unspellable{};
    return type;
  }

  // Skips typedefs and qualifiers, and says which qualifiers it met.
  std::pair<Die, std::string> unwrap(Die type) {
    bool is_const = false;
    bool is_volatile = false;
    for (; type; type = type_of(type)) {
      take_step();
      const uint32_t tag = type.tag();
      if (tag == DW_TAG_typedef && names_unnamed_type(type)) break;
      if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
          tag != DW_TAG_restrict_type) {
        break;
      }
      is_const |= tag == DW_TAG_const_type;
      is_volatile |= tag == DW_TAG_volatile_type;
    }
    return {type, std::string(is_const ? " const" : "") + (is_volatile ? " volatile" : "")};
  }

  static bool names_unnamed_type(const Die& alias) {
    const Die type = type_of(alias);
    return type && is_user_type(type.tag()) && Declaration(type).name.empty();
  }

  // C's declarators read inside out: `declarator` is what has been built around the type so far.
  std::string spell(const Die& wrapped, std::string declarator = "") {
    const auto [type, qualifiers] = unwrap(wrapped);
    declarator.insert(0, qualifiers);
    if (!type) return "void" + declarator;
    const std::string grouped = declarator.empty() ? " " : " (" + declarator + ")";
    switch (type.tag()) {
      case DW_TAG_base_type:
      case DW_TAG_unspecified_type:
        return with_demangler_words(type.text(DW_AT_name)) + declarator;
      case DW_TAG_pointer_type:
        return spell(type_of(type), "*" + declarator);
      case DW_TAG_reference_type:
        return spell(type_of(type), "&" + declarator);
      case DW_TAG_rvalue_reference_type:
        return spell(type_of(type), "&&" + declarator);
      case DW_TAG_subroutine_type:
        return spell(type_of(type)) + grouped + parameters(type);
      case DW_TAG_array_type:
        return spell(type_of(type)) + grouped + dimensions(type);
      default:
        if (type.value(DW_AT_signature) || (!is_user_type(type.tag()) && type.tag() != DW_TAG_typedef)) {
          throw Unspellable{};
        }
        return qualified(type) + declarator;
    }
  }

  std::string dimensions(const Die& array) {
    std::string text = " ";
    array.walk([&](const Die& range, size_t) {
      take_step();
      const auto [count, last] = range.values(DW_AT_count, DW_AT_upper_bound);
      text += count || last ? fmt::format("[{}]", count ? count.number : last.number + 1) : "[]";
    });
    return text;
  }

  std::string parameters(const Die& function) {
    std::vector<std::string> types;
    std::string qualifiers;
    bool in_pack = false;
    function.walk([&](const Die& child, size_t depth) {
      if (depth == 1) in_pack = child.tag() == DW_TAG_GNU_formal_parameter_pack;
      if (depth > (in_pack ? 2 : 1)) return;
      if (child.tag() == DW_TAG_unspecified_parameters) types.emplace_back("...");
      if (child.tag() != DW_TAG_formal_parameter) return;
      const Die type = unwrap(type_of(child)).first;
      if (!type) throw Unspellable{};
      if (!child.value(DW_AT_artificial)) {
        types.push_back(spell(type));
      } else if (type.tag() == DW_TAG_pointer_type && qualifiers.empty()) {
        qualifiers = unwrap(type_of(type)).second;  // Those of *this.
      }
    });
    return "(" + absl::StrJoin(types, ", ") + ")" + qualifiers;
  }

  Spellings& known_;
  int steps_left_ = 512;
};

}  // namespace

std::string spell_cpp_function(const Declaration& function, Spellings& known) {
  try {
    return Speller(known).function(function);
  } catch (const Unspellable&) {
    return std::string(function.name);
  }
}

}  // namespace hotline::dwarf
