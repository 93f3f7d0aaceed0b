/* The parts of PHP's global state that are each task's own. */

#include "engine.h"

/* The running stack */

static zend_always_inline bool is_magic(const zend_execute_data *frame)
{
    const zend_function *function = frame->func;
    const zend_class_entry *class;

    if (Z_TYPE(frame->This) != IS_OBJECT || !((class = Z_OBJCE(frame->This))->ce_flags & ZEND_ACC_USE_GUARDS)) {
        return false;
    }
    return function == class->__get || function == class->__set || function == class->__isset || function == class->__unset;
}

static bool is_at_include_once(const zend_execute_data *frame)
{
    return frame && frame->func && ZEND_USER_CODE(frame->func->type) && frame->opline && frame->opline->opcode == ZEND_INCLUDE_OR_EVAL
        && frame->opline->extended_value & (ZEND_INCLUDE_ONCE | ZEND_REQUIRE_ONCE);
}

static zend_always_inline bool is_included_once(const zend_execute_data *frame)
{
    return ZEND_CALL_INFO(frame) & ZEND_CALL_CODE && frame->func && is_at_include_once(frame->prev_execute_data);
}

static zend_always_inline bool is_autoloading(void)
{
    return EG(in_autoload) && zend_hash_num_elements(EG(in_autoload)) > 0;
}

static zend_never_inline bool has_mark_from(const zend_execute_data *frame)
{
    for (; frame; frame = frame->prev_execute_data) {
        if (is_magic(frame) || is_included_once(frame) || ap_is_called_by_traversal(frame)) {
            return true;
        }
    }
    return false;
}

/* Most stacks have no frame of such a kind. The main script's own file has no caller, and the engine calls a magic method from C.
 * A traversal calls from C too, and is never the first frame of a task. */
static zend_always_inline bool is_marked(void)
{
    zend_execute_data *frame = EG(current_execute_data);

    if (UNEXPECTED(EG(in_autoload)) && is_autoloading()) {
        return true;
    }
    for (; frame && frame->prev_execute_data; frame = frame->prev_execute_data) {
        if (UNEXPECTED(ZEND_CALL_INFO(frame) & (ZEND_CALL_CODE | ZEND_CALL_TOP))
                && UNEXPECTED(ZEND_CALL_INFO(frame) & (ZEND_CALL_CODE | Z_TYPE_MASK)
                    || (frame->prev_execute_data->prev_execute_data && ap_is_called_by_traversal(frame)))) {
            return has_mark_from(frame);
        }
    }
    return frame && UNEXPECTED(Z_TYPE(frame->This) == IS_OBJECT) && has_mark_from(frame);
}

/* Whether the running code is inside a magic property method, an autoloader, a file that is included once or a traversal. */
bool ap_is_marked(void)
{
    return is_marked();
}

/* The engine hides that it is compiling from an error handler. A fatal error leaves these as they were. */
static zend_never_inline bool is_compiling(void)
{
    HashTable *checks = CG(delayed_variance_obligations);

    return (CG(active_op_array) || CG(current_linking_class) || (checks && zend_hash_num_elements(checks) > 0)) && !CG(unclean_shutdown);
}

/* Whether the engine is at work on something whose globals cannot be set aside, or has been. */
static zend_always_inline bool may_be_busy(void)
{
    return UNEXPECTED(CG(in_compilation)) || UNEXPECTED(OG(running))
        || UNEXPECTED((uintptr_t) CG(active_op_array) | (uintptr_t) CG(current_linking_class) | (uintptr_t) CG(delayed_variance_obligations));
}

/* The compiler, output handlers and the check of a class's signatures keep their state in globals. */
bool ap_can_switch(void)
{
    if (UNEXPECTED(may_be_busy()) && (CG(in_compilation) || OG(running) || is_compiling())) {
        return false;
    }
    return EG(active) && !zend_fiber_switch_blocked();
}

/* Both questions at once, for the usual case. False tells nothing. */
bool ap_can_switch_plainly(void)
{
    if (UNEXPECTED(zend_fiber_switch_blocked() || !EG(active) || CG(unclean_shutdown) || may_be_busy())) {
        return false;
    }
    return !is_marked();
}

bool ap_is_including_once(void)
{
    return is_at_include_once(EG(current_execute_data));
}

