/* What PHP offers only as macros or inline functions, or spells differently from version to version. */

#include "php.h"
#include "php_ini.h"
#include "php_network.h"
#include "zend_attributes.h"
#include "zend_closures.h"
#include "zend_enum.h"
#include "zend_exceptions.h"
#include "zend_extensions.h"
#include "zend_fibers.h"
#include "zend_generators.h"
#include "zend_interfaces.h"
#include "zend_observer.h"
#include "zend_weakrefs.h"
#include "ext/pdo/php_pdo_driver.h"
#include "ext/spl/spl_exceptions.h"
#include "ext/standard/basic_functions.h"
#include "ext/standard/file.h"
#include "ext/standard/info.h"
#ifdef AP_MYSQLND
#include "ext/mysqlnd/mysqlnd.h"
#endif

typedef struct ap_fiber ap_fiber;
typedef void *(*ap_fiber_main)(ap_fiber *fiber);

void ap_name_bottom_frame(void);
ap_fiber *ap_fiber_create(ap_fiber_main run, ap_fiber_main died);
void ap_fiber_free(ap_fiber *fiber, bool idle);
void ap_switch(void *context);
bool ap_can_switch(void);
void ap_disown_suspended_code(void);
bool ap_bailed_out(void);
void ap_handle_interrupt(void);

zend_executor_globals *ap_executor(void);
zend_long ap_memory_limit(void);
HashTable *ap_functions(void);
HashTable *ap_classes(void);

void ap_call_closure(zend_object *closure, zval *result, uint32_t count, zval *args, HashTable *named);
void ap_call_closure_from_function(zend_object *closure, zval *result, zval *argument);
void ap_raise(zend_object *exception);
zend_object *ap_take_exception(void);
void ap_mark_sensitive(zend_function *function, uint32_t position);
void ap_queue_shutdown_function(zend_function *function);
void ap_on_exit_opcode(void (*callback)(void));
void *ap_take_persistent(const char *kind, bool (*accept)(void *));
void ap_new_string(zval *target, const char *bytes, size_t length);
void ap_array_set(HashTable *array, zend_string *key, zval *value);
void *ap_object_alloc(void);
void *ap_allocate(size_t size);
char *ap_strdup(const char *text);
void ap_free(void *memory);
php_stream *ap_stream(zval *value);
void ap_free_closed_stream(php_stream *stream);
void ap_set_resolver_error(void *state, int error);
