/* PHP's date objects. */

#include "engine.h"
#include "ext/date/php_date.h"

/* The object must implement DateTimeInterface. False if its constructor has not run. */
bool ap_read_date(zend_object *object, ap_date *date)
{
	const timelib_time *time = php_date_obj_from_obj(object)->time;
	if (time) {
		*date = (ap_date) {time->sse, time->us, time->y, time->m, time->d, time->h * 3600 + time->i * 60 + time->s};
	}
	return time;
}

void ap_declare_private_int(zend_class_entry *class, const char *name, size_t length)
{
	zend_declare_property_long(class, name, length, 0, ZEND_ACC_PRIVATE);
}
