/* mysqlnd wipes a statement, pointers and all, if the packet that ends its column definitions cannot be read, and then
 * follows those pointers. So that read never fails. The next one does, where mysqlnd bears it. */

#include "engine.h"

#ifdef AP_MYSQLND
#include <dlfcn.h>

#include "ext/mysqlnd/mysqlnd_ext_plugin.h"
#include "ext/mysqlnd/mysqlnd_wireprotocol.h"

static void (*stock_init)(MYSQLND_PACKET_EOF *packet);
static mysqlnd_packet_methods stock_methods, guarded_methods;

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
#endif
