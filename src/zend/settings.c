/* Putting another value of a setting in place, without the checks that were made when the script chose it. No PHP code runs. */

#include "engine.h"

#include <locale.h>

#include "ext/date/php_date.h"
#include "php_open_temporary_file.h"

/* While a change is made, what it reports reaches nobody, and open_basedir does not refuse it. */
#define UNCHECKED_GLOBALS(X) \
    X(levels, EG(error_reporting)) \
    X(handler_levels, EG(user_error_handler_error_reporting)) \
    X(error_handling, EG(error_handling)) \
    X(open_basedir, PG(open_basedir)) \
    X(error_type, PG(last_error_type)) \
    X(error_message, PG(last_error_message)) \
    X(error_file, PG(last_error_file)) \
    X(error_line, PG(last_error_lineno))

#define UNCHECKED(change) do { \
    UNCHECKED_GLOBALS(AP_SAVE) \
    change; \
    ap_clear_last_error(); \
    UNCHECKED_GLOBALS(AP_RESTORE) \
} while (0)

/* Entries of php.ini */

/* NULL if there is none that a script may change. */
zend_ini_entry *ap_ini_entry(const char *name, size_t length)
{
    zend_ini_entry *entry = zend_hash_str_find_ptr(EG(ini_directives), name, length);

    return entry && entry->modifiable & ZEND_INI_USER ? entry : NULL;
}

/* Only the original value can be NULL, and every handler takes that back at the end of a request. */
void ap_set_ini(zend_ini_entry *entry, zend_string *value)
{
    if (value == entry->value) {
        return;
    }
    if (!value || (entry->modified && value == entry->orig_value)) {
        UNCHECKED(zend_restore_ini_entry(entry->name, ZEND_INI_STAGE_DEACTIVATE));
    } else {
        UNCHECKED(zend_alter_ini_entry_ex(entry->name, value, ZEND_INI_USER, ZEND_INI_STAGE_RUNTIME, true));
    }
}

/* The default time zone */

static zend_module_entry *date_module;

/* PHP does not export them. */
static zend_date_globals *date_settings(void)
{
#ifdef ZTS
    return TSRMG_BULK(*date_module->globals_id_ptr, zend_date_globals *);
#else
    return date_module->globals_ptr;
#endif
}

/* NULL until date_default_timezone_set() is called. */
const char *ap_time_zone(void)
{
    return date_settings()->timezone;
}

const char *ap_configured_time_zone(void)
{
    const char *name = date_settings()->default_timezone;

    return name && *name ? name : "UTC";
}

void ap_set_time_zone(zend_string *name)
{
    char *former = date_settings()->timezone;

    date_settings()->timezone = name ? estrdup(ZSTR_VAL(name)) : NULL;
    if (former) {
        efree(former);
    }
}

/* The locale */

void ap_set_locale(int category, zend_string *name)
{
    if (!name || !setlocale(category, ZSTR_VAL(name))) {
        return;
    }
    BG(locale_changed) = true;
    if (category == LC_CTYPE) {
        zend_update_current_locale();
        if (BG(ctype_string)) {
            zend_string_release(BG(ctype_string));
        }
        /* PCRE makes tables for this name. Its own are right for C and C.UTF-8. */
        BG(ctype_string) = zend_string_equals_literal(name, "C") || !strncmp(ZSTR_VAL(name), "C.", 2) ? NULL : zend_string_copy(name);
    }
}

/* The working directory */

static zend_function *chdir_function;
static zif_handler stock_chdir;

/* NULL if it has been removed. */
zend_string *ap_directory(void)
{
    char path[MAXPATHLEN];

    return VCWD_GETCWD(path, sizeof path) ? zend_string_init(path, strlen(path), false) : NULL;
}

/* Goes through chdir(), because PHP and opcache cache what depends on the directory. The engine's own call would run signal handlers. */
static bool enter(const char *path)
{
    zend_execute_data *frame = zend_vm_stack_push_call_frame(ZEND_CALL_TOP_FUNCTION, chdir_function, 1, NULL);
    zval result;

    ZVAL_FALSE(&result);
    ZVAL_STRING(ZEND_CALL_ARG(frame, 1), path);
    UNCHECKED(stock_chdir(frame, &result));
    zend_vm_stack_free_args(frame);
    zend_vm_stack_free_call_frame(frame);
    return Z_TYPE(result) == IS_TRUE;
}

/* If the directory is gone, relative paths must lead nowhere, and not into another task's. So this enters one and removes it. */
void ap_set_directory(zend_string *path)
{
    char nowhere[MAXPATHLEN];

    if (!stock_chdir || (path && enter(ZSTR_VAL(path)))) {
        return;
    }
    snprintf(nowhere, sizeof nowhere, "%s/async_pool.XXXXXX", php_get_temporary_directory());
    if (mkdtemp(nowhere)) {
        enter(nowhere);
        rmdir(nowhere);
    } else {
        /* No file can be made there. */
        enter("/proc/self/fdinfo");
    }
}

/* Only for start-up, before chdir() is wrapped. */
void ap_find_settings(void)
{
    date_module = zend_hash_str_find_ptr(&module_registry, ZEND_STRL("date"));
    chdir_function = zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("chdir"));
    stock_chdir = chdir_function ? chdir_function->internal_function.handler : NULL;
}
