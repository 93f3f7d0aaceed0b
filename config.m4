dnl For PIE, and for phpize && ./configure && make && make install. The build itself is cargo's.

PHP_ARG_ENABLE([async-pool], [whether to enable async_pool], [AS_HELP_STRING([--enable-async-pool], [Enable async_pool])], [yes])

AC_PATH_PROG([CARGO], [cargo])
AS_IF([test -z "$CARGO"], [AC_MSG_ERROR([async_pool needs Rust 1.89 or later, and cargo is not on the PATH])])

dnl phpize makes these folders, and complains if there are none.
PHP_ADD_BUILD_DIR([modules])

dnl configure writes a Makefile for C over ours, so ours is put back. The copy also outlives phpize --clean.
AS_IF([grep -qs cargo Makefile], [cp Makefile Makefile.kept])
AC_CONFIG_COMMANDS_POST([
  cp Makefile.kept Makefile
  echo "PHP_CONFIG ?= $PHP_CONFIG" >configured.mk
])
