#pragma once

#include <string>
#include <string_view>

// From the spellings of a class file to the names that a Java programmer knows. Every argument is
// modified UTF-8, as class files and the JVM hold it, and every result is UTF-8.

namespace hotline::java {

// Malformed bytes become U+FFFD.
std::string from_modified_utf8(std::string_view text);

// "java/util/Map$Entry" is "java.util.Map$Entry", and "[[I" is "int[][]". A hidden class loses what
// differs from run to run: "App$$Lambda$14+0x00007f1c2c001200" is "App$$Lambda".
std::string class_name(std::string_view internal_name);

// "java/util/Map" is in "java.util", and "App" in "(default package)".
std::string package_name(std::string_view internal_class_name);

// "[Ljava/lang/String;" is "java.lang.String[]". A malformed descriptor stays as it is.
std::string type_name(std::string_view descriptor);

// "(I[J)V" is "(int, long[])". A malformed descriptor stays as it is.
std::string parameter_list(std::string_view method_descriptor);

// "java.util.HashMap.get", or "java.util.ArrayList.remove(int)" when `overloaded`: the class file has
// another method of that name.
std::string method_name(std::string_view internal_class_name, std::string_view name,
                        std::string_view method_descriptor, bool overloaded);

// A SourceFile attribute under its package's folders, "java/util/HashMap.java"; empty without one.
std::string source_file_path(std::string_view internal_class_name, std::string_view source_file);

}  // namespace hotline::java
