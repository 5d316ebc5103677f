! Writes run.weir, reads it back, and uses the pool /p. It stops with a number if a check fails.
program values
  use, intrinsic :: iso_fortran_env
  use weir
  implicit none
  type(weir_writer) :: writer
  type(weir_reader) :: reader
  type(weir_pool) :: pool
  real(real64) :: t(0:5, 0:4), time
  real(real32) :: part(0:3, 2)
  integer(int16) :: list(2)
  complex(real64) :: z
  character(12) :: text, texts(2), padded = "T"
  integer :: i, j, step, stat, extents(2)

  t = -1
  t(1:4, 1:3) = reshape([((i + 10*j, i=1, 4), j=1, 3)], [4, 3])
  call weir_writer_open(writer, "run.weir?codec=zstd")
  call weir_write(writer, padded, t(1:4, 1:3))
  call weir_set_dimensions(writer, "T", ["x", "y"])
  call weir_set_attribute(writer, "units", "K", variable="T")
  call weir_set_attribute(writer, "names", ["a ", "bc"])
  call weir_set_attribute(writer, "list", [1_int16, 2_int16])
  call weir_write(writer, "backwards", t(4:1:-2, 1))
  call weir_write(writer, "half", [1_int8, 2_int8], shape=[4_int64], offset=[2])
  call weir_write(writer, "own", [7, 8], local=.true.)
  call weir_write(writer, "z", (1.0, -2.0))
  call weir_write(writer, "note", "some text  ")
  call weir_write(writer, "truth", .true., stat=stat)
  if (stat /= WEIR_INVALID .or. index(weir_last_error(), "integers") == 0) error stop 1
  call weir_write(writer, "one", 1, joined=.true., stat=stat)
  if (stat /= WEIR_INVALID) error stop 15
  call weir_commit(writer, time=0.5d0)
  call weir_writer_close(writer)

  call weir_reader_open(reader, "run.weir")
  if (.not. weir_next_step(reader, step=step, time=time)) error stop 2
  call weir_shape(reader, "T", extents)
  if (step /= 0 .or. abs(time - 0.5) > 0 .or. any(extents /= [4, 3])) error stop 3
  part = 0
  call weir_read(reader, "T", part(1:2, :), offset=[2, 1])
  if (any(nint(part) /= reshape([0, 23, 24, 0, 0, 33, 34, 0], [4, 2]))) error stop 4
  call weir_read(reader, "T", part(3:0:-3, 2:1:-1), offset=[0, 0])
  if (any(nint(part) /= reshape([22, 23, 24, 21, 12, 33, 34, 11], [4, 2]))) error stop 13
  call weir_read(reader, "own", part(1, :))
  if (any(nint(part(1, :)) /= [7, 8])) error stop 14
  call weir_read(reader, "T", part, stat=stat)
  if (stat /= WEIR_INVALID) error stop 5
  call weir_read(reader, "z", z)
  call weir_read(reader, "note", text)
  call weir_read(reader, "own", extents)
  if (abs(z - (1, -2)) > 0 .or. text /= "some text" .or. any(extents /= [7, 8])) error stop 6
  call weir_read(reader, "note", text(1:4), stat=stat)
  if (stat /= WEIR_FULL) error stop 7
  call weir_get_attribute(reader, "names", texts)
  call weir_get_attribute(reader, "list", list)
  if (texts(1) /= "a" .or. texts(2) /= "bc" .or. any(list /= [1, 2])) error stop 8
  if (weir_next_step(reader, stat=stat)) error stop 9
  call weir_step_count(reader, step)
  if (stat /= WEIR_END .or. step /= 1) error stop 10
  call weir_seek(reader, 0)

  call weir_pool_open(pool, "/p")
  call weir_put(pool, "row", t(1, 1:3), column="1")
  call weir_put(pool, "greeting", "hello  ")
  call weir_get(pool, "row", t(0, 0:2), column="1", wait=1d0)
  if (any(nint(t(0, 0:3)) /= [11, 21, 31, -1])) error stop 11
  call weir_drop(pool, "row", "1")
  call weir_get(pool, "row", z, column="1", stat=stat)
  if (stat /= WEIR_NOT_FOUND) error stop 12
  call weir_pool_close(pool)

  print *, "checked"
  call weir_read(reader, "absent", z)
  print *, "went on"
end program
