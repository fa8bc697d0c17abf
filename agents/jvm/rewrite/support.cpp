#include "jvm/rewrite/support.h"

#include "jvm/rewrite/stack_map.h"

namespace hotline::jvm {
namespace {

constexpr AddedMember kSelf{"hotline$self", "()Ljava/lang/Object;"};
constexpr AddedMember kAdoptOwner{"hotline$adoptOwner", "()V"};
constexpr AddedMember kLookUp{"hotline$lookUp", "(I)[J"};
constexpr AddedMember kAtSeat{"hotline$atSeat", "(I)[J"};
// Never inlined, or the JIT would reuse a current thread that has changed since.
constexpr AddedMember kLookUpAfresh{"hotline$lookUpAfresh", "(I)[J"};

constexpr uint16_t kTransient = 0x0080;
constexpr uint16_t kNative = 0x0100;
constexpr uint16_t kStatic = kAddedFlags | java::kStaticFlag;

uint16_t object_field(AddedConstants& constants, AddedMember field) {
  return constants.field(kObjectClass, field.name, field.descriptor);
}

uint16_t object_method(AddedConstants& constants, AddedMember method) {
  return constants.method(kObjectClass, method.name, method.descriptor);
}

struct Body {
  Assembler code;
  std::optional<StackFrame> frame;  // Of its one branch target.
};

class MemberWriter {
 public:
  explicit MemberWriter(AddedConstants& constants) : constants_(constants), support_(constants) {}

  AddedMembers for_object() {
    return {{member(kStatic, kOwner, "Stable"), member(kStatic, kOwnersTables[0].field, "Stable"),
             member(kStatic, kOwnersTables[1].field, "Stable"), member(kStatic, kRows, "Stable")},
            {member(kStatic, kSelf, "ForceInline", self()),
             member(kStatic, kAdoptOwner, "DontInline", adopt_owner()),
             member(kStatic, kLookUp, "", look_up()), member(kStatic, kAtSeat, "", at_seat()),
             member(kStatic, kLookUpAfresh, "DontInline", look_up_afresh()),
             member(kStatic | kNative, kAllocate)}};
  }

  AddedMembers for_thread() {
    return {
        {member(kAddedFlags | kTransient, kThreadCounters), member(kAddedFlags | kTransient, kThreadSeat)}};
  }

 private:
  uint16_t current_thread() {
    return constants_.method(kThreadClass, "currentThread", "()Ljava/lang/Thread;");
  }

  ValueType any_object() { return {ValueType::object, constants_.class_name(kObjectClass)}; }

  // Until the first Thread is constructed there is one thread, and it is null.
  Body self() {
    Assembler code;
    const Label done = code.new_label();
    code.op(kGetstatic, support_.owner).op(kDup).branch(kIfnull, done);
    code.op(kPop).op(kInvokestatic, current_thread());
    code.bind(done).op(kAreturn);
    return {code, StackFrame{code.offset_of(done), {}, {any_object()}}};
  }

  Body adopt_owner() {
    Assembler code;
    const Label done = code.new_label();
    code.op(kGetstatic, support_.owner).branch(kIfnonnull, done);
    code.op(kInvokestatic, current_thread()).op(kPutstatic, support_.owner);
    code.bind(done).op(kReturn);
    return {code, StackFrame{code.offset_of(done)}};
  }

  void get_of_thread(Assembler& code, AddedMember field) {
    code.op(kInvokestatic, current_thread());
    code.op(kGetfield, constants_.field(kThreadClass, field.name, field.descriptor));
  }

  // Replaces the pages on the stack with their element for the id, or jumps with some object there.
  static void index_pages(Assembler& code, Label missing) {
    const auto push_page = [&] { code.local(kIload, 0).push(kPageBits).op(kIushr); };
    code.op(kDup).branch(kIfnull, missing).op(kDup).op(kArraylength);
    push_page();
    code.branch(kIfIcmple, missing);
    push_page();
    code.op(kAaload).op(kDup).branch(kIfnull, missing);
    code.local(kIload, 0).push(kPageSize - 1).op(kIand).op(kAaload).op(kDup).branch(kIfnull, missing);
  }

