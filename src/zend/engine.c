#include "engine.h"

#include <pthread.h>
#include <resolv.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "ext/json/php_json.h"
#include "ext/pcre/php_pcre.h"
#include "ext/standard/proc_open.h"

/* Fibers */

struct ap_fiber {
    zend_fiber_context context; /* first, so that a fiber's address is its context's */
    zend_vm_stack stack;
    ap_fiber_main run, died;
};

static zend_function bottom_frame = {ZEND_INTERNAL_FUNCTION};

/* From PHP 8.4 exit is a function. These are its handlers before and after Xdebug's start-up. */
static zif_handler stock_exit, xdebug_exit;

static zend_internal_function *exit_function(void)
{
    return zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("exit"));
}

void ap_declare_fibers(void)
{
    /* A warning is prefixed with the running function's name, and crashes if there is none. */
    bottom_frame.common.function_name = zend_string_init_interned(ZEND_STRL("{task}"), true);
    stock_exit = exit_function() ? exit_function()->handler : NULL;
}

size_t ap_stack_left(void)
{
    static __thread void *main_end;
    zend_fiber_context *context = EG(current_fiber_context);
    pthread_attr_t attributes;
    size_t size;

    if (context != EG(main_fiber_context)) {
#ifdef ZEND_CHECK_STACK_LIMIT
        return (char *) __builtin_frame_address(0) - (char *) zend_fiber_stack_limit(context->stack) + EG(reserved_stack_size);
#else
        /* The struct is private, and begins with the stack's lowest address. PHP 8.2 gets no more changes. */
        return (char *) __builtin_frame_address(0) - *(char **) context->stack;
#endif
    }
    if (!main_end && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &main_end, &size);
        pthread_attr_destroy(&attributes);
#ifndef __GLIBC__
        /* For the first thread, musl reports only what the stack has grown to so far. The program's name lies at its top. */
        struct rlimit limit;
        if (gettid() == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
            main_end = (char *) getauxval(AT_EXECFN) + PATH_MAX - MIN(limit.rlim_cur, 1 << 30);
        }
#endif
    }
    return (char *) __builtin_frame_address(0) - (char *) main_end;
}

/* Xdebug copies the name of the running file when a fiber starts, and crashes if no PHP code is running. */
static void lend_file_name(zend_fiber_context *context)
{
    if (!zend_get_executed_filename_ex()) {
        EG(filename_override) = bottom_frame.common.function_name;
    }
}

static void take_file_name_back(zend_fiber_context *from, zend_fiber_context *to)
{
    if (EG(filename_override) == bottom_frame.common.function_name) {
        EG(filename_override) = NULL;
    }
}

static bool has_xdebug;

/* On exit Xdebug ends its profile, which crashes on a fiber's stack. The end of the request does it instead. */
static bool must_hide_exit(void)
{
    return has_xdebug && EG(current_fiber_context) != EG(main_fiber_context);
}

