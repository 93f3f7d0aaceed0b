/* Serves requests in several threads of one process, as FrankenPHP does.
 *
 *   threads SCRIPT THREADS REQUESTS
 *
 * Each request finds its numbers in the constants THREAD and REQUEST. The exit code is 1 if any request failed. */

#include <pthread.h>
#include <sapi/embed/php_embed.h>

static const char *script;
static long requests;

static bool serve(long thread, long request)
{
    SG(options) |= SAPI_OPTION_NO_CHDIR;
    if (php_request_startup() == FAILURE) {
        return false;
    }
    SG(headers_sent) = SG(request_info).no_headers = 1;
    EG(exit_status) = 0;
    zend_register_long_constant(ZEND_STRL("THREAD"), thread, 0, PHP_USER_CONSTANT);
    zend_register_long_constant(ZEND_STRL("REQUEST"), request, 0, PHP_USER_CONSTANT);
    zend_file_handle file;
    zend_stream_init_filename(&file, script);
    zend_first_try {
        php_execute_script(&file);
    } zend_end_try();
    zend_destroy_file_handle(&file);
    php_request_shutdown(NULL);
    return EG(exit_status) == 0;
}

static void *work(void *thread)
{
    long failures = 0;
    ts_resource(0);
    for (long request = 0; request < requests; request++) {
        failures += !serve((long) thread, request);
    }
    ts_free_thread();
    return (void *) failures;
}

int main(int argc, char **argv)
{
    if (argc != 4 || php_embed_init(1, argv) == FAILURE) {
        return 2;
    }
    script = argv[1];
    requests = atol(argv[3]);
    long count = atol(argv[2]);
    pthread_t threads[count];
    for (long thread = 0; thread < count; thread++) {
        if (pthread_create(&threads[thread], NULL, work, (void *) thread) != 0) {
            return 2;
        }
    }
    bool has_failed = false;
    for (long thread = 0; thread < count; thread++) {
        void *failures;
        pthread_join(threads[thread], &failures);
        has_failed |= failures != NULL;
    }
    php_embed_shutdown();
    return has_failed;
}
