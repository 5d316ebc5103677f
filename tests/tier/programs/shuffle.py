"""shuffle.py FOLDER SEED STEPS: random calls on a few files, printing all that it sees."""

import ctypes
import fcntl
import mmap
import os
import random
import sys
import zlib

os.chdir(sys.argv[1])
dice = random.Random(int(sys.argv[2]))
libc = ctypes.CDLL(None)
libc.fopen.restype = libc.freopen.restype = ctypes.c_void_p
os.mkdir("d")
opened = []


def name():
    return dice.choice(["", "d/"]) + dice.choice("uvwxyz")


def data():
    return dice.randbytes(dice.choice([1, 100, 5000, 70000]))


def some():
    return dice.choice(opened)


def open_one():
    flags = dice.choice([0, os.O_TRUNC, os.O_EXCL, os.O_APPEND])
    opened.append(os.open(name(), os.O_RDWR | os.O_CREAT | flags, 0o640))
    while len(opened) > 4:
        close_one()


def close_one():
    os.close(opened.pop(dice.randrange(len(opened))))


def read_whole():
    with open(name(), "rb") as file:
        return zlib.crc32(file.read())


def examine():
    info = os.lstat(name())
    return info.st_mode, info.st_size, info.st_nlink


def stream():
    file = ctypes.c_void_p(libc.fopen(name().encode(), dice.choice([b"w", b"a", b"w+"])))
    for _ in range(3):
        block = data()
        libc.fwrite(block, 1, len(block), file)
        libc.fprintf(file, b"%d\n", len(block))
        if dice.random() < 0.1:
            libc.freopen(name().encode(), b"a", file)
    return libc.ftell(file), libc.fileno(file) > 2, libc.fclose(file)


def map_one():
    with mmap.mmap(some(), 0) as memory:
        memory[-1:] = b"m"


def fork():
    fd, block = some(), data()
    if not (child := os.fork()):
        os._exit(os.write(fd, block) != len(block))
    return os.waitpid(child, 0)[1], os.write(fd, block)


def move_folder():
    os.rename("d", "e")
    os.rename("e", "d")


CALLS = {
    open_one: 10,
    close_one: 6,
    read_whole: 6,
    examine: 4,
    stream: 4,
    map_one: 0.5,
    fork: 0.3,
    move_folder: 1,
    lambda: os.write(some(), data()): 20,
    lambda: os.writev(some(), [data(), data()]): 4,
    lambda: os.pwrite(some(), data(), dice.randrange(200000)): 6,
    lambda: zlib.crc32(os.pread(some(), 90000, dice.randrange(9000))): 6,
    lambda: os.lseek(some(), 0, dice.randrange(3)): 4,
    lambda: os.ftruncate(some(), dice.randrange(100000)): 2,
    lambda: os.fstat(some()).st_size: 3,
    lambda: opened.append(os.dup(some())): 2,
    lambda: os.fsync(some()): 0.3,
    lambda: fcntl.lockf(some(), fcntl.LOCK_EX): 0.3,
    lambda: os.unlink(name()): 12,
    lambda: os.rename(name(), name()): 4,
    lambda: os.link(name(), name()): 0.5,
    lambda: os.chmod(name(), 0o600): 1,
    lambda: os.path.relpath(os.path.realpath(name())): 1,
    lambda: sorted((e.name, e.is_symlink()) for e in os.scandir(".") if e.name != ".weir-tier"): 1,
}

for step in range(int(sys.argv[3])):
    try:
        print(step, dice.choices(list(CALLS), list(CALLS.values()))[0]())
    except (OSError, ValueError, IndexError) as error:
        print(step, type(error).__name__, getattr(error, "errno", ""))
