/* Linux's own files: processors, memory, disks, interfaces and processes. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "monitor/reading.h"

void parse_cpu(reading_t *reading)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };
    uint64_t ticks[COLUMNS], all = 0;
    char *line = read_line(reading);
    if (!line || !after(line, "cpu ") ||
        take_counts(&(char *){line + 4}, ticks, COLUMNS) < COLUMNS) {
        complain(reading, "not the processors' times");
        return;
    }
    for (size_t i = 0; i < COLUMNS; i++)
        all += ticks[i];
    reading->name = "all";
    put_counter(reading, CLASS_LOAD, NULL, "ticks", all);
    put_counter(reading, CLASS_LOAD, NULL, "busy_ticks", all - ticks[IDLE] - ticks[IOWAIT]);
}

void parse_load(reading_t *reading)
{
    char *line = read_line(reading), *point = line ? strchr(line, '.') : NULL;
    uint64_t whole, hundredths;
    reading->name = "all";
    if (point)
        *point++ = 0;
    if (point && take_count(&line, &whole) && take_count(&point, &hundredths))
        put_gauge(reading, CLASS_LOAD, "load", ((double)whole * 100 + (double)hundredths) / 100);
    else
        complain(reading, "not a load average");
}

/* Finds the next line that begins with `label`, and reads its number. */
static bool find_count(reading_t *reading, const char *label, uint64_t *count)
{
    for (char *line; (line = read_line(reading));)
        if (after(line, label))
            return take_count(&(char *){line + strlen(label)}, count);
    return false;
}

void parse_memory(reading_t *reading)
{
    uint64_t total, available;
    if (!find_count(reading, "MemTotal:", &total) ||
        !find_count(reading, "MemAvailable:", &available)) {
        complain(reading, "no MemTotal and MemAvailable");
        return;
    }
    reading->name = "all";
    put_gauge(reading, CLASS_LOAD, "size_bytes", (double)total * 1024);
    put_gauge(reading, CLASS_LOAD, "available_bytes", (double)available * 1024);
}

/* sda1 of sda, and nvme0n1p1 of nvme0n1. */
static bool is_partition(const char *name, const char *disk)
{
    const char *rest = *disk ? after(name, disk) : NULL;
    if (rest && isdigit((unsigned char)rest[-1]))
        rest = after(rest, "p");
    return rest && isdigit((unsigned char)*rest);
}

void parse_disks(reading_t *reading)
{
    enum { READS, READ_SECTORS = 2, WRITES = 4, WRITTEN_SECTORS = 6, BUSY_MS = 9, COLUMNS };
    char disk[64] = "";
    uint64_t numbers[COLUMNS];
    for (char *line; (line = read_line(reading));) {
        const char *name = take_counts(&line, numbers, 2) == 2 ? strtok_r(line, " ", &line) : NULL;
        if (!name || take_counts(&line, numbers, COLUMNS) < COLUMNS) {
            complain(reading, "not a disk's counters");
            continue;
        }
        /* What goes to these is in memory, or is counted again at the disks beneath. */
        if (is_partition(name, disk) || after(name, "loop") || after(name, "ram") ||
            after(name, "zram") || after(name, "dm-") || after(name, "md"))
            continue;
        snprintf(disk, sizeof disk, "%s", name);
        reading->name = name;
        put_counter(reading, CLASS_LOAD, NULL, "read_bytes", numbers[READ_SECTORS] * 512);
        put_counter(reading, CLASS_LOAD, NULL, "write_bytes", numbers[WRITTEN_SECTORS] * 512);
        put_counter(reading, CLASS_LOAD, NULL, "requests", numbers[READS] + numbers[WRITES]);
        put_counter(reading, CLASS_LOAD, NULL, "busy_ticks", numbers[BUSY_MS]);
    }
}

void parse_network(reading_t *reading)
{
    enum { RECEIVED, SENT = 8, COLUMNS, HEADING_LINES = 2 };
    uint64_t numbers[COLUMNS];
    for (char *line; (line = read_line(reading));) {
        if (reading->line <= HEADING_LINES)
            continue;
        reading->name = words_trim(strsep(&line, ":"));
        if (!line || take_counts(&line, numbers, COLUMNS) < COLUMNS) {
            complain(reading, "not an interface's counters");
        } else if (!is(reading->name, "lo")) {
            put_counter(reading, CLASS_LOAD, NULL, "received_bytes", numbers[RECEIVED]);
            put_counter(reading, CLASS_LOAD, NULL, "sent_bytes", numbers[SENT]);
        }
    }
}

/* Reads the start of a file in the same folder, or nothing. */
static char *read_beside(const reading_t *reading, const char *file, char *text, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(strlen(reading->path) - strlen("io")),
             reading->path, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(got, 0)] = 0;
    return text;
}

void parse_process(reading_t *reading)
{
    uint64_t read_bytes, write_bytes;
    if (!find_count(reading, "read_bytes:", &read_bytes) ||
        !find_count(reading, "write_bytes:", &write_bytes)) {
        if (reading->line > 0) /* or else it has ended, or is not ours to see */
            complain(reading, "not a process's counters");
        return;
    }
    if (read_bytes == 0 && write_bytes == 0)
        return;
    char text[2048], name[FIELD_MAX];
    read_beside(reading, "comm", text, sizeof text);
    snprintf(name, sizeof name, "%.*s[%s]", (int)strcspn(text, "\n"), text, reading->name);
    reading->name = name;
    /* Slurm names a job's control group. */
    char *job = strstr(read_beside(reading, "cgroup", text, sizeof text), "/job_");
    if (job) {
        job += strlen("/job_");
        job[strcspn(job, "/\n")] = 0;
    }
    put_counter(reading, CLASS_PROCESS, job, "read_bytes", read_bytes);
    put_counter(reading, CLASS_PROCESS, job, "write_bytes", write_bytes);
}
