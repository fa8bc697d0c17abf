# Run by php_builds.sh in PHP's configured source. Two builds share every object but those that know which
# registers the VM keeps: $(ZTS) has the hybrid VM by gcc, and $(CALL) the call VM by clang.
include Makefile

# libtool would take as long as the compiler does. Its .lo files are plain objects here.
LIBTOOL = sh -c 'shift 2; exec "$$@"' -
CFLAGS_CLEAN := $(filter-out -W% -O%,$(CFLAGS_CLEAN)) -w -fPIC -pipe
EXTRA_CFLAGS = -DHAVE_GCC_GLOBAL_REGS=1
COMPILE = $(COMMON_FLAGS) $(CFLAGS_CLEAN) -DZEND_ENABLE_STATIC_TSRMLS_CACHE=1

executor = Zend/zend_execute
jit = ext/opcache/jit/zend_jit ext/opcache/jit/zend_jit_vm_helpers
core = $(filter-out $(executor).lo,$(PHP_GLOBAL_OBJS))
opcache = $(filter-out $(jit:=.lo),$(shared_objects_opcache))
apache = $(patsubst %.c,%.lo,$(wildcard sapi/apache2handler/*.c))
# libphp.so is for a program to link, and libphp8.4.so for Apache to load.
files = bin/php bin/php-cgi lib/libphp.so lib/libphp8.4.so lib/opcache.so

# The longest first.
builds: $(executor).lo $(executor).call $(foreach build,$(ZTS) $(CALL),$(files:%=$(build)/%))

# The rest may be slow, but the executor and what it calls most must use registers as a real build's do.
$(executor).lo Zend/zend_execute_API.lo Zend/zend_hash.lo Zend/zend_alloc.lo $(lastword $(jit)).lo: \
  private EXTRA_CFLAGS += -O1
$(executor).call $(lastword $(jit)).call: private CALL_CFLAGS = -O1
%.call: %.c
	clang $(COMPILE) $(CALL_CFLAGS) -Iext/opcache -Iext/opcache/jit/ir -DIR_TARGET_X64 -DIR_PHP -c $< -o $@
$(apache): %.lo: %.c
	$(CC) $(COMPILE) $(APACHE_FLAGS) -c $< -o $@

# gcc takes these by itself, in the files that include them first.
%.h.gch: %.h
	$(CC) $(COMPILE) $(EXTRA_CFLAGS) -c $< -o $@
$(core) $(opcache): | main/php.h.gch Zend/zend.h.gch

define build
$1/bin/php: $(PHP_CLI_OBJS) $(PHP_BINARY_OBJS)
$1/bin/php-cgi: $(PHP_CGI_OBJS) $(PHP_FASTCGI_OBJS) $(PHP_BINARY_OBJS)
$1/lib/libphp.so: $(PHP_SAPI_OBJS)
$1/lib/libphp8.4.so: $(apache) main/internal_functions.lo
$1/bin/php $1/bin/php-cgi $1/lib/libphp.so $1/lib/libphp8.4.so: $(executor).$2 $(core)
$1/lib/opcache.so: $(jit:=.$2) $(opcache)
$(files:%=$1/%):
	$(CC) $$(if $$(filter %.so,$$@),-shared -s,-rdynamic) $$^ $(EXTRA_LIBS) -o $$@
endef
$(eval $(call build,$(ZTS),lo))
$(eval $(call build,$(CALL),call))
