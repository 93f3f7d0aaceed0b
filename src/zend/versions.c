/* Objects whose properties are taken out while no task uses them. The engine reads and writes a defined property in place, but asks the
 * object's handlers about an undefined one. Ours first have the running task's values put in. */

#include "engine.h"

#include "SAPI.h"
#include "ext/spl/spl_array.h"
#include "ext/spl/spl_dllist.h"
#include "ext/spl/spl_observer.h"

#include <link.h>
#include <sys/mman.h>

static zend_object_handlers trapping;
static ap_trap_listeners listeners;

bool ap_is_trapped(const zend_object *object)
{
    return object->handlers == &trapping;
}

static zval *read_property(zend_object *object, zend_string *name, int type, void **cache, zval *result)
{
    listeners.touched(object);
    return zend_std_read_property(object, name, type, cache, result);
}

static zval *write_property(zend_object *object, zend_string *name, zval *value, void **cache)
{
    listeners.touched(object);
    return zend_std_write_property(object, name, value, cache);
}

static zval *get_property_ptr_ptr(zend_object *object, zend_string *name, int type, void **cache)
{
    listeners.touched(object);
    return zend_std_get_property_ptr_ptr(object, name, type, cache);
}

static int has_property(zend_object *object, zend_string *name, int check, void **cache)
{
    listeners.touched(object);
    return zend_std_has_property(object, name, check, cache);
}

static void unset_property(zend_object *object, zend_string *name, void **cache)
{
    listeners.touched(object);
    zend_std_unset_property(object, name, cache);
}

static HashTable *get_properties(zend_object *object)
{
    listeners.touched(object);
    return zend_std_get_properties(object);
}

static HashTable *get_properties_for(zend_object *object, zend_prop_purpose purpose)
{
    listeners.touched(object);
    return zend_std_get_properties_for(object, purpose);
}

static zend_object *clone_obj(zend_object *object)
{
    listeners.touched(object);
    return zend_objects_clone_obj(object);
}

static int compare(zval *left, zval *right)
{
    zval *both[] = {left, right};

    for (int side = 0; side < 2; side++) {
        if (Z_TYPE_P(both[side]) == IS_OBJECT && ap_is_trapped(Z_OBJ_P(both[side]))) {
            listeners.touched(Z_OBJ_P(both[side]));
        }
    }
    return zend_std_compare_objects(left, right);
}

static void free_obj(zend_object *object)
{
    listeners.freed(object);
    zend_object_std_dtor(object);
}

/* What is in place. The engine's function would call get_properties() if it found ours. */
static HashTable *get_present_gc(zend_object *object, zval **values, int *count)
{
    object->handlers = &std_object_handlers;
    HashTable *table = zend_std_get_gc(object, values, count);
    object->handlers = &trapping;
    return table;
}

static void add_to_buffer(void *buffer, void *value)
{
    zend_get_gc_buffer_add_zval(buffer, value);
}

static HashTable *get_gc(zend_object *object, zval **values, int *count)
{
    HashTable *table = get_present_gc(object, values, count);
    zend_get_gc_buffer *buffer = zend_get_gc_buffer_create();

    for (int index = 0; index < *count; index++) {
        add_to_buffer(buffer, *values + index);
    }
    listeners.each_absent(object, add_to_buffer, buffer);
    zend_get_gc_buffer_use(buffer, values, count);
    return table;
}

/* Gives the protection of the page that has the standard handlers, or zero if they are in another library. */
static int find_protection(struct dl_phdr_info *library, size_t size, void *page_mask)
{
    uintptr_t address = (uintptr_t) &std_object_handlers.compare;
    int protection = 0;

    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        uintptr_t start = library->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO && address >= start && address < (end & (uintptr_t) page_mask)) {
            return PROT_READ;
        }
        if (segment->p_type == PT_LOAD && address >= start && address < end) {
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
        }
    }
    return protection;
}

/* The engine asks only the left side of == for a handler, so the standard handlers need ours too. False if they cannot be changed. */
bool ap_prepare_traps(ap_trap_listeners given)
{
    uintptr_t size = sysconf(_SC_PAGESIZE);
    zend_object_compare_t volatile *standard = (zend_object_compare_t *) &std_object_handlers.compare;
    void *page = (void *) ((uintptr_t) standard & -size);
    int protection = dl_iterate_phdr(find_protection, (void *) -size);

    listeners = given;
    trapping = std_object_handlers;
    trapping.read_property = read_property;
    trapping.write_property = write_property;
    trapping.get_property_ptr_ptr = get_property_ptr_ptr;
    trapping.has_property = has_property;
    trapping.unset_property = unset_property;
    trapping.get_properties = get_properties;
    trapping.get_properties_for = get_properties_for;
    trapping.clone_obj = clone_obj;
    trapping.compare = compare;
    trapping.free_obj = free_obj;
    trapping.get_gc = get_gc;
    if (!protection || mprotect(page, size, protection | PROT_WRITE)) {
        return false;
    }
    *standard = compare;
    mprotect(page, size, protection);
    return true;
}

bool ap_can_trap(const zend_object *object)
{
#ifdef IS_OBJ_LAZY_PROXY
    if (zend_object_is_lazy(object)) {
        return false;
    }
#endif
    return (object->handlers == &std_object_handlers || ap_is_trapped(object)) && object->ce->type == ZEND_USER_CLASS
        && !(OBJ_FLAGS(object) & IS_OBJ_FREE_CALLED);
}

void ap_set_trapped(zend_object *object, bool is_trapped)
{
    object->handlers = is_trapped ? &trapping : &std_object_handlers;
}

