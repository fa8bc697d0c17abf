#include "runtimes/hotspot/vm/layout.h"

namespace hotline::hotspot {
namespace {

constexpr int kOldestRelease = 8;

struct Conventions {
  int since_release;
  int bytecode_pointer_slot;  // cpu/x86/frame_x86.hpp
  uint8_t excluded_bytes;     // share/code/compressedStream.hpp, and from 20 share/utilities/unsigned5.hpp
};

constexpr Conventions kConventions[] = {
    {20, -8, 1},
    {9, -8, 0},
    {8, -7, 0},
};

const Conventions& conventions_of(int release) {
  return *std::ranges::find_if(kConventions, [&](const auto& row) { return release >= row.since_release; });
}

// The first of `symbols` that the library has, as a variable of a word at most.
Field unexported(const ElfFile& libjvm, VmStructs::Names symbols) {
  for (const std::string_view symbol : symbols) {
    const std::optional<ElfSymbol> found = libjvm.find_symbol(symbol);
    if (found && found->size <= sizeof(Address)) {
      return {.offset = static_cast<uint32_t>(raw(found->address)),
              .size = static_cast<uint8_t>(found->size)};
    }
  }
  return {};
}

ConstantPoolLayout::Entries cache_entries(const VmStructs& vm, std::string_view kind, std::string_view type) {
  if (const Field array = vm.find_field({fmt::format("ConstantPoolCache::_resolved_{}_entries", kind)})) {
    return {array, vm.field({fmt::format("{}::_cpool_index", type)}), vm.size({type})};
  }
  Field low_half = vm.field({"ConstantPoolCacheEntry::_indices"});
  low_half = {.offset = low_half.offset, .size = 2};
  return {{}, low_half, vm.size({"ConstantPoolCacheEntry"})};
}

}  // namespace

// Before JDK 9 the VM had version numbers of its own, and JDK 8's was 25.
int release_of(const VmStructs& vm, uint64_t bias, const VmMemory& memory) {
  const int major = memory.get(bias, vm.variable({"Abstract_VM_Version::_vm_major_version"}));
  const bool is_old = major <= 25 && !vm.find_variable({"Abstract_VM_Version::_vm_security_version"});
  const int release = is_old ? major - 17 : major;
  if (release < kOldestRelease) fail("it is JDK {}, and Hotline reads {} and later", release, kOldestRelease);
  return release;
}

CodeHeapLayout::CodeHeapLayout(const VmStructs& vm)
    : only_heap(vm.find_variable({"CodeCache::_heap"})),
      heaps(only_heap ? Field{} : vm.variable({"CodeCache::_heaps"})),
      list_length(vm.field({"GrowableArrayBase::_len", "GenericGrowableArray::_len"})),
      list_items(vm.field({"GrowableArray<int>::_data"})),
      memory(vm.field({"CodeHeap::_memory"})),
      segment_map(vm.field({"CodeHeap::_segmap"})),
      log2_segment_size(vm.field({"CodeHeap::_log2_segment_size"})),
      reserved_start(vm.field({"VirtualSpace::_low_boundary"})),
      reserved_end(vm.field({"VirtualSpace::_high_boundary"})),
      committed_end(vm.field({"VirtualSpace::_high"})),
      block_segments(vm.field({"HeapBlock::Header::_length"})),
      block_is_used(vm.field({"HeapBlock::Header::_used"})),
      block_size(vm.size({"HeapBlock"})) {}

BlobLayout::BlobLayout(const VmStructs& vm)
    : name(vm.field({"CodeBlob::_name"})),
      kind(vm.find_field({"CodeBlob::_kind"})),
      frame_words(vm.field({"CodeBlob::_frame_size"})),
      code_start(vm.field({"CodeBlob::_code_begin", "CodeBlob::_code_offset"})),
      code_end(vm.field({"CodeBlob::_data_offset"})),
      method(vm.field({"nmethod::_method", "CompiledMethod::_method"})),
      compile_id(vm.field({"nmethod::_compile_id"})),
      level(vm.field({"nmethod::_comp_level"})),
      deopt_handler(vm.field({"nmethod::_deopt_handler_offset", "nmethod::_deopt_handler_entry_offset",
                              "CompiledMethod::_deopt_handler_begin", "nmethod::_deoptimize_offset"})),
      deopt_method_handle_handler(
          vm.find_field({"nmethod::_deopt_mh_handler_offset", "CompiledMethod::_deopt_mh_handler_begin",
                         "nmethod::_deoptimize_mh_offset"})),
      original_pc_offset(vm.field({"nmethod::_orig_pc_offset"})),
      pc_records(vm.field({"nmethod::_scopes_pcs_offset"})),
      scopes(vm.field({"nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin"})),
      oop_maps(vm.field({"CodeBlob::_oop_maps"})),
      oop_map_count(vm.field({"ImmutableOopMapSet::_count", "OopMapSet::_om_count"})),
      immutable_data(vm.find_field({"nmethod::_immutable_data"})),
      mutable_data(vm.find_field({"CodeBlob::_mutable_data"})),
      record_pc(vm.field({"PcDesc::_pc_offset"})),
      record_scope(vm.field({"PcDesc::_scope_decode_offset"})),
      record_size(vm.size({"PcDesc"})) {
  if (immutable_data) {
    immutable_size = vm.field({"nmethod::_immutable_data_size"});
  } else {
    dependencies = vm.field({"nmethod::_dependencies_offset"});
  }
  if (mutable_data) {
    mutable_size = vm.field({"CodeBlob::_mutable_data_size"});
    relocation_size = vm.field({"CodeBlob::_relocation_size"});
  } else {
    size = vm.field({"CodeBlob::_size"});
    metadata = vm.field({"nmethod::_metadata_offset"});
  }
}

InterpreterLayout::InterpreterLayout(const VmStructs& vm)
    : queue(vm.variable({"AbstractInterpreter::_code"})),
      queue_start(vm.field({"StubQueue::_stub_buffer"})),
      queue_size(vm.field({"StubQueue::_queue_end"})),
      codelet_size(vm.field({"InterpreterCodelet::_size"})),
      codelet_name(vm.field({"InterpreterCodelet::_description"})),
      codelet_bytecode(vm.field({"InterpreterCodelet::_bytecode"})) {}

MethodLayout::MethodLayout(const VmStructs& vm)
    : const_method(vm.field({"Method::_constMethod"})),
      code(vm.field({"Method::_code"})),
      constants(vm.field({"ConstMethod::_constants"})),
      words(vm.field({"ConstMethod::_constMethod_size"})),
      flags(vm.field({"ConstMethod::_flags._flags", "ConstMethod::_flags"})),
      code_size(vm.field({"ConstMethod::_code_size"})),
      name_index(vm.field({"ConstMethod::_name_index"})),
      signature_index(vm.field({"ConstMethod::_signature_index"})),
      header_size(vm.size({"ConstMethod"})) {}

ClassLayout::ClassLayout(const VmStructs& vm)
    : name(vm.field({"Klass::_name"})),
      super(vm.field({"Klass::_super"})),
      constants(vm.field({"InstanceKlass::_constants"})),
      methods(vm.field({"InstanceKlass::_methods"})),
      source_file_index(vm.find_field({"InstanceKlass::_source_file_name_index"})),
      field_table(vm.find_field({"InstanceKlass::_fields"})),
      field_count(field_table ? vm.field({"InstanceKlass::_java_fields_count"}) : Field{}),
      field_stream(field_table ? Field{} : vm.field({"InstanceKlass::_fieldinfo_stream"})),
      mirror(vm.field({"Klass::_java_mirror"})),
      class_in_mirror(vm.variable({"java_lang_Class::_klass_offset"})),
      mirror_is_handle(vm.type_of({"Klass::_java_mirror"}) == "OopHandle"),
      instance_size(vm.find_field({"Klass::_layout_helper"})),
      loader(vm.field({"Klass::_class_loader_data", "InstanceKlass::_class_loader_data"})),
      next_of_loader(vm.find_field({"Klass::_next_link"})),
      first_of_loader(vm.find_field({"ClassLoaderData::_klasses"})),
      object_class(vm.find_variable({"vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"})),
      symbol_length(vm.field({"Symbol::_length"})),
      symbol_text(vm.field({"Symbol::_body"})),
      breakpoints(vm.find_field({"InstanceKlass::_breakpoints"})),
      breakpoint_next(vm.find_field({"BreakpointInfo::_next"})),
      breakpoint_index(vm.find_field({"BreakpointInfo::_bci"})),
      breakpoint_name(vm.find_field({"BreakpointInfo::_name_index"})),
      breakpoint_signature(vm.find_field({"BreakpointInfo::_signature_index"})),
      breakpoint_opcode(vm.find_field({"BreakpointInfo::_orig_bytecode"})) {}

ConstantPoolLayout::ConstantPoolLayout(const VmStructs& vm)
    : holder(vm.field({"ConstantPool::_pool_holder"})),
      tags(vm.field({"ConstantPool::_tags"})),
      cache(vm.field({"ConstantPool::_cache"})),
      source_file_index(vm.find_field({"ConstantPool::_source_file_name_index"})),
      references(vm.find_field({"ConstantPool::_reference_map"})),
      cache_references(references ? Field{} : vm.field({"ConstantPoolCache::_reference_map"})),
      class_slots_hold_indexes(vm.find_field({"ConstantPool::_resolved_klasses"})),
      header_size(vm.size({"ConstantPool"})),
      cache_header_size(vm.size({"ConstantPoolCache"})),
      fields(cache_entries(vm, "field", "ResolvedFieldEntry")),
      methods(cache_entries(vm, "method", "ResolvedMethodEntry")),
      call_sites(cache_entries(vm, "indy", "ResolvedIndyEntry")) {
  vm.field({"ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index"});
}

ThreadLayout::ThreadLayout(const VmStructs& vm)
    : first(vm.find_variable({"Threads::_thread_list"})),
      os_thread(vm.field({"JavaThread::_osthread", "Thread::_osthread"})),
      id(vm.field({"OSThread::_thread_id"})),
      object(vm.field({"JavaThread::_threadObj"})),
      anchor(vm.field({"JavaThread::_anchor"})),
      object_is_handle(vm.type_of({"JavaThread::_threadObj"}) == "OopHandle"),
      anchor_sp(vm.field({"JavaFrameAnchor::_last_Java_sp"})),
      anchor_pc(vm.field({"JavaFrameAnchor::_last_Java_pc"})),
      anchor_fp(vm.field({"JavaFrameAnchor::_last_Java_fp"})),
      call_wrapper_anchor(vm.field({"JavaCallWrapper::_anchor"})),
      mounted(vm.find_field({"JavaThread::_vthread"})),
      allocated_bytes(vm.find_field({"Thread::_allocated_bytes"})),
      size(vm.size({"JavaThread"})),
      own_name(vm.field({"NamedThread::_name"})) {
  if (first) {
    next = vm.field({"JavaThread::_next"});
  } else {
    list = vm.variable({"ThreadsSMRSupport::_java_thread_list"});
    list_length = vm.field({"ThreadsList::_length"});
    list_items = vm.field({"ThreadsList::_threads"});
  }
}

LockLayout::LockLayout(const VmStructs& vm)
    : pending_monitor(
          vm.find_field({"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"})),
      owner_id(vm.find_field({"JavaThread::_monitor_owner_id"})),
      stack_base(vm.find_field({"JavaThread::_stack_base", "Thread::_stack_base"})),
      stack_size(vm.find_field({"JavaThread::_stack_size", "Thread::_stack_size"})),
      lock_stack(vm.find_field({"JavaThread::_lock_stack"})),
      lock_stack_top(vm.find_field({"LockStack::_top"})),
      lock_stack_base(vm.find_field({"LockStack::_base[0]"})),
      object(vm.find_field({"ObjectMonitor::_object"})),
      owner(vm.find_field({"ObjectMonitor::_owner"})),
      stack_locker(vm.find_field({"ObjectMonitor::_stack_locker"})),
      colours{{vm.find_variable({"ZGlobalsForVMStructs::_instance_p"}),
               vm.find_field(
                   {"ZGlobalsForVMStructs::_ZPointerLoadBadMask", "ZGlobalsForVMStructs::_ZAddressBadMask"})},
              {vm.find_variable({"XGlobalsForVMStructs::_instance_p"}),
               vm.find_field({"XGlobalsForVMStructs::_XAddressBadMask"})}} {}

ObjectLayout::ObjectLayout(const VmStructs& vm)
    : base(vm.variable(
          {"CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base"})),
      shift(vm.variable(
          {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift"})),
      class_base(
          vm.variable({"CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
                       "Universe::_narrow_klass._base"})),
      class_shift(
          vm.variable({"CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift",
                       "Universe::_narrow_klass._shift"})) {}

FlagLayout::FlagLayout(const VmStructs& vm)
    : table(vm.variable({"JVMFlag::flags", "Flag::flags"})),
      count(vm.variable({"JVMFlag::numFlags", "Flag::numFlags"})),
      name(vm.field({"JVMFlag::_name", "Flag::_name"})),
      value(vm.field({"JVMFlag::_addr", "Flag::_addr"})),
      type(vm.find_field({"JVMFlag::_type", "Flag::_type"})),
      attributes(vm.find_field({"JVMFlag::_flags", "Flag::_flags"})),
      size(vm.size({"JVMFlag", "Flag"})) {}

CounterLayout::CounterLayout(const VmStructs& vm)
    : prologue(vm.variable({"PerfMemory::_prologue"})),
      first_entry(vm.field({"PerfDataPrologue::entry_offset"})),
      entry_count(vm.field({"PerfDataPrologue::num_entries"})),
      entry_size(vm.field({"PerfDataEntry::entry_length"})),
      entry_name(vm.field({"PerfDataEntry::name_offset"})),
      entry_value(vm.field({"PerfDataEntry::data_offset"})),
      heap(vm.variable({"Universe::_collectedHeap"})),
      collections(vm.field({"CollectedHeap::_total_collections"})),
      is_collecting(vm.field({"CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"})) {}

Layout::Layout(const VmStructs& vm, const ElfFile& libjvm, int release)
    : release(release),
      bytecode_pointer_slot(conventions_of(release).bytecode_pointer_slot),
      excluded_bytes(conventions_of(release).excluded_bytes),
      heap(vm),
      blob(vm),
      interpreter(vm),
      method(vm),
      klass(vm),
      pool(vm),
      thread(vm),
      lock(vm),
      object(vm),
      flag(vm),
      counter(vm),
      call_stub_return(vm.variable({kCallStubReturn})),
      java_command(vm.variable({"Arguments::_java_command"})),
      // The collector frees compiled code since the sweeper went, in JDK 20.
      code_cycles(unexported(
          libjvm, {release >= 20 ? "_ZN9CodeCache9_gc_epochE" : "_ZN14NMethodSweeper11_traversalsE"})),
      redefinitions(unexported(
          libjvm, {"_ZN11JvmtiExport19_redefinition_countE", "_ZN11JvmtiExport22_has_redefined_a_classE"})),
      stub_list(unexported(libjvm, {"_ZN12StubCodeDesc5_listE"})) {}

}  // namespace hotline::hotspot
