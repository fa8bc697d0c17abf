#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/hotspot/vm/settings.h"

namespace hotline::hotspot {

// A field of one of the JDK's own classes, which are never unloaded. Both names are literals.
struct JavaField {
  std::string_view holder;  // As in "java/lang/Thread".
  std::string_view name;
};

// Reads objects on the Java heap, while the collector may be moving them. Each read of a field checks the
// class of its object. Throws BadStructure.
class JavaObjects {
 public:
  JavaObjects(const Vm& vm, const Settings& settings) : vm_(vm), settings_(settings) {}

  // From now on objects are read from there, and not from the live process. Their classes still are.
  void read_from(const Memory& heap) { heap_ = &heap; }

  // Each searches the classes of the boot loader.
  Address boot_class(std::string_view name) const;
  uint32_t instance_size(std::string_view name) const;
  uint32_t offset_of(const JavaField& field);

  // What one of the VM's own structures refers to, directly or through an OopHandle.
  Address referent(Address structure, Field field, bool is_handle) const;
  Address class_of(Address object) const;
  std::string name_of_class(Address klass) const;
  std::string class_name_of(Address object) const;

  // Where `object` has the field. Nothing if this release's class lacks it.
  std::optional<Address> find(Address object, const JavaField& field);
  template <typename T>
  T value(Address object, const JavaField& field) {
    return read<T>(place_of(object, field));
  }
  // 0 for null.
  Address reference(Address object, const JavaField& field) { return reference_at(place_of(object, field)); }
  Address reference_at(Address place) const;
  // Of a String, in UTF-8; empty for null.
  std::string text_of(Address string);

 private:
  struct Fields {
    Address klass = 0;
    absl::flat_hash_map<std::string, uint32_t> offsets;
  };

  template <typename T>
  T read(Address address) const {
    const std::optional<T> found = heap_->read<T>(address);
    if (!found) throw BadStructure();
    return *found;
  }
  std::optional<uint32_t> offset_in(const Fields& fields, std::string_view name) const;
  Address place_of(Address object, const JavaField& field);
  Address uncoloured(Address reference) const;
  Fields read_fields(Address klass) const;

  const Vm& vm_;
  const Settings& settings_;
  const Memory* heap_ = &vm_.memory;
  absl::flat_hash_map<std::string_view, Fields> classes_;
};

// For JavaField: the VM adds fields of its own to some classes. They have no names, only an order.
inline constexpr std::string_view kFifthInjectedField = "<injected 5>";

}  // namespace hotline::hotspot
