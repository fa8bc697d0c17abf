file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hotline_agent(libhotline-malloc ${sources})
# Every allocation passes through it, by tail calls, in any build. The compiler must not turn its code into
# calls of malloc or memcpy.
target_compile_options(libhotline-malloc PRIVATE -O2 -fno-builtin -fno-exceptions -fno-stack-protector
                       -fsized-deallocation -ftls-model=initial-exec)
# cpp_forms.cpp counts and edits the dynamic symbols.
target_link_options(libhotline-malloc PRIVATE LINKER:--hash-style=both,-z,separate-code,-z,now)
