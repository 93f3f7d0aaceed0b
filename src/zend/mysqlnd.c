/* What needs the macros and the inner structs of mysqlnd. */

#include "engine.h"

#ifdef AP_MYSQLND
#include <dlfcn.h>

#include "ext/mysqlnd/mysqlnd_alloc.h"
#include "ext/mysqlnd/mysqlnd_ext_plugin.h"
#include "ext/mysqlnd/mysqlnd_wireprotocol.h"

static void (*stock_init)(MYSQLND_PACKET_EOF *packet);
static mysqlnd_packet_methods stock_methods, guarded_methods;

/* mysqlnd wipes a statement, pointers and all, if the packet that ends its column definitions cannot be read, and then
 * follows those pointers. So that read never fails. The next one does, where mysqlnd bears it. */
static enum_func_status read_end_of_definitions(MYSQLND_CONN_DATA *connection, void *packet)
{
	bool awaits_rows = connection->state.state == CONN_FETCHING_DATA;

	if (stock_methods.read_from_net(connection, packet) == PASS) {
		return PASS;
	}
	/* Only the reply to a plain query has this result, and mysqlnd bears its failure. */
	if (connection->current_result) {
		return FAIL;
	}
	php_stream *stream = connection->vio->data->stream;

	if (stream) {
		stream->readpos = stream->writepos;
		php_stream_xport_shutdown(stream, STREAM_SHUT_RDWR);
	}
	connection->state.state = awaits_rows ? CONN_FETCHING_DATA : CONN_QUIT_SENT;
	return PASS;
}

static void init_guarded(MYSQLND_PACKET_EOF *packet)
{
	stock_init(packet);
	packet->header.m = &guarded_methods;
}

/* Each connection copies this table when it is made. */
void ap_guard_mysqlnd(void)
{
	struct st_mysqlnd_plugin_methods_xetters *tables = dlsym(RTLD_DEFAULT, "mysqlnd_plugin_methods_xetters");
	MYSQLND_PACKET_EOF sample;

	if (!tables || tables->protocol.get()->init_eof_packet == init_guarded) {
		return;
	}
	stock_init = tables->protocol.get()->init_eof_packet;
	stock_init(&sample);
	guarded_methods = stock_methods = *sample.header.m;
	guarded_methods.read_from_net = read_end_of_definitions;
	tables->protocol.get()->init_eof_packet = init_guarded;
}

/* An outcome is a list of these, and then the number, the state and the message of each error. */
enum { WARNINGS, AFFECTED_ROWS, INSERT_ID, FIELDS, INFO, ERRORS };

/* That of the connection, or else of the statement. Without either, it is left as it is. */
void ap_read_mysqlnd_outcome(MYSQLND_CONN_DATA *connection, MYSQLND_STMT_DATA *statement, zval *outcome)
{
	if (!connection && !statement) {
		return;
	}
	MYSQLND_UPSERT_STATUS *status = connection ? connection->upsert_status : statement->upsert_status;
	MYSQLND_ERROR_INFO *errors = connection ? connection->error_info : statement->error_info;

	if (!status || !errors) {
		return;
	}
	array_init(outcome);
	add_next_index_long(outcome, status->warning_count);
	add_next_index_long(outcome, (zend_long) status->affected_rows);
	add_next_index_long(outcome, (zend_long) status->last_insert_id);
	add_next_index_long(outcome, connection ? connection->field_count : 0);
	if (connection && connection->last_message.s) {
		add_next_index_stringl(outcome, connection->last_message.s, connection->last_message.l);
	} else {
		add_next_index_null(outcome);
	}
	for (zend_llist_element *item = errors->error_list.head; item; item = item->next) {
		MYSQLND_ERROR_LIST_ELEMENT *error = (MYSQLND_ERROR_LIST_ELEMENT *) item->data;

		add_next_index_long(outcome, error->error_no);
		add_next_index_string(outcome, error->sqlstate);
		add_next_index_string(outcome, error->error);
	}
}

static void put_info(MYSQLND_STRING *info, zval *text)
{
	static struct st_mysqlnd_allocator_methods *allocator;

	if (!allocator && !(allocator = dlsym(RTLD_DEFAULT, "mysqlnd_allocator"))) {
		return;
	}
	if (info->s) {
		allocator->m_efree(info->s MYSQLND_MEM_C);
	}
	info->l = Z_TYPE_P(text) == IS_STRING ? Z_STRLEN_P(text) : 0;
	info->s = Z_TYPE_P(text) == IS_STRING ? allocator->m_pestrndup(Z_STRVAL_P(text), info->l, false MYSQLND_MEM_C) : NULL;
}

void ap_put_mysqlnd_outcome(MYSQLND_CONN_DATA *connection, MYSQLND_STMT_DATA *statement, zval *outcome)
{
	if ((!connection && !statement) || Z_TYPE_P(outcome) != IS_ARRAY) {
		return;
	}
	MYSQLND_UPSERT_STATUS *status = connection ? connection->upsert_status : statement->upsert_status;
	MYSQLND_ERROR_INFO *errors = connection ? connection->error_info : statement->error_info;
	zval *saved = Z_ARRVAL_P(outcome)->arPacked;

	if (!status || !errors) {
		return;
	}
	status->warning_count = Z_LVAL(saved[WARNINGS]);
	status->affected_rows = Z_LVAL(saved[AFFECTED_ROWS]);
	status->last_insert_id = Z_LVAL(saved[INSERT_ID]);
	if (connection) {
		connection->field_count = Z_LVAL(saved[FIELDS]);
		put_info(&connection->last_message, &saved[INFO]);
	}
	errors->m->reset(errors);
	for (uint32_t at = ERRORS; at < zend_hash_num_elements(Z_ARRVAL_P(outcome)); at += 3) {
		errors->m->set_client_error(errors, Z_LVAL(saved[at]), Z_STRVAL(saved[at + 1]), Z_STRVAL(saved[at + 2]));
	}
}
#endif
