#include "support/hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static int hosts[2] = {-1, -1};

static bool succeeds(const char *command)
{
    char line[1024];
    snprintf(line, sizeof line, "PATH=$PATH:/usr/sbin:/sbin FAR=/proc/%d/fd/%d; %s", getpid(),
             hosts[FAR], command);
    /* The commands are the tests' own. NOLINTNEXTLINE(bugprone-command-processor) */
    return system(line) == 0;
}

void become_network_owner(char **arguments)
{
    if (unshare(CLONE_NEWNET) == 0 || getenv("UNSHARED") || !succeeds("unshare -rn true"))
        return;
    setenv("UNSHARED", "1", 1);
    execlp("unshare", "unshare", "-rn", arguments[0], NULL);
}

void go_to(int host)
{
    enter_network(hosts[host]);
}

void shell(const char *command)
{
    if (!succeeds(command))
        fail_msg("`%s` failed", command);
}

void make_hosts(void)
{
    for (int host = FAR; host >= NEAR; host--) {
        if (unshare(CLONE_NEWNET) != 0)
            skip_without("the privilege to make network namespaces");
        if (hosts[host] >= 0)
            close(hosts[host]);
        REQUIRE((hosts[host] = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) >= 0);
    }
    shell("ip link add eth0 type veth peer name eth0 netns $FAR");
    for (int host = FAR; host >= NEAR; host--) {
        char command[256];
        snprintf(command, sizeof command,
                 "ip link set lo up && ip link set eth0 up && ip address add 192.0.2.%d/24 dev "
                 "eth0 && ip address add fd00::%d/64 dev eth0 nodad",
                 host + 1, host + 1);
        go_to(host);
        shell(command);
    }
    /* IPv6 starts on an interface only once the kernel has noticed its carrier. */
    for (int host = FAR; host >= NEAR; host--) {
        go_to(host);
        AWAIT(succeeds("ip -6 route show table local | grep -q 'ff00::/8 dev eth0'"));
    }
}