bool ap_is_in_finally(const zend_execute_data *frame, const zend_execute_data *outermost)
{
	for (; frame && frame != outermost; frame = frame->prev_execute_data) {
		if (!frame->func || !ZEND_USER_CODE(frame->func->type) || !(frame->func->op_array.fn_flags & ZEND_ACC_HAS_FINALLY_BLOCK)) {
			continue;
		}
		const zend_op_array *code = &frame->func->op_array;
		const zend_op *opline = frame->opline;

		for (int index = 0; index < code->last_try_catch; index++) {
			const zend_try_catch_element *block = &code->try_catch_array[index];

			if (opline >= code->opcodes + block->finally_op && opline < code->opcodes + block->finally_end) {
				return true;
			}
		}
	}
	return false;
}

/* A bit that the engine leaves unused, and clears in each new frame. It notes that a survey has found nothing in this frame or beneath it. */
#define IS_SURVEYED (1 << 15)

static zend_always_inline bool is_calling(const zend_execute_data *frame)
{
    if (!frame || !frame->func || !ZEND_USER_CODE(frame->func->type)) {
        return true;
    }
    switch (frame->opline->opcode) {
        case ZEND_DO_FCALL: case ZEND_DO_ICALL: case ZEND_DO_UCALL: case ZEND_DO_FCALL_BY_NAME: case ZEND_INCLUDE_OR_EVAL:
            return true;
        default:
            return false;
    }
}

/* Answers as ap_is_marked() does, and visits the objects whose methods are running, but passes over the frames that it has seen before. It
 * also finds whether the engine is in the middle of an operation, as when it calls __toString() or a destructor. The frames of generators
 * and Fibers get other callers, so no note on them holds. */
bool ap_survey_stack(bool trusts_notes, bool *is_in_callback, ap_visitor visit, void *data)
{
    zend_execute_data *top = EG(current_execute_data), *frame = top;
    bool is_found = is_autoloading(), may_note = !EG(active_fiber);

    *is_in_callback = !is_calling(top);
    for (trusts_notes &= may_note; frame && !(trusts_notes && ZEND_CALL_INFO(frame) & IS_SURVEYED); frame = frame->prev_execute_data) {
        if (Z_TYPE(frame->This) == IS_OBJECT) {
            visit(data, Z_OBJ(frame->This));
        }
        if (ZEND_CALL_INFO(frame) & (ZEND_CALL_CODE | ZEND_CALL_TOP)) {
            is_found |= is_magic(frame) || is_included_once(frame) || ap_is_called_by_traversal(frame);
            *is_in_callback |= !is_calling(frame->prev_execute_data);
            may_note &= !(ZEND_CALL_INFO(frame) & ZEND_CALL_GENERATOR);
        }
    }
    *is_in_callback |= is_found;
    for (; may_note && !*is_in_callback && top != frame; top = top->prev_execute_data) {
        ZEND_ADD_CALL_FLAG(top, IS_SURVEYED);
    }
    return is_found;
}

void ap_each_file_included_once(ap_visitor visit, void *data)
{
    for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
        if (is_included_once(frame)) {
            visit(data, frame->func->op_array.filename);
        }
    }
}

static uint32_t *untagged(void *guard)
{
    return (uint32_t *) ((uintptr_t) guard & ~1);
}

/* Visits the guards of each object that is inside a magic property method. They keep their addresses while the object lives. */
void ap_each_guard(ap_visitor visit, void *data)
{
    for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
        if (!is_magic(frame)) {
            continue;
        }
        zend_object *object = Z_OBJ(frame->This);
        zval *guards = object->properties_table + object->ce->default_properties_count;
        void *guard;

        /* A lone guard would pass to another name once it is clear. Asking for a second one makes a table of them. */
        if (Z_TYPE_P(guards) == IS_STRING) {
            zend_get_property_guard(object, Z_STRLEN_P(guards) ? ZSTR_EMPTY_ALLOC() : ZSTR_CHAR('_'));
        }
        if (Z_TYPE_P(guards) != IS_ARRAY) {
            continue;
        }
        /* Others may be a suspended Fiber's. But if the method has changed its argument, there is no telling which is ours. */
        zval *name = ZEND_CALL_ARG(frame, 1);
        guard = Z_TYPE_P(name) == IS_STRING ? zend_hash_find_ptr(Z_ARRVAL_P(guards), Z_STR_P(name)) : NULL;
        if (guard && *untagged(guard)) {
            visit(data, untagged(guard));
        } else {
            ZEND_HASH_FOREACH_PTR(Z_ARRVAL_P(guards), guard) {
                visit(data, untagged(guard));
            } ZEND_HASH_FOREACH_END();
        }
    }
}

/* Autoloading */

/* The engine keeps this to itself. */
#define CONSTANT_IS_VISITED 0x80

