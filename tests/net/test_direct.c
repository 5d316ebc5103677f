/* RMA between local processes, which needs no work of the other side's loop. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "owner.h"

static void open_windows(client_t *client)
{
    REQUIRE_OK(transfer_region(client, weir_rma_read, ALLOCATED, 0, MEBIBYTE));
    REQUIRE_OK(transfer_region(client, weir_rma_read, REGISTERED, 0, MEBIBYTE));
    REQUIRE_OK(transfer_region(client, weir_rma_read, READ_ONLY, 0, MEBIBYTE));
}

static bool kernel_lets_peers_read(void)
{
    FILE *setting = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    bool lets = !setting || fgetc(setting) == '0';
    if (setting)
        fclose(setting);
    return lets;
}

static void allocated_memory_is_reached_while_its_owner_is_stopped(void **state)
{
    (void)state;
    client_t client = client_start();
    open_windows(&client);
    signal_child(&client.owner, SIGSTOP);
    fill_pattern(client.buffer, SIZE, 9, 0);
    memset(client.buffer, 0, 8);
    REQUIRE_OK(transfer_region(&client, weir_rma_write, ALLOCATED, 0, SIZE));
    weir_request_t *request;
    REQUIRE_OK(weir_rma_fetch_add_u64(client.connection, client.keys[ALLOCATED], 0, 41, NULL, NULL,
                                      &request));
    REQUIRE_OK(complete_request(request));
    REQUIRE_OK(weir_rma_fetch_add_u32(client.connection, client.keys[ALLOCATED], 4, 1, NULL, NULL,
                                      &request));
    REQUIRE_OK(complete_request(request));
    memset(client.buffer, 0, SIZE);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, ALLOCATED, 0, SIZE));
    assert_memory_equal(client.buffer, ((uint32_t[]){41, 1}), 8);
    assert_true(has_pattern(client.buffer + 8, SIZE - 8, 9, 8));
    signal_child(&client.owner, SIGCONT);
    client_finish(&client);
}

static void registered_memory_moves_without_the_side_that_has_the_bytes(void **state)
{
    (void)state;
    if (!kernel_lets_peers_read())
        skip();
    client_t client = client_start();
    open_windows(&client);
    signal_child(&client.owner, SIGSTOP);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, REGISTERED, 0, SIZE));
    assert_true(has_pattern(client.buffer, SIZE, REGISTERED, 0));
    signal_child(&client.owner, SIGCONT);

    /* The writer's loop does not run again, and a socket holds far less than this. */
    fill_pattern(client.buffer, SIZE, 9, 0);
    weir_rma_piece_t piece = {client.keys[REGISTERED], 0, client.buffer, SIZE};
    REQUIRE_OK(weir_rma_write(client.connection, &piece, 1, NULL, NULL));
    client_t watcher = client;
    watcher.buffer += SIZE;
    watcher.endpoint = open_endpoint(NULL);
    watcher.connection = connect_to_contact(watcher.endpoint);
    for (int i = 0; i == 0 || !has_pattern(watcher.buffer, SIZE, 9, 0); i++) {
        REQUIRE(i < 1000);
        REQUIRE_OK(transfer_region(&watcher, weir_rma_read, REGISTERED, 0, SIZE));
    }
    weir_endpoint_close(watcher.endpoint, PATIENCE);
    client_finish(&client);
}

static void a_window_closes_before_its_holder_hears_of_it(void **state)
{
    (void)state;
    for (int region = ALLOCATED; region <= REGISTERED; region++) {
        client_t client = client_start();
        weir_endpoint_t *other = open_endpoint(NULL);
        client_t holder = client;
        holder.connection = connect_to_contact(other);
        open_windows(&holder);
        memset(client.buffer, 0xee, 64);

        weir_endpoint_lock(other); /* so that it reads nothing from the owner */
        command_owner(&client, "free");
        REQUIRE_STATUS(transfer_region(&holder, weir_rma_read, region, 0, 64), WEIR_NOT_FOUND);
        assert_int_equal(client.buffer[0], 0xee);
        assert_int_equal(mapping_count("weir-region"), 0);
        weir_endpoint_unlock(other);
        weir_endpoint_close(other, PATIENCE);
        client_finish(&client);
    }
}

