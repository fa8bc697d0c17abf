#include "formats/counts/java_methods.h"

#include "base/byte_reader.h"
#include "java/names.h"

namespace hotline::count {

JavaMethods::JavaMethods(Bytes class_file) : file_(class_file) {
  for (const java::Member& method : file_.methods()) ++methods_named_[method.name];
}

SiteFunction JavaMethods::describe(size_t index) {
  const std::optional<java::Code> code =
      index < file_.methods().size() ? file_.code(file_.methods()[index]) : std::nullopt;
  if (!code) fail("there are counts for a method that has no code");
  const java::Member& method = file_.methods()[index];
  const std::vector<java::LineEntry> lines = code->lines();
  const auto name_constant = [this](uint16_t constant) {
    const auto [text, is_new] = constant_texts_.try_emplace(constant);
    if (is_new) text->second = constant_text(constant);
    return text->second;
  };
  return {.name = java::method_name(file_.name(), method.name, method.descriptor,
                                    methods_named_[method.name] > 1),
          .file = java::source_file_path(file_.name(), file_.source_file()),
          .start_line = java::first_line(lines),
          .module = java::package_name(file_.name()),
          .runtime = RuntimeKind::java,
          .body = java::disassemble(code->instructions, lines, name_constant)};
}

std::string JavaMethods::constant_text(uint16_t index) const {
  using enum java::ConstantTag;
  const java::ConstantTag tag = file_.tag(index);
  const auto value = [&] { return ByteReader(file_.constant(index, tag), std::endian::big); };
  switch (tag) {
    case integer:
      return std::to_string(value().read<int32_t>());
    case long_integer:
      return std::to_string(value().read<int64_t>());
    case floating:
      return fmt::format("{}", std::bit_cast<float>(value().u32()));
    case double_floating:
      return fmt::format("{}", std::bit_cast<double>(value().u64()));
    case string:
      return "String";  // Its text may be a secret.
    case class_name:
      return java::class_name(file_.text_of(index, tag));
    case field:
    case method:
    case interface_method:
      return java::method_name(file_.member(index).class_name, file_.member(index).name, "", false);
    case dynamic:
    case invoke_dynamic:
      return java::from_modified_utf8(file_.member(index).name);
    default:
      return fmt::format("#{}", index);
  }
}

}  // namespace hotline::count
