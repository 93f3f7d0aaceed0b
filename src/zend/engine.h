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

/* mysqlnd.c */
void ap_guard_mysqlnd(void);
void ap_read_mysqlnd_outcome(MYSQLND_CONN_DATA *connection, MYSQLND_STMT_DATA *statement, zval *outcome);
void ap_put_mysqlnd_outcome(MYSQLND_CONN_DATA *connection, MYSQLND_STMT_DATA *statement, zval *outcome);
#endif

/* These move a global into a local variable, and back. */
#define AP_SAVE(name, global) __typeof__(global) name = global; memset(&global, 0, sizeof global);
#define AP_RESTORE(name, global) global = name;

/* date.c */
typedef struct {
	int64_t seconds, microseconds;
	/* The clocks of the date's own zone. */
	int64_t year, month, day, second_of_day;
} ap_date;
bool ap_read_date(zend_object *object, ap_date *date);
void ap_declare_private_int(zend_class_entry *class, const char *name, size_t length);

typedef struct ap_fiber ap_fiber;
typedef void *(*ap_fiber_main)(ap_fiber *fiber);

void ap_declare_fibers(void);
void ap_suit_xdebug(void);
ap_fiber *ap_fiber_create(ap_fiber_main run, ap_fiber_main died);
void ap_fiber_free(ap_fiber *fiber, bool idle);
void ap_switch(void *context);
size_t ap_stack_left(void);
bool ap_runs_within(const void *address);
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
zend_object *ap_object_at(uint32_t handle);
void ap_push_pointer(void *stack, void *pointer);
void ap_new_string(zval *target, const char *bytes, size_t length);
void ap_array_set(HashTable *array, zend_string *key, zval *value);
void *ap_object_alloc(void);
zend_object *ap_enum_case(zend_class_entry *class, const char *name);
void *ap_allocate(size_t size);
char *ap_strdup(const char *text);
void ap_free(void *memory);
php_stream *ap_stream(zval *value);
php_stream *ap_plain_stream(zval *value);
php_stream *ap_filtered_stream(zval *value);
int ap_process_pipes(zval *value, zend_resource ***pipes);
void ap_unlist_stream(php_stream *stream);
void ap_free_closed_stream(php_stream *stream);
void ap_close_persistent_stream(php_stream *stream);
void ap_set_resolver_error(void *state, int error);
int ap_pipe_descriptor(php_stream *stream);
pid_t ap_pipe_child(void *file);
void ap_clear_last_error(void);
void ap_end_task(void);
void ap_declare_property(zend_class_entry *owner, const char *name, size_t length, uint32_t mask, const char *class,
    size_t class_length, uint32_t flags);
zval *ap_claim_slot(zend_object *object, uint32_t index);
int ap_pollable_descriptor(zval *value, bool *has_buffered);
void ap_on_interrupt(void (*callback)(void));

/* globals.c */

typedef void (*ap_visitor)(void *data, void *item);

bool ap_is_marked(void);
bool ap_can_switch(void);
bool ap_can_switch_plainly(void);
bool ap_is_including_once(void);
bool ap_is_in_finally(const zend_execute_data *frame, const zend_execute_data *outermost);
bool ap_survey_stack(bool trusts_notes, bool *is_in_callback, ap_visitor visit, void *data);
void ap_each_file_included_once(ap_visitor visit, void *data);
void ap_each_guard(ap_visitor visit, void *data);
void ap_each_autoload(ap_visitor visit, void *data);
void ap_each_declaration(ap_visitor visit, void *data);
void ap_claim_autoload(zend_string *name);
void ap_mark_autoload(zend_string *name, bool is_marked);
void ap_unmark_constants(void);
zend_string *ap_hide_class(zend_string *name);
void ap_show_class(zend_string *name, zend_string *alias);
zend_class_entry *ap_linked_class(zend_string *name);
int ap_output_level(void);
void *ap_output_at(int level);
void ap_output_lift(int level);
void ap_output_push(void *buffer);
void ap_output_end(void);
zend_property_info *ap_find_property(zend_class_entry *class, zend_string *name);
const char *ap_property_obstacle(zend_property_info *property);
zval *ap_property_slot(zend_property_info *property, zend_object *object);
zval *ap_property_default(zend_property_info *property, zend_object *object);
void ap_copy_property(zval *target, zval *source, bool keeps_reference);
void ap_swap_property(zend_property_info *property, zend_object *object, zval *slot, zval *value, bool is_for_good);
void ap_convert_arguments(zend_execute_data *frame);
void ap_detach_argument(zval *argument, zval *original);
void ap_assign_argument(zval *original, zval *argument);

/* settings.c */

void ap_find_settings(void);
zend_ini_entry *ap_ini_entry(const char *name, size_t length);
void ap_set_ini(zend_ini_entry *entry, zend_string *value);
const char *ap_time_zone(void);
const char *ap_configured_time_zone(void);
void ap_set_time_zone(zend_string *name);
void ap_set_locale(int category, zend_string *name);
zend_string *ap_directory(void);
void ap_set_directory(zend_string *path);

/* recursion.c */

bool ap_is_called_by_traversal(const zend_execute_data *frame);
bool ap_is_traversing(void);
bool ap_is_serializing(void);
bool ap_is_object(zend_refcounted *node);
void ap_each_traversed(ap_visitor visit, void *data);
void ap_each_asked(ap_visitor visit, void *data);
void ap_each_node(zval *first, size_t count, ap_visitor visit, void *data);
size_t ap_each_child(zend_refcounted *node, ap_visitor visit, void *data);
uint32_t ap_marks(zend_refcounted *node);
bool ap_is_entered(zend_refcounted *node);
void ap_set_marks(zend_refcounted *node, uint32_t marks);
void ap_share_node(zend_refcounted *node, zval *target);

/* versions.c */

typedef struct ap_trap_listeners {
    void (*touched)(zend_object *object);
    void (*freed)(zend_object *object);
    /* Visits the values that are not in place. */
    void (*each_absent)(zend_object *object, ap_visitor visit, void *data);
} ap_trap_listeners;

bool ap_prepare_traps(ap_trap_listeners listeners);
bool ap_can_trap(const zend_object *object);
bool ap_is_trapped(const zend_object *object);
void ap_set_trapped(zend_object *object, bool is_trapped);
bool ap_is_command_line(void);
bool ap_may_run_jit(void);
void ap_note_undefined(zend_object *object);
void ap_list_in_reference(zend_property_info *property, zval *value, bool is_listed);
void ap_each_member(zend_object *object, ap_visitor visit, void *data);
void ap_each_variable(ap_visitor visit, void *data);
void ap_each_captured(zend_object *closure, ap_visitor visit, void *data);
void ap_separate_container(zval *value);
bool ap_has_hooks(const zend_object *object);
zend_object *ap_initialize(zend_object *object);
void ap_collect_late_cycles(void);