/* Notes which Fiber, if any, is loading the class, because one that is suspended is on no task's stack. */
void ap_claim_autoload(zend_string *name)
{
    zval *entry = EG(in_autoload) ? zend_hash_find(EG(in_autoload), name) : NULL;

    if (entry && EG(active_fiber)) {
        ZVAL_PTR(entry, EG(active_fiber));
    }
}

void ap_each_autoload(ap_visitor visit, void *data)
{
    zend_string *name;
    zval *fiber;

    if (is_autoloading()) {
        ZEND_HASH_FOREACH_STR_KEY_VAL(EG(in_autoload), name, fiber) {
            if (Z_TYPE_P(fiber) != IS_PTR || ap_runs_within(Z_PTR_P(fiber))) {
                visit(data, name);
            }
        } ZEND_HASH_FOREACH_END();
    }
}

/* The classes that are waiting for a parent, an interface or a trait. */
void ap_each_declaration(ap_visitor visit, void *data)
{
    for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
        const zend_op *opline = frame->func && ZEND_USER_CODE(frame->func->type) ? frame->opline : NULL;

        if (opline && (opline->opcode == ZEND_DECLARE_CLASS || opline->opcode == ZEND_DECLARE_CLASS_DELAYED)) {
            visit(data, Z_STR_P(RT_CONSTANT(opline, opline->op1)));
        }
    }
}

/* A constant that is waiting for an autoloader would look self-referencing to another task. One that really is gets marked again. */
void ap_unmark_constants(void)
{
    zend_class_entry *class;
    zend_class_constant *constant;

    ZEND_HASH_FOREACH_PTR(EG(class_table), class) {
        if (class->type != ZEND_USER_CLASS || !(class->ce_flags & ZEND_ACC_HAS_AST_CONSTANTS)) {
            continue;
        }
        zend_class_mutable_data *own = ZEND_MAP_PTR(class->mutable_data) ? ZEND_MAP_PTR_GET_IMM(class->mutable_data) : NULL;

        ZEND_HASH_FOREACH_PTR(own && own->constants_table ? own->constants_table : &class->constants_table, constant) {
            if (Z_TYPE(constant->value) == IS_CONSTANT_AST && Z_CONSTANT_FLAGS(constant->value) & CONSTANT_IS_VISITED) {
                Z_CONSTANT_FLAGS(constant->value) &= ~CONSTANT_IS_VISITED;
            }
        } ZEND_HASH_FOREACH_END();
    } ZEND_HASH_FOREACH_END();
}

/* The engine calls no autoloader for a class that it is loading. */
void ap_mark_autoload(zend_string *name, bool is_marked)
{
    if (is_marked) {
        zend_hash_add_empty_element(EG(in_autoload), name);
        ap_claim_autoload(name);
    } else {
        zend_hash_del(EG(in_autoload), name);
    }
}

/* Nor does it for one that is declared but not linked. Returns the name under which such a class is now hidden, or NULL. */
zend_string *ap_hide_class(zend_string *name)
{
    zval *entry = zend_hash_find(EG(class_table), name);
    zend_string *alias = NULL;

    if (entry && !(Z_CE_P(entry)->ce_flags & ZEND_ACC_LINKED)) {
        alias = zend_strpprintf(0, "?async_pool:%p", Z_CE_P(entry));
        /* As in the engine's own keys for classes that are not declared yet. */
        ZSTR_VAL(alias)[0] = '\0';
        zend_hash_set_bucket_key(EG(class_table), (Bucket *) entry, alias);
    }
    return alias;
}

void ap_show_class(zend_string *name, zend_string *alias)
{
    zval *entry = zend_hash_find(EG(class_table), alias);

    if (entry && !zend_hash_set_bucket_key(EG(class_table), (Bucket *) entry, name)) {
        zend_error_noreturn(E_COMPILE_ERROR, "Cannot declare class %s, because the name is already in use", ZSTR_VAL(Z_CE_P(entry)->name));
    }
}

zend_class_entry *ap_linked_class(zend_string *name)
{
    zend_class_entry *class = zend_hash_find_ptr(EG(class_table), name);

    return class && class->ce_flags & ZEND_ACC_LINKED ? class : NULL;
}

/* Output buffers */

int ap_output_level(void)
{
    return php_output_get_level();
}

void *ap_output_at(int level)
{
    return ((php_output_handler **) zend_stack_base(&OG(handlers)))[level];
}

/* Takes the buffers from that level up off the stack, without ending them. */
void ap_output_lift(int level)
{
    OG(handlers).top = level;
    OG(active) = level > 0 ? ap_output_at(level - 1) : NULL;
}

void ap_output_push(void *buffer)
{
    php_output_handler *handler = buffer;

    handler->level = zend_stack_push(&OG(handlers), &handler);
    OG(active) = handler;
}