static ZEND_NAMED_FUNCTION(exit_beside_xdebug)
{
    (must_hide_exit() ? stock_exit : xdebug_exit)(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

/* Observers run in order of registration, so this must come after Xdebug's start-up. */
void ap_suit_xdebug(void)
{
    has_xdebug = zend_hash_str_exists(&module_registry, ZEND_STRL("xdebug"));
    if (has_xdebug) {
        zend_observer_fiber_init_register(lend_file_name);
        zend_observer_fiber_switch_register(take_file_name_back);
        if (stock_exit && exit_function()) {
            xdebug_exit = exit_function()->handler;
            exit_function()->handler = exit_beside_xdebug;
        }
    }
}

static void free_vm_stack(zend_fiber_context *context)
{
    for (zend_vm_stack page = ((ap_fiber *) context)->stack, previous; page; page = previous) {
        previous = page->prev;
        efree(page);
    }
    ((ap_fiber *) context)->stack = NULL;
}

static ZEND_STACK_ALIGNED void fiber_entry(zend_fiber_transfer *transfer)
{
    ap_fiber *fiber = (ap_fiber *) EG(current_fiber_context);

    EG(vm_stack) = NULL;
    EG(active_fiber) = NULL;
    EG(current_execute_data) = NULL;
    EG(jit_trace_num) = 0;
#ifdef ZEND_CHECK_STACK_LIMIT
    EG(stack_base) = zend_fiber_stack_base(fiber->context.stack);
    EG(stack_limit) = zend_fiber_stack_limit(fiber->context.stack);
#endif
    zend_first_try {
        zend_vm_stack stack = zend_vm_stack_new_page(ZEND_FIBER_VM_STACK_SIZE, NULL);
        zend_execute_data *frame = (zend_execute_data *) stack->top;

        fiber->stack = EG(vm_stack) = stack;
        EG(vm_stack_top) = stack->top + ZEND_CALL_FRAME_SLOT;
        EG(vm_stack_end) = stack->end;
        EG(vm_stack_page_size) = ZEND_FIBER_VM_STACK_SIZE;
        memset(frame, 0, sizeof *frame);
        frame->func = &bottom_frame;
        EG(current_execute_data) = frame;

        transfer->context = fiber->run(fiber);
        transfer->flags = 0;
        fiber->context.cleanup = free_vm_stack;
    } zend_catch {
        transfer->context = fiber->died(fiber);
        transfer->flags = ZEND_FIBER_TRANSFER_FLAG_BAILOUT;
    } zend_end_try();
}

/* Returns NULL, with an exception pending, if the stack cannot be mapped. */
ap_fiber *ap_fiber_create(ap_fiber_main run, ap_fiber_main died)
{
    ap_fiber *fiber = pecalloc(1, sizeof *fiber, true);

    zend_fiber_init_context(&fiber->context, &bottom_frame, fiber_entry, EG(fiber_stack_size));
    if (!fiber->context.stack) {
        free(fiber);
        return NULL;
    }
    fiber->run = run;
    fiber->died = died;
    return fiber;
}

/* The engine has already unmapped a dead fiber. Frames on a busy one may be referenced, so they stay in the heap. */
void ap_fiber_free(ap_fiber *fiber, bool idle)
{
    if (fiber->context.status != ZEND_FIBER_STATUS_DEAD) {
        fiber->context.cleanup = idle ? free_vm_stack : NULL;
        zend_fiber_destroy_context(&fiber->context);
    }
    free(fiber);
}

/* Globals that one call sets, for itself or for a later one, and that the engine's own switch leaves alone. */
#define CALL_GLOBALS(X) \
    X(exception, EG(exception)) \
    X(opline, EG(opline_before_exception)) \
    X(error_handling, EG(error_handling)) \
    X(exception_class, EG(exception_class)) \
    X(fake_scope, EG(fake_scope)) \
    X(compare, BG(user_compare_fci)) \
    X(compare_cache, BG(user_compare_fci_cache)) \
    X(serialize_lock, BG(serialize_lock)) \
    X(serialize, BG(serialize)) \
    X(unserialize, BG(unserialize)) \
    X(opening, FG(user_stream_current_filename)) \
    X(awaits_child, FG(pclose_wait)) \
    X(error_type, PG(last_error_type)) \
    X(error_message, PG(last_error_message)) \
    X(error_file, PG(last_error_file)) \
    X(error_line, PG(last_error_lineno)) \
    X(json_error, JSON_G(error_code)) \
    X(regex_error, PCRE_G(error_code)) \
    X(tokens, BG(strtok_string)) \
    X(tokens_rest, BG(strtok_last)) \
    X(tokens_length, BG(strtok_len))

static void clear_string(zend_string **string)
{
    if (*string) {
        zend_string_release(*string);
        *string = NULL;
    }
}

void ap_clear_last_error(void)
{
    clear_string(&PG(last_error_message));
    clear_string(&PG(last_error_file));
    PG(last_error_type) = PG(last_error_lineno) = 0;
}

static zend_never_inline void clear_leftovers(void)
{
    ap_clear_last_error();
    clear_string(&BG(strtok_string));
    JSON_G(error_code) = PCRE_G(error_code) = 0;
}

/* Fields of one width are tested together. */
#define LEFTOVER_POINTERS ((uintptr_t) PG(last_error_message) | (uintptr_t) BG(strtok_string))
#define LEFTOVER_NUMBERS (JSON_G(error_code) | PCRE_G(error_code))

/* What a task's calls have left for its later ones must not reach the next task. */
void ap_end_task(void)
{
    if (UNEXPECTED(LEFTOVER_POINTERS || LEFTOVER_NUMBERS)) {
        clear_leftovers();
    }
}

static zend_never_inline ZEND_COLD void pass_bailout_on(void)
{
    EG(active_fiber) = NULL;
    zend_bailout();
}

static zend_always_inline void jump(void *context)
{
    zend_fiber_transfer transfer;

    transfer.context = context;
    transfer.flags = 0;
    ZVAL_NULL(&transfer.value);
    zend_fiber_switch_context(&transfer);
    if (UNEXPECTED(transfer.flags & ZEND_FIBER_TRANSFER_FLAG_BAILOUT)) {
        pass_bailout_on();
    }
}

static zend_never_inline void jump_with_globals(void *context)
{
    CALL_GLOBALS(AP_SAVE)
    jump(context);
    CALL_GLOBALS(AP_RESTORE)
}

void ap_switch(void *context)
{
    uintptr_t pointers = (uintptr_t) EG(exception) | (uintptr_t) EG(fake_scope) | BG(user_compare_fci).size
        | (uintptr_t) FG(user_stream_current_filename) | LEFTOVER_POINTERS;
    unsigned numbers = EG(error_handling) | BG(serialize_lock) | BG(serialize).level | BG(unserialize).level | FG(pclose_wait) | LEFTOVER_NUMBERS;

    if (UNEXPECTED(pointers | numbers)) {
        jump_with_globals(context);
    } else {
        jump(context);
    }
}

/* Whether the running code is that Fiber's, or that of a Fiber which it has started or resumed. The address may be stale. */
bool ap_runs_within(const void *address)
{
    zend_fiber *fiber = EG(active_fiber);

    while (fiber && fiber != address) {
        fiber = fiber->caller && fiber->caller->kind == zend_ce_fiber ? zend_fiber_from_context(fiber->caller) : NULL;
    }
    return fiber != NULL;
}

static bool is_running(zend_generator *generator)
{
    while (generator->node.parent) {
        generator = generator->node.parent;
    }
    return generator->flags & ZEND_GENERATOR_CURRENTLY_RUNNING;
}

/* Destructing a generator or a Fiber that an abandoned task is inside would run that task's code. */
void ap_disown_suspended_code(void)
{
    for (uint32_t handle = 1; handle < EG(objects_store).top; handle++) {
        zend_object *object = EG(objects_store).object_buckets[handle];

        if (IS_OBJ_VALID(object) && (object->ce == zend_ce_generator
                ? is_running((zend_generator *) object)
                : object->ce == zend_ce_fiber && ((zend_fiber *) object)->caller)) {
            GC_ADD_FLAGS(object, IS_OBJ_DESTRUCTOR_CALLED);
        }
    }
}

bool ap_bailed_out(void)
{
    return CG(unclean_shutdown);
}

/* What the VM does between two opcodes when a signal or the time limit has asked for its attention. */
void ap_handle_interrupt(void)
{
    zend_atomic_bool_store_ex(&EG(vm_interrupt), false);
    if (zend_atomic_bool_load_ex(&EG(timed_out))) {
        zend_timeout();
    } else if (zend_interrupt_function) {
        zend_interrupt_function(EG(current_execute_data));
    }
}

/* Globals */

zend_executor_globals *ap_executor(void)
{
#ifdef ZTS
    return TSRMG_FAST_BULK(executor_globals_offset, zend_executor_globals *);
#else
    return &executor_globals;
#endif
}

zend_long ap_memory_limit(void)
{
    return PG(memory_limit);
}

HashTable *ap_functions(void)
{
    return CG(function_table);
}

HashTable *ap_classes(void)
{
    return CG(class_table);
}

/* Calls and exceptions */

static zend_execute_data *user_frame(void)
{
    zend_execute_data *frame = EG(current_execute_data);

    return frame && frame->func && ZEND_USER_CODE(frame->func->type) ? frame : NULL;
}

void ap_call_closure(zend_object *closure, zval *result, uint32_t count, zval *args, HashTable *named)
{
    zend_fcall_info_cache target = {0};
    zend_fcall_info call = {.size = sizeof call, .retval = result, .params = args, .param_count = count, .named_params = named};

    closure->handlers->get_closure(closure, &target.called_scope, &target.function_handler, &target.object, false);
    zend_call_function(&call, &target);
}

/* The same in half the instructions, for one argument or none. Only from an internal function of a running script. */
void ap_call_closure_from_function(zend_object *closure, zval *result, zval *argument)
{
    const uint32_t unusual = ZEND_ACC_DEPRECATED | ZEND_ACC_FAKE_CLOSURE | ZEND_ACC_CALL_VIA_TRAMPOLINE;
    uint32_t kind = ZEND_CALL_TOP_FUNCTION | ZEND_CALL_DYNAMIC | ZEND_CALL_CLOSURE, trace = EG(jit_trace_num);
    zend_class_entry *scope;
    zend_function *function;
    zend_object *this;

    closure->handlers->get_closure(closure, &scope, &function, &this, false);
    if (UNEXPECTED(function->type != ZEND_USER_FUNCTION || function->common.fn_flags & unusual
            || QUICK_ARG_SHOULD_BE_SENT_BY_REF(function, 1) || EG(exception) || EG(fake_scope) || ZEND_OBSERVER_ENABLED)) {
        return ap_call_closure(closure, result, argument != NULL, argument, NULL);
    }
    zend_execute_data *frame = zend_vm_stack_push_call_frame(
        this ? kind | ZEND_CALL_HAS_THIS : kind, function, argument != NULL, this ? (void *) this : scope);
    if (argument) {
        ZVAL_COPY(ZEND_CALL_ARG(frame, 1), argument);
    }
    GC_ADDREF(closure);
    ZVAL_UNDEF(result);
    zend_init_func_execute_data(frame, &function->op_array, result);
    zend_execute_ex(frame);
    EG(jit_trace_num) = trace;
    zend_vm_stack_free_call_frame(frame);
}

static bool is_exit(zend_object *exception)
{
    return zend_is_unwind_exit(exception) || zend_is_graceful_exit(exception);
}

/* Throws and takes the reference. An exit is never replaced or wrapped. Unlike the engine's throw, this needs no frame. */
void ap_raise(zend_object *exception)
{
    zend_object *pending = EG(exception);

    if (pending && is_exit(pending)) {
        OBJ_RELEASE(exception);
        return;
    }
    EG(exception) = exception;
    if (user_frame() && user_frame()->opline != EG(exception_op)) {
        zend_rethrow_exception(user_frame());
    }
    if (pending && is_exit(exception)) {
        OBJ_RELEASE(pending);
    } else if (pending) {
        zend_exception_set_previous(exception, pending);
    }
}

zend_object *ap_take_exception(void)
{
    zend_object *exception = EG(exception);

    EG(exception) = NULL;
    if (exception && user_frame() && user_frame()->opline == EG(exception_op)) {
        user_frame()->opline = EG(opline_before_exception);
    }
    return exception;
}

void ap_mark_sensitive(zend_function *function, uint32_t position)
{
    zend_add_parameter_attribute(function, position, zend_ce_sensitive_parameter->name, 0);
}

/* The end of the script */

void ap_queue_shutdown_function(zend_function *function)
{
    php_shutdown_function_entry entry;

    memset(&entry, 0, sizeof entry);
#if PHP_VERSION_ID < 80500
    entry.fci.size = sizeof entry.fci;
#endif
    entry.fci_cache.function_handler = function;
    append_user_shutdown_function(&entry);
}

#ifdef ZEND_EXIT
static void (*exit_callback)(void);
static user_opcode_handler_t next_exit_handler;

/* Does the opcode's work where making its operand into text can throw, which calls the exit off. */
static bool print_risky_status(zend_execute_data *execute_data)
{
    const zend_op *opline = EX(opline);
    zval *operand = zend_get_zval_ptr(opline, opline->op1_type, &opline->op1, execute_data), *status = operand;

    if (!operand) {
        return false;
    }
    ZVAL_DEREF(status);
    if (Z_ISUNDEF_P(status)) {
        zend_error(E_WARNING, "Undefined variable $%s", ZSTR_VAL(EX(func)->op_array.vars[EX_VAR_TO_NUM(opline->op1.var)]));
    } else if (Z_TYPE_P(status) == IS_ARRAY || Z_TYPE_P(status) == IS_OBJECT) {
        zend_print_zval(status, 0);
    } else {
        return false;
    }
    if (opline->op1_type & (IS_TMP_VAR | IS_VAR)) {
        zval_ptr_dtor_nogc(operand);
    }
    return true;
}

static int exit_handler(zend_execute_data *execute_data)
{
    bool has_printed = print_risky_status(execute_data);

    if (EG(exception)) {
        return ZEND_USER_OPCODE_CONTINUE;
    }
    exit_callback();
    int action = next_exit_handler && !must_hide_exit() ? next_exit_handler(execute_data) : ZEND_USER_OPCODE_DISPATCH;
    if (has_printed) {
        zend_throw_unwind_exit();
    }
    return has_printed ? ZEND_USER_OPCODE_CONTINUE : action;
}
#endif

/* From PHP 8.4 exit is a function, and this does nothing. */
void ap_on_exit_opcode(void (*callback)(void))
{
#ifdef ZEND_EXIT
    exit_callback = callback;
    if (zend_get_user_opcode_handler(ZEND_EXIT) != exit_handler) {
        next_exit_handler = zend_get_user_opcode_handler(ZEND_EXIT);
        zend_set_user_opcode_handler(ZEND_EXIT, exit_handler);
    }
#endif
}

/* Takes a persistent resource of that kind off the engine's list without closing it. NULL if `accept` takes none. */
void *ap_take_persistent(const char *kind, bool (*accept)(void *))
{
    zend_string *key;
    zend_resource *resource;

    ZEND_HASH_FOREACH_STR_KEY_PTR(&EG(persistent_list), key, resource) {
        void *taken = resource->ptr;
        const char *own = zend_rsrc_list_get_rsrc_type(resource);

        if (key && own && !strcmp(own, kind) && accept(taken)) {
            resource->ptr = NULL;
            zend_hash_del(&EG(persistent_list), key);
            return taken;
        }
    } ZEND_HASH_FOREACH_END();
    return NULL;
}

/* Values and memory */

/* The object with that handle, or NULL. */
zend_object *ap_object_at(uint32_t handle)
{
    zend_object *object = handle && handle < EG(objects_store).top ? EG(objects_store).object_buckets[handle] : NULL;

    return IS_OBJ_VALID(object) ? object : NULL;
}

void ap_push_pointer(void *stack, void *pointer)
{
    zend_ptr_stack_push(stack, pointer);
}

void ap_new_string(zval *target, const char *bytes, size_t length)
{
    ZVAL_STRINGL_FAST(target, bytes, length);
}

void ap_array_set(HashTable *array, zend_string *key, zval *value)
{
    zend_symtable_update(array, key, value);
}

/* An object without properties, after one pointer. A size that is known here makes the allocation cheaper. */
void *ap_object_alloc(void)
{
    return emalloc(sizeof(void *) + sizeof(zend_object));
}

/* The engine makes a case at its first use, and refuses to while it compiles. Xdebug dumps objects on a compile error. */
zend_object *ap_enum_case(zend_class_entry *class, const char *name)
{
    bool is_compiling = CG(in_compilation);

    CG(in_compilation) = false;
    zend_object *found = zend_enum_get_case_cstr(class, name);
    CG(in_compilation) = is_compiling;
    return found;
}

void *ap_allocate(size_t size)
{
    return emalloc(size);
}

char *ap_strdup(const char *text)
{
    return estrdup(text);
}

void ap_free(void *memory)
{
    efree(memory);
}

/* The open stream that a value holds, or NULL. */
php_stream *ap_stream(zval *value)
{
    bool is_stream = Z_TYPE_P(value) == IS_RESOURCE
        && (Z_RES_TYPE_P(value) == php_file_le_stream() || Z_RES_TYPE_P(value) == php_file_le_pstream());

    return is_stream ? Z_RES_VAL_P(value) : NULL;
}

/* As ap_stream(), for a file or memory that has no filter and no other user. A call on it never waits. */
php_stream *ap_plain_stream(zval *value)
{
    php_stream *stream = Z_TYPE_P(value) == IS_RESOURCE && Z_RES_TYPE_P(value) == php_file_le_stream() ? Z_RES_VAL_P(value) : NULL;

    if (!stream || stream->in_free || stream->readfilters.head || stream->writefilters.head || stream->flags & PHP_STREAM_FLAG_NO_SEEK) {
        return NULL;
    }
    return stream->ops == &php_stream_stdio_ops || stream->ops == &php_stream_memory_ops || stream->ops == &php_stream_temp_ops ? stream : NULL;
}

/* The stream that a value's filter is on, or NULL. */
php_stream *ap_filtered_stream(zval *value)
{
    bool is_filter = Z_TYPE_P(value) == IS_RESOURCE && Z_RES_TYPE_P(value) == php_file_le_stream_filter();
    php_stream_filter *filter = is_filter ? Z_RES_VAL_P(value) : NULL;

    return filter && filter->chain ? filter->chain->stream : NULL;
}

/* The pipes of a value's process, some of which may be NULL. Returns their number. */
int ap_process_pipes(zval *value, zend_resource ***pipes)
{
    if (Z_TYPE_P(value) != IS_RESOURCE || Z_RES_TYPE_P(value) != zend_fetch_list_dtor_id("process")) {
        return 0;
    }
    php_process_handle *process = Z_RES_VAL_P(value);
    *pipes = process->pipes;
    return process->npipes;
}

static int holds(zval *entry, void *pointer)
{
    return Z_RES_P(entry)->ptr == pointer ? ZEND_HASH_APPLY_REMOVE : ZEND_HASH_APPLY_KEEP;
}

/* Takes a stream off the list of persistent resources. That frees it, unless it is protected. */
void ap_unlist_stream(php_stream *stream)
{
    zend_hash_apply_with_argument(&EG(persistent_list), holds, stream);
}

/* Frees a stream whose resource has been closed without it. */
void ap_free_closed_stream(php_stream *stream)
{
    php_stream_free(stream, PHP_STREAM_FREE_RSRC_DTOR
        | (stream->is_persistent ? PHP_STREAM_FREE_CLOSE_PERSISTENT : PHP_STREAM_FREE_CLOSE));
}

/* As fclose() does it, with the resources that any task has for it. */
void ap_close_persistent_stream(php_stream *stream)
{
	zend_resource *resource;

	stream->in_free = 2;
	ZEND_HASH_FOREACH_PTR(&EG(regular_list), resource) {
		if (resource->ptr == stream) {
			zend_list_close(resource);
		}
	} ZEND_HASH_FOREACH_END();
	ap_unlist_stream(stream);
	stream->in_free = 0;
	stream->res = NULL;
	ap_free_closed_stream(stream);
}

void ap_set_resolver_error(void *state, int error)
{
    ((res_state) state)->res_h_errno = error;
}

/* The descriptor of a stream on a pipe or a terminal, or -1. */
int ap_pipe_descriptor(php_stream *stream)
{
    php_socket_t descriptor = -1;

    if (php_stream_is(stream, PHP_STREAM_IS_STDIO) && stream->flags & PHP_STREAM_FLAG_NO_SEEK) {
        stream->ops->cast(stream, PHP_STREAM_AS_FD_FOR_SELECT, (void **) &descriptor);
    }
    return descriptor;
}

/* The process that popen() has started, or 0. glibc keeps it after the file and its table of functions, and musl after the descriptor. */
pid_t ap_pipe_child(void *file)
{
#ifdef __GLIBC__
    return *(pid_t *) ((char *) file + sizeof(FILE) + sizeof(void *));
#else
    struct { void *buffers_and_functions[15]; int descriptor; pid_t child; } *start = file;

    return start->descriptor == fileno(file) ? start->child : 0;
#endif
}

/* Properties */

/* A typed property with no default. Its type is the mask, and the class if that has a name. */
void ap_declare_property(zend_class_entry *owner, const char *name, size_t length, uint32_t mask, const char *class,
    size_t class_length, uint32_t flags)
{
    zend_type type = ZEND_TYPE_INIT_MASK(mask);
    zval none;

    if (class_length) {
        type = (zend_type) ZEND_TYPE_INIT_CLASS(zend_string_init_interned(class, class_length, true), false, mask);
    }
    ZVAL_UNDEF(&none);
    zend_declare_typed_property(owner, zend_string_init_interned(name, length, true), &none, flags, NULL, type);
}

/* The slot of a declared property that has no value yet, for the caller to fill. */
zval *ap_claim_slot(zend_object *object, uint32_t index)
{
    Z_PROP_FLAG_P(OBJ_PROP_NUM(object, index)) = 0;
    return OBJ_PROP_NUM(object, index);
}

/* Interrupts */

static void (*interrupt_callback)(void);
static void (*next_interrupt_function)(zend_execute_data *);

static void interrupt_function(zend_execute_data *frame)
{
    interrupt_callback();
    if (next_interrupt_function) {
        next_interrupt_function(frame);
    }
}

void ap_on_interrupt(void (*callback)(void))
{
    interrupt_callback = callback;
    if (zend_interrupt_function != interrupt_function) {
        next_interrupt_function = zend_interrupt_function;
        zend_interrupt_function = interrupt_function;
    }
}

/* The descriptor on which a value's stream can be polled, or -1. A stream of the script's own wrapper runs PHP code for this. */
int ap_pollable_descriptor(zval *value, bool *has_buffered)
{
    php_stream *stream = ap_stream(value);
    php_socket_t descriptor = -1;

    if (!stream || php_stream_cast(stream, PHP_STREAM_AS_FD_FOR_SELECT | PHP_STREAM_CAST_INTERNAL, (void *) &descriptor, 0) != SUCCESS
            || !ap_stream(value)) {
        return -1;
    }
    *has_buffered = stream->writepos > stream->readpos;
    return descriptor;
}
