/* Prints the time at which it starts. */
#include <stdio.h>
#include <time.h>

int main(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return printf("%lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec) < 0;
}
