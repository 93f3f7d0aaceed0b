/* The marks with which json_encode(), var_dump() and their kind notice that a value contains itself. */

#include "engine.h"

/* The functions that keep such marks while they call PHP code. A closure of one has its name, but not its handler. */
static bool is_traversal(const zend_string *name)
{
#define IS(literal) zend_string_equals_literal(name, literal)
    return IS("json_encode") || IS("serialize") || IS("var_dump") || IS("debug_zval_dump") || IS("print_r") || IS("var_export")
        || IS("http_build_query") || IS("array_walk_recursive") || IS("filter_var") || IS("filter_var_array");
}

static bool is_comparison(const zend_op *opline)
{
    switch (opline ? opline->opcode : ZEND_NOP) {
#ifdef ZEND_FRAMELESS_ICALL_2
        /* From PHP 8.4 in_array() may have no frame. */
        case ZEND_FRAMELESS_ICALL_2: case ZEND_FRAMELESS_ICALL_3:
#endif
        case ZEND_IS_EQUAL: case ZEND_IS_NOT_EQUAL: case ZEND_IS_SMALLER: case ZEND_IS_SMALLER_OR_EQUAL: case ZEND_SPACESHIP: case ZEND_CASE:
            return true;
        default:
            return false;
    }
}

/* Whether the frame's caller may have marked something. Any function that compares values may call __toString(). */
bool ap_is_called_by_traversal(const zend_execute_data *frame)
{
    const zend_execute_data *caller = frame->prev_execute_data;

    if (!(ZEND_CALL_INFO(frame) & ZEND_CALL_TOP) || !caller || !caller->func) {
        return false;
    }
    bool is_to_string = Z_TYPE(frame->This) == IS_OBJECT && frame->func == Z_OBJCE(frame->This)->__tostring;

    if (ZEND_USER_CODE(caller->func->type)) {
        return is_to_string && is_comparison(caller->opline);
    }
    return is_to_string || (caller->func->common.function_name && is_traversal(caller->func->common.function_name));
}

bool ap_is_traversing(void)
{
    zend_execute_data *frame = EG(current_execute_data);

    while (frame && !ap_is_called_by_traversal(frame)) {
        frame = frame->prev_execute_data;
    }
    return frame != NULL;
}

bool ap_is_serializing(void)
{
    return BG(serialize).level > 0;
}

bool ap_is_object(zend_refcounted *node)
{
    return GC_TYPE(node) == IS_OBJECT;
}

/* A node is an object, or an array that can be marked. One that is being freed does not count. */
static void visit_value(zval *value, ap_visitor visit, void *data)
{
    ZVAL_DEINDIRECT(value);
    ZVAL_DEREF(value);
    if (Z_TYPE_P(value) == IS_OBJECT
            ? !(OBJ_FLAGS(Z_OBJ_P(value)) & IS_OBJ_FREE_CALLED)
            : Z_TYPE_INFO_P(value) == IS_ARRAY_EX && GC_TYPE(Z_ARR_P(value)) == IS_ARRAY) {
        visit(data, Z_COUNTED_P(value));
    }
}

void ap_each_node(zval *first, size_t count, ap_visitor visit, void *data)
{
    for (size_t index = 0; index < count; index++) {
        visit_value(first + index, visit, data);
    }
}

static void visit_operand(zend_execute_data *execute_data, uint8_t kind, znode_op operand, ap_visitor visit, void *data)
{
    if (kind & (IS_CV | IS_TMP_VAR | IS_VAR)) {
        visit_value(EX_VAR(operand.var), visit, data);
    }
}

/* The nodes at which the running traversals have begun. */
void ap_each_traversed(ap_visitor visit, void *data)
{
    for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
        zend_execute_data *caller = frame->prev_execute_data;

        if (!ap_is_called_by_traversal(frame)) {
            continue;
        }
        if (ZEND_USER_CODE(caller->func->type)) {
            visit_operand(caller, caller->opline->op1_type, caller->opline->op1, visit, data);
            visit_operand(caller, caller->opline->op2_type, caller->opline->op2, visit, data);
        } else {
            ap_each_node(ZEND_CALL_ARG(caller, 1), ZEND_CALL_NUM_ARGS(caller), visit, data);
        }
    }
}

/* The objects whose methods they are calling. */
void ap_each_asked(ap_visitor visit, void *data)
{
    for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
        if (Z_TYPE(frame->This) == IS_OBJECT && ap_is_called_by_traversal(frame)
                && !(frame->func->common.fn_flags & ZEND_ACC_CLOSURE)) {
            visit(data, Z_OBJ(frame->This));
        }
    }
}

/* Visits the nodes in a node, and in the static properties of its class. Returns how many values it has looked at. */
size_t ap_each_child(zend_refcounted *node, ap_visitor visit, void *data)
{
    zval *value;
    int count;

    if (GC_TYPE(node) == IS_ARRAY) {
        ZEND_HASH_FOREACH_VAL((HashTable *) node, value) {
            visit_value(value, visit, data);
        } ZEND_HASH_FOREACH_END();
        return zend_hash_num_elements((HashTable *) node);
    }
    zend_object *object = (zend_object *) node;
    HashTable *table = object->handlers->get_gc(object, &value, &count);

    ap_each_node(value, count, visit, data);
    if (table && !(GC_FLAGS(table) & GC_IMMUTABLE)) {
        visit(data, table);
    }
    if (object->ce->default_static_members_count && CE_STATIC_MEMBERS(object->ce)) {
        ap_each_node(CE_STATIC_MEMBERS(object->ce), object->ce->default_static_members_count, visit, data);
    }
    return count;
}

/* From PHP 8.3 an object with magic methods or jsonSerialize() has marks beside its guards. None is the same bit as ON_HEADER. */
#define ON_HEADER 1
#ifdef ZEND_GUARD_RECURSION_JSON
#define ON_GUARD (ZEND_GUARD_RECURSION_DEBUG | ZEND_GUARD_RECURSION_EXPORT | ZEND_GUARD_RECURSION_JSON)
#define GUARD(node) (GC_TYPE(node) == IS_OBJECT ? zend_get_recursion_guard((zend_object *) node) : NULL)
#else
#define ON_GUARD 0
#define GUARD(node) NULL
#endif

uint32_t ap_marks(zend_refcounted *node)
{
    uint32_t *guard = GUARD(node);

    return (GC_IS_RECURSIVE(node) ? ON_HEADER : 0) | (guard ? *guard & ON_GUARD : 0);
}

/* Whether a traversal is inside it. Some mark an object's table of properties in its place. */
bool ap_is_entered(zend_refcounted *node)
{
    HashTable *properties = GC_TYPE(node) == IS_OBJECT ? ((zend_object *) node)->properties : NULL;

    return ap_marks(node) || (properties && GC_IS_RECURSIVE(properties));
}

void ap_set_marks(zend_refcounted *node, uint32_t marks)
{
    uint32_t *guard = GUARD(node);

    if (marks & ON_HEADER) {
        GC_PROTECT_RECURSION(node);
    } else {
        GC_UNPROTECT_RECURSION(node);
    }
    if (guard) {
        *guard = (*guard & ~ON_GUARD) | (marks & ON_GUARD);
    }
}

void ap_share_node(zend_refcounted *node, zval *target)
{
    GC_ADDREF(node);
    Z_COUNTED_P(target) = node;
    Z_TYPE_INFO_P(target) = GC_TYPE(node) == IS_ARRAY ? IS_ARRAY_EX : IS_OBJECT_EX;
}