static void a_window_is_mapped_with_no_more_than_its_rights(void **state)
{
    (void)state;
    client_t client = client_start();
    REQUIRE_OK(transfer_region(&client, weir_rma_write, WRITE_ONLY, 0, SIZE));
    assert_int_equal(mapping_count("weir-region"), 0);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, READ_ONLY, 0, SIZE));
    assert_int_equal(mapping_count("weir-region"), 1);
    assert_int_equal(mapping_count(" rw-s "), 0);
    REQUIRE_STATUS(transfer_region(&client, weir_rma_write, READ_ONLY, 0, 1), WEIR_DENIED);
    REQUIRE_STATUS(transfer_region(&client, weir_rma_read, READ_ONLY, 1, SIZE), WEIR_INVALID);
    client_finish(&client);
}

static void a_writable_mapping_needs_both_rights(void **state)
{
    (void)state;
    client_t client = client_start();
    weir_request_t *request;
    for (int region = READ_ONLY; region <= WRITE_ONLY; region++) {
        REQUIRE_OK(weir_map_writable(client.connection, client.keys[region], NULL, &request));
        REQUIRE_STATUS(complete_request(request), WEIR_DENIED);
    }
    weir_bytes_t mapping;
    REQUIRE_OK(weir_map_writable(client.connection, client.keys[ALLOCATED], NULL, &request));
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    REQUIRE_OK(weir_request_mapping(request, &mapping));
    fill_pattern((void *)mapping.data, 100, 9, 0);
    weir_unmap(mapping);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, ALLOCATED, 0, 100));
    assert_true(has_pattern(client.buffer, 100, 9, 0));
    client_finish(&client);
}

static void a_program_without_a_thread_notices_that_the_owner_died(void **state)
{
    (void)state;
    client_t client = client_start();
    open_windows(&client);
    kill_owner(&client);
    weir_rma_piece_t piece = {client.keys[ALLOCATED], 0, client.buffer, MEBIBYTE};
    weir_request_t *request;
    for (int i = 0; weir_rma_read(client.connection, &piece, 1, NULL, &request) == WEIR_OK; i++) {
        REQUIRE(i < 10000);
        complete_request(request);
    }
    REQUIRE_STATUS(weir_connection_status(client.connection), WEIR_PEER_LOST);
    client_finish(&client);
}

/* As containers do. The owner inherits it. */
static void move_under_a_filter(void *argument)
{
    (void)argument;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    client_t client = client_start();
    fill_pattern(client.buffer, SIZE, 9, 0);
    REQUIRE_OK(transfer_region(&client, weir_rma_write, REGISTERED, 0, SIZE));
    memset(client.buffer, 0, SIZE);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, REGISTERED, 0, SIZE));
    REQUIRE(has_pattern(client.buffer, SIZE, 9, 0));
    client_finish(&client);
}

static void registered_memory_still_moves_where_the_kernel_forbids_reading_a_peer(void **state)
{
    (void)state;
    child_t child = spawn(move_under_a_filter, NULL);
    join_child(&child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(allocated_memory_is_reached_while_its_owner_is_stopped),
        TEST(registered_memory_moves_without_the_side_that_has_the_bytes),
        TEST(a_window_closes_before_its_holder_hears_of_it),
        TEST(a_window_is_mapped_with_no_more_than_its_rights),
        TEST(a_writable_mapping_needs_both_rights),
        TEST(a_program_without_a_thread_notices_that_the_owner_died),
        TEST(registered_memory_still_moves_where_the_kernel_forbids_reading_a_peer),
    };
    return run_on_transport("shm", tests, sizeof tests / sizeof *tests);
}