  StackFrame when_missing(Assembler& code, Label missing) {
    code.bind(missing).op(kPop);
    while (code.offset() <= kMostBytesInlinedAnywhere) code.op(kNop);
    return {code.offset_of(missing), {{ValueType::integer}}, {any_object()}};
  }

  Body at_seat() {
    Assembler code;
    const Label missing = code.new_label();
    index_pages(code.op(kGetstatic, object_field(constants_, kRows)), missing);
    get_of_thread(code.op(kCheckcast, constants_.class_name("[[J")), kThreadSeat);
    // The mask spares a check of the range.
    code.push(kSeatCount - 1).op(kIand).op(kAaload).op(kAreturn);
    const StackFrame frame = when_missing(code, missing);
    code.op(kAconstNull).op(kAreturn);
    return {code, frame};
  }

  Body look_up() {
    Assembler code;
    const Label missing = code.new_label();
    get_of_thread(code, kThreadCounters);
    index_pages(code, missing);
    const StackFrame frame = when_missing(code.op(kAreturn), missing);
    code.op(kInvokestatic, current_thread()).local(kIload, 0);
    code.op(kInvokestatic, object_method(constants_, kAllocate)).op(kAreturn);
    return {code, frame};
  }

  Body look_up_afresh() {
    Assembler code;
    code.local(kIload, 0).op(kInvokestatic, support_.look_up).op(kAreturn);
    return {code};
  }

  // Each under its names in JDK 8 and later. Hidden keeps a method out of stack traces.
  Output annotations(const std::string& hint) {
    std::vector<std::string> types{"Ljava/lang/invoke/LambdaForm$Hidden;",
                                   "Ljdk/internal/vm/annotation/Hidden;"};
    if (!hint.empty()) {
      types.insert(types.end(),
                   {"Ljava/lang/invoke/" + hint + ";", "Ljdk/internal/vm/annotation/" + hint + ";"});
    }
    Output out;
    out.u16(types.size());
    for (const std::string& type : types) out.u16(constants_.utf8(type)).u16(0);
    return out;
  }

  Output code_of(Body& body) {
    constexpr int kStack = 4;
    constexpr int kLocals = 1;
    StackMapWriter frames({}, "", constants_);
    if (body.frame) frames.add(*body.frame);
    body.code.link();
    Output out;
    out.u16(kStack).u16(kLocals).u32(body.code.offset()).append(body.code.bytes()).u16(0);
    return out.u16(1).attribute(support_.stack_map_table, frames.finish().bytes());
  }

  Output member(uint16_t flags, AddedMember names, const std::string& hint = "",
                std::optional<Body> body = {}) {
    Output out;
    out.u16(flags).u16(constants_.utf8(names.name)).u16(constants_.utf8(names.descriptor)).u16(body ? 2 : 1);
    out.attribute(constants_.utf8("RuntimeVisibleAnnotations"), annotations(hint).bytes());
    return body ? out.attribute(constants_.utf8("Code"), code_of(*body).bytes()) : out;
  }

  AddedConstants& constants_;
  Support support_;
};

}  // namespace

Support::Support(AddedConstants& constants)
    : owner(object_field(constants, kOwner)),
      owners_tables{object_field(constants, kOwnersTables[0].field),
                    object_field(constants, kOwnersTables[1].field)},
      self(object_method(constants, kSelf)),
      at_seat(object_method(constants, kAtSeat)),
      look_up(object_method(constants, kLookUp)),
      look_up_afresh(object_method(constants, kLookUpAfresh)),
      adopt_owner(object_method(constants, kAdoptOwner)),
      long_array(constants.class_name("[J")),
      throwable(constants.class_name("java/lang/Throwable")),
      stack_map_table(constants.utf8("StackMapTable")) {}

AddedMembers members_to_add(std::string_view class_name, AddedConstants& constants) {
  if (class_name == kObjectClass) return MemberWriter(constants).for_object();
  if (class_name == kThreadClass) return MemberWriter(constants).for_thread();
  return {};
}

}  // namespace hotline::jvm