bool ap_is_command_line(void)
{
    return !strcmp(sapi_module.name, "cli") || !strcmp(sapi_module.name, "phpdbg");
}

/* The JIT's code cannot be trusted with an undefined property. It may assign to one without asking, or loop for ever on reading one. */
bool ap_may_run_jit(void)
{
    const char *mode = zend_ini_string(ZEND_STRL("opcache.jit"), 0);
    const char *name = ap_is_command_line() ? "opcache.enable_cli" : "opcache.enable";
    const zend_ini_entry *enabled = zend_hash_str_find_ptr(EG(ini_directives), name, strlen(name));

    return mode && strcasecmp(mode, "disable") && zend_ini_long(ZEND_STRL("opcache.jit_buffer_size"), 0)
        && enabled && enabled->value && zend_ini_parse_bool(enabled->value);
}

/* foreach reads the properties of such an object in place, from one round to the next. */
bool ap_has_hooks(const zend_object *object)
{
#ifdef ZEND_ACC_VIRTUAL
    return object->ce->num_hooked_props > 0;
#else
    return false;
#endif
}

/* The object that has the properties, which for a lazy one is known only once it is initialised. NULL if that has thrown. */
zend_object *ap_initialize(zend_object *object)
{
#ifdef IS_OBJ_LAZY_PROXY
    while (object && zend_object_is_lazy(object)) {
        object = zend_lazy_object_init(object);
    }
#endif
    return object;
}

void ap_note_undefined(zend_object *object)
{
    HT_FLAGS(object->properties) |= HASH_FLAG_HAS_EMPTY_IND;
}

/* A reference lists each typed property that has it. */
void ap_list_in_reference(zend_property_info *property, zval *value, bool is_listed)
{
    if (!ZEND_TYPE_IS_SET(property->type)) {
        return;
    }
    if (is_listed) {
        ZEND_REF_ADD_TYPE_SOURCE(Z_REF_P(value), property);
    } else if (ZEND_REF_HAS_TYPE_SOURCES(Z_REF_P(value))) {
        ZEND_REF_DEL_TYPE_SOURCE(Z_REF_P(value), property);
    }
}

/* Visits the objects and arrays that an object has for the running task. */
void ap_each_member(zend_object *object, ap_visitor visit, void *data)
{
    zval *values;
    int count;

    if (ap_is_trapped(object)) {
        listeners.touched(object);
    }
    HashTable *table = (ap_is_trapped(object) ? get_present_gc : object->handlers->get_gc)(object, &values, &count);

    ap_each_node(values, count, visit, data);
    if (table && !(GC_FLAGS(table) & GC_IMMUTABLE)) {
        visit(data, table);
    }
}

/* Visits the objects and arrays in the variables of the running calls. */
void ap_each_variable(ap_visitor visit, void *data)
{
    for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
        const zend_function *function = frame->func;

        if (!function) {
            continue;
        }
        if (Z_TYPE(frame->This) == IS_OBJECT) {
            visit(data, Z_OBJ(frame->This));
        }
        if (!ZEND_USER_CODE(function->type)) {
            ap_each_node(ZEND_CALL_ARG(frame, 1), ZEND_CALL_NUM_ARGS(frame), visit, data);
        } else if (ZEND_CALL_INFO(frame) & ZEND_CALL_HAS_SYMBOL_TABLE) {
            /* Its own slots are stale while it includes a file. */
            visit(data, frame->symbol_table);
        } else {
            ap_each_node(ZEND_CALL_VAR_NUM(frame, 0), function->op_array.last_var, visit, data);
        }
    }
}

/* Visits the references and objects that a closure has captured. */
void ap_each_captured(zend_object *closure, ap_visitor visit, void *data)
{
    const zend_function *function = zend_get_closure_method_def(closure);
    bool has_any = function->type == ZEND_USER_FUNCTION && function->op_array.static_variables && !(function->common.fn_flags & ZEND_ACC_FAKE_CLOSURE);
    HashTable *variables = has_any ? ZEND_MAP_PTR_GET(function->op_array.static_variables_ptr) : NULL;
    zval *value;

    if (variables) {
        ZEND_HASH_FOREACH_VAL(variables, value) {
            if (Z_ISREF_P(value) || Z_TYPE_P(value) == IS_OBJECT) {
                visit(data, value);
            }
        } ZEND_HASH_FOREACH_END();
    }
}

/* One of PHP's own objects that only holds values. Its state is beyond our handlers, but cloning it runs no PHP code. */
static bool is_container(const zval *value)
{
    const zend_class_entry *class = Z_TYPE_P(value) == IS_OBJECT ? Z_OBJCE_P(value) : NULL;

    return class && class->type == ZEND_INTERNAL_CLASS && (class == zend_standard_class_def || class == spl_ce_ArrayObject
        || class == spl_ce_SplObjectStorage || instanceof_function(class, spl_ce_SplDoublyLinkedList));
}

/* The value has just been copied from a property. If it is such an object, and nothing else has it, it becomes a clone. */
void ap_separate_container(zval *value)
{
    if (is_container(value) && Z_REFCOUNT_P(value) == 2) {
        zend_object *original = Z_OBJ_P(value);

        Z_OBJ_P(value) = original->handlers->clone_obj(original);
        GC_DELREF(original);
    }
}

/* PHP's own heap is dropped whole when the request ends. On another, a cycle that we have kept alive until then would stay. */
void ap_collect_late_cycles(void)
{
    if (!is_zend_mm() && !CG(unclean_shutdown)) {
        gc_collect_cycles();
    }
}
