! Reads the file of tour.F90 by the old read API, which has no module.
program tour_old
  implicit none
  integer(8) :: file, group, dims(3), bytes
  integer :: err, groups, variables, attributes, first, steps, kind, ndim, time, size, columns
  real(8) :: part(2, 2, 2), scale
  character(32) :: names(16)

  call adios_fopen(file, "tour.bp", 0, groups, err)
  call adios_inq_file(file, variables, attributes, first, steps, names, err)
  print *, groups, steps, names(1)
  call adios_gopen(file, group, "fields", variables, attributes, err)
  call adios_inq_var(group, "T", kind, ndim, dims, time, err)
  ! ADIOS lists the steps first, though it says that they are last and reads them so.
  print *, kind, product(dims(:ndim)), time
  call adios_read_var(group, "T", [1_8, 2_8, 1_8], [2_8, 2_8, 2_8], part, bytes)
  print *, bytes, part
  call adios_read_var(group, "columns", [2_8], [1_8], columns, bytes)
  print *, bytes, columns
  call adios_read_local_var(group, "every_other", 1, [0_8, 0_8], [2_8, 2_8], part, bytes)
  print *, bytes, part(:, :, 1)
  call adios_inq_attr(group, "scale", kind, size, err)
  call adios_get_attr(group, "scale", scale, err)
  print *, kind, size, scale
  call adios_gclose(group, err)
  call adios_fclose(file, err)
end program
