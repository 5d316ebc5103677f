/* RPC: a blocking call, a failure with the handler's own text, and several calls at once. */
#include "example.h"

static weir_status_t divide(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    double dividend = weir_cursor_f64(&in);
    double divisor = weir_cursor_f64(&in);
    if (in.failed)
        return weir_fail(WEIR_INVALID, "divide takes two numbers");
    if (divisor == 0)
        return weir_fail(WEIR_INVALID, "cannot divide %g by zero", dividend);
    double quotient = dividend / divisor;
    return weir_reply(call, &quotient, sizeof quotient);
}

static void serve(weir_endpoint_t *endpoint, const char *path)
{
    check(weir_rpc_register(endpoint, "divide", divide, NULL));
    serve_forever(endpoint, path);
}

static double number_in(const void *data, size_t size)
{
    weir_cursor_t in = weir_cursor(data, size);
    return weir_cursor_f64(&in);
}

static void use(weir_connection_t *connection)
{
    weir_buffer_t reply = {0};
    for (int divisor = 4; divisor >= 0; divisor -= 4) {
        double operands[] = {10, divisor};
        if (weir_rpc_call(connection, "divide", operands, sizeof operands, TIMEOUT, &reply) ==
            WEIR_OK)
            printf("10 / %d = %g\n", divisor, number_in(reply.data, reply.size));
        else
            printf("refused: %s\n", weir_last_error());
    }
    weir_buffer_free(&reply);

    weir_request_t *requests[3];
    for (int i = 0; i < 3; i++) {
        double operands[] = {6, i + 1};
        check(weir_rpc_start(connection, "divide", operands, sizeof operands, NULL, &requests[i]));
    }
    check(weir_request_wait_all(requests, 3, TIMEOUT));
    for (int i = 0; i < 3; i++) {
        weir_bytes_t result = weir_request_result(requests[i]);
        printf("6 / %d = %g\n", i + 1, number_in(result.data, result.size));
        weir_request_free(requests[i]);
    }
}

int main(int argc, char **argv)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = is_server(argc, argv);
    weir_endpoint_t *endpoint;
    check(weir_endpoint_open(&endpoint, &options));
    if (options.listening)
        serve(endpoint, argv[2]);
    else
        use(connect_to(endpoint, argv[2]));
    weir_endpoint_close(endpoint, TIMEOUT);
    return 0;
}