void ap_output_end(void)
{
    if (OG(active)) {
        OG(active)->flags |= PHP_OUTPUT_HANDLER_REMOVABLE;
        php_output_end();
    }
}

/* Properties */

/* The declaration of a property, also of one that is private to a parent class. NULL if there is none. */
zend_property_info *ap_find_property(zend_class_entry *class, zend_string *name)
{
    for (; class; class = class->parent) {
        zend_property_info *property = zend_hash_find_ptr(&class->properties_info, name);

        if (property) {
            return property;
        }
    }
    return NULL;
}

/* Why its value cannot be exchanged, or NULL. */
const char *ap_property_obstacle(zend_property_info *property)
{
#ifdef ZEND_ACC_VIRTUAL
    if (property->flags & ZEND_ACC_VIRTUAL) {
        return "virtual";
    }
#endif
    return property->flags & ZEND_ACC_READONLY ? "readonly" : property->ce->type == ZEND_INTERNAL_CLASS ? "built into PHP" : NULL;
}

/* NULL, with an exception pending, if the class's constants cannot be evaluated. */
zval *ap_property_slot(zend_property_info *property, zend_object *object)
{
    zend_class_entry *class = object ? object->ce : property->ce;
    zval *slot;

    if (object) {
        return OBJ_PROP(object, property->offset);
    }
    if (zend_update_class_constants(class) == FAILURE) {
        return NULL;
    }
    if (!CE_STATIC_MEMBERS(class)) {
        zend_class_init_statics(class);
    }
    slot = CE_STATIC_MEMBERS(class) + property->offset;
    ZVAL_DEINDIRECT(slot);
    return slot;
}

zval *ap_property_default(zend_property_info *property, zend_object *object)
{
    return CE_DEFAULT_PROPERTIES_TABLE(object->ce) + OBJ_PROP_TO_NUM(property->offset);
}

/* The flags say whether an undefined property was never initialised, or was unset. */
void ap_copy_property(zval *target, zval *source, bool keeps_reference)
{
    uint32_t flags = Z_PROP_FLAG_P(source);

    if (!keeps_reference) {
        ZVAL_DEREF(source);
    }
    ZVAL_COPY(target, source);
    Z_PROP_FLAG_P(target) = flags;
}

/* Exchanges two values. A reference that leaves for good no longer has to suit the property's type. */
void ap_swap_property(zend_property_info *property, zend_object *object, zval *slot, zval *value, bool is_for_good)
{
    zval old = *slot;

    *slot = *value;
    *value = old;
    if (object && object->properties && Z_ISUNDEF_P(slot)) {
        HT_FLAGS(object->properties) |= HASH_FLAG_HAS_EMPTY_IND;
    }
    if (is_for_good && Z_ISREF(old) && ZEND_TYPE_IS_SET(property->type) && ZEND_REF_HAS_TYPE_SOURCES(Z_REF(old))) {
        ZEND_REF_DEL_TYPE_SOURCE(Z_REF(old), property);
    }
}

/* Arguments */

/* Converts the arguments of an internal function to its scalar types, as it would itself. It refuses those that are left. */
void ap_convert_arguments(zend_execute_data *frame)
{
	const zend_internal_function *function = &frame->func->internal_function;
	uint32_t count = MIN(ZEND_CALL_NUM_ARGS(frame), function->num_args);

	for (uint32_t index = 0; index < count; index++) {
		zend_type type = function->arg_info[index].type;
		zval *argument = ZEND_CALL_ARG(frame, index + 1);

		if (EXPECTED(ZEND_TYPE_CONTAINS_CODE(type, Z_TYPE_P(argument))) || !ZEND_TYPE_IS_ONLY_MASK(type)
				|| Z_TYPE_P(argument) <= IS_NULL || Z_ISREF_P(argument)) {
			continue;
		}
		if (!zend_verify_scalar_type_hint(ZEND_TYPE_PURE_MASK(type), argument, ZEND_ARG_USES_STRICT_TYPES(), false)) {
			return;
		}
	}
}

/* Gives a by-reference argument a variable that no other task can reach. `original` takes the script's. */
void ap_detach_argument(zval *argument, zval *original)
{
    zval value;

    ZVAL_COPY(&value, Z_REFVAL_P(argument));
    ZVAL_COPY_VALUE(original, argument);
    ZVAL_NEW_REF(argument, &value);
}

void ap_assign_argument(zval *original, zval *argument)
{
    ZEND_TRY_ASSIGN_REF_COPY(original, Z_REFVAL_P(argument));
}
